//! SHA-256 (FIPS 180-4) in one thread, for messages of whole words.

use core::array::from_fn;

use crate::arch::{Global, opaque};

/// Eight words as they lie in memory.
pub type Digest = [u32; 8];

/// The first 32 bits of the fraction of this root of each of the first `N` primes.
const fn root_fractions<const N: usize>(degree: u32) -> [u32; N] {
    let (mut fractions, mut found, mut number) = ([0; N], 0, 2u128);
    while found < N {
        let mut divisor = 2;
        while !number.is_multiple_of(divisor) {
            divisor += 1;
        }
        if divisor == number {
            let (mut root, mut bit) = (0u128, 1 << 35);
            while bit > 0 {
                root |= if (root | bit).pow(degree) <= number << (32 * degree) { bit } else { 0 };
                bit /= 2;
            }
            (fractions[found], found) = (root as u32, found + 1);
        }
        number += 1;
    }
    fractions
}

const INITIAL: [u32; 8] = root_fractions(2);
const ROUND_CONSTANTS: [u32; 64] = root_fractions(3);

/// The hash of the first `head_words` of `head`, and then `tail_words` words from `tail`.
pub fn sha256(head: Digest, head_words: usize, tail: Global<u32>, tail_words: usize) -> Digest {
    let words = (head_words + tail_words) as u32;
    let (mut state, blocks) = (INITIAL, (words + 3).div_ceil(16));
    for block in 0..if blocks > 1 { opaque(blocks) } else { blocks } {
        let message = from_fn(|i| match 16 * block + i as u32 {
            _ if i < head_words && block == 0 => head[i % 8].swap_bytes(),
            index if index < words => tail.at(index as usize - head_words).load().swap_bytes(),
            index if index == words => 1 << 31,
            _ if i == 15 && block + 1 == blocks => 32 * words,
            _ => 0,
        });
        let mixed = compress(state, message);
        state = from_fn(|i| state[i].wrapping_add(mixed[i]));
    }
    state.map(u32::swap_bytes)
}

/// Section 6.2.2, with the last sixteen words of the schedule.
fn compress(mut state: [u32; 8], mut schedule: [u32; 16]) -> [u32; 8] {
    let sum = |terms: [u32; 4]| terms.into_iter().fold(0, u32::wrapping_add);
    for round in 0..64 {
        if round >= 16 {
            let [early, late] = [schedule[(round + 1) % 16], schedule[(round + 14) % 16]];
            let low_sigma = |x: u32, [a, b, c]: [u32; 3]| x.rotate_right(a) ^ x.rotate_right(b) ^ (x >> c);
            schedule[round % 16] = sum([
                schedule[round % 16],
                low_sigma(early, [7, 18, 3]),
                schedule[(round + 9) % 16],
                low_sigma(late, [17, 19, 10]),
            ]);
        }
        let [a, b, c, d, e, f, g, h] = state;
        let sigma = |x: u32, [a, b, c]: [u32; 3]| x.rotate_right(a) ^ x.rotate_right(b) ^ x.rotate_right(c);
        let first = sum([
            h.wrapping_add(ROUND_CONSTANTS[round]),
            sigma(e, [6, 11, 25]),
            (e & f) ^ (!e & g),
            schedule[round % 16],
        ]);
        let second = sigma(a, [2, 13, 22]).wrapping_add((a & b) ^ (a & c) ^ (b & c));
        state = [first.wrapping_add(second), a, b, c, d.wrapping_add(first), e, f, g];
    }
    state
}
