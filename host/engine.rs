//! An open back end, and the calls that use it.

use std::fmt::{self, Debug};
use std::sync::Arc;

use tensorkem_device::hash::ThreadsPerSponge;

use crate::kind::{self, Kind};
use crate::memory::{Memory, OwnedMemory};
use crate::operations::{Coins, Keys};
use crate::runtime::{self, SpongeLimits, Executor, Runtime};
use crate::{Backend, Batch, Ciphertexts, Decapsulated, Encapsulated, EngineBuilder, Method, PreparedPublicKey};
use crate::{PreparedSecretKey, PublicKeys, Record, Result, Scheme, SecretKeys, Seeds};

/// Runs batches on one back end. It is cheap to clone, and any number of threads can use it at once.
/// In the child of a `fork`, its KEM operations and ring products give [`Error::Forked`](crate::Error::Forked).
///
/// Each operation has two forms. The plain one returns its results in ordinary memory. The `_into` one writes to
/// outputs in [any memory](crate::memory), which it reuses; if it fails, it leaves them empty.
#[derive(Clone)]
pub struct Engine {
    state: Arc<State>,
    method: Method,
    /// Overrides the driver's choice of who works on each sponge, so that tests reach every way.
    pub(crate) crews: Option<SpongeLimits>,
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
        EngineBuilder::new(backend)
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
        [ThreadsPerSponge::One, ThreadsPerSponge::Two, ThreadsPerSponge::Warp].map(|crew| Self { crews: Some(SpongeLimits::always(crew)), ..self.clone() })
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
    /// Seeds of zeros give [`Error::AllZeros`](crate::Error::AllZeros), which lists them.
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
