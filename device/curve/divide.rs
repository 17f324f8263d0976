//! From fractions to u-coordinates, with one inversion for several, by Montgomery's trick.

use core::array::from_fn;

use super::{BYTES, Element, THREADS};
use crate::arch::{Global, Kernel, Records, block, thread};

/// The length of a numerator and its denominator.
pub const FRACTION_BYTES: usize = 2 * BYTES;

/// The fractions of one thread. More would save little, and leave a chunk too few threads.
const SHARE: usize = 4;

/// Writes each quotient, below p. A denominator of zero, which comes from a point of small order, gives zero.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Divide {
    /// The fractions, end to end. They are the launch's records.
    pub fractions: Global<u8>,
    /// Output: the quotients.
    pub quotients: [Records; 2],
    /// Whether the fractions go to the two outputs in turn, or else all to the first.
    pub alternates: bool,
}

impl Kernel for Divide {
    const THREADS: usize = THREADS;
    const RECORDS_PER_BLOCK: usize = THREADS * SHARE;
    const REGISTERS: usize = 168;

    fn run(self, count: usize) {
        let first = (block() * THREADS + thread()) * SHARE;
        if first >= count {
            return;
        }
        // A zero would spoil the other quotients, so 0 / 1 takes the place of such a fraction.
        let fraction = |place: usize| -> [Element; 2] {
            let start = self.fractions.at((first + place).min(count - 1) * FRACTION_BYTES);
            let parts = [0, BYTES].map(|offset| Element::load(start.at(offset)));
            let is_defined = parts[1].is_nonzero();
            from_fn(|part| Element::select(is_defined, parts[part], Element::small(part as u32)))
        };
        // Each numerator, times the denominators before its own.
        let (mut numerators, mut denominators) = ([Element::small(0); SHARE], Element::small(1));
        for place in 0..SHARE {
            let [numerator, denominator] = fraction(place);
            (numerators[place], denominators) = match place {
                0 => (numerator, denominator),
                _ => (numerator * denominators, denominators * denominator),
            };
        }
        let mut inverse = denominators.inverse();
        for place in (0..SHARE).rev() {
            let (index, quotient) = (first + place, (numerators[place] * inverse).canonical());
            if index < count && self.alternates {
                quotient.store(self.quotients[place % 2].get(index / 2));
            } else if index < count {
                quotient.store(self.quotients[0].get(index));
            }
            if place > 0 {
                inverse = inverse * fraction(place)[1];
            }
        }
    }
}
