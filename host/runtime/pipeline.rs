//! Cuts a batch into chunks and deals them to the lanes in turn. While one lane's chunk is copied in, others compute or
//! are copied out.

use std::ops::Range;

use super::chunk::{Chunk, Column, Delivery};
use super::driver::LANES;
use super::lanes::{Footprint, Lane};
use super::pass::Pass;
use super::storage::copy_on_host;
use super::{Input, Output, Records, Runtime};
use crate::{Error, Result};

/// The most records in a chunk that is in device memory throughout: a thread for each fills an H100.
pub const RESIDENT_CHUNK: usize = 1 << 16;

/// The most records in a chunk that crosses the bus. Nothing overlaps the first copy or the last, so they are kept short.
pub const HOST_CHUNK: usize = 1 << 14;

type Plan<'a> = dyn Fn(&mut Pass, &[Records], &[Records]) + 'a;

/// See [`Runtime::run`].
pub fn run(
    runtime: &Runtime,
    count: usize,
    inputs: &[Input<'_>],
    outputs: &mut [Output<'_>],
    plan: &Plan<'_>,
) -> Result<Vec<(usize, u8)>> {
    for input in inputs {
        if let Input::Records { source, .. } | Input::Repeated(source) = input {
            source.require_reachable(runtime)?;
        }
    }
    if count == 0 {
        return Ok(Vec::new());
    }
    let columns = outputs.iter_mut().map(Column::new).collect();
    let job = Job { inputs, outputs: columns, plan };
    let lane_limit = runtime.working_memory / LANES;
    let (capacity, footprint) = job
        .fit(count, lane_limit)
        .map_err(|needed| Error::WorkingMemory { needed: needed * LANES, limit: runtime.working_memory })?;
    let chunks = count.div_ceil(capacity);

    let mut lease = runtime.lanes.lease(chunks);
    let lanes = lease.lanes.len();
    let mut in_flight: Vec<Option<Delivery>> = (0..lanes).map(|_| None).collect();
    let mut verdicts = Vec::new();
    // The last round starts nothing, and only collects.
    for index in 0..chunks + lanes {
        let lane = &mut lease.lanes[index % lanes];
        if let Some(delivery) = in_flight[index % lanes].take() {
            runtime.driver.synchronize(lane.stream)?;
            // SAFETY: the lane is idle, and the outputs are borrowed for the whole call.
            unsafe { delivery.collect(&mut verdicts) };
        }
        if index < chunks {
            lane.reserve(footprint, lane_limit)?;
            let chunk =
                job.chunk(index * capacity..count.min((index + 1) * capacity), capacity, Some((lane, footprint)));
            for (bytes, staging) in chunk.to_stage {
                // SAFETY: the lane is idle, and `reserve` made its pinned memory large enough.
                copy_on_host(bytes, unsafe { std::slice::from_raw_parts_mut(staging, bytes.len()) });
            }
            for command in chunk.pass.commands {
                // SAFETY: the commands reach the lane's pinned memory and this chunk's part of the arguments. Neither is
                // touched until the stream is synchronised, which dropping the lease does at the latest.
                unsafe { runtime.driver.submit(lane.stream, command) }?;
            }
            if index + lanes >= chunks {
                lane.wipe_device()?;
            }
            in_flight[index % lanes] = Some(chunk.delivery);
        }
    }
    Ok(verdicts)
}

struct Job<'a> {
    inputs: &'a [Input<'a>],
    outputs: Vec<Column>,
    plan: &'a Plan<'a>,
}

impl<'a> Job<'a> {
    /// The largest chunk that fits a lane of `limit` bytes, or else the bytes that one record needs.
    fn fit(&self, count: usize, limit: usize) -> Result<(usize, Footprint), usize> {
        let resident = self.outputs.iter().all(Column::is_on_device)
            && !self
                .inputs
                .iter()
                .any(|input| matches!(input, Input::Records { source, .. } if source.on_host().is_some()));
        let mut capacity = count.min(if resident { RESIDENT_CHUNK } else { HOST_CHUNK });
        loop {
            let footprint = self.chunk(0..0, capacity, None).footprint();
            let bytes = footprint.device.total().max(footprint.pinned.total());
            match capacity {
                _ if bytes <= limit => return Ok((capacity, footprint)),
                1 => return Err(bytes),
                _ => capacity = (limit / bytes.div_ceil(capacity)).clamp(1, capacity - 1),
            }
        }
    }

    /// Writes down the work on `records`, and touches no memory.
    fn chunk(&self, records: Range<usize>, capacity: usize, lane: Option<(&Lane, Footprint)>) -> Chunk<'a> {
        let mut chunk = Chunk::new(records, capacity, lane);
        let inputs: Vec<Records> = self.inputs.iter().map(|input| chunk.bring_in(input)).collect();
        let outputs: Vec<Records> = self.outputs.iter().map(|column| chunk.make_room(column)).collect();
        (self.plan)(&mut chunk.pass, &inputs, &outputs);
        self.outputs.iter().zip(outputs).for_each(|(column, records)| chunk.send_out(column, records));
        chunk.send_verdicts();
        chunk
    }
}
