//! Arithmetic modulo an odd prime.

use crate::arch::{multiply_add, multiply_add_wide, multiply_high, multiply_high_signed, opaque, sign_extend_half};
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

    /// The Montgomery form `value` · R. [`Field::multiply`] by it multiplies by `value`. In a lazy field its magnitude is
    /// below q/2.
    pub const fn factor<F: Field>(self, value: u32) -> i32 {
        let residue = self.product(value, self.radix::<F>());
        residue as i32 - if F::IS_LAZY && residue > self.0 / 2 { self.0 as i32 } else { 0 }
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

/// Multiplication with a radix R, as Montgomery's is.
pub trait Field: Copy + PartialEq {
    /// R is two to this power.
    const RADIX_BITS: u32;

    /// Whether values are signed, and sums are left unreduced. Otherwise the bits of a value are its least residue.
    const IS_LAZY: bool = true;

    /// `a · b / R` modulo q. In a lazy field its magnitude is at most |`a · b`| / R + q/2, unless the field says otherwise.
    fn multiply(self, a: i32, b: i32) -> i32;

    /// `a + b`.
    fn add(self, a: i32, b: i32) -> i32 {
        a + b
    }

    /// `a − b`.
    fn subtract(self, a: i32, b: i32) -> i32 {
        a - b
    }

    /// `a + b` and `a − b`, where `b` is a product.
    fn sum_and_difference(self, a: i32, b: i32) -> [i32; 2] {
        [self.add(a, b), self.subtract(a, b)]
    }
}

/// The greatest magnitude that [`ShortField::barrett`] takes.
pub const BARRETT_INPUT: i64 = 1 << 16;

/// The greatest magnitude that [`ShortField::compress`] takes.
pub const COMPRESSED_INPUT: i64 = 15 << 14;

/// For the primes of the KEMs. Its reductions are the instruction sequences of Li, Shen and Zhao, with R = 2^16.
///
/// With `PLANTARD`, Plantard's reduction takes the place of Montgomery's, and R = 2^32. That saves two of a butterfly's
/// seven instructions, and its result does not grow with its input.
#[derive(Clone, Copy, PartialEq)]
pub struct ShortField<const PLANTARD: bool = false> {
    q: i32,
    /// 1/q modulo R.
    inverse: i32,
    /// ⌊2^26 / q⌋.
    reciprocal: i32,
    divisor: Divisor,
    /// The least multiple of q from [`COMPRESSED_INPUT`] on.
    offset: u32,
}

impl<const PLANTARD: bool> ShortField<PLANTARD> {
    const BARRETT_BITS: u32 = 26;

    /// For q from 2^11 to 2^13.
    pub const fn new(prime: Prime) -> Self {
        assert!(prime.0 > 1 << 11 && prime.0 < 1 << 13);
        let q = prime.0 as i32;
        Self {
            q,
            inverse: if PLANTARD { prime.word_inverse() } else { prime.word_inverse() & 0xffff },
            reciprocal: (1 << Self::BARRETT_BITS) / q,
            divisor: Divisor::new(q as usize),
            offset: (COMPRESSED_INPUT as u32).next_multiple_of(prime.0),
        }
    }

    /// q.
    pub const fn prime(self) -> Prime {
        Prime(self.q as u32)
    }

    /// `value` / R modulo q.
    pub fn reduce(self, value: i32) -> i32 {
        if PLANTARD {
            return self.plantard(value.wrapping_mul(-self.inverse));
        }
        let multiple = sign_extend_half(value.wrapping_mul(self.inverse) as u32);
        multiply_add(multiple, -self.q as u32, value as u32) as i32 >> 16
    }

    /// (`multiple` · q + v) / 2^32, for the v that makes it whole. Neither v nor the low half of `multiple` moves that
    /// quotient by a half, so rounding finds it without them.
    fn plantard(self, multiple: i32) -> i32 {
        multiply_add((multiple >> 16) as u32, self.q as u32, (1 << 15) + self.q as u32 / 2) as i32 >> 16
    }

    /// The bound of [`reduce`](Self::reduce). Both reductions need room for 2^15 · q beside their input.
    pub const fn reduced_bound(self, input: i64) -> i64 {
        let sum = input + ((self.q as i64) << 15);
        assert!(sum <= i32::MAX as i64 - if PLANTARD { 1 << 16 } else { 0 });
        if PLANTARD { self.q as i64 / 2 + 1 } else { sum >> 16 }
    }

    /// The bound of a product with a [factor](Prime::factor).
    pub const fn scaled_bound(self, input: i64) -> i64 {
        self.reduced_bound(input * (self.q as i64 / 2))
    }

    /// `value` modulo q, from −8 to q + 8: the quotient is off by less than 2^16 / 2^26, and q is below 2^13.
    pub fn barrett(self, value: i32) -> i32 {
        let quotient = value.wrapping_mul(self.reciprocal) >> Self::BARRETT_BITS;
        multiply_add(quotient as u32, -self.q as u32, value as u32) as i32
    }

    /// The bound of [`barrett`](Self::barrett).
    pub const fn barrett_bound(self, input: i64) -> i64 {
        assert!(input <= BARRETT_INPUT);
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

impl<const PLANTARD: bool> Field for ShortField<PLANTARD> {
    const RADIX_BITS: u32 = if PLANTARD { 32 } else { 16 };

    fn multiply(self, a: i32, b: i32) -> i32 {
        if PLANTARD {
            // The second factor depends on b alone, so a kernel works it out only once for each root.
            return self.plantard(a.wrapping_mul(opaque(b.wrapping_mul(-self.inverse) as u32) as i32));
        }
        self.reduce(a.wrapping_mul(b))
    }

    /// A product ends with a shift, which merges with the addition if nothing else uses it.
    fn sum_and_difference(self, a: i32, b: i32) -> [i32; 2] {
        let sum = opaque((a + b) as u32);
        [sum, multiply_add(a as u32, 2, sum.wrapping_neg())].map(|value| value as i32)
    }
}

/// R = 2^32, for any odd prime below 2^16. No product overflows it.
#[derive(Clone, Copy, PartialEq)]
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

/// R = 2^32, for ML-DSA's prime. It multiplies by Shoup's method, which takes one high product where Montgomery's takes two.
#[derive(Clone, Copy, PartialEq)]
pub struct ShoupField(LongField);

impl ShoupField {
    /// Prepares `prime`.
    pub const fn new(prime: Prime) -> Self {
        Self(LongField::new(prime))
    }

    /// `sum` / R modulo q, of magnitude at most |`sum`| / R + q/2 + 1.
    pub fn montgomery(self, sum: i64) -> i32 {
        let multiple = (sum as i32).wrapping_mul(self.0.inverse);
        (sum >> 32) as i32 - multiply_high_signed(multiple as u32, self.0.q) as i32
    }
}

impl Field for ShoupField {
    const RADIX_BITS: u32 = 32;

    /// `b` must be a [factor](Prime::factor). The result is within |`a · b`| / R of the range from 0 to q.
    fn multiply(self, a: i32, b: i32) -> i32 {
        // b = w · R − `ratio` · q, for the plain factor w. Both depend on b alone, so a loop works them out only once.
        let ratio = opaque(b.wrapping_mul(self.0.inverse).wrapping_neg() as u32);
        let w = opaque((multiply_add_wide(ratio as i32, self.0.q as i32, b.into()) >> 32) as u32);
        let quotient = multiply_high_signed(a as u32, ratio);
        multiply_add(quotient, self.0.q.wrapping_neg(), (a as u32).wrapping_mul(w)) as i32
    }
}

/// R = 2^32, for any odd prime below 2^32. A residue may fill its word, so every sum is reduced.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct WordField(LongField);

impl WordField {
    /// Prepares `prime`.
    pub const fn new(prime: Prime) -> Self {
        Self(LongField::new(prime))
    }

    /// q.
    pub const fn prime(self) -> Prime {
        Prime(self.0.q)
    }
}

impl Field for WordField {
    const RADIX_BITS: u32 = 32;
    const IS_LAZY: bool = false;

    fn multiply(self, a: i32, b: i32) -> i32 {
        let multiple = a.wrapping_mul(b).wrapping_mul(self.0.inverse);
        self.subtract(multiply_high(a as u32, b as u32) as i32, multiply_high(multiple as u32, self.0.q) as i32)
    }

    fn add(self, a: i32, b: i32) -> i32 {
        self.subtract(a, (self.0.q as i32).wrapping_sub(b))
    }

    /// `b` may also be q.
    fn subtract(self, a: i32, b: i32) -> i32 {
        let borrow = opaque(u32::from((a as u32) < b as u32));
        multiply_add(borrow, self.0.q, a.wrapping_sub(b) as u32) as i32
    }
}
