//! Checking an operand against its declared bound.

use super::Polynomials;
use crate::arch::{Global, Kernel, WARP, lane, or_across_warp, warp_record};
use crate::constant_time::Mask;
use crate::modular::Radices;

/// The bit of a record's verdict that is set if an operand is out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Verdict {
    /// The left factor.
    Left = 1,
    /// The right factor.
    Right = 2,
    /// What is added to the product.
    Addend = 4,
}

impl Verdict {
    /// This bit if any lane's `excess` is not zero. It is public from here on. The whole warp must call it.
    pub(super) fn if_any(self, excess: u32) -> u8 {
        or_across_warp(Mask::nonzero(excess).select(self as u32, 0)) as u8
    }
}

/// Sets a bit in the verdict of every record that has a value outside −`below`..=`above`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CheckRange {
    /// All of each record's values, as one polynomial.
    pub values: Polynomials,
    /// See above.
    pub below: u32,
    /// See above.
    pub above: u32,
    /// Each record's pieces of [`PIECE`](Self::PIECE) values.
    pub pieces: Radices<1>,
    /// The verdicts, which start as zeros.
    pub verdicts: Global<u8>,
    /// The bit.
    pub verdict: Verdict,
}

impl CheckRange {
    /// Values that one warp checks.
    pub const PIECE: usize = 16 * WARP;
}

impl Kernel for CheckRange {
    const THREADS: usize = 8 * WARP;
    const RECORDS_PER_BLOCK: usize = 8;
    const REGISTERS: usize = 40;

    fn run(self, count: usize) {
        let unit = warp_record::<Self>();
        if unit >= count {
            return;
        }
        let (record, [piece]) = self.pieces.split(unit);
        let values = self.values.get(record, 0, 0);
        let largest = |load: fn(Global<u8>) -> u32| {
            let index = |round: usize| {
                (piece * Self::PIECE as u32 + (round * WARP + lane()) as u32).min(self.values.length - 1)
            };
            let biased = |round: usize| load(values.address(index(round))).wrapping_add(self.below);
            (0..Self::PIECE / WARP).map(biased).fold(0, u32::max)
        };
        let largest = if self.values.wide {
            largest(|at| at.cast::<u16>().load().into())
        } else {
            largest(|at| at.load() as i8 as u32)
        };
        let verdict = self.verdict.if_any(largest.saturating_sub(self.below + self.above));
        if lane() == 0 {
            self.verdicts.at(record as usize).set_bits(verdict);
        }
    }
}
