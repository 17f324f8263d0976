//! ML-KEM's transform on the CPU: algorithms 9 to 12 of FIPS 203. The CPU answers lone requests, so this has
//! butterflies, in 16-bit arithmetic that the compiler can vectorise.

use std::sync::LazyLock;

use tensorkem_device::kem::ml_kem::{N, Q};
use zeroize::Zeroizing;

use crate::schemes::plain::Coefficients;
use crate::schemes::prime_field::PrimeField;

type Field = PrimeField<Q>;

/// A public factor w, with ⌊w · 2^16 / q⌋ for Shoup's multiplication.
#[derive(Clone, Copy)]
struct Factor(u16, u16);

impl Factor {
    const fn new(residue: u16) -> Self {
        Self(residue, (((residue as u32) << 16) / Q) as u16)
    }

    /// A product below 2q, for any `value`.
    fn times(self, value: u16) -> u16 {
        let quotient = (u32::from(value).wrapping_mul(self.1.into()) >> 16) as u16;
        value.wrapping_mul(self.0).wrapping_sub(quotient.wrapping_mul(Q as u16))
    }
}

const ONE: Factor = Factor::new(1);
const TWO_Q: u16 = 2 * Q as u16;

/// Section 4.3: 17 to the power i with its seven bits reversed.
static ZETAS: LazyLock<[Factor; N / 2]> =
    LazyLock::new(|| std::array::from_fn(|i| Factor::new(Field::power(17, ((i as u8).reverse_bits() >> 1).into()))));

/// The residue of a value below 2q.
fn settle(value: u16) -> u16 {
    let less = value.wrapping_sub(Q as u16);
    less.wrapping_add((less as i16 >> 15) as u16 & Q as u16)
}

/// Calls `butterfly` on the pairs that lie `HALF` apart, with the number of their block.
fn layer<const HALF: usize>(values: &mut [u16; N], butterfly: impl Fn(usize, u16, u16) -> (u16, u16)) {
    for (block, [low, high]) in values.as_chunks_mut::<HALF>().0.as_chunks_mut().0.iter_mut().enumerate() {
        for i in 0..HALF {
            (low[i], high[i]) = butterfly(block, low[i], high[i]);
        }
    }
}

/// The slots of each polynomial of a list, whose coefficients lie between −q and q in two's complement.
pub fn forward(polynomials: &[u16]) -> Coefficients {
    // Values start below 2q, and each of the seven layers adds less than 2q. 16q is below 2^16.
    fn split<const HALF: usize>(values: &mut [u16; N], zetas: &[Factor; N / 2]) {
        layer::<HALF>(values, |block, low, high| {
            let product = zetas[N / 2 / HALF + block].times(high);
            (low.wrapping_add(product), low.wrapping_add(TWO_Q).wrapping_sub(product))
        });
    }
    let mut slots = Zeroizing::new(Vec::from_iter(polynomials.iter().map(|value| value.wrapping_add(Q as u16))));
    for values in slots.as_chunks_mut().0 {
        let layers = [split::<128>, split::<64>, split::<32>, split::<16>, split::<8>, split::<4>, split::<2>];
        layers.iter().for_each(|split| split(values, &ZETAS));
        values.iter_mut().for_each(|value| *value = settle(ONE.times(*value)));
    }
    slots
}

/// The polynomial that has these slots, which are residues.
pub fn back(mut slots: Coefficients) -> Coefficients {
    // Values stay below 2q.
    fn merge<const HALF: usize>(values: &mut [u16; N], zetas: &[Factor; N / 2]) {
        layer::<HALF>(values, |block, low, high| {
            let difference = high.wrapping_add(TWO_Q).wrapping_sub(low);
            (ONE.times(low.wrapping_add(high)), zetas[N / HALF - 1 - block].times(difference))
        });
    }
    const INVERSE_OF_128: Factor = Factor::new((Q - (Q - 1) / 128) as u16);
    for values in slots.as_chunks_mut().0 {
        let layers = [merge::<2>, merge::<4>, merge::<8>, merge::<16>, merge::<32>, merge::<64>, merge::<128>];
        layers.iter().for_each(|merge| merge(values, &ZETAS));
        values.iter_mut().for_each(|value| *value = settle(INVERSE_OF_128.times(*value)));
    }
    slots
}

/// Σ_j left\[j\] ∘ right\[j\], for up to four pairs with slots of 12 bits. A sum is then below 4 · 3 · 2^24.
pub fn inner_product(left: &[u16], right: &[u16]) -> Coefficients {
    let (zetas, times) = (&ZETAS[N / 4..], |a: u16, b: u16| i32::from(a).wrapping_mul(b.into()));
    let mut sums = Zeroizing::new([[0i32; 2]; N / 2]);
    for (left, right) in left.as_chunks::<N>().0.iter().zip(right.as_chunks::<N>().0) {
        for (slot, sum) in sums.iter_mut().enumerate() {
            let [a0, a1, b0, b1] = [left[2 * slot], left[2 * slot + 1], right[2 * slot], right[2 * slot + 1]];
            // The slots come in pairs, modulo x² − ζ and x² + ζ.
            let twisted = times(a1, zetas[slot / 2].times(b1));
            let even = times(a0, b0).wrapping_add(if slot % 2 == 0 { twisted } else { twisted.wrapping_neg() });
            *sum = [sum[0].wrapping_add(even), sum[1].wrapping_add(times(a0, b1)).wrapping_add(times(a1, b0))];
        }
    }
    Zeroizing::new(sums.as_flattened().iter().map(|&sum| Field::reduce(sum)).collect())
}
