//! Choosing a back end, and opening it.

use std::sync::Arc;

use super::handle::{Engine, Executor, thread_for_each_core};
use crate::data::{Backend, Error, Result};
use crate::runtime::{self, Driver, Runtime};

impl Engine {
    /// An engine with the default settings.
    pub fn new(backend: Backend) -> Result<Self> {
        Self::builder(backend).build()
    }

    /// An engine's settings, to be changed before it is built.
    pub fn builder(backend: Backend) -> EngineBuilder {
        EngineBuilder { backend, devices: vec![0], working_memory: 2 << 30, cached_memory: None }
    }
}

/// The settings of an [`Engine`].
#[derive(Clone, Debug)]
#[must_use]
pub struct EngineBuilder {
    backend: Backend,
    devices: Vec<usize>,
    working_memory: usize,
    cached_memory: Option<usize>,
}

impl EngineBuilder {
    /// Which GPU to use, in the driver's order. The default is 0.
    pub fn device(self, ordinal: usize) -> Self {
        self.devices([ordinal])
    }

    /// Several GPUs, between which each batch in host memory is split. [`Device`](crate::memory::Device) memory is the
    /// first one's, and a call that uses any runs there alone. The emulator makes a device for each ordinal.
    ///
    /// Each GPU has a copy of every table and prepared key, and a fault on any of them fails the call. Even a small
    /// batch is split, so a batcher on each GPU makes fewer launches than one on all.
    pub fn devices(self, ordinals: impl IntoIterator<Item = usize>) -> Self {
        Self { devices: ordinals.into_iter().collect(), ..self }
    }

    /// The most memory that the engine holds on each GPU for its own use, over all threads; it pins at most as much
    /// host memory for that. Batches, tables, prepared keys, and the driver's kernels and graphs are not counted. A
    /// lower limit makes chunks smaller, as does a GPU with less to spare. The default is 2 GiB.
    pub fn working_memory(self, bytes: usize) -> Self {
        Self { working_memory: bytes, ..self }
    }

    /// The most host memory that the engine keeps from dropped results, to put later results in. The default is twice
    /// the [working memory](Self::working_memory), and zero keeps none.
    ///
    /// Secrets are wiped before their memory is kept. On a GPU, memory is pinned when it is reused, and then counts
    /// towards the limit while a result holds it too. Results that do not fit get new memory, which is slower.
    pub fn cached_memory(self, bytes: usize) -> Self {
        Self { cached_memory: Some(bytes), ..self }
    }

    /// Opens the back end. Kernels are loaded, and working memory is allocated, when they are first needed.
    pub fn build(self) -> Result<Engine> {
        let open_each = |open: fn(usize) -> Result<Arc<dyn Driver>, String>| {
            let drivers = self.devices.iter().map(|&ordinal| open(ordinal)).collect::<Result<Vec<_>, _>>()?;
            if drivers.is_empty() {
                return Err("the list of devices is empty".to_owned());
            }
            Ok(Executor::Device(Runtime::new(drivers, self.working_memory)))
        };
        let open = |backend: Backend| match backend {
            Backend::Cuda => open_each(runtime::open_cuda),
            Backend::Emulator => open_each(|_| runtime::open_emulator()),
            _ => thread_for_each_core().map(Executor::Cpu),
        };
        let cached_memory = self.cached_memory.unwrap_or(self.working_memory.saturating_mul(2));
        let engine = |backend: Backend, fallback_reason: Option<String>| match open(backend) {
            Ok(executor) => Ok(Engine::on(backend, executor, cached_memory, fallback_reason)),
            Err(reason) => Err(Error::Unavailable { backend, reason }),
        };
        match (self.backend, engine(if self.backend == Backend::Auto { Backend::Cuda } else { self.backend }, None)) {
            (Backend::Auto, Err(Error::Unavailable { reason, .. })) => engine(Backend::Cpu, Some(reason)),
            (_, outcome) => outcome,
        }
    }
}
