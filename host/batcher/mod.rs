#![doc = include_str!("../../docs/batcher.md")]

mod builder;
mod counters;
mod desk;
mod job;
mod queue;
mod request;
mod service;
mod trickle;
mod workers;

use std::fmt::{self, Debug};
use std::sync::Arc;

pub use self::builder::{BatcherBuilder, Routing};
pub use self::counters::{Counters, Histogram};
use self::job::{Key, Operation};
pub use self::request::Request;
use self::workers::Workers;
use crate::kind::{Ciphertext, Kind, PublicKey, SecretKey, SharedSecret};
use crate::prepared::Resident;
use crate::runtime::{ProcessBound, Storage};
use crate::{Engine, OwnedRecord, PreparedPublicKey, PreparedSecretKey, Record, Result, Scheme};

/// The answer to a key generation.
pub type KeyPair<S> = (OwnedRecord<S, PublicKey>, OwnedRecord<S, SecretKey>);
/// The answer to an encapsulation.
pub type Encapsulation<S> = (OwnedRecord<S, Ciphertext>, OwnedRecord<S, SharedSecret>);
/// The answer to a decapsulation.
pub type Decapsulation<S> = OwnedRecord<S, SharedSecret>;

/// Gathers single requests of one scheme, from any threads, into batches for an [`Engine`].
///
/// Clones share one queue. Dropping the last of them [shuts it down](Self::shutdown).
#[derive(Clone)]
pub struct Batcher<S> {
    scheme: S,
    when_full: WhenFull,
    workers: Arc<ProcessBound<Workers>>,
}

/// What a request does if the queue has no room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WhenFull {
    /// It stays with its caller, and joins the queue in its turn.
    #[default]
    Wait,
    /// It fails with [`Error::Busy`](crate::Error::Busy).
    Busy,
}

impl<S: Scheme> Batcher<S> {
    /// A batcher with the default settings.
    pub fn new(engine: &Engine, scheme: S) -> Result<Self> {
        Self::builder(engine, scheme).build()
    }

    /// A batcher's settings, to be changed before it is built.
    pub fn builder(engine: &Engine, scheme: S) -> BatcherBuilder<S> {
        BatcherBuilder::new(engine, scheme)
    }

    /// A clone whose requests do this when the queue is full.
    #[must_use]
    pub fn when_full(&self, when_full: WhenFull) -> Self {
        Self { when_full, ..self.clone() }
    }

    /// The scheme.
    pub fn scheme(&self) -> S {
        self.scheme
    }

    /// Asks for a key pair.
    pub fn keygen(&self) -> Request<S, KeyPair<S>> {
        Request::submit(self, Ok(Operation::Keygen), both)
    }

    /// Asks for an encapsulation to `key`.
    pub fn encapsulate<'a>(&self, key: impl Into<Record<'a, S, PublicKey>>) -> Request<S, Encapsulation<S>> {
        Request::submit(self, self.copy(key.into()).map(Key::Own).map(Operation::Encapsulate), both)
    }

    /// Asks for an encapsulation to a prepared key. Unless the queue refuses it, the request counts towards
    /// eFrodoKEM's [limit](crate::AnyScheme::most_ciphertexts), even if it is then dropped.
    pub fn encapsulate_prepared(&self, key: &PreparedPublicKey<S>) -> Request<S, Encapsulation<S>> {
        let admit = |shared: Key| key.key.require_valid().and_then(|()| key.key.count_ciphertexts(1)).map(|()| shared);
        let operation = self.share(&key.key).and_then(admit).map(Operation::Encapsulate);
        let is_counted = operation.is_ok();
        let request = Request::submit(self, operation, both);
        if is_counted && request.is_refused() {
            key.key.uncount_ciphertexts(1);
        }
        request
    }

    /// Asks for the shared secret that `key` finds in `ciphertext`.
    pub fn decapsulate<'a>(
        &self,
        key: impl Into<Record<'a, S, SecretKey>>,
        ciphertext: impl Into<Record<'a, S, Ciphertext>>,
    ) -> Request<S, Decapsulation<S>> {
        self.decapsulate_with(self.copy(key.into()).map(Key::Own), ciphertext.into())
    }

    /// Asks for the shared secret that a prepared key finds in `ciphertext`.
    pub fn decapsulate_prepared<'a>(
        &self,
        key: &PreparedSecretKey<S>,
        ciphertext: impl Into<Record<'a, S, Ciphertext>>,
    ) -> Request<S, Decapsulation<S>> {
        self.decapsulate_with(self.share(&key.key), ciphertext.into())
    }

    fn decapsulate_with(
        &self,
        key: Result<Key>,
        ciphertext: Record<'_, S, Ciphertext>,
    ) -> Request<S, Decapsulation<S>> {
        let operation = key.and_then(|key| Ok(Operation::Decapsulate(key, self.copy(ciphertext)?)));
        Request::submit(self, operation, |scheme, [secret, _]| OwnedRecord::whole(scheme, secret))
    }

    fn copy(&self, record: Record<'_, S, impl Kind>) -> Result<Storage> {
        self.scheme.any().require(record.scheme()).map(|()| OwnedRecord::from(record).into_storage())
    }

    fn share(&self, key: &Arc<Resident>) -> Result<Key> {
        self.scheme.any().require(key.scheme).map(|()| Key::Prepared(key.clone()))
    }

    /// What it has done so far. A request is counted before it is answered. A forked child gets zeros.
    pub fn counters(&self) -> Counters {
        self.workers.usable().map(|workers| workers.service.counters().clone()).unwrap_or_default()
    }

    /// The most waiting requests that the CPU serves. See [`BatcherBuilder::trickle`].
    pub fn trickle(&self) -> usize {
        self.workers.service.trickle.most
    }

    /// Answers the requests in the queue, and returns when its threads have ended. Requests that come later, or that
    /// were waiting for room, fail with [`Error::ShutDown`](crate::Error::ShutDown). Called from a waker on one of
    /// those threads, it returns without waiting for them.
    pub fn shutdown(&self) {
        self.workers.usable().into_iter().for_each(Workers::stop);
    }
}

fn both<S: Scheme, K: Kind, L: Kind>(
    scheme: S,
    [first, second]: [Storage; 2],
) -> (OwnedRecord<S, K>, OwnedRecord<S, L>) {
    (OwnedRecord::whole(scheme, first), OwnedRecord::whole(scheme, second))
}

impl<S: Scheme> Debug for Batcher<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Batcher({} on {:?})", self.scheme.any(), self.workers.service.engine)
    }
}
