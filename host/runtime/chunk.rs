//! Moving one chunk's inputs to the device and its outputs back.

use std::borrow::Cow;
use std::ops::Range;
use std::ptr::{self, NonNull};

use tensorkem_device::codec::span::Span;
use tensorkem_device::hash::coins::Generator;
use tensorkem_device::kem::copy_rows::ZeroRows;

use super::columns::{Argument, Input, Output};
use super::command_list::{Arena, CommandList};
use super::driver::Command;
use super::host_copy::copy_on_host;
use super::sponge_limits::SpongeLimits;
use super::streams::{Footprint, Stream};
use super::table::{Absence, LockedRows};
use super::varying::{Scattered, VaryingRecords};
use super::view::{Source, Target};
use super::{Global, Records, Rows};

/// An output, held by pointer: the device writes one part of it while the host fills another.
pub struct RawOutput {
    destination: Destination,
    record_bytes: usize,
    secret: bool,
}

#[derive(Clone, Copy)]
enum Destination {
    Ordinary(*mut u8),
    Pinned(*mut u8),
    Device(Global<u8>),
}

impl RawOutput {
    pub fn new(output: &mut Output<'_>) -> Self {
        let destination = match &mut output.target {
            Target::Ordinary(bytes) => Destination::Ordinary(bytes.as_mut_ptr()),
            Target::Pinned(bytes) => Destination::Pinned(bytes.as_mut_ptr()),
            Target::Device(address) => Destination::Device(*address),
        };
        Self { destination, record_bytes: output.record_bytes, secret: output.secret }
    }

    pub fn is_on_device(&self) -> bool {
        matches!(self.destination, Destination::Device(_))
    }
}

/// Where a chunk runs.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    /// Which of the runtime's devices.
    pub device: usize,
    pub stream: &'a Stream,
    pub footprint: Footprint,
    /// Whether it is the call's last chunk on this stream.
    pub is_last: bool,
}

/// What the host copies to pinned memory.
pub enum Staged<'a> {
    Bytes(Cow<'a, [u8]>),
    Records(&'a dyn Scattered, Range<usize>),
    /// The spans of such records, given the span of them all.
    Spans(&'a dyn Scattered, Range<usize>, Span),
}

impl Staged<'_> {
    pub fn copy_to(self, staging: &mut [u8]) {
        match self {
            Self::Bytes(bytes) => copy_on_host(&bytes, staging),
            Self::Records(all, records) => all.gather(records, staging),
            Self::Spans(all, records, whole) => all.write_spans(records, whole, staging),
        }
    }
}

/// One chunk's commands, and the host's copies before and after them.
pub struct Chunk<'a> {
    records: Range<usize>,
    capacity: usize,
    device: usize,
    pub commands: CommandList,
    /// The start of the stream's pinned memory, and what has been taken of it.
    pinned: *mut u8,
    pinned_arena: Arena,
    /// What the host must copy to pinned memory before the commands are queued.
    pub to_stage: Vec<(Staged<'a>, *mut [u8])>,
    pub staged_results: StagedResults,
    /// The source, the destination and the length of each.
    downloads: Vec<(Global<u8>, *mut u8, usize)>,
    /// Whether records name their keys by index, so that some may have none.
    has_indices: bool,
}

impl<'a> Chunk<'a> {
    /// Without a placement, the chunk only serves to be measured.
    pub fn new(records: Range<usize>, capacity: usize, limits: SpongeLimits, placement: Option<Placement<'_>>) -> Self {
        let stream = placement.map(|placement| placement.stream);
        let footprint = placement.map(|placement| placement.footprint).unwrap_or_default();
        let scratch = Global::new(stream.and_then(|stream| stream.device.as_ref()).map_or(0, |buffer| buffer.address));
        let pinned = stream.and_then(|stream| stream.pinned.as_ref());
        Self {
            commands: CommandList::new(records.len(), capacity, limits, scratch, Arena::fitting(footprint.device)),
            pinned: pinned.map_or(NonNull::dangling(), |buffer| buffer.raw().cast()).as_ptr(),
            pinned_arena: Arena::fitting(footprint.pinned),
            to_stage: Vec::new(),
            downloads: Vec::new(),
            has_indices: false,
            staged_results: StagedResults {
                first: records.start,
                to_unstage: Vec::new(),
                verdicts: None,
                unfinished: None,
                absent: Vec::new(),
            },
            records,
            capacity,
            device: placement.map_or(0, |placement| placement.device),
        }
    }

    pub fn footprint(&self) -> Footprint {
        Footprint { device: self.commands.arena.used, pinned: self.pinned_arena.used }
    }

    fn bytes(&self, record_bytes: usize) -> Range<usize> {
        self.records.start * record_bytes..self.records.end * record_bytes
    }

    fn staging(&mut self, bytes: usize, secret: bool) -> *mut u8 {
        self.pinned.wrapping_add(self.pinned_arena.take(bytes, secret))
    }

    /// Sends `bytes` of ordinary memory to `room` bytes of scratch space.
    fn upload_staged(&mut self, bytes: Cow<'a, [u8]>, room: usize, secret: bool) -> Global<u8> {
        let len = bytes.len();
        self.stage(Staged::Bytes(bytes), len, room, secret)
    }

    /// Sends `contents` of `len` bytes to `room` bytes of scratch space, through as much pinned memory.
    fn stage(&mut self, contents: Staged<'a>, len: usize, room: usize, secret: bool) -> Global<u8> {
        assert!(len <= room, "a record keeps its length");
        let (to, staging) = (self.commands.reserve(room, secret), self.staging(room, secret));
        self.commands.upload(staging, to, len, true);
        self.to_stage.push((contents, ptr::slice_from_raw_parts_mut(staging, len)));
        to
    }

    /// Where the device finds `source`. Unless it is there already, it goes to `room` bytes of scratch space.
    fn upload(&mut self, source: Source<'a>, room: usize, secret: bool) -> Global<u8> {
        match source {
            Source::Ordinary(bytes) => self.upload_staged(bytes.into(), room, secret),
            Source::Pinned(bytes) => {
                let to = self.commands.reserve(room, secret);
                // The batch may be an emulator's, whose pinned memory no GPU's kernels reach.
                self.commands.upload(bytes.as_ptr(), to, bytes.len(), false);
                to
            }
            Source::Device { buffer, offset, .. } => Global::new(buffer.address).at(offset),
        }
    }

    /// Sends up to an address for each record. Addresses are public, and go with the secrets only so that working memory
    /// holds nothing but records afterwards.
    fn upload_addresses(&mut self, addresses: Vec<[u8; size_of::<u64>()]>) -> Records {
        let room = self.capacity * size_of::<u64>();
        Records::new(self.upload_staged(addresses.into_flattened().into(), room, true), size_of::<u64>())
    }

    fn bring_in_rows(&mut self, rows: &LockedRows<'_>, row_bytes: usize) -> Records {
        if let Some(row) = rows.only_row(self.device) {
            return Records::repeat(Global::new(row));
        }
        self.has_indices = true;
        let (zeros, absent) = (self.commands.public_space(row_bytes), &mut self.staged_results.absent);
        let addresses = rows.addresses(self.records.clone(), self.device, |record, absence| {
            absent.push((record, absence));
            zeros.address()
        });
        if !absent.is_empty() {
            self.commands.zero(zeros, row_bytes);
        }
        self.upload_addresses(addresses)
    }

    /// Zeroes what the kernels made of the row of zeros, for the records that have no key.
    fn zero_absent(&mut self, records: Records, bytes: usize) {
        let (first, absent) = (self.records.start, &self.staged_results.absent);
        let address = |&(record, _): &(usize, Absence)| records.get::<u8>(record - first).address().to_le_bytes();
        let (count, addresses) = (absent.len(), absent.iter().map(address).collect());
        let rows = Rows::listed(self.upload_addresses(addresses));
        if count > 0 {
            self.commands.launch_over(count, ZeroRows { rows, bytes });
        }
    }

    /// Queues what makes this chunk's part of `input` readable on the device, and says where it will be. If it is a
    /// selection of rows, they are the `locked` ones.
    pub fn bring_in(
        &mut self,
        Input { argument, record_bytes, secret }: Input<'a>,
        locked: Option<&LockedRows<'_>>,
    ) -> Records {
        match *argument {
            Argument::Each(source) => {
                let part = source.slice(self.bytes(record_bytes));
                Records::new(self.upload(part, self.capacity * record_bytes, secret), record_bytes)
            }
            Argument::Repeated(source) => Records::repeat(self.upload(source, source.len(), true)),
            Argument::Varying(VaryingRecords { all, first, longest }) => {
                let records = first + self.records.start..first + self.records.end;
                let (bytes, room) = (all.total_length(records.clone()), self.capacity * longest as usize);
                let start = self.stage(Staged::Records(all, records.clone()), bytes, room, secret);
                let [len, room] = [records.len(), self.capacity].map(|count| count * Span::BYTES);
                let spans = Staged::Spans(all, records, Span { start, bytes });
                Records::new(self.stage(spans, len, room, secret), Span::BYTES)
            }
            Argument::Rows(_) => self.bring_in_rows(locked.expect("the call has locked its rows"), record_bytes),
            Argument::Coins(ref seed) => {
                let prefix = self.upload_staged(seed.prefix().into(), seed.prefix().len(), true).cast();
                self.commands.expand_coins(Generator { prefix, first_index: self.records.start as u64 }, record_bytes)
            }
        }
    }

    /// Where the kernels write this chunk's part of `output`.
    pub fn make_room(&mut self, output: &RawOutput) -> Records {
        match output.destination {
            Destination::Device(start) => {
                Records::new(start.at(self.bytes(output.record_bytes).start), output.record_bytes)
            }
            // A fault could keep what was made of the row of zeros from being zeroed.
            _ => self.commands.scratch(output.record_bytes, output.secret || self.has_indices),
        }
    }

    pub fn send_out(&mut self, output: &RawOutput, records: Records) {
        if self.has_indices {
            self.zero_absent(records, output.record_bytes);
        }
        let part = self.bytes(output.record_bytes);
        let to = match output.destination {
            Destination::Device(_) => return,
            Destination::Pinned(start) => start.wrapping_add(part.start),
            Destination::Ordinary(start) => {
                let staging = self.staging(self.capacity * output.record_bytes, output.secret);
                self.staged_results.to_unstage.push((staging, start.wrapping_add(part.start), part.len()));
                staging
            }
        };
        self.downloads.push((records.get(0), to, part.len()));
    }

    /// Sends the outputs and the verdicts, and adds `wiping`. Each change from kernels to copies or back costs
    /// microseconds, so the wiping goes straight after the kernels unless outputs have to leave first.
    pub fn finish(&mut self, mut wiping: Option<Command>) {
        if let Some(repetition) = self.commands.repetition {
            let to = self.staging(size_of::<u32>(), false);
            self.downloads.push((repetition.unfinished.cast(), to, size_of::<u32>()));
            self.staged_results.unfinished = Some(to.cast());
            // Its secrets may be needed again.
            wiping = None;
        }
        self.commands.list.extend(wiping.take_if(|_| self.downloads.is_empty()));
        if let Some(verdicts) = self.commands.verdicts {
            let (to, bytes) = (self.staging(self.capacity, false), self.records.len());
            self.downloads.push((verdicts, to, bytes));
            self.staged_results.verdicts = Some((to, bytes));
        }
        let download = |(from, to, bytes): (Global<u8>, _, _)| Command::Download {
            from: from.address(),
            to,
            bytes,
            is_mapped: true,
        };
        self.commands.list.extend(self.downloads.drain(..).map(download).chain(wiping));
    }
}

/// What a chunk leaves in its stream's pinned memory.
pub struct StagedResults {
    /// The index of the chunk's first record.
    first: usize,
    to_unstage: Vec<(*const u8, *mut u8, usize)>,
    verdicts: Option<(*const u8, usize)>,
    /// What a plan that repeats itself has left undone.
    unfinished: Option<*const u32>,
    /// The records that have no key, in order.
    absent: Vec<(usize, Absence)>,
}

impl StagedResults {
    /// # Safety
    /// As for [`collect`](Self::collect).
    pub unsafe fn is_unfinished(&self) -> bool {
        // SAFETY: the word lies in the stream's pinned memory, and is aligned as all parts of that are.
        self.unfinished.is_some_and(|count| unsafe { count.read() } != 0)
    }

    /// # Safety
    /// The chunk's commands have finished, and its stream and its outputs are still borrowed.
    pub unsafe fn collect(self, verdicts: &mut Vec<(usize, u8)>) {
        for (from, to, bytes) in self.to_unstage {
            // SAFETY: both ranges lie in memory that the caller holds, and no other chunk covers either.
            unsafe { copy_on_host(std::slice::from_raw_parts(from, bytes), std::slice::from_raw_parts_mut(to, bytes)) };
        }
        let first_new = verdicts.len();
        verdicts.extend(self.absent.iter().map(|&(record, absence)| (record, absence as u8)));
        let Some((start, count)) = self.verdicts else { return };
        // SAFETY: as above.
        let bytes = unsafe { std::slice::from_raw_parts(start, count) };
        // Nearly always all are zero, which this finds out many bytes at a time.
        if bytes.iter().fold(0, |any, byte| any | byte) != 0 {
            let has_key = |record: usize| self.absent.binary_search_by_key(&record, |&(record, _)| record).is_err();
            let all = (self.first..).zip(bytes.iter().copied());
            verdicts.extend(all.filter(|&(record, verdict)| verdict != 0 && has_key(record)));
            verdicts[first_new..].sort_unstable();
        }
    }
}
