//! The code that carries four bits of the message in each octet: the E8 lattice, as the [8, 4, 4] Hamming code.

use super::CIPHERTEXT_BITS;
use crate::arch::constant_time::Mask;
use crate::codec::packing::{Octet, sign_extend};

/// Encode: the code word of the low four bits of `nibble`, with a bit for each coefficient.
pub fn encode(nibble: u32) -> u32 {
    const GENERATORS: [u32; 4] = [0x55, 0x0f, 0x3c, 0xf0];
    (0..4).fold(0, |word, bit| word ^ ((nibble >> bit & 1) * GENERATORS[bit]))
}

/// Decode: the nibble whose code word, times 512, is nearest to `w` modulo 1024. Ties are broken as in the reference
/// code.
///
/// At a distance d from 0, a value costs d² as a 0 and (512 − d)² as a 1. The difference is 1024 · (256 − d), and only
/// differences decide, so nothing is squared. The GPU's `min` and `abs` do not branch.
pub fn decode(w: Octet) -> u32 {
    let extra = w.map(|value| 256 - (sign_extend(value, CIPHERTEXT_BITS) as i32).abs());
    let [(even_cost, even), (odd_cost, odd)] = [0, 1].map(|first_bit| nearest(extra, first_bit));
    Mask::negative((odd_cost - even_cost) as u32).select(odd, even)
}

/// The cost and the nibble of the nearest word with this first bit. In such a word, each pair of coefficients is
/// (`first_bit`, 0) or its complement, and an even number are complements.
fn nearest(extra: [i32; 8], first_bit: i32) -> (i32, u32) {
    let (mut cost, mut complements, mut cheapest_flip) = (0, 0, u32::MAX);
    for pair in 0..4 {
        let plain = first_bit * extra[2 * pair];
        let complement = (1 - first_bit) * extra[2 * pair] + extra[2 * pair + 1];
        cost += plain.min(complement);
        complements |= ((complement - plain) as u32 >> 31) << pair;
        cheapest_flip = cheapest_flip.min(4 * (complement - plain).unsigned_abs() + pair as u32);
    }
    let is_odd = complements.count_ones() & 1;
    let pairs = complements ^ (is_odd << (cheapest_flip % 4));
    let nibble = first_bit as u32 | (pairs & 1) << 1 | ((pairs ^ (pairs >> 1)) & 1) << 2 | pairs & 8;
    (cost + (is_odd * (cheapest_flip / 4)) as i32, nibble)
}
