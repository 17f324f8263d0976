//! A ring's reduction, as Toeplitz matrices.

use core::array::from_fn;
use core::ops::Range;

use super::operand::Polynomial;
use crate::arch::rolled;
use crate::modular::Modulus;
use crate::packing::Octet;
use crate::ring::{STEP, STEP_OCTETS};

/// One copy of a sequence: element i of it is `sign` times element i + `shift`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Term {
    /// 1 or −1.
    pub sign: i32,
    /// See above.
    pub shift: i32,
}

/// Consecutive coefficients of a product that are reduced alike: c\[i\] = Σ sign · p\[i + shift\], where p is the unreduced
/// product a · s.
///
/// The same sum over a gives the diagonals of a Toeplitz matrix: c\[i\] = Σ_j g\[i − j\] · s\[j\], with
/// g\[d\] = Σ sign · a\[d + shift\].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Band {
    /// The first coefficient.
    pub first_row: u32,
    /// The number of coefficients.
    pub rows: u32,
    /// The number of terms.
    pub count: u32,
    terms: [Term; 3],
}

impl Band {
    /// The coefficients `rows`, from up to three `(sign, shift)` terms.
    pub fn new(rows: Range<usize>, terms: &[(i32, usize)]) -> Self {
        let term = |i: usize| terms.get(i).map_or((0, 0), |&(sign, shift)| (sign, shift as i32));
        let padded = from_fn(term).map(|(sign, shift)| Term { sign, shift });
        Self { first_row: rows.start as u32, rows: rows.len() as u32, count: terms.len() as u32, terms: padded }
    }

    /// `rows` coefficients, as they are.
    pub fn identity(rows: usize) -> Self {
        Self::new(0..rows, &[(1, 0)])
    }

    /// The same terms, for other coefficients.
    pub fn with_rows(self, rows: Range<usize>) -> Self {
        Self { first_row: rows.start as u32, rows: rows.len() as u32, ..self }
    }

    /// The terms, as a loop that is not unrolled.
    pub(super) fn terms(self) -> impl Iterator<Item = Term> {
        let pick = |index: usize, [a, b, c]: [i32; 3]| match index {
            0 => a,
            1 => b,
            _ => c,
        };
        rolled(self.count as usize).map(move |index| Term {
            sign: pick(index, self.terms.map(|term| term.sign)),
            shift: pick(index, self.terms.map(|term| term.shift)),
        })
    }

    /// Eight diagonals, not reduced. The band's first row meets s\[0\] on diagonal zero.
    pub(super) fn diagonals(self, generator: Polynomial, first: i32) -> Octet {
        self.terms().fold([0; 8], |sums: Octet, term| {
            let values = generator.octet(self.first_row as i32 + first + term.shift);
            from_fn(|i| sums[i].wrapping_add(values[i].wrapping_mul(term.sign as u32)))
        })
    }
}

/// The bands of a ring, padded to whole steps, with their diagonals end to end.
///
/// Each band's diagonals start `term_steps` steps before its diagonal zero.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Layout {
    /// The second may have no rows.
    pub(super) bands: [Band; 2],
    /// Steps of results in the first band.
    pub(super) first_steps: u32,
    /// Steps of results in both.
    pub steps: u32,
    /// Steps in a vector.
    pub term_steps: u32,
}

impl Layout {
    /// Lays out one or two `bands` for vectors of `terms` coefficients, each padded to a multiple of `granule` steps.
    pub fn new(bands: &[Band], terms: usize, granule: usize) -> Self {
        let bands = from_fn(|i| bands.get(i).copied().unwrap_or(Band::identity(0)));
        let [first, second] = bands.map(|band| (band.rows as usize).div_ceil(STEP).next_multiple_of(granule) as u32);
        Self { bands, first_steps: first, steps: first + second, term_steps: terms.div_ceil(STEP) as u32 }
    }

    /// Octets of diagonals.
    pub fn octets(self) -> usize {
        STEP_OCTETS * (self.origin(self.steps - 1) + self.term_steps + 1) as usize
    }

    /// The step of diagonals from which step `step` of the results reads on.
    pub(super) fn origin(self, step: u32) -> u32 {
        if step < self.first_steps { step } else { step + self.term_steps }
    }

    /// The coefficient that starts step `step` of the results, and the end of its band.
    pub(super) fn rows(self, step: u32) -> (u32, u32) {
        let (band, skipped) = self.band(step >= self.first_steps, self.first_steps);
        (band.first_row + STEP as u32 * (step - skipped), band.first_row + band.rows)
    }

    /// One octet of diagonals. The low 16 bits of each are congruent to it, and so is the low byte if q is at most 256.
    pub(super) fn diagonals(self, generator: Polynomial, modulus: Modulus, octet: usize) -> Octet {
        let boundary = self.first_steps + self.term_steps;
        let (band, skipped) = self.band(octet as u32 >= STEP_OCTETS as u32 * boundary, boundary);
        let sums = band.diagonals(generator, 8 * octet as i32 - (STEP as u32 * (skipped + self.term_steps)) as i32);
        if modulus.wraps() { sums } else { sums.map(|sum| modulus.reduce_signed(sum)) }
    }

    /// The first band and zero, or the second and `skipped`. Choosing field by field keeps both in registers.
    fn band(self, second: bool, skipped: u32) -> (Band, u32) {
        let pick = |field: fn(Band) -> u32| if second { field(self.bands[1]) } else { field(self.bands[0]) };
        let term = |i: usize| {
            let [first, other] = self.bands.map(|band| band.terms[i]);
            let pick = |first: i32, other: i32| if second { other } else { first };
            Term { sign: pick(first.sign, other.sign), shift: pick(first.shift, other.shift) }
        };
        let band = Band {
            first_row: pick(|band| band.first_row),
            rows: pick(|band| band.rows),
            count: pick(|band| band.count),
            terms: from_fn(term),
        };
        (band, if second { skipped } else { 0 })
    }
}
