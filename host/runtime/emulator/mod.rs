//! A device that runs the kernels' own source on the host, and checks what a GPU would let pass in silence.
//!
//! Commands run only when their stream is synchronised, so a host that reads a result too early sees stale bytes.

mod block;
mod global;
mod shared;
mod warp;

use std::ptr::NonNull;
use std::sync::Mutex;

use corosensei::stack::DefaultStack;

use self::global::GlobalMemory;
use self::shared::BankCount;
use super::driver::{Command, Driver, SPARE_STREAM};
use super::{Place, lock, storage};
use crate::{Error, Result};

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
    /// Each launch's kernel and its use of the banks, while they are being counted.
    bank_counts: Option<Vec<(&'static str, BankCount)>>,
}

#[cfg(test)]
impl Emulator {
    /// Counts the bank conflicts of every launch during `work`.
    pub fn count_bank_conflicts(&self, work: impl FnOnce()) -> Vec<(&'static str, BankCount)> {
        lock(&self.0).bank_counts = Some(Vec::new());
        work();
        lock(&self.0).bank_counts.take().unwrap_or_default()
    }

    /// The contents of every allocation of device memory.
    pub fn allocations(&self) -> Vec<Vec<u8>> {
        lock(&self.0).memory.allocations()
    }
}

impl State {
    /// # Safety
    /// As for [`Driver::submit`].
    unsafe fn execute(&mut self, command: Command) -> Result<(), Fault> {
        self.memory.begin_command();
        match command {
            Command::Upload { from, to, bytes } => {
                // SAFETY: the submitter keeps these bytes unchanged until now.
                self.memory.write(to, unsafe { std::slice::from_raw_parts(from, bytes) })
            }
            Command::Download { from, to, bytes } => {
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
                let count = block::run_all(launch, &mut self.memory, &mut self.stacks, self.bank_counts.is_some())?;
                self.bank_counts.iter_mut().for_each(|counts| counts.push((name, count)));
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
    fn warp_sponges(&self) -> usize {
        1
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        lock(&self.0).memory.allocate(bytes).ok_or(Error::OutOfMemory { memory: Place::Device, bytes })
    }

    fn free(&self, address: u64) {
        lock(&self.0).memory.free(address);
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<NonNull<[u8]>> {
        let halves = Box::leak(storage::zeroed_halves(bytes, Place::Pinned)?.into_boxed_slice());
        Ok(NonNull::slice_from_raw_parts(NonNull::from(halves).cast(), bytes))
    }

    unsafe fn free_pinned(&self, memory: NonNull<[u8]>) {
        let halves = NonNull::<[u16]>::slice_from_raw_parts(memory.cast(), memory.len().div_ceil(2));
        // SAFETY: it is the box that `allocate_pinned` leaked.
        drop(unsafe { Box::from_raw(halves.as_ptr()) });
    }

    unsafe fn submit(&self, stream: usize, command: Command) -> Result {
        lock(&self.0).streams[stream].push(command);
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
        outcome.map_err(Error::device)
    }
}
