//! Polynomials modulo x^n − 1 on the CPU, in constant time. Coefficients wrap modulo 2^16, which every q divides.

use std::ops::{Add, Deref, Mul, Sub};

use subtle::{Choice, ConditionallySelectable};
use zeroize::Zeroizing;

use crate::schemes::plain::Coefficients;

#[derive(Clone)]
pub struct Polynomial(Coefficients);

impl Deref for Polynomial {
    type Target = [u16];

    fn deref(&self) -> &[u16] {
        &self.0
    }
}

impl Polynomial {
    /// The first n of `values`, and zeros if there are fewer.
    pub fn new(n: usize, values: impl IntoIterator<Item = u16>) -> Self {
        let mut coefficients = Zeroizing::new(vec![0; n]);
        coefficients.iter_mut().zip(values).for_each(|(coefficient, value)| *coefficient = value);
        Self(coefficients)
    }

    /// `half_weight` coefficients of each sign among the first `places`, in the order of a 30-bit key for each.
    pub fn fixed_weight(n: usize, coins: &[u8], places: usize, half_weight: usize) -> Self {
        let key = |index: usize| {
            let bytes = coins[30 * index / 8..].iter().take(5);
            let random = bytes.rfold(0, |bits, &byte| bits << 8 | u64::from(byte)) >> (30 * index % 8);
            (random << 2) as i32 | [1, 2].get(index / half_weight).unwrap_or(&0)
        };
        let mut keys: Zeroizing<Vec<i32>> = Zeroizing::new((0..places).map(key).collect());
        sort(&mut keys);
        Self::new(n, keys.iter().map(|&key| ternary(key as u16 & 3)))
    }

    /// Writes the low byte of each coefficient.
    pub fn write_bytes(&self, bytes: &mut [u8]) {
        bytes.iter_mut().zip(self.iter()).for_each(|(byte, &value)| *byte = value as u8);
    }

    pub fn map(&self, change: impl FnMut(u16) -> u16) -> Self {
        Self::new(self.len(), self.iter().copied().map(change))
    }

    pub fn zip(&self, other: &Self, combine: impl Fn(u16, u16) -> u16) -> Self {
        Self::new(self.len(), self.iter().zip(other.iter()).map(|(&a, &b)| combine(a, b)))
    }

    pub fn scaled(&self, factor: u16) -> Self {
        self.map(|value| value.wrapping_mul(factor))
    }

    /// The value at 1.
    pub fn sum(&self) -> u16 {
        self.iter().fold(0, |sum, &value| sum.wrapping_add(value))
    }

    pub fn times_x(&self) -> Self {
        Self::new(self.len(), self.iter().copied().cycle().skip(self.len() - 1))
    }

    /// The remainder modulo Φ = 1 + x + … + x^(n − 1).
    pub fn modulo_phi(&self) -> Self {
        self.map(|value| value.wrapping_sub(self[self.len() - 1]))
    }

    /// The ternary inverse modulo 3 and Φ.
    pub fn inverse_modulo_three(&self) -> Self {
        self.inverse_by(ternary)
    }

    /// An inverse modulo 2^16 and Φ, by Newton's iteration.
    pub fn inverse(&self) -> Self {
        let two = Self::new(self.len(), [2]);
        (0..4).fold(self.inverse_by(|value| value & 1), |inverse, _| &inverse * &(&two - &(self * &inverse)))
    }

    /// The inverse modulo Φ and the prime that `reduce` stands for, by Bernstein and Yang's division steps. That of zero
    /// is zero.
    fn inverse_by(&self, reduce: impl Fn(u16) -> u16) -> Self {
        let (n, reduced) = (self.len(), self.modulo_phi().map(&reduce));
        let (mut f, mut g) = (Self::new(n, vec![1; n]), Self::new(n, reduced.iter().rev().skip(1).copied()));
        let (mut v, mut w, mut delta) = (Self::new(n, []), Self::new(n, [1]), 1i16);
        for _ in 0..2 * n - 3 {
            v.0.rotate_right(1);
            v.0[0] = 0;
            // Every coefficient is 0, 1 or −1, so its low bit says whether it is zero.
            let swap = Choice::from((delta.wrapping_neg() as u16 >> 15 & g[0]) as u8);
            let factor = f[0].wrapping_mul(g[0]).wrapping_neg();
            delta = i16::conditional_select(&delta, &delta.wrapping_neg(), swap).wrapping_add(1);
            for (kept, changed) in [(&mut f, &mut g), (&mut v, &mut w)] {
                for (kept, changed) in kept.0.iter_mut().zip(changed.0.iter_mut()) {
                    u16::conditional_swap(kept, changed, swap);
                    *changed = reduce(changed.wrapping_add(factor.wrapping_mul(*kept)));
                }
            }
            g.0.rotate_left(1);
        }
        Self::new(n, v.iter().rev().skip(1).copied()).scaled(f[0])
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;

    fn add(self, other: Self) -> Polynomial {
        self.zip(other, u16::wrapping_add)
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;

    fn sub(self, other: Self) -> Polynomial {
        self.zip(other, u16::wrapping_sub)
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    fn mul(self, other: Self) -> Polynomial {
        // x^i · self is a window into two copies of it.
        let (twice, mut product) = (Zeroizing::new(self.repeat(2)), Polynomial::new(self.len(), []));
        for (rotated, &factor) in twice.windows(self.len()).rev().zip(other.iter()) {
            for (sum, term) in product.0.iter_mut().zip(rotated) {
                *sum = sum.wrapping_add(term.wrapping_mul(factor));
            }
        }
        product
    }
}

/// The residue modulo 3 of a number in two's complement, of magnitude below 2^14, as −1, 0 or 1.
pub fn ternary(value: u16) -> u16 {
    let positive = value.wrapping_add(3 << 13 | 1);
    let third = (u32::from(positive).wrapping_mul(0xaaab) >> 17) as u16;
    positive.wrapping_sub(third.wrapping_mul(3)).wrapping_sub(1)
}

/// Batcher's merge exchange, whose comparisons depend only on the length.
fn sort(keys: &mut [i32]) {
    let top = keys.len().next_power_of_two() / 2;
    for bit in (0..=top.ilog2()).rev().map(|level| 1 << level) {
        let merges = (usize::ilog2(bit) + 1..=top.ilog2()).rev().map(|level| ((1 << level) - bit, bit));
        for (distance, wanted) in [(bit, 0)].into_iter().chain(merges) {
            for low in (0..keys.len() - distance).filter(|low| low & bit == wanted) {
                let (below, above) = keys.split_at_mut(low + distance);
                let misordered = i64::from(above[0]).wrapping_sub(below[low].into()) as u64 >> 63;
                i32::conditional_swap(&mut below[low], &mut above[0], Choice::from(misordered as u8));
            }
        }
    }
}
