//! Ring products on the CPU, in constant time: the plain product, and then long division by the ring's polynomial.
//! It shares no code with the kernels, so that each checks the other.

use subtle::{Choice, ConditionallySelectable, ConstantTimeEq};
use zeroize::Zeroizing;

use super::product::Form;
use super::{Operand, Product, Reduction, Ring};
use crate::data::Role;
use crate::runtime::reveal_whether_zero;

type Residues = Zeroizing<Vec<u16>>;

/// Whether one record of `operand` is within its bound. Only the answer is public.
pub fn is_within_bound(operand: Operand, ring: Ring, bytes: &[u8]) -> bool {
    let (least, most) = operand.allowed(ring).into_inner();
    let excess = values(operand, bytes).iter().fold(0, |signs, value| signs | (value - least) | (most - value));
    reveal_whether_zero(excess as u32 >> 31)
}

fn values(operand: Operand, bytes: &[u8]) -> Zeroizing<Vec<i32>> {
    Zeroizing::new(if operand.is_small() {
        bytes.iter().map(|&byte| (byte as i8).into()).collect()
    } else {
        bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair).into()).collect()
    })
}

/// Writes one record's result. The operands are within their bounds.
pub fn multiply(product: &Product, operands: [&[u8]; 3], result: &mut [u8]) {
    let (ring, [_, inner, columns]) = (product.ring(), product.shape());
    let (arithmetic, n, length) = (Arithmetic::new(ring), ring.n(), ring.product_length());
    let [left, right, addend] = Role::ALL.map(|role| arithmetic.read(product, role, operands[role as usize]));

    let mut sums = Zeroizing::new(vec![0; 2 * n - 1]);
    for (index, polynomial) in result.chunks_mut(length * size_of::<u16>()).enumerate() {
        let (row, column) = (index / columns, index % columns);
        sums.fill(0);
        sums.iter_mut().zip(addend.iter().skip(index * length).take(length)).for_each(|(sum, &e)| *sum = e.into());
        for k in 0..inner {
            add_product(&mut sums, &left[(row * inner + k) * n..][..n], &right[(k * columns + column) * n..][..n]);
        }
        for (bytes, residue) in polynomial.as_chunks_mut().0.iter_mut().zip(arithmetic.remainder(&mut sums)) {
            *bytes = residue.to_ne_bytes();
        }
    }
}

/// At most 2^15 products below 2^32 enter a sum.
fn add_product(sums: &mut [u64], a: &[u16], b: &[u16]) {
    for (i, &a) in a.iter().enumerate() {
        for (sum, &b) in sums[i..].iter_mut().zip(b) {
            *sum = sum.wrapping_add(u64::from(a).wrapping_mul(b.into()));
        }
    }
}

struct Arithmetic {
    ring: Ring,
    q: u64,
    /// ⌊(2^64 − 1) / q⌋.
    reciprocal: u64,
}

impl Arithmetic {
    fn new(ring: Ring) -> Self {
        Self { ring, q: ring.q().into(), reciprocal: u64::MAX / u64::from(ring.q()) }
    }

    /// For values below 2^63, whose quotient is then short by at most one.
    fn reduce(&self, value: u64) -> u16 {
        let rest = value - ((u128::from(value) * u128::from(self.reciprocal)) >> 64) as u64 * self.q;
        let less = rest.wrapping_sub(self.q);
        u64::conditional_select(&less, &rest, Choice::from((less >> 63) as u8)) as u16
    }

    /// For values from −128 on.
    fn residue(&self, value: i32) -> u16 {
        self.reduce((128 * self.q).wrapping_add_signed(value.into()))
    }

    /// What is left of an unreduced product.
    fn remainder<'a>(&'a self, sums: &'a mut [u64]) -> impl Iterator<Item = u16> + 'a {
        let (n, length, minus_one) = (self.ring.n(), self.ring.product_length(), self.q - 1);
        // The terms that x^n stands for, as exponents and coefficients.
        let terms: &[(usize, u64)] = match self.ring.reduction() {
            Reduction::Cyclic => &[(0, 1)],
            Reduction::Negacyclic => &[(0, minus_one)],
            Reduction::Trinomial => &[(n / 2, 1), (0, minus_one)],
            Reduction::NtruPrime => &[(1, 1), (0, 1)],
            Reduction::Unreduced => &[],
        };
        for top in (length..sums.len()).rev() {
            let leading = u64::from(self.reduce(sums[top]));
            terms.iter().for_each(|&(exponent, factor)| sums[top - n + exponent] += leading * factor);
        }
        sums[..length].iter().map(|&sum| self.reduce(sum))
    }

    /// An operand's coefficients.
    fn read(&self, product: &Product, role: Role, bytes: &[u8]) -> Residues {
        let Some(operand) = product.operand(role) else { return Residues::default() };
        let values = values(operand, bytes);
        let mut residues = Residues::new(Vec::with_capacity(product.polynomials(role) * self.ring.product_length()));
        match operand.form {
            Form::Positions { weights } => values
                .chunks(product.polynomial_length(role))
                .for_each(|positions| self.expand(weights, positions, &mut residues)),
            _ => residues.extend(values.iter().map(|&value| self.residue(value))),
        }
        residues
    }

    /// Appends r1 · r2 + r3.
    fn expand(&self, weights: [usize; 3], mut positions: &[i32], residues: &mut Residues) {
        let [r1, r2, r3] = weights.map(|weight| {
            let (positive, negative) = positions[..2 * weight].split_at(weight);
            positions = &positions[2 * weight..];
            let hits =
                |list: &[i32], place: i32| list.iter().map(|p| i32::from(p.ct_eq(&place).unwrap_u8())).sum::<i32>();
            let coefficient = |place: i32| self.residue(hits(positive, place) - hits(negative, place));
            Residues::new((0..self.ring.n() as i32).map(coefficient).collect())
        });
        let mut sums = Zeroizing::new(vec![0; 2 * self.ring.n() - 1]);
        add_product(&mut sums, &r3, &[1]);
        add_product(&mut sums, &r1, &r2);
        residues.extend(self.remainder(&mut sums));
    }
}
