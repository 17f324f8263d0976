//! A ring product as an operation, and the calls that hold the operands against it and run it.

use super::coefficients::{Coefficients, Operands, Values};
use crate::data::memory::OwnedMemory;
use crate::data::{Error, Method, Result, Role};
use crate::engine::{Column, Engine, Operation, Refusal, all_or_nothing};
use crate::products::{self, Product, reference};
use crate::runtime::{Argument, Chunking, Purpose, Storage};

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
        let describe = |method| multiplication(*product, method, operand_columns(product));
        self.run_product(product, describe, operands.into(), results.storage())
    }

    /// Runs an operation whose inputs are the operands of `product`. `describe` gives it, for a method that suits.
    pub(super) fn run_product(
        &self,
        product: &Product,
        describe: impl FnOnce(Method) -> Operation,
        Operands(operands): Operands<'_>,
        results: &mut Storage,
    ) -> Result {
        all_or_nothing(&mut [results], |results| {
            let (method, count) = (product.resolve(self.method())?, count_records(product, operands)?);
            let checked = *product;
            let operation = describe(method)
                .with_chunking(Chunking::by_bytes(moved_bytes(product)))
                .with_verdicts(move |verdict| out_of_bounds(&checked, products::first_culprit(verdict)));
            let arguments = Role::ALL.map(|role| argument(product, role, operands[role as usize]));
            self.run(&operation, count, &arguments, results)?.require_none()
        })
    }
}

/// left · right + addend.
pub(super) fn multiplication(product: Product, method: Method, operands: [Column; 3]) -> Operation {
    Operation::new(
        Purpose { scheme: "ring", operation: "multiply" },
        operands,
        [Column::secret("product", product.result_length() * size_of::<u16>())],
        move |commands, operands, [results]| products::plan(commands, &product, method, operands, results),
        move |operands, [result]| reference::multiply(&product, operands, result),
    )
}

/// The three operands, each held against its bound. One that the product lacks has no bytes.
pub(super) fn operand_columns(product: &Product) -> [Column; 3] {
    Role::ALL.map(|role| {
        let (name, ring) = (role.name(), product.ring());
        let Some((operand, refusal)) = product.operand(role).zip(out_of_bounds(product, role)) else {
            return Column::secret(name, 0);
        };
        Column::secret(name, product.operand_length(role) * operand.value_bytes())
            .validated_by(move |record| reference::is_within_bound(operand, ring, record).then_some(()).ok_or(refusal))
    })
}

fn out_of_bounds(product: &Product, role: Role) -> Option<Refusal> {
    let operand = product.operand(role)?;
    let (least, most) = operand.allowed(product.ring()).into_inner();
    Some(Refusal::OutOfBounds { operand: role, is_fixed: operand.is_fixed(), least, most })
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
        } else if operand.is_fixed() && given != length {
            return mismatch(format!("it is fixed, so it must have {length} values, and has {given}"));
        } else if !given.is_multiple_of(length) {
            return mismatch(format!("its {given} values are not a whole number of records of {length}"));
        } else if !operand.is_fixed() {
            let (count, first) = *batch.get_or_insert((given / length, role));
            if given / length != count {
                let advice = "to use one record for the whole batch, declare its operand fixed";
                return mismatch(format!("it has {} records, and the {first} has {count}; {advice}", given / length));
            }
        }
    }
    Ok(batch.map_or(1, |(count, _)| count))
}

fn argument<'a>(product: &Product, role: Role, values: Option<Values<'a>>) -> Argument<'a> {
    match product.operand(role).zip(values) {
        None => Argument::ABSENT,
        Some((operand, values)) if operand.is_fixed() => Argument::Repeated(values.source),
        Some((_, values)) => Argument::Each(values.source),
    }
}

/// What one more record adds to a batch, with a product form counted as written out. Sizing chunks by it keeps the
/// units of every launch below 2^31.
fn moved_bytes(product: &Product) -> usize {
    let bytes = |role: Role| {
        let length = product.polynomial_length(role).max(product.ring().n());
        Some(
            product.operand(role).filter(|operand| !operand.is_fixed())?.value_bytes()
                * product.polynomials(role)
                * length,
        )
    };
    Role::ALL.into_iter().filter_map(bytes).sum::<usize>() + product.result_length() * size_of::<u16>()
}
