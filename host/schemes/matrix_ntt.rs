//! A transform on the CPU, by its definition and with no butterflies. CTRU runs on it, and it judges ML-KEM's.
//!
//! Slot i of a polynomial is its remainder modulo x² − γ_i. So its even coefficients, as a polynomial in x², are
//! evaluated at every γ_i, and so are its odd ones. Both that and the way back are a fixed matrix.

use zeroize::Zeroizing;

use super::plain::Coefficients;
use super::prime_field::PrimeField;

/// A ring modulo the prime `Q`, which is below 2^12.
pub struct Domain<const Q: u32> {
    roots: Vec<u16>,
    evaluation: Vec<i16>,
    interpolation: Vec<i16>,
}

impl<const Q: u32> Domain<Q> {
    /// The ring whose γ_i are these powers of `root`.
    pub fn new(root: u16, exponents: impl Iterator<Item = u32>) -> Self {
        let roots: Vec<u16> = exponents.map(|exponent| PrimeField::<Q>::power(root, exponent)).collect();
        let (count, times) = (roots.len(), |a: u16, b: u16| PrimeField::<Q>::reduce(i32::from(a) * i32::from(b)));
        let mut evaluation = vec![0; count * count];
        for (row, &root) in evaluation.chunks_mut(count).zip(&roots) {
            let mut power = 1;
            row.iter_mut().for_each(|entry| (*entry, power) = (PrimeField::<Q>::centred(power), times(power, root)));
        }

        // Lagrange's polynomial for γ is the product of all the y − γ_i, without its own, over its value at γ.
        let whole = roots.iter().fold(vec![1], |product: Vec<u16>, &root| {
            let (shifted, kept) = ([&[0], &product[..]].concat(), [&product[..], &[0]].concat());
            shifted
                .iter()
                .zip(kept)
                .map(|(&a, b)| PrimeField::<Q>::reduce(i32::from(a) - i32::from(times(b, root))))
                .collect()
        });
        let mut interpolation = vec![0; count * count];
        for (slot, &root) in roots.iter().enumerate() {
            let horner = |sum: &mut u16, &next: &u16| {
                *sum = PrimeField::<Q>::reduce(i32::from(times(*sum, root) + next));
                Some(*sum)
            };
            let highest_first: Vec<u16> = whole[1..].iter().rev().scan(0, horner).collect();
            let scale = PrimeField::<Q>::inverse(highest_first.iter().scan(0, horner).last().expect("there is a slot"));
            for (power, &coefficient) in highest_first.iter().rev().enumerate() {
                interpolation[power * count + slot] = PrimeField::<Q>::centred(times(coefficient, scale));
            }
        }
        Self { roots, evaluation, interpolation }
    }

    /// The slots of each polynomial of a list. Coefficients may be negative in two's complement.
    pub fn forward(&self, polynomials: &[u16]) -> Coefficients {
        self.apply(&self.evaluation, polynomials)
    }

    /// The polynomial that has these slots.
    pub fn back(&self, slots: &[u16]) -> Coefficients {
        self.apply(&self.interpolation, slots)
    }

    /// A sum has at most 384 terms of (q/2)², which is below 2^31.
    fn apply(&self, matrix: &[i16], list: &[u16]) -> Coefficients {
        let (count, mut results) = (self.roots.len(), Zeroizing::new(Vec::with_capacity(list.len())));
        for values in list.chunks(2 * count) {
            let parts = [0, 1].map(|parity| {
                Zeroizing::new(
                    values[parity..]
                        .iter()
                        .step_by(2)
                        .map(|&value| PrimeField::<Q>::centred(value))
                        .collect::<Vec<_>>(),
                )
            });
            for row in matrix.chunks(count) {
                results.extend(parts.iter().map(|part| {
                    let terms = row.iter().zip(part.iter()).map(|(&a, &b)| i32::from(a).wrapping_mul(b.into()));
                    PrimeField::<Q>::reduce(terms.fold(0, i32::wrapping_add))
                }));
            }
        }
        results
    }

    /// Σ_j left\[j\] ∘ right\[j\], for lists of slots of up to 12 bits.
    pub fn inner_product(&self, left: &[u16], right: &[u16]) -> Coefficients {
        let mut sums = Zeroizing::new(vec![0u16; 2 * self.roots.len()]);
        for (left, right) in left.chunks(sums.len()).zip(right.chunks(sums.len())) {
            let factors = left.as_chunks().0.iter().zip(right.as_chunks().0).zip(&self.roots);
            for (sum, ((&[a0, a1], &[b0, b1]), &root)) in sums.as_chunks_mut::<2>().0.iter_mut().zip(factors) {
                let terms = [
                    [
                        sum[0],
                        PrimeField::<Q>::times(a0, b0),
                        PrimeField::<Q>::times(PrimeField::<Q>::times(a1, b1), root),
                    ],
                    [sum[1], PrimeField::<Q>::times(a0, b1), PrimeField::<Q>::times(a1, b0)],
                ];
                *sum = terms.map(|terms| PrimeField::<Q>::reduce(terms.into_iter().fold(0, u16::wrapping_add).into()));
            }
        }
        sums
    }
}
