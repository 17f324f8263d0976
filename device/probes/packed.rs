//! The steps of the papers' methods that take place within a block.

use core::array::from_fn;

use crate::arch::{
    Global, Kernel, Precision, Shared, TILE, Tile, TileSums, Vector, WARP, export_kernels, lane, strided, sync_block,
};
use crate::products::packed::Recombination;
use crate::ring::toeplitz::Toeplitz;

/// One warp, with shared memory to spare.
macro_rules! one_warp {
    () => {
        const THREADS: usize = WARP;
        const RECORDS_PER_BLOCK: usize = 1;
        const SHARED_BYTES: usize = 4096;
    };
}

/// Lays a line out as the rows of a Toeplitz matrix whose element (0, 0) is element 48 of the line.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ToeplitzRows {
    /// The type of the elements.
    pub precision: Precision,
    /// 64 elements.
    pub line: Global<u8>,
    /// Output: sixteen rows of 48 elements.
    pub rows: Global<u8>,
}

impl Kernel for ToeplitzRows {
    one_warp!();

    fn run(self, _count: usize) {
        let (toeplitz, size) = (Toeplitz::new(self.precision, Shared::base(), 48), self.precision.bytes());
        let (first, octets) = toeplitz.window(48);
        if lane() < octets {
            let words = self.line.at((first as usize + 8 * lane()) * size).cast::<u32>();
            toeplitz.stage(lane(), from_fn(|i| if i < 2 * size { words.at(i).load() } else { 0 }));
        }
        sync_block();
        toeplitz.fill_rows(WARP);
        sync_block();
        for row in 0..TILE {
            for byte in strided(lane(), 48 * size, WARP) {
                self.rows.at(row * 48 * size + byte).store(toeplitz.tile(0).at(row * toeplitz.stride() + byte).load());
            }
        }
    }
}

/// Multiplies two tiles by WMMA, in FP16 if `HALF` and else in bytes.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct TileProduct<const HALF: bool> {
    /// Sixteen rows of the left operand and then sixteen columns of the right one, each in 48 bytes.
    pub operands: Global<Vector>,
    /// Output: 256 sums.
    pub sums: Global<u32>,
}

impl<const HALF: bool> Kernel for TileProduct<HALF> {
    one_warp!();

    fn run(self, _count: usize) {
        let (precision, staged) = (if HALF { Precision::Half } else { Precision::Byte }, Shared::<u8>::base());
        (0..3).map(|i| i * WARP + lane()).for_each(|i| staged.cast().at(i).store(self.operands.at(i).load()));
        sync_block();
        let (mut sums, words) = (TileSums::default(), staged.at(2048).cast());
        sums.add_product(precision, Tile::load(precision, staged, 48), Tile::load(precision, staged.at(TILE * 48), 48));
        TileSums::store_in_place_of_sums(precision, sums.integers(precision), words, TILE);
        sync_block();
        (0..8).map(|i| i * WARP + lane()).for_each(|i| self.sums.at(i).store(words.at(i).load()));
    }
}

/// Recombines sums that are given.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Recombine {
    /// How.
    pub recombination: Recombination,
    /// 256 sums for each pass, in the order of the passes.
    pub sums: Global<u32>,
    /// Output: four blocks of 256 residues.
    pub residues: Global<u32>,
}

impl Kernel for Recombine {
    one_warp!();

    fn run(self, _count: usize) {
        let [outer, inner] = self.recombination.limbs.map(|limbs| limbs.count);
        let blocks = self.recombination.combine::<4, 1>(|pass| {
            let index = (pass.part * outer + pass.limbs[0]) * inner + pass.limbs[1];
            [self.sums.at((index as usize * WARP + lane()) * 8).load_array()]
        });
        for block in 0..4 {
            self.residues.at((block * WARP + lane()) * 8).store_array(blocks[block][0]);
        }
    }
}

type TileProductHalf = TileProduct<true>;
type TileProductByte = TileProduct<false>;

export_kernels!("probes": ToeplitzRows, TileProductHalf, TileProductByte, Recombine);
