//! Random operands in device memory, and the check of what is made of them.

use std::ops::{Range, RangeInclusive};

use anyhow::{Result, ensure};
use rand::distr::Uniform;
use rand::distr::uniform::SampleUniform;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use tensorkem::memory::{Borrowed, Device, Host, Memory};
use tensorkem::ring::{Coefficient, Coefficients, Operand, Operands, Product, Role, Values};
use tensorkem::{Backend, Engine};

use crate::bench::timing::{Median, sample_indices};

/// Records that are checked on the CPU.
const SAMPLE: usize = 16;

/// An operand has values of one type, and leaves the other empty.
struct Column<M> {
    wide: Coefficients<u16, M>,
    small: Coefficients<i8, M>,
}

pub struct Batch {
    product: Product,
    columns: Vec<Column<Device>>,
    results: Coefficients<u16, Device>,
}

impl Batch {
    /// Every value is uniform within its operand's bound.
    pub fn random(engine: &Engine, product: Product, records: usize) -> Result<Self> {
        let mut columns = Vec::new();
        for (role, operand) in Role::ALL.into_iter().filter_map(|role| Some((role, product.operand(role)?))) {
            let count = product.operand_length(role) * if operand.is_fixed() { 1 } else { records };
            let (least, most) = operand.allowed(product.ring()).into_inner();
            columns.push(if operand.is_small() {
                Column { wide: Coefficients::empty(), small: uniform(engine, least as i8..=most as i8, count)? }
            } else {
                Column { wide: uniform(engine, least as u16..=most as u16, count)?, small: Coefficients::empty() }
            });
        }
        Ok(Self { product, columns, results: Coefficients::empty() })
    }

    /// What the CPU back end makes of a sample of the first `batch` records.
    pub fn expected(&self, engine: &Engine, batch: usize) -> Result<Vec<u16>> {
        let (cpu, mut expected) = (Engine::new(Backend::Cpu)?, Vec::new());
        for index in sample_indices(batch, SAMPLE) {
            let copy = |column: Column<_>| -> Result<Column<Host>> {
                Ok(Column { wide: column.wide.copy_with(engine)?, small: column.small.copy_with(engine)? })
            };
            let record = slice(&self.product, &self.columns, index..index + 1)?
                .into_iter()
                .map(copy)
                .collect::<Result<Vec<_>>>()?;
            expected.extend(cpu.multiply(&self.product, operands(&record))?.as_slice());
        }
        Ok(expected)
    }

    /// Times the engine's method on the first `batch` records, and holds its results against `expected`.
    pub fn measure(&mut self, engine: &Engine, batch: usize, expected: &[u16]) -> Result<Median> {
        // Clearing wipes the last method's results, so that they cannot pass for this one's.
        self.results.clear();
        let (columns, length) = (slice(&self.product, &self.columns, 0..batch)?, self.product.result_length());
        let median = Median::of(|| engine.multiply_into(&self.product, operands(&columns), &mut self.results))?;
        for (index, expected) in sample_indices(batch, SAMPLE).zip(expected.chunks(length)) {
            let actual = self.results.slice(index * length..(index + 1) * length)?.copy_with::<Host>(engine)?;
            ensure!(
                actual.as_slice() == expected,
                "{} disagrees with the CPU back end on record {index}",
                engine.method()
            );
        }
        Ok(median)
    }
}

fn uniform<T: Coefficient + SampleUniform>(
    engine: &Engine,
    range: RangeInclusive<T>,
    count: usize,
) -> Result<Coefficients<T, Device>> {
    let (mut values, mut generator) = (Coefficients::<T>::zeroed(engine, count)?, SmallRng::from_os_rng());
    let distribution = Uniform::try_from(range)?;
    values.as_mut_slice().fill_with(|| generator.sample(&distribution));
    Ok(values.copy_with(engine)?)
}

fn slice<'a>(
    product: &Product,
    columns: &'a [Column<Device>],
    records: Range<usize>,
) -> Result<Vec<Column<Borrowed<'a, Device>>>> {
    let part = |(role, column): (Role, &'a Column<Device>)| {
        let (length, fixed) = (product.operand_length(role), product.operand(role).is_some_and(Operand::is_fixed));
        let range =
            |values: usize| if fixed || values == 0 { 0..values } else { records.start * length..records.end * length };
        Ok(Column {
            wide: column.wide.slice(range(column.wide.len()))?,
            small: column.small.slice(range(column.small.len()))?,
        })
    };
    Role::ALL.into_iter().zip(columns).map(part).collect()
}

fn operands(columns: &[Column<impl Memory>]) -> Operands<'_> {
    let values = |index: usize| -> Values<'_> {
        let Column { wide, small } = &columns[index];
        if wide.is_empty() { small.into() } else { wide.into() }
    };
    if columns.len() == 2 { (values(0), values(1)).into() } else { (values(0), values(1), values(2)).into() }
}
