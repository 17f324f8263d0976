//! One batch's pinned memory: requests are gathered into it, run, and read back.

use std::collections::BTreeMap;
use std::iter::once;
use std::sync::Arc;

use super::job::{Input, Job};
use crate::data::{Backend, Result};
use crate::engine::{Column, Engine, Form, Operation, PreparedKey, Refusals};
use crate::runtime::{Argument, Place, Storage, VaryingRecords};

pub struct StagingBuffers {
    engine: Engine,
    max_batch: usize,
    /// A buffer for each name of a column. Operations take turns at them.
    buffers: BTreeMap<&'static str, Storage>,
}

impl StagingBuffers {
    /// Pinning is slow, so all the memory for records of a fixed length is taken now. The CPU back end needs none, since
    /// it works on the requests themselves.
    pub fn new(engine: &Engine, operations: &[Operation], max_batch: usize) -> Result<Self> {
        let count = if engine.runtime().is_some() { max_batch } else { 0 };
        let columns = operations.iter().flat_map(|operation| operation.inputs.iter().chain(&operation.outputs));
        let mut buffers = BTreeMap::new();
        for column in columns.filter(|column| column.form != Form::Coins) {
            let buffer = buffers.entry(column.name).or_insert_with(|| Storage::empty(Place::Pinned, column.secret));
            buffer.resize(engine.runtime(), count * column.bytes)?;
        }
        Ok(Self { engine: engine.clone(), max_batch, buffers })
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Loads the kernels and sizes every stream on every device, so that no request waits for that. The emulator would
    /// take minutes over a full batch.
    pub fn warm_up(&mut self, operation: &Operation, job: &Job) -> Result {
        let count = if self.engine.backend() == Backend::Emulator { self.max_batch.min(4) } else { self.max_batch };
        self.run(operation, &vec![job; count])?;
        Ok(self.engine.runtime().map_or(Ok(()), |runtime| runtime.level_streams())?)
    }

    /// Runs one or more jobs of one operation.
    pub fn run<'a>(&'a mut self, operation: &'a Operation, jobs: &[&Job]) -> Result<Results<'a>> {
        let mut unused: BTreeMap<_, _> = self.buffers.iter_mut().map(|(&name, buffer)| (name, buffer)).collect();
        let mut results = Results {
            operation,
            inputs: operation.inputs.iter().map(|column| unused.remove(column.name)).collect(),
            outputs: operation.outputs.iter().filter_map(|column| unused.remove(column.name)).collect(),
            refusals: Refusals::default(),
        };
        let mut offsets = vec![Vec::new(); operation.inputs.len()];
        let mut arguments = Vec::new();
        for (place, (buffer, offsets)) in results.inputs.iter_mut().zip(&mut offsets).enumerate() {
            let inputs = jobs.iter().map(|job| &job.inputs[place]);
            arguments.push(match (buffer, common_key(&self.engine, inputs.clone())) {
                (None, _) => operation.fresh_coins()?,
                (_, Some(key)) => key.argument(),
                (Some(buffer), None) => gather(&self.engine, &operation.inputs[place], inputs, buffer, offsets)?,
            });
        }
        let refusals = self.engine.run(operation, jobs.len(), &arguments, &mut results.outputs)?;
        drop(arguments);
        results.refusals = refusals;
        Ok(results)
    }
}

/// The prepared key, if all have the same one and it is on this engine's devices. Any other mix runs with a key each, so
/// that a batch is one call however many keys it has.
fn common_key<'a>(engine: &Engine, mut inputs: impl Iterator<Item = &'a Input>) -> Option<&'a PreparedKey> {
    let Input::Prepared(first) = inputs.next()? else { return None };
    let is_first = |input: &Input| matches!(input, Input::Prepared(key) if Arc::ptr_eq(key, first));
    (first.engine.shares_devices_with(engine) && inputs.all(is_first)).then_some(first)
}

/// Copies the records of one column end to end into `buffer`. If they vary in length, `offsets` gets their bounds.
fn gather<'a, 'b>(
    engine: &Engine,
    column: &Column,
    inputs: impl ExactSizeIterator<Item = &'b Input> + Clone,
    buffer: &'a mut Storage,
    offsets: &'a mut Vec<usize>,
) -> Result<Argument<'a>> {
    let records = inputs.map(Input::bytes);
    if column.form == Form::Varying {
        offsets.extend(once(0).chain(records.clone().map(<[u8]>::len)).scan(0, |end, bytes| {
            *end += bytes;
            Some(*end)
        }));
    }
    buffer.resize(engine.runtime(), offsets.last().copied().unwrap_or(records.len() * column.bytes))?;
    let mut room = buffer.host_bytes_mut();
    for record in records {
        room.split_off_mut(..record.len()).expect("the buffer was sized for them").copy_from_slice(record);
    }
    let source = buffer.source();
    Ok(VaryingRecords::new(source, offsets).map_or(Argument::Each(source), Argument::Varying))
}

/// The buffers of a batch that has run. Dropping it wipes their secrets.
pub struct Results<'a> {
    operation: &'a Operation,
    /// Coins have none.
    inputs: Vec<Option<&'a mut Storage>>,
    outputs: Vec<&'a mut Storage>,
    refusals: Refusals,
}

impl Results<'_> {
    /// Copies record `index` to its job.
    pub fn deliver(&self, index: usize, job: &mut Job) -> Result {
        if let Some(refusal) = self.refusals.of(index) {
            return Err(refusal.at(0));
        }
        for ((to, from), column) in job.outputs.iter_mut().zip(&self.outputs).zip(&self.operation.outputs) {
            to.fill(&from.host_bytes()[index * column.bytes..][..column.bytes]);
        }
        Ok(())
    }
}

impl Drop for Results<'_> {
    fn drop(&mut self) {
        self.inputs.iter_mut().flatten().chain(&mut self.outputs).for_each(|buffer| buffer.clear());
    }
}
