//! From sums back to residues.

use core::array::from_fn;

use super::{Format, Weights, warp_per_unit};
use crate::arch::{Global, Kernel, WARP, lane, rolled, warp_record};
use crate::modular::{Divisor, Modulus, Radices};
use crate::products::{Band, Limbs, Results};

/// Coefficients that a lane works out, a warp's width apart.
const ROUNDS: usize = 4;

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
    /// See above.
    pub skip_bits: u32,
}

/// Joins the limbs, folds the unreduced coefficients by `fold`, combines the parts into blocks by `weights`, and reduces.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Gather {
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
    /// See above.
    pub fold: Band,
    /// See above.
    pub weights: Weights,
    /// Coefficients in a block of the results.
    pub block: u32,
    /// The modulus of the sums: q times `excess`.
    pub modulus: Modulus,
    /// A combination times this is `excess` times the result.
    pub factor: u32,
    /// See above.
    pub excess: Divisor,
    /// A record's columns, rows, spans in a block, and blocks.
    pub units: Radices<4>,
    /// Output.
    pub results: Results,
}

impl Gather {
    /// Coefficients that one warp works out.
    pub const SPAN: usize = ROUNDS * WARP;

    fn load(self, indices: [Option<usize>; ROUNDS]) -> [i32; ROUNDS] {
        let word = |index: usize| self.sums.cast::<u32>().at(index).load();
        match self.format {
            Format::Half => indices.map(|index| f32::from_bits(index.map_or(0, word)) as i32),
            Format::Byte => indices.map(|index| index.map_or(0, word) as i32),
            Format::Residue => {
                indices.map(|index| index.map_or(0, |index| self.sums.cast::<u16>().at(index).load().into()))
            }
        }
    }
}

impl Kernel for Gather {
    warp_per_unit!(80);

    fn run(self, count: usize) {
        let unit = warp_record::<Self>();
        if unit >= count {
            return;
        }
        let ((record, [column, row, span, block]), strides) = (self.units.split(unit), self.strides);
        let places: [u32; ROUNDS] = from_fn(|round| span * Self::SPAN as u32 + (round * WARP + lane()) as u32);
        let polynomial = record as usize * strides.record
            + row as usize * strides.polynomial[0]
            + column as usize * strides.polynomial[1];

        // The true value is at most 2^15 terms of 2^30, times weights that sum to less than 2^10.
        let mut totals = [0i64; ROUNDS];
        self.weights.for_each(block, |part, weight| {
            for term in self.fold.terms() {
                let offsets = places.map(|place| {
                    let place = (self.fold.first_row + place).wrapping_add_signed(term.shift);
                    let [high, low] = [place >> strides.skip_bits, place & ((1 << strides.skip_bits) - 1)];
                    let offset = high as usize * strides.coefficient[0] as usize
                        + low as usize * strides.coefficient[1] as usize;
                    (place < self.summed).then_some(polynomial + part as usize * strides.part + offset)
                });
                for first in rolled(self.limbs[0].count as usize) {
                    for second in rolled(self.limbs[1].count as usize) {
                        let limb = first * strides.limb[0] + second * strides.limb[1];
                        let shift = first as u32 * self.limbs[0].bits + second as u32 * self.limbs[1].bits;
                        let (sums, scale) = (
                            self.load(offsets.map(|offset| Some(offset? + limb))),
                            i64::from(weight * term.sign) << shift,
                        );
                        totals =
                            from_fn(|round| totals[round].wrapping_add(i64::from(sums[round]).wrapping_mul(scale)));
                    }
                }
            }
        });

        let residue =
            |total: i64| self.excess.divide(self.modulus.reduce(self.modulus.reduce_long(total) * self.factor)).0;
        let first = block * self.block;
        let values = (0..ROUNDS).map(|round| (first + places[round], residue(totals[round])));
        self.results.put([record, row, column], self.results.products.length.min(first + self.block), values);
    }
}
