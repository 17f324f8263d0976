//! The memory behind an [`Array`](crate::array::Array), which its slices and its exports share.

use std::borrow::Cow;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tensorkem::kind::Kind;
use tensorkem::memory::{AnyMemory, Place};
use tensorkem::{AnyScheme, Backend};
use zeroize::Zeroizing;

use crate::engine::Engine;
use crate::errors::Result;

/// What an array holds.
#[derive(Clone)]
pub struct Label {
    /// An array with a scheme can be given only where its `kind` of record is wanted.
    pub scheme: Option<AnyScheme>,
    pub kind: Cow<'static, str>,
    pub is_secret: bool,
}

impl Label {
    pub fn of<K: Kind>(scheme: AnyScheme) -> Self {
        Self { scheme: Some(scheme), kind: K::NAME.into(), is_secret: K::SECRET }
    }

    /// Contents of no scheme.
    pub const fn secret(kind: &'static str) -> Self {
        Self { scheme: None, kind: Cow::Borrowed(kind), is_secret: true }
    }
}

pub struct Allocation {
    pub label: Label,
    /// The address of the first byte.
    pub start: u64,
    pub owner: Owner,
    /// The engine on whose GPU it is, if it is on one.
    pub gpu: Option<Engine>,
    /// Whether another library has been given its address, and so may have queued work on it.
    is_exported: AtomicBool,
}

pub enum Owner {
    Library(AnyMemory),
    Heap(#[allow(dead_code, reason = "it is reached through `start`")] Zeroizing<Vec<u8>>),
}

impl Allocation {
    pub fn new(engine: &Engine, mut memory: AnyMemory, label: Label) -> Self {
        let on_host = memory.host_bytes_mut().map(host_address);
        let is_on_gpu = memory.place() == Place::Device && engine.engine.backend() != Backend::Cpu;
        let start = if is_on_gpu { memory.device_address() } else { on_host }.unwrap_or(0);
        let gpu = is_on_gpu.then(|| engine.clone());
        Self { label, start, owner: Owner::Library(memory), gpu, is_exported: AtomicBool::new(false) }
    }

    pub fn on_heap(mut bytes: Zeroizing<Vec<u8>>, label: Label) -> Self {
        let start = host_address(&mut bytes);
        Self { label, start, owner: Owner::Heap(bytes), gpu: None, is_exported: AtomicBool::new(false) }
    }

    pub fn place(&self) -> Place {
        if let Owner::Library(memory) = &self.owner { memory.place() } else { Place::Host }
    }

    pub fn note_export(&self) {
        self.is_exported.store(true, Relaxed);
    }

    /// DLPack does not say on which streams an export is used, so this waits for all of them.
    pub fn wait_for_importers(&self) -> Result {
        let exported_from = self.gpu.as_ref().filter(|_| self.is_exported.load(Relaxed));
        Ok(exported_from.map_or(Ok(()), |gpu| gpu.engine.synchronize())?)
    }
}

impl Drop for Allocation {
    /// A tensor can be freed while kernels that read it are still queued, and the wipe must not overtake them.
    fn drop(&mut self) {
        // It fails only if this process has lost the GPU, or never had it.
        let _ = self.wait_for_importers();
    }
}

fn host_address(bytes: &mut [u8]) -> u64 {
    bytes.as_mut_ptr().expose_provenance() as u64
}
