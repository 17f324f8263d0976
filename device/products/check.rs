//! Checking an operand against its declared bound.

use super::Polynomials;
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Kernel, Vector, WARP, Word, lane, or_across_warp, strided, warp_per_record, warp_record};
use crate::codec::octets::SmallOctet;
use crate::math::modular::Radices;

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

/// What an operand is held against: no value may lie above `most` or, if small, below −`most`.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Bound {
    /// The greatest magnitude that is allowed.
    pub most: u32,
    /// The verdicts, which start as zeros.
    pub verdicts: Global<u8>,
    /// The operand's bit in them.
    pub verdict: Verdict,
}

impl Bound {
    /// For an operand that needs no check.
    pub fn none() -> Self {
        Self { most: 0, verdicts: Global::new(0), verdict: Verdict::Right }
    }

    /// Sets the operand's bit in the verdict on `record` if `excess` is not zero. That is public from here on.
    pub(super) fn report(self, record: u32, excess: u32) {
        if self.verdicts.address() != 0 {
            self.verdicts.at(record as usize).set_bits(Mask::nonzero(excess).select(self.verdict as u32, 0) as u8);
        }
    }

    /// A word that is zero only if every value of a packed octet is in range.
    pub(super) fn excess(self, words: Vector, wide: bool) -> u32 {
        if wide {
            // The GPU's `max` does not branch.
            let largest = words.into_iter().fold(0, |largest, word| word.max(word << 16).max(largest));
            (largest >> 16).saturating_sub(self.most)
        } else {
            SmallOctet::from_registers(words).excess(self.most)
        }
    }
}

/// Sets a bit in the verdict of every record that has a value out of bounds.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct CheckRange {
    /// All of each record's values, as one polynomial. If the bound needs more than 16 bits, each value takes two.
    pub values: Polynomials,
    /// Each record's pieces of [`PIECE`](Self::PIECE) bytes.
    pub pieces: Radices<1>,
    /// The bound.
    pub bound: Bound,
}

impl CheckRange {
    /// Bytes that one warp checks.
    pub const PIECE: usize = 4 * WARP * size_of::<Vector>();

    /// This lane's share of the excess in one piece of a record, for values of 32 bits.
    fn of_words(self, record: u32, piece: u32) -> u32 {
        const WORDS: usize = CheckRange::PIECE / size_of::<u32>();
        let (words, first) = (self.values.records.get::<u32>(record as usize), piece as usize * WORDS);
        let indices = strided(first + lane(), (first + WORDS).min(self.values.length as usize / 2), WARP);
        indices.fold(0, |excess, index| excess | words.at(index).load().saturating_sub(self.bound.most))
    }

    /// The same for values of 8 or 16 bits.
    fn of_octets(self, record: u32, piece: u32) -> u32 {
        const VECTOR: usize = size_of::<Vector>();
        let (values, last) = (self.values.consecutive().get(record, 0, 0), self.values.length - 1);

        // Sixteen values at each end are read singly, which covers whatever lies outside the aligned vectors.
        let edge = (lane() as u32 / 2).min(last);
        let value = values.coefficient(if lane().is_multiple_of(2) { edge } else { last - edge } as i32);
        let mut excess = self.excess([value & if self.values.wide { 0xffff } else { 0xff }, 0, 0, 0]);

        let [start, end] = [0, last + 1].map(|index| values.address::<u8>(index).address());
        let first = start.next_multiple_of(VECTOR as u64) + u64::from(piece) * Self::PIECE as u64;
        let (first, vectors) = (Global::<Vector>::new(first), end.saturating_sub(first) as usize / VECTOR);
        for index in strided(lane(), vectors.min(Self::PIECE / VECTOR), WARP) {
            excess |= self.excess(first.at(index).load());
        }
        excess
    }

    fn excess(self, words: Vector) -> u32 {
        let second_octet = if self.values.wide { 0 } else { self.bound.excess([words[2], words[3], 0, 0], false) };
        self.bound.excess(words, self.values.wide) | second_octet
    }
}

impl Kernel for CheckRange {
    warp_per_record!(warps: 8);
    const REGISTERS: usize = 32;

    fn run(self, count: usize) {
        let unit = warp_record::<Self>();
        if unit >= count {
            return;
        }
        let (record, [piece]) = self.pieces.split(unit);
        let excess = if self.bound.most > u16::MAX.into() {
            self.of_words(record, piece)
        } else {
            self.of_octets(record, piece)
        };
        let excess = or_across_warp(excess);
        if lane() == 0 {
            self.bound.report(record, excess);
        }
    }
}
