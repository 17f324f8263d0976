//! A device that runs the kernels' own source on the host, and checks what a GPU would let pass in silence.
//!
//! Commands run only when their stream is synchronised, so a host that reads a result too early sees stale bytes.

mod block;
mod global;
mod shared;
pub mod warp;

use std::ptr::NonNull;
use std::sync::Mutex;

use corosensei::stack::DefaultStack;

use self::global::GlobalMemory;
use self::shared::BankCount;
use super::driver::{Command, Driver, SPARE_STREAM};
use super::{Place, SpongeLimits, lock};
use crate::runtime::error::{Error, Result};

/// What a kernel or a command did wrong.
type Fault = String;

#[derive(Default)]
pub struct Emulator(Mutex<State>);

#[derive(Default)]
struct State {
    memory: GlobalMemory,
    streams: [Vec<Command>; SPARE_STREAM + 1],
    /// Kept from launch to launch, since mapping them costs more than most kernels.
    stacks: Vec<DefaultStack>,
    /// Each launch's kernel and what it did, while a test watches.
    reports: Option<Vec<(&'static str, Report)>>,
    counts_conflicts: bool,
}

/// What a launch did.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(test), allow(dead_code, reason = "only tests read it"))]
struct Report {
    banks: BankCount,
    /// A digest of which thread made each access and reached each collective, in order, with the address and the site.
    trace: u64,
}

#[cfg(test)]
impl Emulator {
    /// Counts the bank conflicts of every launch during `work`.
    pub fn count_bank_conflicts(&self, work: impl FnOnce()) -> Vec<(&'static str, BankCount)> {
        lock(&self.0).counts_conflicts = true;
        self.watch(work, |report| report.banks)
    }

    /// The trace of every launch during `work`.
    pub fn trace(&self, work: impl FnOnce()) -> Vec<(&'static str, u64)> {
        self.watch(work, |report| report.trace)
    }

    fn watch<T>(&self, work: impl FnOnce(), part: fn(Report) -> T) -> Vec<(&'static str, T)> {
        lock(&self.0).reports = Some(Vec::new());
        work();
        lock(&self.0).reports.take().into_iter().flatten().map(|(kernel, report)| (kernel, part(report))).collect()
    }

    /// The length of every allocation of device memory.
    pub fn allocation_sizes(&self) -> Vec<usize> {
        lock(&self.0).memory.allocation_sizes()
    }
}

impl State {
    /// # Safety
    /// As for [`Driver::submit`].
    unsafe fn execute(&mut self, command: Command) -> Result<(), Fault> {
        self.memory.begin_command();
        match command {
            Command::Upload { from, to, bytes, .. } => {
                // SAFETY: the submitter keeps these bytes unchanged until now.
                self.memory.write(to, unsafe { std::slice::from_raw_parts(from, bytes) })
            }
            Command::Download { from, to, bytes, .. } => {
                let source = self.memory.read(from, bytes)?;
                // SAFETY: the submitter leaves these bytes alone until now.
                unsafe { to.copy_from_nonoverlapping(source.as_ptr(), bytes) };
                Ok(())
            }
            Command::Copy { from, to, bytes } => {
                let copied = self.memory.read(from, bytes)?.to_vec();
                self.memory.write(to, &copied)
            }
            Command::Zero { at, bytes } => self.memory.write(at, &vec![0; bytes]),
            Command::Launch(launch) => {
                let name = launch.name;
                let report = block::run_all(launch, &mut self.memory, &mut self.stacks, self.counts_conflicts)?;
                self.reports.iter_mut().for_each(|reports| reports.push((name, report)));
                Ok(())
            }
        }
    }
}

impl Driver for Emulator {
    fn name(&self) -> String {
        "emulated GPU".to_owned()
    }

    /// Shuffles are slow here, so this is just enough to run the warp's Keccak at all.
    fn sponge_limits(&self) -> SpongeLimits {
        SpongeLimits { warps: 1, pairs: 0 }
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        lock(&self.0).memory.allocate(bytes).ok_or(Error::OutOfMemory { memory: Place::Device, bytes })
    }

    fn free(&self, address: u64) {
        lock(&self.0).memory.free(address);
    }

    fn end_of_allocation(&self, address: u64) -> Result<u64, String> {
        lock(&self.0).memory.end_of_allocation(address).ok_or_else(|| "are not in the emulated GPU's memory".to_owned())
    }

    unsafe fn pin(&self, _memory: NonNull<[u8]>) -> Result {
        Ok(())
    }

    fn unpin(&self, _memory: NonNull<[u8]>) {}

    unsafe fn submit(&self, stream: usize, commands: Vec<Command>) -> Result {
        let queue = &mut lock(&self.0).streams[stream];
        for command in commands {
            // A side chain runs before the launch beside it. If it needs that launch's results, it reads unwritten memory.
            let overtakes =
                matches!((queue.last(), &command), (Some(Command::Launch(_)), Command::Launch(new)) if new.is_beside);
            queue.insert(queue.len() - usize::from(overtakes), command);
        }
        Ok(())
    }

    fn synchronize(&self, stream: usize) -> Result {
        let state = &mut *lock(&self.0);
        let mut outcome = Ok(());
        for command in std::mem::take(&mut state.streams[stream]) {
            // Unlike a GPU's, this memory outlives a fault, so the wiping that follows one still runs.
            if outcome.is_ok() || matches!(command, Command::Zero { .. }) {
                // SAFETY: the command was submitted under those terms, and this is the synchronisation.
                outcome = outcome.and(unsafe { state.execute(command) });
            }
        }
        outcome.map_err(Error::Device)
    }

    /// No other code can queue work here.
    unsafe fn synchronize_external(&self, _handle: usize) -> Result {
        Ok(())
    }

    fn synchronize_all_external(&self) -> Result {
        Ok(())
    }
}
