//! Noise: drawing it from the table with no secret address, and reading it back.

use core::array::from_fn;

use super::Params;
use crate::arch::{Global, Vector, Word, permute_bytes};
use crate::hash::Lane;
use crate::packing::low_bytes;
use crate::unaligned::Unaligned;

const EACH_HALF: u32 = 0x0001_0001;
const EACH_BYTE: u32 = 0x0101_0101;

/// A byte of ones for each of the four halves of `lane` whose top bit is set.
fn top_bits([low, high]: Lane) -> u32 {
    permute_bytes(low, high, 0xfdb9)
}

/// A signed byte of noise for each of four 16-bit words. The low bit is the sign, and the rest meet every entry of the table.
pub fn sample<S: Params>(words: Lane) -> u32 {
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

/// `4 · W` entries from `first` on. Where n is a multiple of 16, `first` must be aligned to their length.
pub fn entries<S: Params, const W: usize>(first: Global<u8>) -> [u32; W] {
    let words: Vector = match W {
        _ if !S::N.is_multiple_of(16) => return Unaligned::new(first, 4 * W).words(0),
        1 => [first.cast().load(), 0, 0, 0],
        2 => first.cast::<Lane>().load().to_registers(),
        _ => first.cast().load(),
    };
    from_fn(|i| words[i])
}

/// The same from column `first` of a `row` of n, with zeros past its end. More noise follows every such row.
pub fn in_row<S: Params, const W: usize>(row: Global<u8>, first: usize) -> [u32; W] {
    let words = entries::<S, W>(row.at(first));
    from_fn(|i| words[i] & low_bytes(S::N as i32 - (first + 4 * i) as i32))
}
