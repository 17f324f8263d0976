//! Sharing memory with other code.

use super::handle::Engine;
use crate::data::kind::Kind;
use crate::data::memory::{Device, External, ExternalHostMemory, ExternalMemory, Host};
use crate::data::{Batch, Result, Scheme};
use crate::runtime::{Runtime, Storage};

/// Kernels move a record in the widest words that divide its length, up to 16 bytes.
fn alignment<K: Kind>(scheme: impl Scheme) -> usize {
    1 << K::bytes(scheme.any().sizes()).trailing_zeros().min(4)
}

impl<S: Scheme, K: Kind> Batch<S, K, External> {
    /// Views the records in `memory`, without copying them. Wiping them is up to their owner.
    ///
    /// The memory must hold whole records, and lie within one allocation on the engine's first GPU. Its address must be
    /// a multiple of 16, or of the largest power of two that divides the length of a record if that is lower. An
    /// array that is [strided](ExternalMemory::strided) may lie anywhere.
    pub fn borrow_input(engine: &Engine, scheme: S, memory: ExternalMemory) -> Result<Self> {
        Self::checked(scheme, External(Storage::external_input(engine.runtime(), memory, alignment::<K>(scheme))?))
    }
}

impl<S: Scheme, K: Kind> Batch<S, K, Device> {
    /// An empty output whose records go to `memory`, which is checked as in [`borrow_input`](Self::borrow_input).
    ///
    /// A call whose results do not fit fails. Records are zeroed when the batch is cleared, or when a call on it fails.
    /// When it is dropped they stay, and wiping them is up to the memory's owner.
    pub fn borrow_output(engine: &Engine, scheme: S, memory: ExternalMemory) -> Result<Self> {
        Self::checked(scheme, Device(Storage::external_output(engine.runtime(), memory, alignment::<K>(scheme))?))
    }
}

impl<S: Scheme, K: Kind> Batch<S, K, Host> {
    /// An empty output whose records go to `memory`, on the terms of [`borrow_output`](Batch::borrow_output).
    pub fn borrow_host_output(scheme: S, memory: ExternalHostMemory) -> Self {
        let mut batch = Self::empty(scheme);
        *batch.storage() = Storage::external_host_output(memory);
        batch
    }
}

impl Engine {
    /// Waits for all the work that is queued on the first GPU, on any stream. If other code has been given a batch's
    /// [address](Batch::device_address), call this before the batch is written or dropped.
    pub fn synchronize(&self) -> Result {
        Ok(self.runtime().map_or(Ok(()), Runtime::wait_for_other_code)?)
    }
}
