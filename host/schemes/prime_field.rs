//! Arithmetic modulo a small prime on the CPU, with no division and no branch on a value.

use zeroize::Zeroizing;

use super::plain::Coefficients;

/// The integers modulo the prime `Q`, which is below 2^12.
pub struct PrimeField<const Q: u32>;

impl<const Q: u32> PrimeField<Q> {
    /// ⌊`value` / q⌋. The reciprocal's error, below q, times the value stays below 2^44.
    fn quotient(value: u32) -> u32 {
        ((u128::from(value) * const { (1u128 << 44).div_ceil(Q as u128) }) >> 44) as u32
    }

    /// The residue of a `value` above −2^31 + q.
    pub fn reduce(value: i32) -> u16 {
        let positive = const { (1 << 31) / Q * Q }.wrapping_add_signed(value);
        positive.wrapping_sub(Self::quotient(positive).wrapping_mul(Q)) as u16
    }

    /// `residue` · 2^`bits` / q, rounded to nearest. Packing it takes it modulo 2^`bits`.
    pub fn compress(residue: u16, bits: usize) -> u16 {
        Self::quotient((u32::from(residue) << bits).wrapping_add(Q / 2)) as u16
    }

    /// The representative of least magnitude.
    pub fn centred(residue: u16) -> i16 {
        let half = const { Q as i16 / 2 };
        (Self::reduce(i32::from(residue as i16).wrapping_add(half.into())) as i16).wrapping_sub(half)
    }

    /// `a · b`, for 15-bit values.
    pub fn times(a: u16, b: u16) -> u16 {
        Self::reduce(i32::from(a).wrapping_mul(b.into()))
    }

    /// The exponent is public.
    pub fn power(base: u16, exponent: u32) -> u16 {
        (0..12).rev().fold(1, |power, bit| {
            Self::times(Self::times(power, power), if exponent >> bit & 1 == 1 { base } else { 1 })
        })
    }

    /// 1 / `value`, or zero for zero.
    pub fn inverse(value: u16) -> u16 {
        Self::power(value, Q - 2)
    }

    /// The sum of two polynomials, whose coefficients may be negative in two's complement.
    pub fn add(a: &[u16], b: &[u16]) -> Coefficients {
        Zeroizing::new(a.iter().zip(b).map(|(&a, &b)| Self::reduce((a.wrapping_add(b) as i16).into())).collect())
    }
}
