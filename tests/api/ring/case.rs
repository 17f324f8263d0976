//! A product with its operands, and the plainest way to work it out.

use tensorkem::memory::{Device, Host, OwnedMemory};
use tensorkem::ring::*;
use tensorkem::{Backend, Engine, Method};

use crate::support::random;

pub const REDUCTIONS: [Reduction; 5] =
    [Reduction::Cyclic, Reduction::Negacyclic, Reduction::Trinomial, Reduction::NtruPrime, Reduction::Unreduced];

/// The weights of every product form in these tests: one that is small when written out, and one that is wide.
pub const WEIGHTS: [[usize; 3]; 2] = [[5, 5, 5], [7, 6, 2]];

#[derive(Clone)]
pub struct Case {
    pub product: Product,
    pub count: usize,
    pub values: [Vec<i32>; 3],
    /// Whether the fixed factor is prepared before the call.
    pub is_prepared: bool,
}

impl Case {
    /// Value i of each operand is `value(role, i, least, most)`.
    pub fn new(product: Product, count: usize, value: impl Fn(Role, usize, i32, i32) -> i32) -> Self {
        let all_fixed = Role::ALL.iter().all(|&role| product.operand(role).is_none_or(Operand::is_fixed));
        let values = Role::ALL.map(|role| {
            let Some(operand) = product.operand(role) else { return Vec::new() };
            let (least, most) = operand.allowed(product.ring()).into_inner();
            let length = product.operand_length(role) * if operand.is_fixed() { 1 } else { count };
            (0..length).map(|index| value(role, index, least, most)).collect()
        });
        Self { product, count: if all_fixed { 1 } else { count }, values, is_prepared: false }
    }

    pub fn random(product: Product, count: usize) -> Self {
        let bits = Role::ALL
            .map(|role| random(&format!("{product:?} {role}"), 3 * count.max(1) * product.operand_length(role)));
        Self::new(product, count, |role, index, least, most| {
            let [a, b, c] = bits[role as usize].as_chunks().0[index];
            least + i32::from_le_bytes([a, b, c, 0]) % (most - least + 1)
        })
    }

    /// In ordinary memory or, given `offset`, in device memory, with the operands that many values into it.
    pub fn run(&self, engine: &Engine, offset: Option<usize>) -> tensorkem::Result<Vec<u16>> {
        let padded = self.values.each_ref().map(|values| [&vec![0; offset.unwrap_or(0)], &values[..]].concat());
        let wide = padded.each_ref().map(|values| values.iter().map(|&value| value as u16).collect::<Vec<_>>());
        let small = padded.each_ref().map(|values| values.iter().map(|&value| value as i8).collect::<Vec<_>>());
        let Some(offset) = offset else {
            return self.multiply::<Host>(engine, wide.each_ref().map(Into::into), small.each_ref().map(Into::into));
        };
        let wide = wide.map(|values| Coefficients::from_slice(&values).copy_with::<Device>(engine).unwrap());
        let small = small.map(|values| Coefficients::from_slice(&values).copy_with::<Device>(engine).unwrap());
        let wide = wide.each_ref().map(|values| values.slice(offset..values.len()).unwrap());
        let small = small.each_ref().map(|values| values.slice(offset..values.len()).unwrap());
        self.multiply::<Device>(engine, wide.each_ref().map(Into::into), small.each_ref().map(Into::into))
    }

    fn multiply<M: OwnedMemory>(
        &self,
        engine: &Engine,
        wide: [Values<'_>; 3],
        small: [Values<'_>; 3],
    ) -> tensorkem::Result<Vec<u16>> {
        let pick = |role: Role| Some(if self.product.operand(role)?.is_small() { small } else { wide }[role as usize]);
        let [left, right] = [Role::Left, Role::Right].map(|role| pick(role).unwrap());
        let mut results = Coefficients::<u16, M>::empty();
        match pick(Role::Addend) {
            addend if self.is_prepared => {
                let [fixed, other] =
                    if self.product.fixed_factor()? == Role::Left { [left, right] } else { [right, left] };
                let others = addend.map_or(OtherOperands::from(other), |addend| (other, addend).into());
                engine.prepare_operand(&self.product, fixed)?.multiply_into(others, &mut results)
            }
            Some(addend) => engine.multiply_into(&self.product, (left, right, addend), &mut results),
            None => engine.multiply_into(&self.product, (left, right), &mut results),
        }?;
        Ok(results.copy_with::<Host>(engine)?.as_slice().to_vec())
    }

    pub fn prepared(&self) -> Self {
        Self { is_prepared: true, ..self.clone() }
    }

    /// Holds every method that accepts the product against [`plain`](Self::plain), also with a prepared factor where that
    /// changes the kernels. The CPU back end has only one method.
    pub fn check(&self, engine: &Engine, offset: Option<usize>) {
        use Method::*;
        let (expected, packing) = (self.plain(), [Auto, Fused, TensorCrypto, TensorCryptoInt8, TensorCryptoHybrid]);
        for method in if engine.backend() == Backend::Cpu { vec![Method::Auto] } else { self.product.methods() } {
            let prepared = (self.product.fixed_factor().is_ok() && packing.contains(&method)).then(|| self.prepared());
            for case @ Self { product, count, is_prepared, .. } in [self].into_iter().chain(&prepared) {
                let context =
                    format!("{method}, {count} records at {offset:?} of {product:?}, prepared: {is_prepared}");
                let actual =
                    case.run(&engine.with_method(method), offset).unwrap_or_else(|error| panic!("{context}: {error}"));
                assert_eq!(actual.len(), expected.len(), "{context}");
                assert_eq!(actual.iter().zip(&expected).position(|(a, b)| a != b), None, "{context}");
            }
        }
    }

    pub fn plain(&self) -> Vec<u16> {
        let (ring, [rows, inner, columns]) = (self.product.ring(), self.product.shape());
        let mut results = Vec::new();
        for index in 0..self.count * rows * columns {
            let (record, row, column) = (index / (rows * columns), index / columns % rows, index % columns);
            let mut sums = self.polynomial(Role::Addend, record, row * columns + column, rows * columns);
            for k in 0..inner {
                let left = self.polynomial(Role::Left, record, row * inner + k, rows * inner);
                let right = self.polynomial(Role::Right, record, k * columns + column, inner * columns);
                sums = multiply_add(ring, &left, &right, sums);
            }
            results.extend(sums.into_iter().map(|sum| sum as u16));
        }
        results
    }

    /// Polynomial number `index` of the `count` in a record.
    fn polynomial(&self, role: Role, record: usize, index: usize, count: usize) -> Vec<i64> {
        let Some(operand) = self.product.operand(role) else { return Vec::new() };
        let (ring, length) = (self.product.ring(), self.product.operand_length(role) / count);
        let first = (if operand.is_fixed() { 0 } else { record * count } + index) * length;
        let mut values = self.values[role as usize][first..][..length].iter().map(|&value| i64::from(value));
        let Some(weights) = operand.weights() else { return values.collect() };
        let [r1, r2, r3] = weights.map(|weight| {
            let mut dense = vec![0; ring.n()];
            (0..2 * weight)
                .for_each(|term| dense[values.next().unwrap() as usize] += if term < weight { 1 } else { -1 });
            dense
        });
        multiply_add(ring, &r1, &r2, r3)
    }
}

fn multiply_add(ring: Ring, left: &[i64], right: &[i64], mut sums: Vec<i64>) -> Vec<i64> {
    let n = ring.n();
    sums.resize(2 * n - 1, 0);
    for (i, a) in left.iter().enumerate() {
        sums[i..].iter_mut().zip(right).for_each(|(sum, b)| *sum += a * b);
    }
    while sums.len() > ring.product_length() {
        let (leading, shift) = (sums.pop().unwrap(), sums.len() - n);
        let x_to_the_n: &[(usize, i64)] = match ring.reduction() {
            Reduction::Cyclic => &[(0, 1)],
            Reduction::Negacyclic => &[(0, -1)],
            Reduction::Trinomial => &[(n / 2, 1), (0, -1)],
            _ => &[(1, 1), (0, 1)],
        };
        x_to_the_n.iter().for_each(|(power, sign)| sums[shift + power] += sign * leading);
    }
    sums.into_iter().map(|sum| sum.rem_euclid(ring.q().into())).collect()
}
