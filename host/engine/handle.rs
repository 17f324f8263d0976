//! An open back end.

use std::fmt::{self, Debug, Display};
use std::sync::{Arc, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::data::{Backend, Error, Method, Result};
use crate::runtime::{HostCache, ProcessBound, Runtime, SpongeLimits};

/// Runs batches on one back end. It is cheap to clone, and any number of threads can use it at once.
/// In the child of a `fork`, its operations give [`Error::Forked`](crate::Error::Forked).
///
/// Each operation has two forms. The plain one returns its results in host memory. The `_into` one writes to
/// outputs in [any memory](crate::memory), which it reuses; if it fails, it leaves them empty.
///
/// Batches in host memory can still be read in such a child. The fork copies the pinned ones, which include results in
/// reused memory, and the child exits with status 1 if there is no memory for that.
///
/// The engine uses a GPU's primary context, on streams that do not wait for the default one, and leaves each thread's
/// current context as it was. Long copies and wipes in host memory are shared with up to 11 threads, which the first
/// such copy starts.
#[derive(Clone)]
pub struct Engine {
    state: Arc<State>,
    method: Method,
    /// Overrides the driver's choice of the threads for each sponge, so that tests reach the code for each.
    pub(crate) sponge_limits: Option<SpongeLimits>,
    /// Whether its calls sleep while the GPU works, or else spin.
    pub(crate) sleeps: bool,
}

struct State {
    backend: Backend,
    executor: Executor,
    cache: HostCache,
    fallback_reason: Option<String>,
    /// Threads for the CPU's part of a call on a GPU. They start when the first such call needs them.
    cores_beside_device: OnceLock<Result<ProcessBound<ThreadPool>, String>>,
}

pub enum Executor {
    Cpu(ProcessBound<ThreadPool>),
    Device(Runtime),
}

/// A pool of our own, since rayon's global one panics if it cannot start.
pub fn thread_for_each_core() -> Result<ProcessBound<ThreadPool>, String> {
    let pool = ThreadPoolBuilder::new().build();
    pool.map(ProcessBound::new).map_err(|error| format!("its threads cannot start: {error}"))
}

impl Engine {
    pub(crate) fn on(
        backend: Backend,
        executor: Executor,
        cached_memory: usize,
        fallback_reason: Option<String>,
    ) -> Self {
        let cache = match &executor {
            Executor::Cpu(_) => HostCache::new(None, cached_memory),
            Executor::Device(runtime) => runtime.host_cache(cached_memory),
        };
        Self {
            state: Arc::new(State { backend, executor, cache, fallback_reason, cores_beside_device: OnceLock::new() }),
            method: Method::Auto,
            sponge_limits: None,
            sleeps: false,
        }
    }

    /// A clone of this engine that multiplies by `method`, in KEMs and in [ring products](crate::ring). So do the keys
    /// that it prepares, except in a [`Batcher`](crate::Batcher), which keeps to the method of its own engine.
    ///
    /// A call that the method does not suit is an error on every back end, though the CPU's has
    /// only one way to multiply.
    #[must_use]
    pub fn with_method(&self, method: Method) -> Self {
        Self { method, ..self.clone() }
    }

    /// The method that was asked for.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The back end in use, which is never [`Backend::Auto`].
    pub fn backend(&self) -> Backend {
        self.state.backend
    }

    /// Why [`Backend::Auto`] took the CPU, if it did.
    pub fn fallback_reason(&self) -> Option<&str> {
        self.state.fallback_reason.as_deref()
    }

    /// The hardware in use, for people to read.
    pub fn device_name(&self) -> String {
        match self.executor() {
            Executor::Cpu(pool) => format!("CPU, {} threads", pool.current_num_threads()),
            Executor::Device(runtime) => runtime.device_name(),
        }
    }

    /// Frees the working memory and the cached memory that no call is using. An engine otherwise keeps both, up to
    /// [their limits](super::EngineBuilder::working_memory), for as long as it lives. Later calls allocate them again.
    /// On a busy GPU it waits its turn, as a call does.
    pub fn release_memory(&self) -> Result {
        self.runtime().map_or(Ok(()), Runtime::release_streams)?;
        Ok(self.cache().release()?)
    }

    /// Whether the two are clones, and so share their devices.
    pub(crate) fn shares_devices_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.state, &other.state)
    }

    pub(crate) fn executor(&self) -> &Executor {
        &self.state.executor
    }

    /// A thread for each core.
    pub(crate) fn cores(&self) -> Result<&ThreadPool> {
        let unavailable = |reason: &String| Error::Unavailable { backend: Backend::Cpu, reason: reason.clone() };
        let pool = match self.executor() {
            Executor::Cpu(pool) => pool,
            Executor::Device(_) => {
                self.state.cores_beside_device.get_or_init(thread_for_each_core).as_ref().map_err(unavailable)?
            }
        };
        Ok(pool.usable()?)
    }

    pub(crate) fn cache(&self) -> &HostCache {
        &self.state.cache
    }

    pub(crate) fn runtime(&self) -> Option<&Runtime> {
        if let Executor::Device(runtime) = self.executor() { Some(runtime) } else { None }
    }
}

impl Debug for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Engine({}: {})", self.backend(), self.device_name())
    }
}

/// Says which back end is in use, on which hardware, and why if it is not the first choice.
impl Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the {} back end ({})", self.backend(), self.device_name())?;
        self.fallback_reason().map_or(Ok(()), |reason| write!(formatter, ", because {reason}"))
    }
}
