//! Cuts a batch into chunks and deals them to the streams of every device in turn. While one stream's chunk is copied
//! in, others compute or are copied out.
//!
//! A launch never overlaps one whose results it reads. Hopper's programmatic dependent launch would save about a
//! microsecond on each, but every load goes through the read-only cache, which is valid only for what was written
//! before its kernel began.

use std::ops::Range;

use super::Records;
use super::chunk::{Chunk, Placement, RawOutput, StagedResults};
use super::columns::{Argument, Input, Output};
use super::command_list::{ALIGNMENT, CommandList};
use super::devices::Runtime;
use super::driver::STREAMS;
use super::error::{Error, Result};
use super::interrupt::Interrupt;
use super::sponge_limits::SpongeLimits;
use super::streams::{Footprint, Lease, Stream};
use super::table::LockedRows;

/// A batch that crosses the bus is shared among the streams, so that its copies overlap its kernels, unless that gives
/// chunks with fewer records than this. Their launches would cost more than the overlap saves.
const FEWEST_IN_SHARE: usize = 1 << 11;

/// The most records in a chunk.
#[derive(Clone, Copy)]
pub struct Chunking {
    /// If the chunk is in device memory throughout.
    pub on_device: usize,
    /// If it crosses the bus. Nothing overlaps the first copy or the last, so they are kept short.
    pub over_bus: usize,
    /// Limits that take the place of the driver's.
    pub sponge_limits: Option<SpongeLimits>,
    /// Whether the thread sleeps while a chunk runs. It then learns later that the chunk is done than if it had spun.
    pub sleeps: bool,
}

impl Chunking {
    /// For operations that hash: 2^16 threads fill an H100.
    pub const FOR_HASHING: Self = Self { on_device: 1 << 16, over_bus: 1 << 14, sponge_limits: None, sleeps: false };

    /// For work that takes as long as its bytes take to move: 100 µs within an H100, or 300 µs over its bus.
    pub fn by_bytes(record_bytes: usize) -> Self {
        let records = |bytes: usize| 1 << (bytes / record_bytes).max(1).ilog2();
        Self { on_device: records(1 << 28), over_bus: records(1 << 24), sponge_limits: None, sleeps: false }
    }
}

/// Writes down the kernels of one chunk, given where its inputs and its outputs are on the device.
type Plan<'a> = dyn Fn(&mut CommandList, &[Records], &[Records]) + 'a;

impl Runtime {
    /// Runs `plan` over a batch of `count` records, and returns the index and the value of every verdict that is not
    /// zero.
    ///
    /// When it returns, with or without an error, the device is done with every argument and no secret is left in the
    /// working memory.
    pub fn run(
        &self,
        count: usize,
        chunking: Chunking,
        inputs: &[Input<'_>],
        outputs: &mut [Output<'_>],
        plan: &Plan<'_>,
    ) -> Result<Vec<(usize, u8)>> {
        let driver = self.first_driver()?;
        let mut sources = inputs.iter().filter_map(|input| input.argument.source());
        sources.try_for_each(|source| source.make_readable(driver))?;
        if count == 0 {
            return Ok(Vec::new());
        }
        let outputs = outputs.iter_mut().map(RawOutput::new).collect();
        // The rows are locked before the streams are taken, and so stay locked until the streams are idle.
        let rows = inputs.iter().find_map(|input| match *input.argument {
            Argument::Rows(selection) => Some(LockedRows::new(selection)),
            _ => None,
        });
        let mut call = Call { count, chunking, inputs, rows, outputs, plan, sponge_limits: driver.sponge_limits() };
        let Reservation { mut leases, capacity, footprint } = call.reserve(self)?;
        let chunks = count.div_ceil(capacity);
        let in_flight = count.div_ceil(leases.len()).clamp(capacity, STREAMS * capacity);
        call.sponge_limits = chunking.sponge_limits.unwrap_or(call.sponge_limits.share(capacity, in_flight));

        let mut active = interleave(&mut leases);
        let (streams, mut verdicts, check_interrupt) = (active.len(), Vec::new(), Interrupt::check());
        // The last round starts nothing, and only collects.
        for index in 0..chunks + streams {
            let ActiveStream { device, stream, in_flight } = &mut active[index % streams];
            let chunk = |index: usize, stream: &Stream| {
                let placement = Placement { device: *device, stream, footprint, is_last: index + streams >= chunks };
                call.chunk(index * capacity..count.min((index + 1) * capacity), capacity, Some(placement))
            };
            if let Some(results) = in_flight.take() {
                stream.wait(chunking.sleeps)?;
                // SAFETY: the stream is idle, and the outputs are borrowed for the whole call.
                while unsafe { results.is_unfinished() } {
                    check_interrupt()?;
                    let CommandList { mut list, repetition, .. } = chunk(index - streams, stream).commands;
                    list.drain(..repetition.map_or(0, |repetition| repetition.start));
                    // SAFETY: these commands have run on the same terms before.
                    unsafe { stream.submit(list) }?;
                    stream.wait(chunking.sleeps)?;
                }
                // SAFETY: as above.
                unsafe { results.collect(&mut verdicts) };
            }
            if index >= chunks {
                stream.wipe_device()?;
                continue;
            }
            check_interrupt()?;
            let chunk = chunk(index, stream);
            for (contents, staging) in chunk.to_stage {
                // SAFETY: the stream is idle, and `reserve` made its pinned memory large enough.
                contents.copy_to(unsafe { &mut *staging });
            }
            // SAFETY: the commands reach the stream's pinned memory and this chunk's part of the arguments. Neither is
            // touched until the stream is synchronised, which dropping the lease does at the latest.
            unsafe { stream.submit(chunk.commands.list) }?;
            if index + streams >= chunks && chunk.commands.repetition.is_none() {
                stream.expect_wiped();
            }
            *in_flight = Some(chunk.staged_results);
        }
        Ok(verdicts)
    }
}

/// The streams of a call, each with room for a chunk of `capacity` records.
struct Reservation<'a> {
    leases: Vec<Lease<'a>>,
    capacity: usize,
    footprint: Footprint,
}

/// A stream, and the chunk that it is running.
struct ActiveStream<'a> {
    device: usize,
    stream: &'a mut Stream,
    in_flight: Option<StagedResults>,
}

/// The first stream of each device, then the second of each, and so on. A busy device lent fewer, and so gets less work.
fn interleave<'a>(leases: &'a mut [Lease<'_>]) -> Vec<ActiveStream<'a>> {
    let devices = 0..leases.len();
    let mut streams: Vec<_> = leases.iter_mut().map(|lease| lease.streams.iter_mut()).collect();
    let next = |device: usize| Some(ActiveStream { device, stream: streams[device].next()?, in_flight: None });
    (0..STREAMS).flat_map(|_| devices.clone()).filter_map(next).collect()
}

/// The arguments of [`Runtime::run`].
struct Call<'a> {
    count: usize,
    chunking: Chunking,
    inputs: &'a [Input<'a>],
    rows: Option<LockedRows<'a>>,
    outputs: Vec<RawOutput>,
    plan: &'a Plan<'a>,
    sponge_limits: SpongeLimits,
}

impl<'a> Call<'a> {
    /// Whether a column is in the first device's memory, which the others cannot reach.
    fn touches_device_memory(&self) -> bool {
        self.outputs.iter().any(RawOutput::is_on_device)
            || self.inputs.iter().filter_map(|input| input.argument.source()).any(|source| source.on_host().is_none())
    }

    /// Whether the bytes that go over the bus grow with the batch, apart from verdicts and addresses.
    fn crosses_bus(&self) -> bool {
        let is_on_host = |input: &Input<'_>| match input.argument {
            Argument::Each(source) => source.on_host().is_some(),
            other => matches!(other, Argument::Varying(_)),
        };
        !self.outputs.iter().all(RawOutput::is_on_device) || self.inputs.iter().any(is_on_host)
    }

    /// Takes streams and their memory. If that runs out, it asks for none to spare, and then halves the chunks.
    fn reserve<'r>(&self, runtime: &'r Runtime) -> Result<Reservation<'r>> {
        let devices = if self.touches_device_memory() { &runtime.devices[..1] } else { &runtime.devices };
        let (mut limit, mut shortage) = (runtime.working_memory / STREAMS / ALIGNMENT * ALIGNMENT, None);
        loop {
            let (capacity, footprint) = self.fit(self.count.div_ceil(devices.len()), limit).map_err(|needed| {
                shortage.unwrap_or(Error::WorkingMemory { needed: needed * STREAMS, limit: runtime.working_memory })
            })?;
            let chunks = self.count.div_ceil(capacity);
            // Every caller takes the devices in the same order, so no two wait for each other.
            let each = chunks.div_ceil(devices.len());
            let mut leases: Vec<_> = devices.iter().take(chunks).map(|device| device.streams.lease(each)).collect();
            let mut streams: Vec<&mut Stream> = leases.iter_mut().flat_map(|lease| &mut lease.streams).collect();
            match streams.iter_mut().try_for_each(|stream| stream.reserve(footprint, limit)) {
                Err(error @ Error::OutOfMemory { .. }) => {
                    streams.into_iter().try_for_each(Stream::release)?;
                    let needed = footprint.largest();
                    (limit, shortage) = (if limit > needed { needed } else { needed / 2 }, Some(error));
                }
                outcome => return outcome.map(|()| Reservation { leases, capacity, footprint }),
            }
        }
    }

    /// The largest chunk of up to `most` records that fits `limit` bytes, or else the bytes that one record needs.
    fn fit(&self, most: usize, limit: usize) -> Result<(usize, Footprint), usize> {
        let over_bus = self.chunking.over_bus.min(most.div_ceil(STREAMS).max(FEWEST_IN_SHARE));
        let mut capacity = most.min(if self.crosses_bus() { over_bus } else { self.chunking.on_device });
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
    fn chunk(&self, records: Range<usize>, capacity: usize, placement: Option<Placement<'_>>) -> Chunk<'a> {
        let mut chunk = Chunk::new(records, capacity, self.sponge_limits, placement);
        let inputs: Vec<Records> = self.inputs.iter().map(|&input| chunk.bring_in(input, self.rows.as_ref())).collect();
        let outputs: Vec<Records> = self.outputs.iter().map(|output| chunk.make_room(output)).collect();
        (self.plan)(&mut chunk.commands, &inputs, &outputs);
        self.outputs.iter().zip(outputs).for_each(|(output, records)| chunk.send_out(output, records));
        chunk.finish(placement.filter(|placement| placement.is_last).and_then(|placement| placement.stream.wiping()));
        chunk
    }
}
