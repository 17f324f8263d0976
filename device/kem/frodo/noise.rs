//! Noise: drawing it from the table with no secret address, and reading it back.

use core::array::from_fn;
use core::marker::PhantomData;

use super::Params;
use crate::arch::{Global, Records, Vector, Word, permute_bytes};
use crate::codec::packing::{EACH_BYTE, low_bytes};
use crate::codec::unaligned::Unaligned;
use crate::hash::KeccakWord;

const EACH_HALF: u32 = 0x0001_0001;

/// A byte of ones for each of the four halves of `lane` whose top bit is set.
fn top_bits([low, high]: KeccakWord) -> u32 {
    permute_bytes(low, high, 0xfdb9)
}

/// A signed byte of noise for each of four 16-bit words. The low bit is the sign, and the rest meet every entry of the table.
pub fn sample<S: Params>(words: KeccakWord) -> u32 {
    let draws = words.map(|pair| pair >> 1 & (0x7fff * EACH_HALF));
    let exceeding = |entry: u16| top_bits(draws.map(|pair| pair + (0x7fff - u32::from(entry)) * EACH_HALF));
    // A byte of ones is 255 times a byte of one, and −EACH_BYTE is the inverse of 255 modulo 2^32.
    let scaled = (0..S::BOUND).fold(0u32, |sum, index| sum.wrapping_add(exceeding(S::TABLE[index])));
    let magnitudes = scaled.wrapping_mul(EACH_BYTE.wrapping_neg());
    // With the top bits set, no byte borrows from the next.
    let (negated, signs) =
        ((0x80 * EACH_BYTE - magnitudes) ^ (0x80 * EACH_BYTE), top_bits(words.map(|pair| pair << 15)));
    negated & signs | magnitudes & !signs
}

/// The same as four nibbles.
pub fn sample_nibbles<S: Params>(words: KeccakWord) -> u16 {
    let nibbles = sample::<S>(words) & (0x0f * EACH_BYTE);
    permute_bytes(nibbles | nibbles >> 4, 0, 0x20) as u16
}

/// The space that so many entries take.
pub const fn bytes<S: Params>(entries: usize) -> usize {
    if S::NIBBLES { entries / 2 } else { entries }
}

/// A place in a record's noise.
#[derive(Clone, Copy)]
pub struct Noise<S>(Global<u8>, PhantomData<S>);

impl<S: Params> Noise<S> {
    /// The start of one record's.
    pub fn of(records: Records, record: usize) -> Self {
        Self(records.get(record), PhantomData)
    }

    /// An even number of `entries` further on.
    pub fn at(self, entries: usize) -> Self {
        Self(self.0.at(bytes::<S>(entries)), PhantomData)
    }

    /// Has the warp start to fetch so many `entries`.
    pub fn prefetch(self, entries: usize) {
        self.0.prefetch(bytes::<S>(entries));
    }

    /// Starts to fetch the cache line that this lies in.
    pub fn prefetch_line(self) {
        self.0.prefetch_line();
    }

    /// `4 · W` entries, [scaled](Params::SCALE_BITS), a signed byte each. Unless they are nibbles, they must be
    /// aligned to their length.
    pub fn entries<const W: usize>(self) -> [u32; W] {
        const { assert!(S::NIBBLES || S::N.is_multiple_of(size_of::<Vector>())) };
        let words: Vector = match W {
            _ if S::NIBBLES => {
                let packed: [u32; 2] = Unaligned::new(self.0, 2 * W).words(0);
                from_fn(|i| {
                    permute_bytes(packed[i / 2] << 4, packed[i / 2], [0x5140, 0x7362][i % 2]) & (0xf0 * EACH_BYTE)
                })
            }
            1 => self.0.cast::<u32>().load().to_registers(),
            2 => self.0.cast::<KeccakWord>().load().to_registers(),
            _ => self.0.cast().load(),
        };
        from_fn(|i| words[i])
    }

    /// The same from column `first` of the row of n that starts here, with zeros past its end. More noise follows
    /// every such row.
    pub fn in_row<const W: usize>(self, first: usize) -> [u32; W] {
        let words = self.at(first).entries::<W>();
        from_fn(|i| words[i] & low_bytes(S::N as i32 - (first + 4 * i) as i32))
    }
}

/// Entry number `index` of those that [`Noise::entries`] gave, in two's complement.
pub fn entry<const W: usize>(words: [u32; W], index: usize) -> u32 {
    (words[index / 4] >> (8 * (index % 4))) as i8 as u32
}
