//! Copying records to the devices and back.

use std::ops::Range;

use tensorkem_device::kem::copy_rows::GatherElements;

use super::columns::{Argument, Input, Output};
use super::command_list::CommandList;
use super::devices::Runtime;
use super::error::{Error, Result};
use super::host_copy::copy_on_host;
use super::pipeline::Chunking;
use super::place::Place;
use super::storage::Storage;
use super::strides::Strides;
use super::view::{Source, Target};
use super::{Global, Records, Rows};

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

/// Copies these `runs` of records from `source`, and puts them end to end.
pub fn copy_runs(
    runtime: Option<&Runtime>,
    source: Source<'_>,
    runs: &[Range<usize>],
    mut output: Output<'_>,
) -> Result {
    let Output { record_bytes, secret, .. } = output;
    let Some(first) = source.on_device() else {
        let parts =
            runs.iter().filter_map(|run| source.slice(run.start * record_bytes..run.end * record_bytes).on_host());
        if let Some(to) = output.target.reborrow().on_host() {
            concatenate(parts, to);
            return Ok(());
        }
        let mut gathered = Storage::empty(Place::Host, secret);
        gathered.resize(None, parts.clone().map(<[u8]>::len).sum())?;
        concatenate(parts, gathered.host_bytes_mut());
        return copy(runtime, gathered.source(), output);
    };
    let starts = runs.iter().cloned().flatten().map(|record| first.at(record * record_bytes));
    let plan = |commands: &mut CommandList, from: Rows, to: Records| commands.copy_rows(from, to, record_bytes);
    copy_listed(runtime.ok_or(Error::ForeignBatch)?, source, starts, output, plan)
}

/// Puts the elements of an array end to end. They lie within `span`, and are secret.
pub(super) fn copy_strided(
    runtime: &Runtime,
    span: Source<'_>,
    first: Global<u8>,
    strides: &Strides,
    target: Target<'_>,
) -> Result {
    let (row, element_bytes) = (strides.row(), strides.element_bytes);
    let plan = |commands: &mut CommandList, from: Rows, to: Records| {
        commands.launch(GatherElements { from, to, elements: row.len, element_bytes, stride: row.stride });
    };
    let output = Output { target, record_bytes: row.len * element_bytes, secret: true };
    copy_listed(runtime, span, strides.row_offsets().map(|offset| first.offset(offset)), output, plan)
}

/// Has `plan` make a record of the `output` from each row that `starts` in `source`, which is on the device.
fn copy_listed(
    runtime: &Runtime,
    source: Source<'_>,
    starts: impl Iterator<Item = Global<u8>>,
    output: Output<'_>,
    plan: impl Fn(&mut CommandList, Rows, Records),
) -> Result {
    let addresses: Vec<u8> = starts.flat_map(|start| start.address().to_le_bytes()).collect();
    let (list, whole) = (Argument::Each(Source::Ordinary(&addresses)), Argument::Repeated(source));
    // The source is an input too, so that the call checks its device and runs there.
    let inputs = [&list, &whole].map(|argument| Input { argument, record_bytes: Rows::ADDRESS_BYTES, secret: false });
    let plan =
        |commands: &mut CommandList, from: &[Records], to: &[Records]| plan(commands, Rows::listed(from[0]), to[0]);
    let (count, chunking) = (addresses.len() / Rows::ADDRESS_BYTES, Chunking::by_bytes(output.record_bytes));
    runtime.run(count, chunking, &inputs, &mut [output], &plan).map(drop)
}

fn concatenate<'a>(parts: impl Iterator<Item = &'a [u8]>, mut to: &mut [u8]) {
    for part in parts {
        copy_on_host(part, to.split_off_mut(..part.len()).expect("the output was sized for them"));
    }
}
