//! Keys that stay on an engine's devices: a table, or a prepared key, which is a table of one.

use super::gpu;
use super::handle::Engine;
use super::operation::{Column, Operation};
use super::refusal::Refusals;
use crate::data::Result;
use crate::runtime::{
    Argument, Insertion, Output, Place, RowFormat, Selection, Source, Storage, Table, Target, copy_on_host,
};

pub struct ResidentKeys {
    pub engine: Engine,
    pub table: Table,
    /// Whether it holds one key for good, whose row has room for the tensor cores' tables.
    pub is_prepared_key: bool,
}

impl ResidentKeys {
    pub fn new(engine: &Engine, format: RowFormat, is_prepared_key: bool) -> Self {
        Self { engine: engine.clone(), table: Table::new(format), is_prepared_key }
    }

    /// The keys at `indices`, for an operation on the CPU, or on this engine or a clone of it.
    pub fn select<'a>(&'a self, indices: &'a [u64]) -> Argument<'a> {
        Argument::Rows(if self.is_prepared_key {
            Selection::Only(&self.table)
        } else {
            Selection::Indexed(&self.table, indices)
        })
    }

    /// Fills new rows from the `records`, of which there is at least one.
    ///
    /// `prepare` runs once on each device. Its inputs are the records and the rows to write, in the form of
    /// [`Argument::Rows`], and its output is the host's copy of the keys.
    pub fn fill_rows(&self, prepare: &Operation, records: Source<'_>) -> Result<(Insertion<'_>, Refusals)> {
        let (engine, input) = (&self.engine, &prepare.inputs[0]);
        let (count, mut on_host) = (records.len() / input.bytes, Storage::empty(Place::Host, input.secret));
        let Some(runtime) = engine.runtime() else {
            // This comes before the table is locked: a caller on a rayon thread takes up other tasks while it waits
            // for the engine's threads, and one of them could change the table.
            let no_rows = vec![0; count * prepare.inputs[1].bytes];
            let arguments = [records, Source::Ordinary(&no_rows)].map(Argument::Each);
            let refusals = engine.run(prepare, count, &arguments, &mut [&mut on_host])?;
            let mut insertion = self.table.reserve(None, count)?;
            copy_on_host(on_host.host_bytes(), insertion.first_row_and_keys(0).1);
            return Ok((insertion, refusals));
        };
        let devices = runtime.each_device()?;
        // Only the first device reaches records in device memory.
        let records = if devices.len() > 1 && records.on_host().is_none() {
            engine.copy_records(records, input.bytes, input.secret, &mut on_host)?;
            on_host.source()
        } else {
            records
        };
        let (mut insertion, mut refusals) = (self.table.reserve(Some(runtime), count)?, Refusals::default());
        for (index, device) in devices.iter().enumerate() {
            let addresses = insertion.addresses(index);
            let (first_row, keys) = insertion.first_row_and_keys(index);
            let rows = match first_row.filter(|_| self.is_prepared_key) {
                Some(row) => Argument::Repeated(row),
                None => Argument::Each(Source::Ordinary(&addresses)),
            };
            let Column { bytes: record_bytes, secret, .. } = prepare.outputs[0];
            let (arguments, keys) =
                ([Argument::Each(records), rows], Output { target: Target::Ordinary(keys), record_bytes, secret });
            refusals = gpu::run(device, prepare, count, engine.chunking(prepare), &arguments, &mut [keys])?;
        }
        Ok((insertion, refusals))
    }
}
