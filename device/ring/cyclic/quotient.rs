//! Dividing by ternary polynomials modulo Φ, with one inversion for many of them (Montgomery's trick).
//!
//! The inverses are modulo 192 = 3 · 2^6, which fits a byte. That gives an inverse modulo 3 as it is, and a quotient
//! modulo a power of two by long division, six bits at a time.

use core::array::from_fn;

use super::inverse::lift_inverse_to_bytes;
use super::product::convolve;
use super::{Bytes, Length, Polynomial, conjugate_products, inverse_modulo_three, modulo_three};
use crate::arch::constant_time::Mask;
use crate::arch::{Shared, WARP, lane, or_across_warp};
use crate::codec::packing::{EACH_BYTE, low_bits};

const DIGIT_BITS: usize = 6;

/// Unsigned bytes that are congruent to `polynomial` modulo 192. Its coefficients must be below 2^31 in magnitude.
fn residue<L: Length>(polynomial: Polynomial<L>) -> Bytes<L> {
    let thirds = |value: u32| modulo_three((value as i32 >> DIGIT_BITS) as u32) << DIGIT_BITS;
    polynomial.map(|value| value & low_bits(DIGIT_BITS) | thirds(value)).bytes()
}

/// From signed bytes to unsigned ones, or back. That adds the same to every coefficient, which is a multiple of Φ.
fn recentred<L: Length>(bytes: Bytes<L>) -> Bytes<L> {
    bytes.map_words(|word| word ^ (0x80 * EACH_BYTE))
}

fn one<L: Length>() -> Bytes<L> {
    Bytes::from_words(|tile, half| u32::from(tile == 0 && half == 0 && lane() == 0))
}

/// A ternary polynomial that can be inverted, and whether that is `polynomial` itself. One stands in for zero, which
/// would spoil every inverse that is shared with it.
fn invertible<L: Length>(polynomial: Bytes<L>) -> (Bytes<L>, Mask) {
    let any = or_across_warp(polynomial.0.as_flattened().iter().fold(0, |any, word| any | word));
    let is_nonzero = Mask::nonzero(any);
    (Bytes::from_words(|tile, half| is_nonzero.select(polynomial.0[tile][half], one::<L>().0[tile][half])), is_nonzero)
}

/// A stack of pairs of ternary polynomials, in one warp. Push them all, [`invert`](Self::invert), and pop them.
pub struct SharedInversion<L> {
    /// Of all that are on the stack, or later its inverse.
    product: Bytes<L>,
    /// This lane's column of the stack.
    entries: Shared<u32>,
    workspace: Shared<u8>,
}

impl<L: Length> SharedInversion<L> {
    /// For each tile, a lane keeps two words of the product below an entry, and one with two bits for each coefficient.
    const TILE_WORDS: usize = 3;

    /// The shared memory that each pair takes.
    pub const ENTRY_BYTES: usize = L::TILES * Self::TILE_WORDS * WARP * size_of::<u32>();

    /// An empty stack in `space`.
    pub fn new(space: Shared<u8>, workspace: Shared<u8>) -> Self {
        Self { product: one(), entries: space.cast::<u32>().at(lane()), workspace }
    }

    fn word(&self, entry: usize, tile: usize, word: usize) -> Shared<u32> {
        self.entries.at(((entry * L::TILES + tile) * Self::TILE_WORDS + word) * WARP)
    }

    /// Makes `pair` entry number `entry`, which must be the next. The last coefficient of each must be zero.
    pub fn push(&mut self, entry: usize, pair: [Polynomial<L>; 2]) {
        let pair = pair.map(|polynomial| polynomial.below(L::N - 1).bytes());
        for tile in 0..L::TILES {
            let packed = (0..4).fold(0, |packed, i| packed | (pair[i / 2].0[tile][i % 2] & (3 * EACH_BYTE)) << (2 * i));
            let words = [self.product.0[tile][0], self.product.0[tile][1], packed];
            (0..Self::TILE_WORDS).for_each(|word| self.word(entry, tile, word).store(words[word]));
        }
        for factor in pair {
            self.product = residue(self.product.times(invertible(factor).0, self.workspace));
        }
    }

    /// The one inversion.
    pub fn invert(&mut self) {
        let (product, workspace) = (recentred(self.product), self.workspace);
        let [modulo_two, conjugates] = conjugate_products([product.signed(); 2], workspace);
        let modulo_three = inverse_modulo_three(product, conjugates, workspace);
        let low = lift_inverse_to_bytes(product, modulo_two.bytes(), workspace).signed();
        // 64 is 1 modulo 3.
        let joined = |low: u32, third: u32| low.wrapping_add(third.wrapping_sub(low) << DIGIT_BITS);
        self.product = residue(low.zip(modulo_three, joined));
    }

    /// The pair at `entry`, which must be the last that is left.
    pub fn pop(&mut self, entry: usize) -> [Denominator<L>; 2] {
        let below = Bytes::from_words(|tile, half| self.word(entry, tile, half).load());
        let pair = [0, 1].map(|index| {
            Bytes::from_words(|tile, half| {
                let digits = self.word(entry, tile, 2).load() >> (4 * index + 2 * half) & (3 * EACH_BYTE);
                digits | ((digits & (2 * EACH_BYTE)) * 0x7e)
            })
        });
        let [(first, first_is_nonzero), (second, second_is_nonzero)] = pair.map(invertible);
        // The inverse of the product with one of the two left in it, and then of that one alone.
        let partial = convolve([second, first].map(recentred), recentred(self.product), self.workspace).map(residue);
        let inverses = convolve(partial, recentred(below), self.workspace).map(residue);
        self.product = residue(partial[0].times(first, self.workspace));
        let is_nonzero = [first_is_nonzero, second_is_nonzero];
        from_fn(|i| Denominator {
            polynomial: pair[i],
            inverse: inverses[i].map_words(|word| is_nonzero[i].select(word, 0)),
        })
    }
}

/// A ternary polynomial with its inverse. The inverse of zero is zero, and so is any quotient by it.
#[derive(Clone, Copy)]
pub struct Denominator<L> {
    polynomial: Bytes<L>,
    inverse: Bytes<L>,
}

impl<L: Length> Denominator<L> {
    /// Its inverse modulo (3, Φ), whose last coefficient is zero.
    pub fn inverse_modulo_three(self) -> Polynomial<L> {
        recentred(self.inverse).signed().modulo_phi()
    }

    /// It over `divisor`, modulo (2^`bits`, Φ). A remainder keeps only eight bits, so `bits` is at most 14.
    pub fn over(self, divisor: Self, bits: usize, workspace: Shared<u8>) -> Polynomial<L> {
        let (mut remainder, mut digits) = (self.polynomial, [Bytes::ZERO; 3]);
        for place in 0..bits.div_ceil(DIGIT_BITS) {
            if place > 0 {
                let left =
                    remainder.signed().zip(digits[place - 1].times(divisor.polynomial, workspace), u32::wrapping_sub);
                remainder = left.modulo_phi().map(|value| value >> DIGIT_BITS).bytes();
            }
            let digit = divisor.inverse.times(remainder, workspace).bytes();
            digits[place] = digit.map_words(|word| word & (low_bits(DIGIT_BITS) * EACH_BYTE));
        }
        let [low, middle, high] = digits.map(Bytes::signed);
        let join = |low: u32, high: u32| low + (high << DIGIT_BITS);
        low.zip(middle.zip(high, join), join)
    }
}
