//! Copying records to the devices and back.

use super::columns::{Argument, Input, Output};
use super::command_list::CommandList;
use super::devices::Runtime;
use super::error::{Error, Result};
use super::host_copy::copy_on_host;
use super::pipeline::Chunking;
use super::place::Place;
use super::storage::{Source, Storage};
use super::table::{Table, expansion_offset};
use super::{Global, Records};

/// Copies records between any two memories.
///
/// A copy to or from the device goes through the streams' own pinned memory, and never through the driver's, which
/// cannot be wiped.
pub fn copy(runtime: Option<&Runtime>, source: Source<'_>, mut output: Output<'_>) -> Result {
    if let (Some(from), Some(to)) = (source.on_host(), output.target.reborrow().on_host()) {
        copy_on_host(from, to);
        return Ok(());
    }
    let Output { record_bytes, secret, .. } = output;
    let input = Input { argument: &Argument::Each(source), record_bytes, secret };
    let plan =
        |commands: &mut CommandList, from: &[Records], to: &[Records]| commands.copy(from[0], to[0], record_bytes);
    let (runtime, count) = (runtime.ok_or(Error::ForeignBatch)?, source.len() / record_bytes);
    runtime.run(count, Chunking::by_bytes(record_bytes), &[input], &mut [output], &plan).map(drop)
}

impl Table {
    /// Copies `rows` of `row_bytes` each to every device, if there are any.
    pub fn new(runtime: Option<&Runtime>, rows: &[u8], row_bytes: usize, secret: bool) -> Result<Self> {
        Self::filled_by(runtime, rows, secret, |device, storage| {
            let output = Output { target: storage.resize(Some(device), rows.len())?, record_bytes: row_bytes, secret };
            copy(Some(device), Source::Ordinary(rows), output)
        })
    }

    /// A table of one public row, from which `expand` works out `expansion_bytes` more on each device.
    pub fn with_expansion(
        runtime: Option<&Runtime>,
        row: &[u8],
        expansion_bytes: usize,
        expand: impl Fn(&mut CommandList, Global<u8>, Global<u8>),
    ) -> Result<Self> {
        let (offset, secret) = (expansion_offset(row.len()), false);
        let input = Input { argument: &Argument::Each(Source::Ordinary(row)), record_bytes: row.len(), secret };
        let plan = |commands: &mut CommandList, from: &[Records], to: &[Records]| {
            commands.copy(from[0], to[0], row.len());
            expand(commands, from[0].get(0), to[0].field(offset).get(0));
        };
        Self::filled_by(runtime, row, secret, |device, storage| {
            let record_bytes = offset + expansion_bytes;
            let output = Output { target: storage.resize(Some(device), record_bytes)?, record_bytes, secret };
            device.run(1, Chunking::FOR_HASHING, &[input], &mut [output], &plan).map(drop)
        })
    }

    fn filled_by(
        runtime: Option<&Runtime>,
        rows: &[u8],
        secret: bool,
        fill: impl Fn(&Runtime, &mut Storage) -> Result,
    ) -> Result<Self> {
        let copy_on = |device: &Runtime| {
            let mut storage = Storage::empty(Place::Device, secret);
            fill(device, &mut storage).map(|()| storage)
        };
        let devices = runtime.map_or(Ok(Vec::new()), Runtime::each_device)?;
        let on_devices = devices.iter().map(copy_on).collect::<Result<_>>()?;
        Ok(Self { on_host: Storage::from_vec(rows.to_vec(), secret), on_devices })
    }
}
