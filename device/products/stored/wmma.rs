//! The product of stored matrices.

use core::array::from_fn;

use super::Matrices;
use crate::arch::{Global, Kernel, Precision, TILE, Tile, TileSums, rolled, warp_per_record, warp_record};
use crate::math::modular::Radices;

/// The tiles of sums that a warp keeps, down and across. The papers keep one, and load two tiles for each product.
const SHAPE: [usize; 2] = [2, 4];

/// sums\[i\]\[j\] = Σ_t left\[i\]\[t\] · right\[j\]\[t\] for each pair of matrices, in FP16 if `HALF` and else in bytes.
/// The sums lie row by row, padded to whole tiles.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Wmma<const HALF: bool> {
    left: Matrices,
    right: Matrices,
    sums: Global<u32>,
    /// A matrix's warps: its groups down, its warps across, and the warps down a group. So the warps of a block make a
    /// square, and share both operands in the L1 cache.
    units: Radices<3>,
}

impl<const HALF: bool> Wmma<HALF> {
    const PRECISION: Precision = if HALF { Precision::Half } else { Precision::Byte };

    /// The kernel for `count` pairs of tiled matrices, and its number of warps.
    pub fn new(left: Matrices, right: Matrices, sums: Global<u32>, count: usize) -> (Self, usize) {
        let [down, across] = from_fn(|side| ([left, right][side].down() as usize).div_ceil(SHAPE[side]).max(1));
        let group = down.min(4);
        let units = Radices::new([down.div_ceil(group), across, group]);
        (Self { left, right, sums, units }, count * units.units())
    }
}

impl<const HALF: bool> Kernel for Wmma<HALF> {
    warp_per_record!(warps: 8);
    const REGISTERS: usize = 128;

    fn run(self, count: usize) {
        let unit = warp_record::<Self>();
        if unit >= count {
            return;
        }
        let (matrix, [group, across, member]) = self.units.split(unit);
        let down = group * self.units.count(2) + member;
        let (first_down, first_across) = (down * SHAPE[0] as u32, across * SHAPE[1] as u32);
        // Tiles past the last repeat it.
        let start = |matrices: Matrices, tile: u32| matrices.at(matrix, tile.min(matrices.down() - 1) * TILE as u32, 0);
        let left: [_; SHAPE[0]] = from_fn(|i| start(self.left, first_down + i as u32));
        let right: [_; SHAPE[1]] = from_fn(|j| start(self.right, first_across + j as u32));

        let mut sums = [[TileSums::default(); SHAPE[1]]; SHAPE[0]];
        for offset in rolled(self.left.across as usize).map(|tile| tile * TILE * TILE * Self::PRECISION.bytes()) {
            let left = left.map(|row| Tile::load(Self::PRECISION, row.at(offset)));
            let right = right.map(|row| Tile::load(Self::PRECISION, row.at(offset)));
            for i in 0..SHAPE[0] {
                for j in 0..SHAPE[1] {
                    sums[i][j].add_product(Self::PRECISION, left[i], right[j]);
                }
            }
        }

        let stride = self.right.down() as usize * TILE;
        for i in 0..SHAPE[0] {
            for j in 0..SHAPE[1] {
                let (down, across) = (first_down + i as u32, first_across + j as u32);
                if down < self.left.down() && across < self.right.down() {
                    let row = (matrix as usize * self.left.down() as usize + down as usize) * TILE;
                    sums[i][j].store(
                        Self::PRECISION,
                        self.sums.at(row * stride + across as usize * TILE),
                        stride as u32,
                    );
                }
            }
        }
    }
}
