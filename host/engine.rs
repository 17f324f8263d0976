//! Choosing a back end, and the calls that use it.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};
use tensorkem_device::hash::Crew;

use crate::kind::{self, Kind};
use crate::memory::{Memory, OwnedMemory};
use crate::operations::{Coins, Keys};
use crate::runtime::{self, Crews, Driver, ProcessBound, Runtime};
use crate::{Batch, Ciphertexts, Decapsulated, Encapsulated, Error, PublicKeys, Record, Result, Scheme, SecretKeys};
use crate::{Method, PreparedPublicKey, PreparedSecretKey, Seeds};

/// What does the work. Every back end gives the same bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The GPU if there is a usable one, else the CPU. [`Engine::fallback_reason`] says why not.
    #[default]
    Auto,
    /// An NVIDIA GPU, or an error. Needs the `cuda` feature.
    Cuda,
    /// Plain constant-time code on every core.
    Cpu,
    /// The GPU's kernels, run slowly on one core with every access checked. For testing: it is not constant-time.
    /// Needs the `emulator` feature.
    Emulator,
}

impl Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Auto => "auto",
            Self::Cuda => "cuda",
            Self::Cpu => "cpu",
            Self::Emulator => "emulator",
        })
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut all = [Self::Auto, Self::Cuda, Self::Cpu, Self::Emulator].into_iter();
        all.find(|backend| backend.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| Error::UnknownBackend(name.into()))
    }
}

/// The settings of an [`Engine`].
#[derive(Clone, Debug)]
#[must_use]
pub struct EngineBuilder {
    backend: Backend,
    devices: Vec<usize>,
    working_memory: usize,
}

impl EngineBuilder {
    /// Which GPU to use, in the driver's order. The default is 0.
    pub fn device(self, ordinal: usize) -> Self {
        self.devices([ordinal])
    }

    /// Several GPUs, between which each batch in host memory is split. [`Device`](crate::memory::Device) memory is the
    /// first one's, and a call that uses any runs there alone. The emulator makes a device for each ordinal.
    pub fn devices(self, ordinals: impl IntoIterator<Item = usize>) -> Self {
        Self { devices: ordinals.into_iter().collect(), ..self }
    }

    /// The most memory that the engine holds on each GPU for its own use, over all threads; it pins at most as much
    /// host memory. Batches and prepared keys are not counted. A lower limit makes chunks smaller, as does a GPU
    /// with less to spare. The default is 2 GiB.
    pub fn working_memory(self, bytes: usize) -> Self {
        Self { working_memory: bytes, ..self }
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
            _ => ThreadPoolBuilder::new()
                .build()
                .map(|pool| Executor::Cpu(ProcessBound::new(pool)))
                .map_err(|error| format!("its threads cannot start: {error}")),
        };
        let engine = |backend: Backend, fallback_reason: Option<String>| match open(backend) {
            Ok(executor) => Ok(Engine::on(backend, executor, fallback_reason)),
            Err(reason) => Err(Error::Unavailable { backend, reason }),
        };
        match (self.backend, engine(if self.backend == Backend::Auto { Backend::Cuda } else { self.backend }, None)) {
            (Backend::Auto, Err(Error::Unavailable { reason, .. })) => engine(Backend::Cpu, Some(reason)),
            (_, outcome) => outcome,
        }
    }
}

pub(crate) enum Executor {
    /// A pool of its own, since rayon's global one panics if it cannot start.
    Cpu(ProcessBound<ThreadPool>),
    Device(Runtime),
}

/// Runs batches on one back end. It is cheap to clone, and any number of threads can use it at once.
/// In the child of a `fork`, its KEM operations and ring products give [`Error::Forked`].
///
/// Each operation has two forms. The plain one returns its results in ordinary memory. The `_into` one writes to
/// outputs in [any memory](crate::memory), which it reuses; if it fails, it leaves them empty.
#[derive(Clone)]
pub struct Engine {
    state: Arc<State>,
    method: Method,
    /// Overrides the driver's choice of who works on each sponge, so that tests reach every way.
    pub(crate) crews: Option<Crews>,
}

struct State {
    backend: Backend,
    executor: Executor,
    fallback_reason: Option<String>,
}

impl Engine {
    /// An engine with the default settings.
    pub fn new(backend: Backend) -> Result<Self> {
        Self::builder(backend).build()
    }

    /// An engine's settings, to be changed before it is built.
    pub fn builder(backend: Backend) -> EngineBuilder {
        EngineBuilder { backend, devices: vec![0], working_memory: 2 << 30 }
    }

    pub(crate) fn on(backend: Backend, executor: Executor, fallback_reason: Option<String>) -> Self {
        Self { state: Arc::new(State { backend, executor, fallback_reason }), method: Method::Auto, crews: None }
    }

    /// A clone of this engine that multiplies by `method`, in KEMs and in [ring products](crate::ring). So do the keys
    /// that it prepares. A call that the method does not suit is an error on every back end, though the CPU's has
    /// only one way to multiply.
    #[must_use]
    pub fn with_method(&self, method: Method) -> Self {
        Self { method, ..self.clone() }
    }

    /// Clones of this engine that give every sponge a thread, two threads and a warp.
    pub(crate) fn with_each_keccak(&self) -> [Self; 3] {
        [Crew::Thread, Crew::Pair, Crew::Warp].map(|crew| Self { crews: Some(Crews::always(crew)), ..self.clone() })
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

    /// Whether the two are clones, and so share their devices.
    pub(crate) fn shares_devices_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.state, &other.state)
    }

    pub(crate) fn executor(&self) -> &Executor {
        &self.state.executor
    }

    pub(crate) fn runtime(&self) -> Option<&Runtime> {
        if let Executor::Device(runtime) = self.executor() { Some(runtime) } else { None }
    }

    /// Makes `count` key pairs.
    pub fn keygen<S: Scheme + Default>(&self, count: usize) -> Result<(PublicKeys<S>, SecretKeys<S>)> {
        self.keygen_for(S::default(), count)
    }

    /// Makes `count` key pairs of a scheme given as a value, such as an [`AnyScheme`](crate::AnyScheme).
    pub fn keygen_for<S: Scheme>(&self, scheme: S, count: usize) -> Result<(PublicKeys<S>, SecretKeys<S>)> {
        let (mut public, mut secret) = (Batch::empty(scheme), Batch::empty(scheme));
        self.keygen_into(count, &mut public, &mut secret).map(|()| (public, secret))
    }

    /// Makes `count` key pairs, in place of what the batches held.
    pub fn keygen_into<S: Scheme>(
        &self,
        count: usize,
        public: &mut PublicKeys<S, impl OwnedMemory>,
        secret: &mut SecretKeys<S, impl OwnedMemory>,
    ) -> Result {
        self.run_keygen(Coins::Fresh(count), public, secret)
    }

    /// Makes the key pair that each seed stands for. A seed is as secret as its key, and must be uniformly random.
    ///
    /// ML-KEM's is the 64 bytes d ‖ z that FIPS 203 allows to be stored in place of the secret key. Any scheme's is the
    /// [`keygen_coins`](crate::Sizes::keygen_coins) bytes that its reference code draws.
    pub fn keygen_from_seeds<S: Scheme>(
        &self,
        seeds: &Seeds<S, impl Memory>,
    ) -> Result<(PublicKeys<S>, SecretKeys<S>)> {
        let (mut public, mut secret) = (Batch::empty(seeds.scheme()), Batch::empty(seeds.scheme()));
        self.keygen_from_seeds_into(seeds, &mut public, &mut secret).map(|()| (public, secret))
    }

    /// Makes the key pair that each seed stands for, in place of what the batches held.
    pub fn keygen_from_seeds_into<S: Scheme>(
        &self,
        seeds: &Seeds<S, impl Memory>,
        public: &mut PublicKeys<S, impl OwnedMemory>,
        secret: &mut SecretKeys<S, impl OwnedMemory>,
    ) -> Result {
        self.run_keygen(Coins::Seeds(seeds.scheme().any(), seeds.source()), public, secret)
    }

    /// Encapsulates once to each key.
    pub fn encapsulate<S: Scheme>(&self, public: &PublicKeys<S, impl Memory>) -> Result<Encapsulated<S>> {
        let mut sent = Encapsulated::empty(public.scheme());
        self.encapsulate_into(public, &mut sent).map(|()| sent)
    }

    /// Encapsulates once to each key, in place of what `sent` held.
    pub fn encapsulate_into<S: Scheme>(
        &self,
        public: &PublicKeys<S, impl Memory>,
        sent: &mut Encapsulated<S, impl OwnedMemory>,
    ) -> Result {
        self.run_encapsulate(Keys::each(public), Coins::Fresh(public.len()), sent)
    }

    /// Decapsulates each ciphertext with the key in the same place.
    pub fn decapsulate<S: Scheme>(
        &self,
        secret: &SecretKeys<S, impl Memory>,
        ciphertexts: &Ciphertexts<S, impl Memory>,
    ) -> Result<Decapsulated<S>> {
        let mut received = Decapsulated::empty(secret.scheme());
        self.decapsulate_into(secret, ciphertexts, &mut received).map(|()| received)
    }

    /// Decapsulates each ciphertext with the key in the same place, in place of what `received` held.
    pub fn decapsulate_into<S: Scheme>(
        &self,
        secret: &SecretKeys<S, impl Memory>,
        ciphertexts: &Ciphertexts<S, impl Memory>,
        received: &mut Decapsulated<S, impl OwnedMemory>,
    ) -> Result {
        self.run_decapsulate(Keys::each(secret), ciphertexts, received)
    }

    /// Checks and expands a secret key once, to serve whole batches.
    pub fn prepare<S: Scheme>(&self, secret: Record<'_, S, kind::SecretKey>) -> Result<PreparedSecretKey<S>> {
        PreparedSecretKey::new(self, secret)
    }

    /// Checks and expands a public key once, to serve whole batches.
    pub fn prepare_public<S: Scheme>(&self, public: Record<'_, S, kind::PublicKey>) -> Result<PreparedPublicKey<S>> {
        PreparedPublicKey::new(self, public)
    }

    /// A copy of `batch` in memory `M`.
    pub fn copy<S: Scheme, K: Kind, M: OwnedMemory>(&self, batch: &Batch<S, K, impl Memory>) -> Result<Batch<S, K, M>> {
        let mut copy = Batch::empty(batch.scheme());
        self.copy_into(batch, &mut copy).map(|()| copy)
    }

    /// Copies `batch`, in place of what `copy` held.
    pub fn copy_into<S: Scheme, K: Kind>(
        &self,
        batch: &Batch<S, K, impl Memory>,
        copy: &mut Batch<S, K, impl OwnedMemory>,
    ) -> Result {
        let mut write = || {
            batch.scheme().any().require(copy.scheme())?;
            let output = copy.output(self.runtime(), batch.len())?;
            runtime::copy(self.runtime(), batch.source(), output)
        };
        write().inspect_err(|_| copy.clear())
    }

    /// A batch of `count` records of zeros, to be filled through [`Batch::as_bytes_mut`]. In
    /// [`Pinned`](crate::memory::Pinned) memory, it lets records go from a socket to the GPU with no copy between.
    pub fn zeroed<S: Scheme, K: Kind, M: OwnedMemory + crate::memory::HostMemory>(
        &self,
        scheme: S,
        count: usize,
    ) -> Result<Batch<S, K, M>> {
        let mut batch = Batch::empty(scheme);
        // Host memory is zeroed when it is allocated.
        batch.output(self.runtime(), count)?;
        Ok(batch)
    }
}

impl Debug for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Engine({}: {})", self.backend(), self.device_name())
    }
}
