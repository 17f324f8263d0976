//! Sampling the noise matrices from the table T, with no address that depends on a secret, and reading them back.

use core::array::from_fn;
use core::marker::PhantomData;

use super::Params;
use crate::arch::{Global, Records, Vector, Word};
use crate::codec::packing::{EACH_BYTE, EACH_HALF, low_bytes, pack_four_nibbles, signs_of_halves, spread_nibbles};
use crate::codec::unaligned::Unaligned;
use crate::hash::KeccakWord;

/// Sample(x) for four 16-bit words x, as signed bytes. The low bit of x is the sign. The magnitude is the number of
/// entries of T that ⌊x/2⌋ exceeds, and every entry is compared.
pub fn sample<S: Params>(words: KeccakWord) -> u32 {
    let draws = words.map(|pair| pair >> 1 & (0x7fff * EACH_HALF));
    let exceeding = |entry: u16| signs_of_halves(draws.map(|pair| pair + (0x7fff - u32::from(entry)) * EACH_HALF));
    // A byte of ones is 255 times a byte of one, and −EACH_BYTE is the inverse of 255 modulo 2^32.
    let scaled = (0..S::BOUND).fold(0u32, |sum, index| sum.wrapping_add(exceeding(S::TABLE[index])));
    let magnitudes = scaled.wrapping_mul(EACH_BYTE.wrapping_neg());
    // With the top bits set, no byte borrows from the next.
    let (negated, signs) =
        ((0x80 * EACH_BYTE - magnitudes) ^ (0x80 * EACH_BYTE), signs_of_halves(words.map(|pair| pair << 15)));
    negated & signs | magnitudes & !signs
}

/// As [`sample`], but as four nibbles.
pub fn sample_nibbles<S: Params>(words: KeccakWord) -> u16 {
    pack_four_nibbles(sample::<S>(words) & (0x0f * EACH_BYTE))
}

/// The length of `entries` entries of noise.
pub const fn bytes<S: Params>(entries: usize) -> usize {
    if S::NIBBLES { entries / 2 } else { entries }
}

/// A pointer to an entry of a record's noise.
#[derive(Clone, Copy)]
pub struct Noise<S>(Global<u8>, PhantomData<S>);

impl<S: Params> Noise<S> {
    /// The first entry of one record.
    pub fn of(records: Records, record: usize) -> Self {
        Self(records.get(record), PhantomData)
    }

    /// This pointer advanced by `entries`, which must be even.
    pub fn at(self, entries: usize) -> Self {
        Self(self.0.at(bytes::<S>(entries)), PhantomData)
    }

    /// This pointer, which the compiler then keeps whole instead of working it out again.
    pub fn opaque(self) -> Self {
        Self(self.0.opaque(), PhantomData)
    }

    /// Prefetches the next `entries` entries. The whole warp must call it.
    pub fn prefetch(self, entries: usize) {
        self.0.prefetch(bytes::<S>(entries));
    }

    /// Prefetches the cache line of this entry.
    pub fn prefetch_line(self) {
        self.0.prefetch_line();
    }

    /// `4 · W` entries as they are stored. Nibbles stay packed, which saves registers. Entries that are bytes must be
    /// aligned to their total length.
    pub fn load<const W: usize>(self) -> Vector {
        const { assert!(S::NIBBLES || S::N.is_multiple_of(size_of::<Vector>())) };
        match W {
            _ if S::NIBBLES => Unaligned::new(self.0, 2 * W).words::<2>(0).to_registers(),
            1 => self.0.cast::<u32>().load().to_registers(),
            2 => self.0.cast::<KeccakWord>().load().to_registers(),
            _ => self.0.cast().load(),
        }
    }

    /// The entries that [`load`](Self::load) gave, [scaled](Params::SCALE_BITS), a signed byte each.
    pub fn widen<const W: usize>(loaded: Vector) -> [u32; W] {
        from_fn(|i| if S::NIBBLES { spread_nibbles(loaded[i / 2], i % 2) } else { loaded[i] })
    }

    /// `4 · W` entries, loaded and widened.
    pub fn entries<const W: usize>(self) -> [u32; W] {
        Self::widen(self.load::<W>())
    }

    /// As [`entries`](Self::entries), from column `first` of the row that starts here, with zeros from column n on.
    /// The load may run past the row's end, which is safe because more noise follows every such row.
    pub fn in_row<const W: usize>(self, first: usize) -> [u32; W] {
        let words = self.at(first).entries::<W>();
        from_fn(|i| words[i] & low_bytes(S::N as i32 - (first + 4 * i) as i32))
    }
}

/// Entry number `index` of those that [`Noise::entries`] gave, in two's complement.
pub fn entry<const W: usize>(words: [u32; W], index: usize) -> u32 {
    (words[index / 4] >> (8 * (index % 4))) as i8 as u32
}
