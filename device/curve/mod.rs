//! X25519 (RFC 7748), in constant time.
//!
//! A multiplication is by the [`Ladder`] or, for a point that has a table, by the [`Comb`]. Each leaves the u-coordinate
//! as a fraction, and [`Divide`] then works out several quotients with one inversion.

mod comb;
mod divide;
mod edwards;
mod field;
mod ladder;

pub use comb::{Comb, PrepareComb, TABLE_BYTES, WINDOWS, window};
pub use divide::{Divide, FRACTION_BYTES};
pub use edwards::Point;
pub use field::Element;
pub use ladder::Ladder;

use crate::arch::{Records, WARP, block, thread};

/// The length of a scalar, and of a u-coordinate. Both start on multiples of eight bytes.
pub const BYTES: usize = 32;

/// The u-coordinate of the base point.
pub const BASE_POINT: Element = Element::small(9);

/// Threads in a block. Small blocks spread a small batch over the multiprocessors.
const THREADS: usize = 2 * WARP;

/// The threads that work on one multiplication. The discriminant is the logarithm of their number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ThreadsPerPoint {
    /// For the highest throughput.
    One = 0,
    /// For lower latency, when there are too few multiplications to fill the GPU.
    Four = 2,
}

/// What both kinds of multiplication are given.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Multiplication {
    /// The scalars, before they are clamped.
    pub scalars: Records,
    /// Output: each numerator, and then its denominator.
    pub fractions: Records,
    /// The threads that work on each record.
    pub threads: ThreadsPerPoint,
}

impl Multiplication {
    fn records_per_block(self) -> usize {
        THREADS >> self.threads as u32
    }

    /// This thread's record, which may lie past the end of the batch.
    fn record(self) -> usize {
        (block() * THREADS + thread()) >> self.threads as u32
    }

    /// Which of its record's threads this is.
    fn part(self) -> usize {
        thread() & ((1 << self.threads as u32) - 1)
    }

    /// The record that this thread reads. Past the end of the batch, it repeats the last so as to join in the shuffles,
    /// unless nothing needs it.
    fn source(self, count: usize) -> Option<usize> {
        let first_in_warp = self.record() - ((thread() % WARP) >> self.threads as u32);
        let needed = if self.threads == ThreadsPerPoint::One { self.record() } else { first_in_warp };
        (needed < count).then(|| self.record().min(count - 1))
    }

    /// decodeScalar25519 (section 5).
    fn scalar(self, record: usize) -> [u32; 8] {
        let Element(mut words) = Element::load(self.scalars.get(record)).without_top_bit();
        words[0] &= !7;
        words[7] |= 1 << 30;
        words
    }

    fn store(self, count: usize, fraction: [Element; 2]) {
        if self.record() < count && self.part() == 0 {
            (0..2).for_each(|i| fraction[i].store(self.fractions.field(i * BYTES).get(self.record())));
        }
    }
}

#[cfg(not(ptx_module = "probes"))]
crate::arch::export_kernels!("curve": Ladder, Comb, PrepareComb, Divide);
