//! A ring's reduction, as Toeplitz matrices.

use core::array::from_fn;
use core::ops::Range;

use super::operand::Polynomial;
use crate::arch::rolled;
use crate::codec::packing::Octet;

/// One copy of a sequence: element i of it is `sign` times element i + `shift`.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Term {
    /// 1 or −1.
    pub sign: i32,
    /// How far on the copy starts.
    pub shift: i32,
}

impl Term {
    pub(super) fn add(self, sums: Octet, values: Octet) -> Octet {
        from_fn(|i| sums[i].wrapping_add(values[i].wrapping_mul(self.sign as u32)))
    }
}

/// Consecutive coefficients of a product that are reduced alike: c\[i\] = Σ sign · p\[i + shift\], where p is the unreduced
/// product a · s.
///
/// The same sum over a gives the diagonals of a Toeplitz matrix: c\[i\] = Σ_j g\[i − j\] · s\[j\], with
/// g\[d\] = Σ sign · a\[d + shift\].
#[derive(Clone, Copy, PartialEq)]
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

    /// The first of `bands`, or the `second`. Choosing field by field keeps both in registers.
    pub(super) fn either(bands: [Self; 2], second: bool) -> Self {
        let pick = |field: fn(Self) -> u32| if second { field(bands[1]) } else { field(bands[0]) };
        let term = |i: usize| {
            let [first, other] = bands.map(|band| band.terms[i]);
            let pick = |first: i32, other: i32| if second { other } else { first };
            Term { sign: pick(first.sign, other.sign), shift: pick(first.shift, other.shift) }
        };
        Self {
            first_row: pick(|band| band.first_row),
            rows: pick(|band| band.rows),
            count: pick(|band| band.count),
            terms: from_fn(term),
        }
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

    /// Visits the terms, with no loop for a band that has only one.
    pub(super) fn for_each_term(self, mut visit: impl FnMut(Term)) {
        if self.count == 1 { visit(self.terms[0]) } else { self.terms().for_each(visit) }
    }

    /// Eight diagonals, not reduced. The band's first row meets s\[0\] on diagonal zero.
    pub(super) fn diagonals(self, generator: Polynomial, first: i32) -> Octet {
        let add = |sums, term: Term| term.add(sums, generator.octet(self.first_row as i32 + first + term.shift));
        self.terms().fold([0; 8], add)
    }

    /// Whether every term reads whole, aligned octets of `generator`.
    pub(super) fn is_aligned(self, generator: Polynomial) -> bool {
        let offsets = self.terms.iter().fold(self.first_row, |bits, term| bits | term.shift as u32);
        generator.is_aligned() && offsets.is_multiple_of(8)
    }

    /// [`diagonals`](Self::diagonals) if the band [is aligned](Self::is_aligned), in a third of the instructions.
    pub(super) fn aligned_diagonals(self, generator: Polynomial, first: i32) -> Octet {
        let add =
            |sums, term: Term| term.add(sums, generator.aligned_octet(self.first_row as i32 + first + term.shift));
        let two = add(add([0; 8], self.terms[0]), self.terms[1]);
        if self.count > 2 { add(two, self.terms[2]) } else { two }
    }
}
