//! Where each diagonal of a ring's bands is staged.

use core::array::from_fn;

use super::Band;
use super::operand::Polynomial;
use crate::arch::{rolled, strided};
use crate::codec::packing::Octet;
use crate::math::modular::Modulus;
use crate::ring::{STEP, STEP_OCTETS};

/// The bands of a ring, padded to whole steps, with their diagonals end to end.
///
/// Each band's diagonals start `term_steps` steps before its diagonal zero.
#[derive(Clone, Copy, PartialEq)]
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

    /// The first band and zero, or the second and `skipped`.
    fn band(self, second: bool, skipped: u32) -> (Band, u32) {
        (Band::either(self.bands, second), if second { skipped } else { 0 })
    }
}
