//! Comparing and choosing without a branch or an address that depends on a secret.
//!
//! The compiler sees through a plain `(a & !mask) | (b & mask)`: it turns a choice between two loaded words into one load
//! from a chosen address. A [`Mask`] hides its value from the compiler, so every choice on a secret goes through one.

use crate::arch::{Vector, opaque};

/// All ones or all zeros.
#[derive(Clone, Copy)]
pub struct Mask(u32);

impl Mask {
    /// Set if `value` is not zero.
    pub fn nonzero(value: u32) -> Self {
        Self::negative(value | value.wrapping_neg())
    }

    /// Set if `value > bound`. Both must be below 2^31.
    pub fn exceeds(value: u32, bound: u32) -> Self {
        Self::negative(bound.wrapping_sub(value))
    }

    /// Set if `value` is negative in two's complement.
    pub fn negative(value: u32) -> Self {
        Self(opaque((value as i32 >> 31) as u32))
    }

    /// `if_set` or `if_clear`.
    pub fn select(self, if_set: u32, if_clear: u32) -> u32 {
        (if_set & self.0) | (if_clear & !self.0)
    }

    /// [`select`](Self::select) on every word of a string.
    pub fn select_all<const N: usize>(self, if_set: [[u32; 2]; N], if_clear: [[u32; 2]; N]) -> [[u32; 2]; N] {
        core::array::from_fn(|i| [0, 1].map(|half| self.select(if_set[i][half], if_clear[i][half])))
    }
}

/// A word that is zero only if `a` equals `b`.
pub fn difference(a: Vector, b: Vector) -> u32 {
    (0..4).fold(0, |bits, i| bits | (a[i] ^ b[i]))
}
