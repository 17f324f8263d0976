//! The batcher of a KEM: its operations, and the types of their requests and answers.

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::counters::Counters;
use super::job::{Input, Inputs, Outputs};
use super::request::{Request, WhenFull};
use super::workers::Workers;
use crate::data::kind::{Ciphertext, Kind, PublicKey, SecretKey, SharedSecret};
use crate::data::{OwnedRecord, Record, Result, Scheme};
use crate::engine::PreparedKey;
use crate::kem::operations::{self, Describe};
use crate::kem::{PreparedPublicKey, PreparedSecretKey};
use crate::runtime::ProcessBound;

/// The operations that a batcher serves, and their places in that list.
pub(super) const OPERATIONS: [Describe; 3] = [operations::keygen, operations::encapsulate, operations::decapsulate];
const KEYGEN: usize = 0;
const ENCAPSULATE: usize = 1;
const DECAPSULATE: usize = 2;

/// The answer to a key generation.
pub type KeyPair<S> = (OwnedRecord<S, PublicKey>, OwnedRecord<S, SecretKey>);
/// The answer to an encapsulation.
pub type Encapsulation<S> = (OwnedRecord<S, Ciphertext>, OwnedRecord<S, SharedSecret>);
/// The answer to a decapsulation.
pub type Decapsulation<S> = OwnedRecord<S, SharedSecret>;

/// Gathers single requests of one scheme, from any threads, into batches for an [`Engine`](crate::Engine).
///
/// Clones share one queue. Dropping the last of them [shuts it down](Self::shutdown).
#[derive(Clone)]
pub struct Batcher<S> {
    scheme: S,
    when_full: WhenFull,
    workers: Arc<ProcessBound<Workers>>,
}

impl<S: Scheme> Batcher<S> {
    pub(super) fn on(scheme: S, workers: Workers) -> Self {
        Self { scheme, when_full: WhenFull::default(), workers: Arc::new(ProcessBound::new(workers)) }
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
        self.submit(KEYGEN, [Ok(Input::Coins)], both)
    }

    /// Asks for an encapsulation to `key`.
    pub fn encapsulate<'a>(&self, key: impl Into<Record<'a, S, PublicKey>>) -> Request<S, Encapsulation<S>> {
        self.submit(ENCAPSULATE, [self.copy(key.into()), Ok(Input::Coins)], both)
    }

    /// Asks for an encapsulation to a prepared key. Unless the queue refuses it, the request counts towards
    /// eFrodoKEM's [limit](crate::AnyScheme::most_ciphertexts), even if it is then dropped.
    pub fn encapsulate_prepared(&self, key: &PreparedPublicKey<S>) -> Request<S, Encapsulation<S>> {
        let admitted = self.share(key.scheme(), &key.key).and_then(|shared| key.admit(1).map(|()| shared));
        let is_counted = admitted.is_ok();
        let request = self.submit(ENCAPSULATE, [admitted, Ok(Input::Coins)], both);
        if is_counted && request.is_refused() {
            key.take_back(1);
        }
        request
    }

    /// Asks for the shared secret that `key` finds in `ciphertext`.
    pub fn decapsulate<'a>(
        &self,
        key: impl Into<Record<'a, S, SecretKey>>,
        ciphertext: impl Into<Record<'a, S, Ciphertext>>,
    ) -> Request<S, Decapsulation<S>> {
        self.submit(DECAPSULATE, [self.copy(key.into()), self.copy(ciphertext.into())], only)
    }

    /// Asks for the shared secret that a prepared key finds in `ciphertext`.
    pub fn decapsulate_prepared<'a>(
        &self,
        key: &PreparedSecretKey<S>,
        ciphertext: impl Into<Record<'a, S, Ciphertext>>,
    ) -> Request<S, Decapsulation<S>> {
        self.submit(DECAPSULATE, [self.share(key.public().scheme(), &key.key), self.copy(ciphertext.into())], only)
    }

    fn submit<T, const N: usize>(
        &self,
        operation: usize,
        inputs: [Result<Input>; N],
        unpack: fn(S, Outputs) -> T,
    ) -> Request<S, T> {
        let inputs: Result<Inputs> = inputs.into_iter().collect();
        Request::submit(self.scheme, &self.workers, self.when_full, operation, inputs, unpack)
    }

    fn copy(&self, record: Record<'_, S, impl Kind>) -> Result<Input> {
        self.scheme.any().require(record.scheme()).map(|()| Input::Own(OwnedRecord::from(record).into_storage()))
    }

    fn share(&self, scheme: S, key: &Arc<PreparedKey>) -> Result<Input> {
        self.scheme.any().require(scheme).map(|()| Input::Prepared(key.clone()))
    }

    /// What it has done so far. A request is counted before it is answered. A forked child gets zeros.
    pub fn counters(&self) -> Counters {
        self.workers.usable().map(|workers| workers.service.counters().clone()).unwrap_or_default()
    }

    /// The most waiting requests that the CPU serves. See [`BatcherBuilder::trickle`](super::BatcherBuilder::trickle).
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

fn only<S: Scheme, K: Kind>(scheme: S, mut outputs: Outputs) -> OwnedRecord<S, K> {
    OwnedRecord::whole(scheme, outputs.remove(0))
}

fn both<S: Scheme, K: Kind, L: Kind>(scheme: S, mut outputs: Outputs) -> (OwnedRecord<S, K>, OwnedRecord<S, L>) {
    (OwnedRecord::whole(scheme, outputs.remove(0)), only(scheme, outputs))
}

impl<S: Scheme> Debug for Batcher<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Batcher({} on {:?})", self.scheme.any(), self.workers.service.engine)
    }
}
