//! From an operand's coefficients to lines of digits.

use core::array::from_fn;

use super::Weights;
use super::weights::WeightRow;
use crate::arch::{Precision, Vector, strided};
use crate::codec::octets::limbs;
use crate::codec::packing::Octet;
use crate::math::modular::Modulus;
use crate::products::operand::Polynomial;
use crate::products::{Band, Bound, Limbs, Polynomials, Term};
use crate::ring::dot::{pad, to_fp16};

/// An operand as a line for each polynomial, part and limb. Element x of part p is
/// Σ_b weights\[p\]\[b\] · g\[origin + b · block + x\], where g is the polynomial's diagonals in `band`.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Lines {
    /// The operand.
    pub source: Polynomials,
    /// The reduction that makes its diagonals.
    pub band: Band,
    /// The diagonal that starts the first block.
    pub origin: i32,
    /// Diagonals in a block.
    pub block: u32,
    /// Each part's multiple of each block.
    pub weights: Weights,
    /// The first element that is kept, which is a multiple of eight, and the one after the last. The others are zeros.
    pub kept: [i32; 2],
    /// What the elements are reduced by.
    pub modulus: Modulus,
    /// How they are cut into digits.
    pub limbs: Limbs,
    /// What the coefficients are checked against as they are read.
    pub bound: Bound,
}

impl Lines {
    pub(super) fn get(self, [record, row, k]: [u32; 3], part: u32, limb: u32) -> Line {
        Line { lines: self, polynomial: self.source.get(record, row, k), weights: self.weights.row(part), limb }
    }

    /// See [`Polynomials::consecutive`].
    pub(super) fn consecutive(self) -> Self {
        Self { source: self.source.consecutive(), ..self }
    }

    /// Tells the compiler what holds for the vectors.
    pub(super) fn of_vectors(self) -> Self {
        Self { band: Band::identity(0), origin: 0, kept: [0, self.kept[1]], ..self }
    }
}

/// One of the [`Lines`]. Each call reads eight elements from `first` on, which is a multiple of eight, and makes `excess`
/// other than zero if a coefficient that it needs is out of bounds.
#[derive(Clone, Copy)]
pub(super) struct Line {
    lines: Lines,
    polynomial: Polynomial,
    weights: WeightRow,
    limb: u32,
}

impl Line {
    pub fn keeps(self, first: i32) -> bool {
        (self.lines.kept[0]..self.lines.kept[1]).contains(&first)
    }

    /// The whole elements, for an octet that it [keeps](Self::keeps).
    pub fn residues(self, first: i32, excess: &mut u32) -> Octet {
        self.lines.modulus.reduce_each(self.sums(first, 0, excess))
    }

    /// The line's digit of each.
    pub fn digits(self, first: i32, excess: &mut u32) -> Octet {
        let Lines { modulus, limbs, .. } = self.lines;
        // Modulo a power of two, a single digit is the sum's low bits with their sign extended.
        let is_extended = modulus.wraps() && limbs.count == 1 && modulus.get() < 1 << 16;
        let shift = if is_extended { 32 - (modulus.get() - 1).count_ones() } else { 0 };
        let sums = self.sums(first, shift, excess);
        if is_extended {
            sums.map(|sum| (sum as i32 >> shift) as u32)
        } else {
            limbs.digits(modulus.reduce_each(sums), self.limb)
        }
    }

    /// The elements before they are reduced, times 2^`shift`.
    fn sums(self, first: i32, shift: u32, excess: &mut u32) -> Octet {
        let Lines { band, origin, block, kept: [_, end], bound, .. } = self.lines;
        let mut sums = [0; 8];
        self.weights.for_each(|index, weight| {
            let diagonal = (band.first_row + index * block) as i32 + origin + first;
            band.for_each_term(|term| {
                if self.polynomial.overlaps(diagonal + term.shift) {
                    let values = self.polynomial.checked_octet(diagonal + term.shift, bound, excess);
                    sums = Term { sign: (term.sign * weight) << shift, ..term }.add(sums, values);
                }
            });
        });
        if first + 8 > end { from_fn(|i| if first + (i as i32) < end { sums[i] } else { 0 }) } else { sums }
    }

    /// Those digits as WMMA takes them.
    pub fn elements(self, precision: Precision, first: i32, excess: &mut u32) -> Vector {
        let digits = self.digits(first, excess);
        match precision {
            Precision::Half => to_fp16(digits),
            Precision::Byte => pad(limbs(digits)[0]),
        }
    }

    /// Gives `visit` the [`elements`](Self::elements) of so many `octets` from `first` on, each with its number. This
    /// is thread `start` of `step` that share them. The zeros have a loop of their own, so as to leave no lane idle.
    pub fn for_each_octet(
        self,
        precision: Precision,
        (first, octets): (i32, usize),
        [start, step]: [usize; 2],
        excess: &mut u32,
        visit: impl Fn(usize, Vector),
    ) {
        let [low, high] = self.lines.kept.map(|end| ((end - first + 7) >> 3).max(0).min(octets as i32) as u32 as usize);
        for octet in strided(low + start, high, step) {
            visit(octet, self.elements(precision, first + 8 * octet as i32, excess));
        }
        for octet in strided(start, octets - (high - low), step) {
            visit(if octet < low { octet } else { octet + high - low }, [0; 4]);
        }
    }
}
