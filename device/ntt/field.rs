//! Arithmetic modulo an odd prime below 2^16.

use crate::arch::{multiply_add, multiply_high_signed, sign_extend_half};
use crate::math::modular::Divisor;

/// A prime, for computing constants. It divides, so no kernel may call it at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prime(pub u32);

impl Prime {
    /// `a · b`.
    pub const fn product(self, a: u32, b: u32) -> u32 {
        (a as u64 * b as u64 % self.0 as u64) as u32
    }

    /// `base` to the power `exponent`.
    pub const fn power(self, base: u32, exponent: u32) -> u32 {
        if exponent == 0 {
            return 1;
        }
        self.product(self.power(self.product(base, base), exponent / 2), if exponent % 2 == 1 { base } else { 1 })
    }

    /// 1 / `value`.
    pub const fn inverse(self, value: u32) -> u32 {
        self.power(value, self.0 - 2)
    }

    /// The Montgomery form `value` · R, of magnitude below q/2. [`Field::multiply`] by it multiplies by `value`.
    pub const fn factor<F: Field>(self, value: u32) -> i32 {
        let residue = self.product(value, self.radix::<F>());
        residue as i32 - if residue > self.0 / 2 { self.0 as i32 } else { 0 }
    }

    /// R.
    pub const fn radix<F: Field>(self) -> u32 {
        self.power(2, F::RADIX_BITS)
    }

    /// 1/q modulo 2^32. Each of Newton's steps doubles the three bits in which q is its own inverse.
    const fn word_inverse(self) -> i32 {
        let (mut inverse, mut bits) = (self.0, 3);
        while bits < 32 {
            (inverse, bits) = (inverse.wrapping_mul(2u32.wrapping_sub(self.0.wrapping_mul(inverse))), 2 * bits);
        }
        inverse as i32
    }
}

/// Montgomery's multiplication.
pub trait Field: Copy {
    /// R is two to this power.
    const RADIX_BITS: u32;

    /// `a · b / R` modulo q, of magnitude at most |`a · b`| / R + q/2.
    fn multiply(self, a: i32, b: i32) -> i32;
}

/// R = 2^16, for the primes of the schemes. Its two reductions are the instruction sequences of Li, Shen and Zhao.
#[derive(Clone, Copy)]
pub struct ShortField {
    q: i32,
    /// 1/q modulo 2^16.
    inverse: i32,
    /// ⌊2^26 / q⌋.
    reciprocal: i32,
    divisor: Divisor,
    /// The least multiple of q from [`COMPRESSED_INPUT`](Self::COMPRESSED_INPUT) on.
    offset: u32,
}

impl ShortField {
    const BARRETT_BITS: u32 = 26;

    /// The greatest magnitude that [`barrett`](Self::barrett) takes.
    pub const BARRETT_INPUT: i64 = 1 << 16;

    /// The greatest magnitude that [`compress`](Self::compress) takes.
    pub const COMPRESSED_INPUT: i64 = 1 << 17;

    /// For q from 2^11 to 2^13.
    pub const fn new(prime: Prime) -> Self {
        assert!(prime.0 > 1 << 11 && prime.0 < 1 << 13);
        let q = prime.0 as i32;
        Self {
            q,
            inverse: prime.word_inverse() & 0xffff,
            reciprocal: (1 << Self::BARRETT_BITS) / q,
            divisor: Divisor::new(q as usize),
            offset: (Self::COMPRESSED_INPUT as u32).next_multiple_of(prime.0),
        }
    }

    /// q.
    pub const fn prime(self) -> Prime {
        Prime(self.q as u32)
    }

    /// `value` / 2^16 modulo q.
    pub fn montgomery(self, value: i32) -> i32 {
        let multiple = sign_extend_half(value.wrapping_mul(self.inverse) as u32);
        multiply_add(multiple, -self.q as u32, value as u32) as i32 >> 16
    }

    /// The bound of [`montgomery`](Self::montgomery), which adds up to 2^15 · q before it shifts.
    pub const fn montgomery_bound(self, input: i64) -> i64 {
        let sum = input + ((self.q as i64) << 15);
        assert!(sum <= i32::MAX as i64);
        sum >> 16
    }

    /// The bound of a product with a [factor](Prime::factor).
    pub const fn scaled_bound(self, input: i64) -> i64 {
        self.montgomery_bound(input * (self.q as i64 / 2))
    }

    /// `value` modulo q, from −8 to q + 8: the quotient is off by less than 2^16 / 2^26, and q is below 2^13.
    pub fn barrett(self, value: i32) -> i32 {
        let quotient = value.wrapping_mul(self.reciprocal) >> Self::BARRETT_BITS;
        multiply_add(quotient as u32, -self.q as u32, value as u32) as i32
    }

    /// The bound of [`barrett`](Self::barrett).
    pub const fn barrett_bound(self, input: i64) -> i64 {
        assert!(input <= Self::BARRETT_INPUT);
        self.q as i64 + 8
    }

    /// `value` modulo q, from 0 to q − 1, for the inputs of [`barrett`](Self::barrett). The GPU's `min` does not branch.
    pub fn residue(self, value: i32) -> u32 {
        let (near, q) = (self.barrett(value) as u32, self.q as u32);
        near.min(near.wrapping_add(q)).min(near.wrapping_sub(q))
    }

    /// `value` · 2^`bits` / q, rounded to nearest, modulo 2^`bits`; the higher bits are arbitrary. `bits` is at most 12.
    ///
    /// Adding q to the value adds 2^`bits` to the result, so the value need not be reduced first.
    pub fn compress(self, value: i32, bits: usize) -> u32 {
        self.divisor.divide((self.offset.wrapping_add_signed(value) << bits) + self.q as u32 / 2).0
    }
}

impl Field for ShortField {
    const RADIX_BITS: u32 = 16;

    fn multiply(self, a: i32, b: i32) -> i32 {
        self.montgomery(a.wrapping_mul(b))
    }
}

/// R = 2^32, for any odd prime below 2^16. No product overflows it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LongField {
    q: u32,
    /// 1/q modulo 2^32.
    inverse: i32,
}

impl LongField {
    /// Prepares `prime`.
    pub const fn new(prime: Prime) -> Self {
        Self { q: prime.0, inverse: prime.word_inverse() }
    }
}

impl Field for LongField {
    const RADIX_BITS: u32 = 32;

    fn multiply(self, a: i32, b: i32) -> i32 {
        let multiple = a.wrapping_mul(b).wrapping_mul(self.inverse);
        multiply_high_signed(a as u32, b as u32) as i32 - multiply_high_signed(multiple as u32, self.q) as i32
    }
}
