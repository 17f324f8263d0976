//! Holding arrays against a ring product, and working it out.

use pyo3::prelude::*;
use tensorkem::ring::{Coefficient, Coefficients, Role, Values};

use crate::engine::Engine;
use crate::errors::{ArgumentError, Result, ShapeError, raise};
use crate::layout::{Dtype, shape_text};
use crate::memory::Label;
use crate::outputs::{Column, Placement};
use crate::ring::{Product, ROLES};
use crate::view::{Contents, View};

const COEFFICIENTS: Label = Label::secret("ring element");

/// The values of one operand.
struct Input {
    view: View,
    dtype: Dtype,
    /// `None` if it is fixed.
    records: Option<usize>,
}

impl Input {
    fn of(engine: &Engine, product: &Product, role: Role, object: &Bound<'_, PyAny>) -> Result<Self> {
        let (name, _) = ROLES[role as usize];
        let Some(operand) = product.0.operand(role) else {
            raise!(ArgumentError, "`{name}` was given, and the product has no such operand");
        };
        let (view, dtype) =
            (View::of(name, object, engine)?, if operand.is_small() { Dtype::INT8 } else { Dtype::UINT16 });
        view.require(dtype, &COEFFICIENTS)?;
        let (shape, record) = (view.shape(), product.shape_of(role, product.0.operand_length(role)));
        let is_record =
            |shape: &[usize]| shape.iter().filter(|&&len| len != 1).eq(record.iter().filter(|&&len| len != 1));
        match shape.split_first() {
            _ if operand.is_fixed() && is_record(&shape) => Ok(Self { view, dtype, records: None }),
            Some((&records, each)) if !operand.is_fixed() && is_record(each) => {
                Ok(Self { view, dtype, records: Some(records) })
            }
            _ => {
                let batch = (!operand.is_fixed()).then(|| "records".to_owned());
                let wanted = Vec::from_iter(batch.into_iter().chain(record.iter().map(usize::to_string)));
                raise!(
                    ShapeError,
                    "`{name}` must have the shape {}, and has {}",
                    shape_text(&wanted),
                    shape_text(&shape)
                )
            }
        }
    }

    fn with(&self, engine: &Engine, call: impl FnOnce(Values<'_>) -> Result) -> Result {
        if self.dtype == Dtype::INT8 { self.with_type::<i8>(engine, call) } else { self.with_type::<u16>(engine, call) }
    }

    fn with_type<T: Coefficient>(&self, engine: &Engine, call: impl FnOnce(Values<'_>) -> Result) -> Result {
        self.view.read(|contents| match contents {
            Contents::Host(bytes) => call(bytemuck::cast_slice::<u8, T>(bytes).into()),
            Contents::Device(memory) => call((&Coefficients::<T, _>::borrow_input(&engine.engine, memory)?).into()),
        })
    }
}

pub fn multiply<'py>(
    engine: &Engine,
    product: &Product,
    [left, right]: [&Bound<'py, PyAny>; 2],
    addend: Option<&Bound<'py, PyAny>>,
    placement: Placement<'_, 'py>,
) -> Result<Py<PyAny>> {
    let (py, input) = (left.py(), |role, object| Input::of(engine, product, role, object));
    let (left, right) = (input(Role::Left, left)?, input(Role::Right, right)?);
    let addend = addend.map(|addend| input(Role::Addend, addend)).transpose()?;
    let inputs = Vec::from_iter([&left, &right].into_iter().chain(&addend));
    let views = Vec::from_iter(inputs.iter().map(|input| &input.view));

    // The library refuses operands that differ in their number of records.
    let (count, length) = (inputs.iter().find_map(|input| input.records).unwrap_or(1), product.0.result_length());
    let shape = [vec![count], product.shape_of(Role::Addend, length)].concat();
    let [output] = placement.outputs(engine, &views, [Column { label: COEFFICIENTS, dtype: Dtype::UINT16, shape }])?;

    // A fixed operand is read for each record, so it adds to the work as the others do.
    let record_values = length + product.0.operand_length(Role::Left) + product.0.operand_length(Role::Right);
    let results = engine.run(py, count.saturating_mul(record_values * Dtype::UINT16.bytes), || {
        let (library, mut results) = (&engine.engine, output.coefficients()?);
        left.with(engine, |left| {
            right.with(engine, |right| match &addend {
                None => Ok(library.multiply_into(&product.0, (left, right), &mut results)?),
                Some(addend) => addend.with(engine, |addend| {
                    Ok(library.multiply_into(&product.0, (left, right, addend), &mut results)?)
                }),
            })
        })?;
        Ok(results)
    })?;
    output.deliver(py, results.into_memory())
}
