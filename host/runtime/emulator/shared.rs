//! One block's emulated shared memory, which finds races and counts bank conflicts.

use std::collections::HashMap;
use std::ops::Range;

use tensorkem_device::arch::WARP;
use tensorkem_device::arch::hosted::Site;

use super::Fault;

const BANKS: usize = 32;
const BANK_BYTES: usize = 4;

/// The passes that shared memory made for a launch's instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BankCount {
    /// With no conflicts.
    pub fewest: usize,
    /// As the addresses fell.
    pub actual: usize,
}

/// Who made accesses that no barrier has yet ordered among themselves.
#[derive(Clone, Copy, PartialEq)]
enum Who {
    Thread(u16),
    Warp(u16),
    Block,
}

#[derive(Clone, Copy)]
struct Access {
    who: Who,
    time: u32,
}

/// The latest accesses to one byte.
#[derive(Clone, Copy, Default)]
struct History {
    written: Option<Access>,
    read: Option<Access>,
}

/// When each barrier was last passed. Time moves on at every barrier.
struct Clock {
    now: u32,
    warps: Vec<u32>,
    block: u32,
}

impl Clock {
    /// Whether `access` certainly came before what `thread` does now.
    fn orders(&self, access: Access, thread: u16) -> bool {
        let warp = thread / WARP as u16;
        let in_warp = match access.who {
            Who::Thread(other) if other == thread => return true,
            Who::Thread(other) => other / WARP as u16 == warp,
            Who::Warp(other) => other == warp,
            Who::Block => false,
        };
        access.time < self.block || (in_warp && access.time < self.warps[usize::from(warp)])
    }
}

pub struct SharedMemory {
    bytes: Vec<u8>,
    histories: Vec<History>,
    clock: Clock,
    /// Each thread's accesses in order, if conflicts are being counted.
    log: Option<Vec<(usize, Site, Range<usize>)>>,
}

impl SharedMemory {
    pub fn new(bytes: usize, warps: usize, count_conflicts: bool) -> Self {
        let clock = Clock { now: 0, warps: vec![0; warps], block: 0 };
        Self {
            bytes: vec![0; bytes],
            histories: vec![History::default(); bytes],
            clock,
            log: count_conflicts.then(Vec::new),
        }
    }

    pub fn sync_warp(&mut self, warp: usize) {
        self.clock.now += 1;
        self.clock.warps[warp] = self.clock.now;
    }

    pub fn sync_block(&mut self) {
        self.clock.now += 1;
        self.clock.block = self.clock.now;
    }

    pub fn read(&mut self, thread: usize, address: u64, bytes: usize, site: Site) -> Result<&[u8], Fault> {
        let (range, me) = (self.locate(thread, address, bytes, site)?, thread as u16);
        let warp = me / WARP as u16;
        for history in &mut self.histories[range.clone()] {
            let written = history.written.ok_or_else(|| format!("read of unwritten shared memory at {address:#x}"))?;
            if !self.clock.orders(written, me) {
                return Err(format!("race: read of shared memory at {address:#x} with no barrier after its write"));
            }
            let who = match history.read.filter(|&read| !self.clock.orders(read, me)).map(|read| read.who) {
                None => Who::Thread(me),
                Some(Who::Thread(other)) if other / WARP as u16 == warp => Who::Warp(warp),
                Some(Who::Warp(other)) if other == warp => Who::Warp(warp),
                Some(_) => Who::Block,
            };
            history.read = Some(Access { who, time: self.clock.now });
        }
        Ok(&self.bytes[range])
    }

    pub fn write(&mut self, thread: usize, address: u64, bytes: &[u8], site: Site) -> Result<(), Fault> {
        let (range, me) = (self.locate(thread, address, bytes.len(), site)?, thread as u16);
        for history in &mut self.histories[range.clone()] {
            if [history.written, history.read].into_iter().flatten().any(|access| !self.clock.orders(access, me)) {
                return Err(format!("race: write to shared memory at {address:#x} with no barrier after its last use"));
            }
            *history = History { written: Some(Access { who: Who::Thread(me), time: self.clock.now }), read: None };
        }
        self.bytes[range].copy_from_slice(bytes);
        Ok(())
    }

    pub fn is_wiped(&self) -> bool {
        self.bytes.iter().all(|&byte| byte == 0)
    }

    fn locate(&mut self, thread: usize, address: u64, bytes: usize, site: Site) -> Result<Range<usize>, Fault> {
        let range = address as usize..address as usize + bytes;
        if range.end > self.bytes.len() {
            return Err(format!("{bytes} bytes at {address:#x} are out of bounds in shared memory"));
        }
        self.log.iter_mut().for_each(|log| log.push((thread, site, range.clone())));
        Ok(range)
    }

    /// Adds the accesses since the last call to `count`. They must be one warp's, between two collectives.
    ///
    /// The lanes' n-th accesses from one site are taken to be one instruction. It is served in phases of as many lanes
    /// as fill the banks once, and a phase takes a pass for each distinct word in its busiest bank.
    pub fn count_conflicts(&mut self, count: &mut BankCount) {
        let Some(log) = &mut self.log else { return };
        let mut visits: HashMap<(usize, Site), usize> = HashMap::new();
        let mut phases: HashMap<(Site, usize, usize), Vec<usize>> = HashMap::new();
        for (thread, site, range) in log.drain(..) {
            let visit = *visits.entry((thread, site)).and_modify(|visit| *visit += 1).or_default();
            let phase = thread % WARP * range.len().div_ceil(BANK_BYTES) / BANKS;
            phases
                .entry((site, visit, phase))
                .or_default()
                .extend(range.start / BANK_BYTES..range.end.div_ceil(BANK_BYTES));
        }
        for mut words in phases.into_values() {
            words.sort_unstable();
            words.dedup();
            count.fewest += 1;
            count.actual +=
                (0..BANKS).map(|bank| words.iter().filter(|&word| word % BANKS == bank).count()).max().unwrap_or(0);
        }
    }
}
