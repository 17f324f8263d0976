//! Octets of half-words or of bytes, and their dot products on the integer units.

use core::array::from_fn;

use super::STEP_OCTETS;
use crate::arch::{Precision, Shared, Vector, dot2_high, dot2_low, dot4, funnel_left, permute_bytes, rolled, to_half};
use crate::codec::octets::limbs;
use crate::codec::packing::{Octet, from_halves, to_halves};

/// The instruction that sums `TERMS` products at once.
///
/// | `TERMS` | instruction | unsigned operand | signed operand |
/// |---|---|---|---|
/// | 1 | `mad` | 16 bits | 16 bits |
/// | 2 | `dp2a` | 16 bits | 8 bits |
/// | 4 | `dp4a` | 8 bits | 8 bits |
pub struct Dot<const TERMS: usize>;

/// Steps of 32 terms after which a sum is reduced: 128 · (2^16 − 1) · 128 is below 2^30, and leaves room for the rest.
/// A signed operand has more than a byte only where the modulus wraps, or where no product exceeds 2^23.
pub const STEPS_BETWEEN_REDUCTIONS: usize = 4;

impl<const TERMS: usize> Dot<TERMS> {
    pub const UNSIGNED: Packing = Packing { halves: TERMS < 4 };
    pub const SIGNED: Packing = Packing { halves: TERMS < 2 };

    /// `sum` plus the dot product of two packed octets.
    pub fn add(sum: u32, unsigned: Vector, signed: Vector) -> u32 {
        match TERMS {
            1 => {
                let (unsigned, signed) = (from_halves(unsigned), from_halves(signed).map(|half| half as i16 as u32));
                (0..8).fold(sum, |sum, i| sum.wrapping_add(unsigned[i].wrapping_mul(signed[i])))
            }
            2 => (0..2).fold(sum, |sum, i| {
                dot2_high(unsigned[2 * i + 1], signed[i], dot2_low(unsigned[2 * i], signed[i], sum))
            }),
            _ => (0..2).fold(sum, |sum, i| dot4(unsigned[i], signed[i], sum)),
        }
    }

    /// Stores one octet of a vector for [`convolve`](Self::convolve), last value first.
    pub fn stage_vector(vector: Shared<u8>, octet: usize, values: Octet) {
        Self::SIGNED.store(vector, octet, from_fn(|i| values[7 - i]));
    }

    /// Schoolbook: adds Σ_j d\[8 · `origin` + T + i − j\] · s\[j\] to sum i, where s has the T terms of so many `steps`
    /// from `first_step` on.
    /// The lane slides a window of sixteen diagonals along the vector, so two loads feed 64 products.
    pub fn convolve(
        sums: &mut Octet,
        (diagonals, origin): (Shared<u8>, usize),
        (vector, first_step): (Shared<u8>, usize),
        steps: usize,
        after_step: impl Fn(usize, &mut Octet),
    ) {
        let mut lower = Self::UNSIGNED.load(diagonals, origin);
        for step in rolled(steps) {
            for octet in (0..STEP_OCTETS).map(|octet| STEP_OCTETS * step + octet) {
                let upper = Self::UNSIGNED.load(diagonals, origin + octet + 1);
                let signed = Self::SIGNED.load(vector, STEP_OCTETS * (first_step + steps) - 1 - octet);
                *sums = from_fn(|i| Self::add(sums[i], Self::UNSIGNED.window([lower, upper], i + 1), signed));
                lower = upper;
            }
            after_step(step, sums);
        }
    }
}

/// An octet in registers and in shared memory: eight half-words, or eight bytes.
#[derive(Clone, Copy)]
pub struct Packing {
    halves: bool,
}

impl Packing {
    pub const fn of(precision: Precision) -> Self {
        Self { halves: matches!(precision, Precision::Half) }
    }

    pub const fn bytes(self) -> usize {
        if self.halves { 16 } else { 8 }
    }

    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store(self, octets: Shared<u8>, index: usize, values: Octet) {
        self.store_words(octets, index, if self.halves { to_halves(values) } else { pad(limbs(values)[0]) });
    }

    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store_words(self, octets: Shared<u8>, index: usize, words: Vector) {
        let at = octets.at(index * self.bytes());
        if self.halves { at.cast().store(words) } else { at.cast().store([words[0], words[1]]) }
    }

    /// The same values, last first.
    pub fn reversed(self, words: Vector) -> Vector {
        if self.halves {
            from_fn(|i| funnel_left(words[3 - i], words[3 - i], 16))
        } else {
            pad([words[1], words[0]].map(|word| permute_bytes(word, 0, 0x0123)))
        }
    }

    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load(self, octets: Shared<u8>, index: usize) -> Vector {
        let at = octets.at(index * self.bytes());
        if self.halves { at.cast().load() } else { pad(at.cast().load()) }
    }

    /// The eight values from number `first` on, of two consecutive octets.
    pub fn window(self, octets: [Vector; 2], first: usize) -> Vector {
        let (words, bits) = (self.bytes() / 4, first * self.bytes());
        let word = |index: usize| u64::from(octets[(index / words).min(1)][index % words]);
        from_fn(|i| ((word(bits / 32 + i) | word(bits / 32 + i + 1) << 32) >> (bits % 32)) as u32)
    }
}

/// Eight bytes, in the registers of eight half-words.
pub fn pad([low, high]: [u32; 2]) -> Vector {
    [low, high, 0, 0]
}

/// Eight integers from −2048 to 2048, in FP16.
pub fn to_fp16(values: Octet) -> Vector {
    to_halves(values.map(|value| to_half(value as i32).into()))
}
