//! Cuts a batch into chunks and deals them to the lanes of every device in turn. While one lane's chunk is copied in,
//! others compute or are copied out.

use std::ops::Range;

use super::chunk::{Chunk, Column, Delivery, Seat};
use super::driver::LANES;
use super::host_copy::copy_on_host;
use super::lanes::{Footprint, Lane, Lease};
use super::pass::{ALIGNMENT, Pass};
use super::{SpongeLimits, Input, Output, Records, Runtime};
use crate::{Error, Result};

/// A batch's length, and the most records in one of its chunks.
#[derive(Clone, Copy)]
pub struct Extent {
    pub count: usize,
    /// If the chunk is in device memory throughout.
    pub resident_chunk: usize,
    /// If it crosses the bus. Nothing overlaps the first copy or the last, so they are kept short.
    pub host_chunk: usize,
    /// Who works on each sponge, unless that is left to the driver.
    pub crews: Option<SpongeLimits>,
}

impl Extent {
    /// For operations that hash: 2^16 threads fill an H100.
    pub const fn of_operations(count: usize) -> Self {
        Self { count, resident_chunk: 1 << 16, host_chunk: 1 << 14, crews: None }
    }

    /// For work that takes as long as its bytes take to move: 100 µs within an H100, or 300 µs over its bus.
    pub fn of_records(count: usize, record_bytes: usize) -> Self {
        let records = |bytes: usize| 1 << (bytes / record_bytes).max(1).ilog2();
        Self { count, resident_chunk: records(1 << 28), host_chunk: records(1 << 24), crews: None }
    }
}

type Plan<'a> = dyn Fn(&mut Pass, &[Records], &[Records]) + 'a;

/// See [`Runtime::run`].
pub fn run(
    runtime: &Runtime,
    extent @ Extent { count, .. }: Extent,
    inputs: &[Input<'_>],
    outputs: &mut [Output<'_>],
    plan: &Plan<'_>,
) -> Result<Vec<(usize, u8)>> {
    let driver = runtime.first_driver()?;
    inputs.iter().filter_map(Input::source).try_for_each(|source| source.require_reachable(driver))?;
    if count == 0 {
        return Ok(Vec::new());
    }
    let columns = outputs.iter_mut().map(Column::new).collect();
    let mut job = Job { inputs, outputs: columns, plan, crews: driver.crews() };
    let Seating { mut leases, capacity, footprint } = job.seat(runtime, extent)?;
    let chunks = count.div_ceil(capacity);
    let in_flight = count.div_ceil(leases.len()).clamp(capacity, LANES * capacity);
    job.crews = extent.crews.unwrap_or(job.crews.share(capacity, in_flight));

    let mut turns = take_turns(&mut leases);
    let (lanes, mut verdicts) = (turns.len(), Vec::new());
    // The last round starts nothing, and only collects.
    for index in 0..chunks + lanes {
        let Turn { device, lane, in_flight } = &mut turns[index % lanes];
        if let Some(delivery) = in_flight.take() {
            lane.synchronize()?;
            // SAFETY: the lane is idle, and the outputs are borrowed for the whole call.
            unsafe { delivery.collect(&mut verdicts) };
        }
        if index < chunks {
            let is_last = index + lanes >= chunks;
            let seat = Seat { device: *device, lane, footprint, is_last };
            let chunk = job.chunk(index * capacity..count.min((index + 1) * capacity), capacity, Some(seat));
            for (bytes, staging) in chunk.to_stage {
                // SAFETY: the lane is idle, and `reserve` made its pinned memory large enough.
                copy_on_host(bytes, unsafe { std::slice::from_raw_parts_mut(staging, bytes.len()) });
            }
            for command in chunk.pass.commands {
                // SAFETY: the commands reach the lane's pinned memory and this chunk's part of the arguments. Neither is
                // touched until the stream is synchronised, which dropping the lease does at the latest.
                unsafe { lane.submit(command) }?;
            }
            if is_last {
                lane.expect_wiped();
            }
            *in_flight = Some(chunk.delivery);
        }
    }
    Ok(verdicts)
}

/// The lanes of a call, each with room for a chunk of `capacity` records.
struct Seating<'a> {
    leases: Vec<Lease<'a>>,
    capacity: usize,
    footprint: Footprint,
}

/// A lane, and the chunk that it is running.
struct Turn<'a> {
    device: usize,
    lane: &'a mut Lane,
    in_flight: Option<Delivery>,
}

/// The first lane of each device, then the second of each, and so on. A busy device lent fewer, and so gets less work.
fn take_turns<'a>(leases: &'a mut [Lease<'_>]) -> Vec<Turn<'a>> {
    let devices = 0..leases.len();
    let mut lanes: Vec<_> = leases.iter_mut().map(|lease| lease.lanes.iter_mut()).collect();
    let next = |device: usize| Some(Turn { device, lane: lanes[device].next()?, in_flight: None });
    (0..LANES).flat_map(|_| devices.clone()).filter_map(next).collect()
}

struct Job<'a> {
    inputs: &'a [Input<'a>],
    outputs: Vec<Column>,
    plan: &'a Plan<'a>,
    crews: SpongeLimits,
}

impl<'a> Job<'a> {
    /// Whether a column is in the first device's memory, which the others cannot reach.
    fn touches_device_memory(&self) -> bool {
        self.outputs.iter().any(Column::is_on_device)
            || self.inputs.iter().filter_map(Input::source).any(|source| source.on_device().is_some())
    }

    /// Takes lanes and their memory. If that runs out, it asks for none to spare, and then halves the chunks.
    fn seat<'r>(&self, runtime: &'r Runtime, extent: Extent) -> Result<Seating<'r>> {
        let devices = if self.touches_device_memory() { &runtime.devices[..1] } else { &runtime.devices };
        let share = Extent { count: extent.count.div_ceil(devices.len()), ..extent };
        let (mut limit, mut shortage) = (runtime.working_memory / LANES / ALIGNMENT * ALIGNMENT, None);
        loop {
            let (capacity, footprint) = self.fit(share, limit).map_err(|needed| {
                shortage.unwrap_or(Error::WorkingMemory { needed: needed * LANES, limit: runtime.working_memory })
            })?;
            let chunks = extent.count.div_ceil(capacity);
            // Every caller takes the devices in the same order, so no two wait for each other.
            let mut leases: Vec<Lease> =
                devices.iter().take(chunks).map(|device| device.lanes.lease(chunks.div_ceil(devices.len()))).collect();
            let mut lanes: Vec<&mut Lane> = leases.iter_mut().flat_map(|lease| &mut lease.lanes).collect();
            match lanes.iter_mut().try_for_each(|lane| lane.reserve(footprint, limit)) {
                Err(error @ Error::OutOfMemory { .. }) => {
                    lanes.into_iter().try_for_each(Lane::release)?;
                    let needed = footprint.largest();
                    (limit, shortage) = (if limit > needed { needed } else { needed / 2 }, Some(error));
                }
                outcome => return outcome.map(|()| Seating { leases, capacity, footprint }),
            }
        }
    }

    /// The largest chunk that fits a lane of `limit` bytes, or else the bytes that one record needs.
    fn fit(&self, extent: Extent, limit: usize) -> Result<(usize, Footprint), usize> {
        let resident = self.outputs.iter().all(Column::is_on_device)
            && !self
                .inputs
                .iter()
                .any(|input| matches!(input, Input::Records { source, .. } if source.on_host().is_some()));
        let mut capacity = extent.count.min(if resident { extent.resident_chunk } else { extent.host_chunk });
        loop {
            let footprint = self.chunk(0..0, capacity, None).footprint();
            let bytes = footprint.largest();
            match capacity {
                _ if bytes <= limit => return Ok((capacity, footprint)),
                1 => return Err(bytes),
                _ => capacity = (limit / bytes.div_ceil(capacity)).clamp(1, capacity - 1),
            }
        }
    }

    /// Writes down the work on `records`, and touches no memory.
    fn chunk(&self, records: Range<usize>, capacity: usize, seat: Option<Seat<'_>>) -> Chunk<'a> {
        let mut chunk = Chunk::new(records, capacity, self.crews, seat);
        let inputs: Vec<Records> = self.inputs.iter().map(|input| chunk.bring_in(input)).collect();
        let outputs: Vec<Records> = self.outputs.iter().map(|column| chunk.make_room(column)).collect();
        (self.plan)(&mut chunk.pass, &inputs, &outputs);
        self.outputs.iter().zip(outputs).for_each(|(column, records)| chunk.send_out(column, records));
        chunk.finish(seat.filter(|seat| seat.is_last).and_then(|seat| seat.lane.wiping()));
        chunk
    }
}
