//! Moving one chunk's inputs to the device and its outputs back.

use std::ops::Range;
use std::ptr::NonNull;

use tensorkem_device::hash::coins::Generator;

use super::driver::Command;
use super::host_copy::copy_on_host;
use super::lanes::{Footprint, Lane};
use super::pass::{Arena, Pass};
use super::{SpongeLimits, Global, Input, Output, Records, Source, Target};

/// If a chunk sends no more bytes than this to the host, a kernel copies them sooner than the copy engine would.
const SHORT_DOWNLOADS: usize = 16 << 10;

/// An output, held by pointer: the device writes one part of it while the host fills another.
pub struct Column {
    place: Destination,
    record_bytes: usize,
    secret: bool,
}

#[derive(Clone, Copy)]
enum Destination {
    Ordinary(*mut u8),
    Pinned(*mut u8),
    Device(Global<u8>),
}

impl Column {
    pub fn new(output: &mut Output<'_>) -> Self {
        let place = match &mut output.target {
            Target::Ordinary(bytes) => Destination::Ordinary(bytes.as_mut_ptr()),
            Target::Pinned(bytes) => Destination::Pinned(bytes.as_mut_ptr()),
            Target::Device(address) => Destination::Device(*address),
        };
        Self { place, record_bytes: output.record_bytes, secret: output.secret }
    }

    pub fn is_on_device(&self) -> bool {
        matches!(self.place, Destination::Device(_))
    }
}

/// Where a chunk runs.
#[derive(Clone, Copy)]
pub struct Seat<'a> {
    pub device: usize,
    pub lane: &'a Lane,
    pub footprint: Footprint,
    /// Whether it is the call's last in this lane.
    pub is_last: bool,
}

/// One chunk's commands, and the host's copies before and after them.
pub struct Chunk<'a> {
    records: Range<usize>,
    capacity: usize,
    /// Which of the runtime's devices runs it.
    device: usize,
    pub pass: Pass,
    pinned: *mut u8,
    arena: Arena,
    pub to_stage: Vec<(&'a [u8], *mut u8)>,
    pub delivery: Delivery,
    /// The source, the destination and the length of each.
    downloads: Vec<(Global<u8>, *mut u8, usize)>,
}

impl<'a> Chunk<'a> {
    /// Without a seat, the chunk only serves to be measured.
    pub fn new(records: Range<usize>, capacity: usize, crews: SpongeLimits, seat: Option<Seat<'_>>) -> Self {
        let (lane, footprint) = (seat.map(|seat| seat.lane), seat.map(|seat| seat.footprint).unwrap_or_default());
        let device = lane.and_then(|lane| lane.device.as_ref()).map_or(0, |buffer| buffer.address);
        let pinned =
            lane.and_then(|lane| lane.pinned.as_ref()).map_or(NonNull::dangling(), |buffer| buffer.raw().cast());
        Self {
            pass: Pass::new(records.len(), capacity, crews, Global::new(device), Arena::fitting(footprint.device)),
            pinned: pinned.as_ptr(),
            arena: Arena::fitting(footprint.pinned),
            to_stage: Vec::new(),
            downloads: Vec::new(),
            delivery: Delivery { first: records.start, to_unstage: Vec::new(), verdicts: None },
            records,
            capacity,
            device: seat.map_or(0, |seat| seat.device),
        }
    }

    pub fn footprint(&self) -> Footprint {
        Footprint { device: self.pass.arena.used, pinned: self.arena.used }
    }

    fn bytes(&self, record_bytes: usize) -> Range<usize> {
        self.records.start * record_bytes..self.records.end * record_bytes
    }

    fn staging(&mut self, bytes: usize, secret: bool) -> *mut u8 {
        self.pinned.wrapping_add(self.arena.take(bytes, secret))
    }

    /// Sends `bytes` of ordinary memory to `to`, through `room` bytes of the lane's pinned memory.
    fn upload_staged(&mut self, bytes: &'a [u8], room: usize, secret: bool, to: Global<u8>) {
        let staging = self.staging(room, secret);
        self.to_stage.push((bytes, staging));
        self.pass.commands.push(Command::Upload { from: staging, to: to.address(), bytes: bytes.len() });
    }

    fn upload_secret(&mut self, bytes: &'a [u8]) -> Global<u8> {
        let to = self.pass.secret_space(bytes.len());
        if !bytes.is_empty() {
            self.upload_staged(bytes, bytes.len(), true, to);
        }
        to
    }

    fn repeat(&mut self, source: Source<'a>) -> Records {
        Records::repeat(source.on_device().unwrap_or_else(|| self.upload_secret(source.on_host().unwrap_or_default())))
    }

    pub fn bring_in(&mut self, input: &'a Input<'a>) -> Records {
        match *input {
            Input::Repeated(source) => self.repeat(source),
            Input::Replicated(copies) => self.repeat(copies[self.device].source()),
            Input::Records { source, record_bytes, secret } => {
                let part = source.slice(self.bytes(record_bytes));
                if let Some(address) = part.on_device() {
                    return Records::new(address, record_bytes);
                }
                let records = self.pass.scratch(record_bytes, secret);
                let to = records.get::<u8>(0);
                match part {
                    Source::Pinned(bytes) => {
                        self.pass.commands.push(Command::Upload {
                            from: bytes.as_ptr(),
                            to: to.address(),
                            bytes: bytes.len(),
                        });
                    }
                    _ => {
                        self.upload_staged(part.on_host().unwrap_or_default(), self.capacity * record_bytes, secret, to)
                    }
                }
                records
            }
            Input::Coins { ref seed, record_bytes } => {
                let (prefix, first_index) = (self.upload_secret(seed.prefix()).cast(), self.records.start as u64);
                self.pass.expand_coins(Generator { prefix, first_index }, record_bytes)
            }
        }
    }

    pub fn make_room(&mut self, column: &Column) -> Records {
        match column.place {
            Destination::Device(start) => {
                Records::new(start.at(self.bytes(column.record_bytes).start), column.record_bytes)
            }
            _ => self.pass.scratch(column.record_bytes, column.secret),
        }
    }

    pub fn send_out(&mut self, column: &Column, records: Records) {
        let part = self.bytes(column.record_bytes);
        let to = match column.place {
            Destination::Device(_) => return,
            Destination::Pinned(start) => start.wrapping_add(part.start),
            Destination::Ordinary(start) => {
                let staging = self.staging(self.capacity * column.record_bytes, column.secret);
                self.delivery.to_unstage.push((staging, start.wrapping_add(part.start), part.len()));
                staging
            }
        };
        self.downloads.push((records.get(0), to, part.len()));
    }

    /// Sends the outputs and the verdicts, and adds `wiping`. Each turn from kernels to copies or back costs
    /// microseconds, so the wiping goes straight after the kernels unless outputs have to leave first.
    pub fn finish(&mut self, mut wiping: Option<Command>) {
        self.pass.commands.extend(wiping.take_if(|_| self.downloads.is_empty()));
        if let Some(verdicts) = self.pass.verdicts {
            let (to, bytes) = (self.staging(self.capacity, false), self.records.len());
            self.downloads.push((verdicts, to, bytes));
            self.delivery.verdicts = Some((to, bytes));
        }
        let is_short = self.downloads.iter().map(|&(_, _, bytes)| bytes).sum::<usize>() <= SHORT_DOWNLOADS;
        let download =
            |(from, to, bytes): (Global<u8>, _, _)| Command::Download { from: from.address(), to, bytes, is_short };
        self.pass.commands.extend(self.downloads.drain(..).map(download).chain(wiping));
    }
}

/// What a chunk leaves in its lane's pinned memory.
pub struct Delivery {
    first: usize,
    to_unstage: Vec<(*const u8, *mut u8, usize)>,
    verdicts: Option<(*const u8, usize)>,
}

impl Delivery {
    /// # Safety
    /// The chunk's commands have finished, and its lane and its outputs are still borrowed.
    pub unsafe fn collect(self, verdicts: &mut Vec<(usize, u8)>) {
        for (from, to, bytes) in self.to_unstage {
            // SAFETY: both ranges lie in memory that the caller holds, and no other chunk covers either.
            unsafe { copy_on_host(std::slice::from_raw_parts(from, bytes), std::slice::from_raw_parts_mut(to, bytes)) };
        }
        let Some((start, count)) = self.verdicts else { return };
        // SAFETY: as above.
        let bytes = unsafe { std::slice::from_raw_parts(start, count) };
        // Nearly always all are zero, which this finds out many bytes at a time.
        if bytes.iter().fold(0, |any, byte| any | byte) != 0 {
            verdicts.extend((self.first..).zip(bytes.iter().copied()).filter(|&(_, verdict)| verdict != 0));
        }
    }
}
