//! A ring's reduction, as Toeplitz matrices.

use core::array::from_fn;
use core::ops::Range;

use super::operand::Polynomial;
use crate::arch::{rolled, strided};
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

impl Term {
    fn add(self, sums: Octet, values: Octet) -> Octet {
        from_fn(|i| sums[i].wrapping_add(values[i].wrapping_mul(self.sign as u32)))
    }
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
        let add = |sums, term: Term| term.add(sums, generator.octet(self.first_row as i32 + first + term.shift));
        self.terms().fold([0; 8], add)
    }

    /// Whether every term reads whole, aligned octets of `generator`.
    fn is_aligned(self, generator: Polynomial) -> bool {
        let offsets = self.terms.iter().fold(self.first_row, |bits, term| bits | term.shift as u32);
        generator.is_aligned() && offsets.is_multiple_of(8)
    }

    /// [`diagonals`](Self::diagonals) if the band [is aligned](Self::is_aligned), in a third of the instructions.
    fn aligned_diagonals(self, generator: Polynomial, first: i32) -> Octet {
        let add =
            |sums, term: Term| term.add(sums, generator.aligned_octet(self.first_row as i32 + first + term.shift));
        let two = add(add([0; 8], self.terms[0]), self.terms[1]);
        if self.count > 2 { add(two, self.terms[2]) } else { two }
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

    /// Visits every `stride`-th octet of each band's diagonals from its `start`-th on, with the octet's number in the whole
    /// layout. The low 16 bits of a diagonal are congruent to it, and so is the low byte if q is at most 256.
    pub(super) fn for_each_octet(
        self,
        generator: Polynomial,
        modulus: Modulus,
        [start, stride]: [usize; 2],
        visit: impl Fn(usize, Octet),
    ) {
        for second in rolled(1 + usize::from(self.steps > self.first_steps)).map(|index| index == 1) {
            let (band, skipped) = self.band(second, self.first_steps + self.term_steps);
            let steps = self.term_steps + if second { self.steps - self.first_steps } else { self.first_steps };
            let run = |diagonals: fn(Band, Polynomial, i32) -> Octet| {
                for octet in strided(start, STEP_OCTETS * steps as usize, stride) {
                    visit(
                        STEP_OCTETS * skipped as usize + octet,
                        self.reduced(band, generator, modulus, octet, diagonals),
                    );
                }
            };
            if band.is_aligned(generator) { run(Band::aligned_diagonals) } else { run(Band::diagonals) }
        }
    }

    /// One of those octets, by its number.
    pub(super) fn diagonals(self, generator: Polynomial, modulus: Modulus, octet: usize) -> Octet {
        let boundary = self.first_steps + self.term_steps;
        let (band, skipped) = self.band(octet as u32 >= STEP_OCTETS as u32 * boundary, boundary);
        self.reduced(band, generator, modulus, octet - STEP_OCTETS * skipped as usize, Band::diagonals)
    }

    fn reduced(
        self,
        band: Band,
        generator: Polynomial,
        modulus: Modulus,
        octet: usize,
        diagonals: fn(Band, Polynomial, i32) -> Octet,
    ) -> Octet {
        let sums = diagonals(band, generator, 8 * octet as i32 - (STEP as u32 * self.term_steps) as i32);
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
