//! The calls that multiply: they hold the operands against the product, and hand them to a plan or to the CPU's code.

use super::{Coefficient, Coefficients, Operands, Product, Role, Values, plans, reference};
use crate::memory::OwnedMemory;
use crate::runtime::{Extent, Input, Pass, Records, ZeroCheck};
use crate::{Engine, Error, InvalidKey, KeyDefect, Method, Result};

/// Why a record of a product is refused.
#[derive(Clone, Copy)]
enum Refusal {
    OutOfBounds(Role),
    KeyOfZeros,
}

/// What the left operand of a product is to its caller. A key must not be all zeros.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LeftOperand {
    AnyValues,
    PublicKey,
    SecretKey,
}

impl LeftOperand {
    fn zero_check(self, product: &Product) -> Option<ZeroCheck<Refusal>> {
        let record_bytes = product.operand_length(Role::Left) * product.operand(Role::Left)?.value_bytes();
        let public_at = (self == Self::PublicKey).then_some(0);
        (self != Self::AnyValues).then_some(ZeroCheck { input: 0, record_bytes, public_at, cause: Refusal::KeyOfZeros })
    }
}

impl Engine {
    /// Works out `product` for each record of `(left, right)` or `(left, right, addend)`, as residues from 0 to q − 1.
    ///
    /// A fixed operand holds one record, and all the others the same number. See [`ring`](crate::ring).
    pub fn multiply<'a>(&self, product: &Product, operands: impl Into<Operands<'a>>) -> Result<Coefficients<u16>> {
        let mut results = Coefficients::empty();
        self.multiply_into(product, operands, &mut results).map(|()| results)
    }

    /// [`multiply`](Self::multiply), in place of what `results` held.
    pub fn multiply_into<'a>(
        &self,
        product: &Product,
        operands: impl Into<Operands<'a>>,
        results: &mut Coefficients<u16, impl OwnedMemory>,
    ) -> Result {
        self.multiply_checking(product, LeftOperand::AnyValues, operands.into(), results)
    }

    pub(crate) fn multiply_checking(
        &self,
        product: &Product,
        left: LeftOperand,
        operands: Operands<'_>,
        results: &mut Coefficients<u16, impl OwnedMemory>,
    ) -> Result {
        let plan = |pass: &mut Pass, method, operands, results| plans::plan(pass, product, method, operands, results);
        self.run_product(product, left, operands, results, plan, |operands, result| {
            reference::multiply(product, operands, result)
        })
    }

    /// Holds the operands against `product`. Then runs `plan` on each chunk or, on the CPU, `reference` on each record.
    pub(crate) fn run_product(
        &self,
        product: &Product,
        left: LeftOperand,
        Operands(operands): Operands<'_>,
        results: &mut Coefficients<impl Coefficient, impl OwnedMemory>,
        plan: impl Fn(&mut Pass, Method, [Records; 3], Records),
        reference: impl Fn([&[u8]; 3], &mut [u8]) -> Result<(), Role> + Sync,
    ) -> Result {
        let mut write = || {
            let (method, count) = (product.resolve(self.method())?, count_records(product, operands)?);
            let inputs = Role::ALL.map(|role| input(product, role, operands[role as usize]));
            let outputs = [results.output(self, count, product.result_length())?];
            let refused = self.executor().run(
                Extent::of_records(count, moved_bytes(product) * plans::traffic(method)),
                (inputs, outputs),
                left.zero_check(product),
                |pass, operands, [results]| plan(pass, method, operands, results),
                |operands, [result]| reference(operands, result).map_err(Refusal::OutOfBounds),
                |_, verdict| Ok(Refusal::OutOfBounds(plans::first_culprit(verdict))),
            )?;
            refused.first().map_or(Ok(()), |&(record, refusal)| {
                let Refusal::OutOfBounds(operand) = refusal else {
                    return Err(InvalidKey { index: record, defect: KeyDefect::AllZeros }.into());
                };
                let declared = product.operand(operand).expect("only operands that exist are checked");
                let record = (!declared.fixed).then_some(record);
                Err(Error::OperandOutOfBounds { operand, record, allowed: declared.allowed(product.ring()) })
            })
        };
        write().inspect_err(|_| results.clear())
    }
}

/// The size of the batch, which is 1 if every operand is fixed.
fn count_records(product: &Product, operands: [Option<Values<'_>>; 3]) -> Result<usize> {
    let mut batch: Option<(usize, Role)> = None;
    for (role, values) in Role::ALL.into_iter().zip(operands) {
        let mismatch = |reason: String| Err(Error::OperandMismatch { operand: role, reason });
        let (operand, values) = match (product.operand(role), values) {
            (None, None) => continue,
            (None, Some(_)) => return mismatch("it was given, and the product has none; see `Product::plus`".into()),
            (Some(_), None) => return mismatch("the product has one, and none was given".into()),
            (Some(operand), Some(values)) => (operand, values),
        };
        let (given, length) = (values.len(), product.operand_length(role));
        if values.value_bytes != operand.value_bytes() {
            let (wanted, other) = if operand.is_small() { ("i8", "u16") } else { ("u16", "i8") };
            return mismatch(format!("its values must be {wanted}, and are {other}"));
        } else if operand.fixed && given != length {
            return mismatch(format!("it is fixed, so it must have {length} values, and has {given}"));
        } else if !given.is_multiple_of(length) {
            return mismatch(format!("its {given} values are not a whole number of records of {length}"));
        } else if !operand.fixed {
            let (count, first) = *batch.get_or_insert((given / length, role));
            if given / length != count {
                let advice = "to use one record for the whole batch, declare its operand fixed";
                return mismatch(format!("it has {} records, and the {first} has {count}; {advice}", given / length));
            }
        }
    }
    Ok(batch.map_or(1, |(count, _)| count))
}

fn input<'a>(product: &Product, role: Role, values: Option<Values<'a>>) -> Input<'a> {
    match product.operand(role).zip(values) {
        None => Input::ABSENT,
        Some((operand, Values { source, .. })) if operand.fixed => Input::Repeated(source),
        Some((_, Values { source, value_bytes })) => {
            Input::Records { source, record_bytes: product.operand_length(role) * value_bytes, secret: true }
        }
    }
}

/// What one more record adds to a batch, with a product form counted as written out. Sizing chunks by it keeps the
/// units of every launch below 2^31.
fn moved_bytes(product: &Product) -> usize {
    let bytes = |role: Role| {
        let length = product.polynomial_length(role).max(product.ring().n());
        Some(product.operand(role).filter(|operand| !operand.fixed)?.value_bytes() * product.polynomials(role) * length)
    };
    Role::ALL.into_iter().filter_map(bytes).sum::<usize>() + product.result_length() * size_of::<u16>()
}
