//! From sums back to residues.

use core::array::from_fn;

use super::Weights;
use crate::arch::{Shared, WARP, lane, rolled, strided};
use crate::codec::packing::Octet;
use crate::math::modular::{Divisor, Modulus};
use crate::products::{Limbs, Results};

/// One product of a line of the generators and a line of the vectors.
#[derive(Clone, Copy)]
pub struct Pass {
    /// Which part of the split.
    pub part: u32,
    /// Which digit of the generators, and which of the vectors.
    pub limbs: [u32; 2],
}

/// Joins the limbs, combines the parts into the blocks of the results, and reduces.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Recombination {
    /// The digits of the generators and of the vectors, of which each has at most four.
    pub limbs: [Limbs; 2],
    /// The number of parts.
    pub parts: u32,
    /// The modulus of the sums: q times `excess`.
    pub modulus: Modulus,
    /// Each block's weights, whose magnitudes sum to less than 256. So a combination of residues stays below 2^28.
    pub weights: Weights,
    /// A combination times this is `excess` times the result.
    pub factor: u32,
    /// The part of the split's scale that has no inverse modulo q.
    pub excess: Divisor,
}

impl Recombination {
    /// The residues of `BLOCKS` blocks, from the sums that `multiply` gives for each pass. Those lie within ±2^30.
    ///
    /// A long `multiply` must be marked `#[inline(always)]`: the compiler takes so deep a call for a cold one.
    pub fn combine<const BLOCKS: usize, const TILES: usize>(
        self,
        mut multiply: impl FnMut(Pass) -> [Octet; TILES],
    ) -> [[Octet; TILES]; BLOCKS] {
        let (modulus, mut blocks) = (self.modulus, [[[0u32; 8]; TILES]; BLOCKS]);
        let next = |scale: u32, side: usize| modulus.reduce(scale << self.limbs[side].bits.min(16));
        for part in 0..self.parts {
            let mut outer_scale = 1;
            for outer in rolled(self.limbs[0].count as usize) {
                let mut scale = outer_scale;
                for inner in rolled(self.limbs[1].count as usize) {
                    let mut sums = multiply(Pass { part, limbs: [outer as u32, inner as u32] });
                    if !modulus.wraps() {
                        sums = sums.map(|tile| tile.map(|sum| modulus.reduce(modulus.reduce_signed(sum) * scale)));
                    }
                    for (index, block) in blocks.iter_mut().enumerate() {
                        let weight = self.weights.get(index, part) * if modulus.wraps() { scale as i32 } else { 1 };
                        let add = |tile: usize, i: usize| {
                            block[tile][i].wrapping_add(sums[tile][i].wrapping_mul(weight as u32))
                        };
                        *block = from_fn(|tile| from_fn(|i| add(tile, i)));
                    }
                    scale = next(scale, 1);
                }
                outer_scale = next(outer_scale, 0);
            }
        }
        blocks.map(|block| block.map(|sums| self.reduce::<BLOCKS>(sums)))
    }

    /// Only the four-way split has a scale.
    fn reduce<const BLOCKS: usize>(self, sums: Octet) -> Octet {
        let residues = self.modulus.reduce_each(sums);
        if BLOCKS < 4 || self.factor * self.excess.get() == 1 {
            return residues;
        }
        residues.map(|residue| self.excess.divide(self.modulus.reduce(residue * self.factor)).0)
    }
}

/// Every 32nd of `count` staged residues from number `first` on, and zeros past the last.
pub(super) fn every_32nd(residues: Shared<u32>, first: u32, count: u32) -> Octet {
    from_fn(|i| first + (i * WARP) as u32)
        .map(|index| if index < count { residues.at(index as usize).load() } else { 0 })
}

/// Writes `count` coefficients of one polynomial from number `first` on, as far as it has any. This is warp `warp` of
/// `warps` that share the work, and `residues` gives every 32nd coefficient from a given one of those on.
pub(super) fn write_coefficients(
    results: Results,
    polynomial: [u32; 3],
    [first, count]: [u32; 2],
    [warp, warps]: [usize; 2],
    residues: impl Fn(u32) -> Octet,
) {
    let end = results.products.length.min(first + count);
    for start in strided(8 * WARP * warp + lane(), count as usize, 8 * WARP * warps).map(|start| start as u32) {
        results.put(polynomial, [first + start, WARP as u32, end], residues(start));
    }
}
