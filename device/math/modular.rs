//! Remainders and quotients by numbers that are known only at run time. The host makes each with one division, and the
//! kernels then need none.

use crate::arch::multiply_high;

/// A modulus q from 2 to 2^16. Every reduction takes the same time for any value.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Modulus {
    q: u32,
    /// ⌊2^32 / q⌋.
    reciprocal: u32,
    /// The least multiple of q from 2^31 on.
    offset: u32,
}

impl Modulus {
    /// Prepares `q`. A larger one than 2^16 may be given if nothing is reduced by it.
    pub const fn new(q: u32) -> Self {
        Self { q, reciprocal: ((1 << 32) / q as u64) as u32, offset: (1u32 << 31).next_multiple_of(q) }
    }

    /// q.
    pub fn get(self) -> u32 {
        self.q
    }

    /// Whether q divides 2^32, so that sums may wrap.
    pub fn wraps(self) -> bool {
        self.q & (self.q - 1) == 0
    }

    /// `value` mod q.
    pub fn reduce(self, value: u32) -> u32 {
        // The quotient is short by at most one, and the GPU's `min` does not branch.
        let remainder = value - multiply_high(value, self.reciprocal) * self.q;
        remainder.min(remainder.wrapping_sub(self.q))
    }

    /// The residue of a sum in two's complement, which must be below 2^31 − 2^16 unless q [wraps](Self::wraps).
    pub fn reduce_signed(self, sum: u32) -> u32 {
        self.reduce(sum.wrapping_add(self.offset))
    }

    /// [`reduce_signed`](Self::reduce_signed) on each of `sums`, which a modulus that wraps makes cheaper.
    pub fn reduce_each<const N: usize>(self, sums: [u32; N]) -> [u32; N] {
        if self.wraps() { sums.map(|sum| sum & (self.q - 1)) } else { sums.map(|sum| self.reduce_signed(sum)) }
    }

    /// The residue of a sum of magnitude below 2^62.
    pub fn reduce_long(self, sum: i64) -> u32 {
        let wrapped = self.reciprocal.wrapping_mul(self.q).wrapping_neg();
        // `wrapped` is 2^32 mod q, so this is at most (q − 1)² + q − 1.
        self.reduce(self.reduce_signed((sum >> 32) as u32) * wrapped + self.reduce(sum as u32))
    }

    /// The residue of `low` + 256 · `high`, for sums of magnitude up to 2^30 + 2^24.
    pub fn join_bytes(self, low: u32, high: u32) -> u32 {
        self.reduce_signed(low.wrapping_add(self.reduce_signed(high) << 8))
    }
}

/// Divides numbers below 2^31. Packed at twelve bytes, an array of them can end up in local memory.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C, align(8))]
pub struct Divisor {
    divisor: u32,
    /// ⌈2^(31 + shift) / divisor⌉, whose error times a dividend stays below that power.
    reciprocal: u32,
    shift: u32,
}

impl Divisor {
    /// Prepares `divisor`, from 1 to 2^31.
    pub const fn new(divisor: usize) -> Self {
        let shift = divisor.next_power_of_two().ilog2();
        Self { divisor: divisor as u32, reciprocal: (1u64 << (31 + shift)).div_ceil(divisor as u64) as u32, shift }
    }

    /// The divisor.
    pub fn get(self) -> u32 {
        self.divisor
    }

    /// The quotient and the remainder.
    pub fn divide(self, dividend: u32) -> (u32, u32) {
        let quotient = multiply_high(2 * dividend, self.reciprocal) >> self.shift;
        (quotient, dividend - quotient * self.divisor)
    }
}

/// Numbers a launch's units of work by `N` small indices, the last of them the fastest, under one of any size.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Radices<const N: usize>([Divisor; N]);

impl<const N: usize> Radices<N> {
    /// Each index's number of values, none of them zero.
    pub fn new(counts: [usize; N]) -> Self {
        Self(counts.map(Divisor::new))
    }

    /// The number of values of index `place`.
    pub fn count(self, place: usize) -> u32 {
        self.0[place].get()
    }

    /// The units under one value of the leading index.
    pub fn units(self) -> usize {
        self.0.iter().map(|radix| radix.get() as usize).product()
    }

    /// The leading index of `unit`, and the others.
    pub fn split(self, unit: usize) -> (u32, [u32; N]) {
        let (mut rest, mut indices) = (unit as u32, [0; N]);
        for place in (0..N).rev() {
            (rest, indices[place]) = self.0[place].divide(rest);
        }
        (rest, indices)
    }
}
