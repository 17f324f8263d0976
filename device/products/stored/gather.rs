//! From sums back to residues.

use core::array::from_fn;

use super::{Format, Weights};
use crate::arch::{Global, Kernel, WARP, Word, lane, rolled, warp_per_record, warp_record};
use crate::math::modular::{Divisor, Modulus, Radices};
use crate::products::{Band, Limbs, Results};

/// Where the sums of a product lie: the distance, in sums, to the next of each thing.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct SumStrides {
    /// Record.
    pub record: usize,
    /// Part.
    pub part: usize,
    /// Row and column of the results.
    pub polynomial: [usize; 2],
    /// Limb of the generator and of the vector.
    pub limb: [usize; 2],
    /// Coefficient c is at ⌊c / 2^`skip_bits`⌋ times the first, plus c mod 2^`skip_bits` times the second.
    pub coefficient: [u32; 2],
    /// The logarithm of the number of shifts of each vector.
    pub skip_bits: u32,
}

/// Joins the limbs, folds the unreduced coefficients by `fold`, combines the parts into up to `BLOCKS` blocks by
/// `weights`, and reduces. A lane works out `ROUNDS` coefficients of each block, a warp's width apart.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Gather<const BLOCKS: usize, const ROUNDS: usize> {
    /// The sums.
    pub sums: Global<u8>,
    /// The type of what was multiplied.
    pub format: Format,
    /// See [`SumStrides`].
    pub strides: SumStrides,
    /// Coefficients in a part's sums. The others are zero.
    pub summed: u32,
    /// The digits of the generators and of the vectors.
    pub limbs: [Limbs; 2],
    /// The reduction that is still to be done.
    pub fold: Band,
    /// The number of parts.
    pub parts: u32,
    /// Each block's weights, whose magnitudes sum to less than 256.
    pub weights: Weights,
    /// Coefficients in a block of the results.
    pub block: u32,
    /// The modulus of the sums: q times `excess`.
    pub modulus: Modulus,
    /// A combination times this is `excess` times the result.
    pub factor: u32,
    /// The part of the split's scale that has no inverse modulo q.
    pub excess: Divisor,
    /// A record's columns, rows, and spans in a block.
    pub units: Radices<3>,
    /// Output.
    pub results: Results,
}

impl<const BLOCKS: usize, const ROUNDS: usize> Gather<BLOCKS, ROUNDS> {
    /// Coefficients of each block that one warp works out.
    pub const SPAN: usize = ROUNDS * WARP;

    /// Every 32nd coefficient from number `place` on, of the sums that start `first` sums in.
    fn load(self, first: usize, place: u32) -> [u32; ROUNDS] {
        let (SumStrides { coefficient: [far, near], skip_bits, .. }, left) =
            (self.strides, self.summed.saturating_sub(place));
        let first = first
            + (place >> skip_bits) as usize * far as usize
            + (place & ((1 << skip_bits) - 1)) as usize * near as usize;
        let stride = (WARP as u32 >> skip_bits) * far;
        let words = || column(self.sums.cast::<u32>().at(first), stride, left);
        match self.format {
            Format::Half => words().map(|word| f32::from_bits(word) as i32 as u32),
            Format::Byte => words(),
            Format::Residue => column(self.sums.cast::<u16>().at(first), stride, left),
        }
    }

    /// One part, joined and folded. Unless the modulus wraps, it is a sum of at most 48 residues.
    fn part(self, first: usize, place: u32) -> [u32; ROUNDS] {
        let (modulus, mut totals) = (self.modulus, [0u32; ROUNDS]);
        let next = |scale: u32, side: usize| modulus.reduce(scale << self.limbs[side].bits.min(16));
        for term in self.fold.terms() {
            let mut outer_scale = 1;
            for outer in rolled(self.limbs[0].count as usize) {
                let mut scale = outer_scale;
                for inner in rolled(self.limbs[1].count as usize) {
                    let limb = outer * self.strides.limb[0] + inner * self.strides.limb[1];
                    let (sums, factor) =
                        (self.load(first + limb, place.wrapping_add_signed(term.shift)), term.sign * scale as i32);
                    totals = if modulus.wraps() {
                        from_fn(|round| totals[round].wrapping_add(sums[round].wrapping_mul(factor as u32)))
                    } else {
                        from_fn(|round| {
                            totals[round] + modulus.reduce_long(i64::from(sums[round] as i32) * i64::from(factor))
                        })
                    };
                    scale = next(scale, 1);
                }
                outer_scale = next(outer_scale, 0);
            }
        }
        totals
    }
}

impl<const BLOCKS: usize, const ROUNDS: usize> Kernel for Gather<BLOCKS, ROUNDS> {
    warp_per_record!(warps: 8);
    const REGISTERS: usize = 48;

    fn run(self, count: usize) {
        let unit = warp_record::<Self>();
        if unit >= count {
            return;
        }
        let ((record, [column, row, span]), strides, modulus) = (self.units.split(unit), self.strides, self.modulus);
        let place = span * Self::SPAN as u32 + lane() as u32;
        let polynomial = record as usize * strides.record
            + row as usize * strides.polynomial[0]
            + column as usize * strides.polynomial[1];

        let mut blocks = [[0u32; ROUNDS]; BLOCKS];
        for part in rolled(self.parts as usize) {
            let sums = self.part(polynomial + part * strides.part, self.fold.first_row + place);
            let weighted = |block: usize, round: usize| sums[round].wrapping_mul(self.weights.get(block, part) as u32);
            blocks = from_fn(|block| from_fn(|round| blocks[block][round].wrapping_add(weighted(block, round))));
        }
        for block in 0..BLOCKS {
            let mut residues = modulus.reduce_each(blocks[block]);
            if BLOCKS > 1 && self.factor * self.excess.get() > 1 {
                residues = residues.map(|residue| self.excess.divide(modulus.reduce(residue * self.factor)).0);
            }
            let first = block as u32 * self.block;
            let end = self.results.products.length.min(first + self.block);
            self.results.put([record, row, column], [first + place, WARP as u32, end], residues);
        }
    }
}

/// The first of every 32 sums, which lie `stride` apart, and zeros from sum number `end` on.
fn column<T: Word + Into<u32>, const ROUNDS: usize>(first: Global<T>, stride: u32, end: u32) -> [u32; ROUNDS] {
    let first = first.opaque();
    from_fn(|round| if ((round * WARP) as u32) < end { first.at(stride as usize * round).load().into() } else { 0 })
}
