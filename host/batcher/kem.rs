//! The batcher of a KEM: its operations, and the calls that ask for them.

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::answers::{self, Decapsulation, Encapsulation, KeyPair, one_record, two_records};
use super::counters::Counters;
use super::group::Input;
use super::request::{Request, Unpack, WhenFull};
use super::siblings::Siblings;
use super::workers::Workers;
use crate::data::kind::{Ciphertext, KeyMaterial, PublicKey, SecretKey};
use crate::data::memory::HostMemory;
use crate::data::{Ciphertexts, Error, PublicKeys, Record, Result, Scheme, SecretKeys};
use crate::engine::{Refusal, ResidentKeys};
use crate::kem::operations::{self, Describe};
use crate::kem::{
    Decapsulated, Encapsulated, KeyTable, PreparedPublicKey, PreparedSecretKey, PublicKeyTable, SecretKeyTable,
};
use crate::runtime::ProcessBound;

/// The operations that a batcher serves, and their places in that list.
pub(super) const OPERATIONS: [Describe; 5] = [
    operations::keygen,
    operations::encapsulate,
    operations::decapsulate,
    operations::encapsulate_to_rows,
    operations::decapsulate_with_rows,
];
const KEYGEN: usize = 0;
const ENCAPSULATE: usize = 1;
const DECAPSULATE: usize = 2;
const ENCAPSULATE_TO_ROWS: usize = 3;
const DECAPSULATE_WITH_ROWS: usize = 4;

/// Gathers single requests of one scheme, from any threads, into batches for an [`Engine`](crate::Engine).
///
/// Clones share one queue. Dropping the last of them [shuts it down](Self::shutdown).
#[derive(Clone)]
pub struct Batcher<S> {
    pub(super) scheme: S,
    pub(super) when_full: WhenFull,
    pub(super) workers: Arc<ProcessBound<Workers>>,
    pub(super) siblings: Arc<ProcessBound<Siblings>>,
}

impl<S: Scheme> Batcher<S> {
    pub(super) fn on(scheme: S, workers: Workers, siblings: Siblings) -> Self {
        let (workers, siblings) = (Arc::new(ProcessBound::new(workers)), Arc::new(ProcessBound::new(siblings)));
        Self { scheme, when_full: WhenFull::default(), workers, siblings }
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
        self.submit(Ok(()), (KEYGEN, 1), &[Input::Coins], two_records)
    }

    /// Asks for `count` key pairs in one request.
    pub fn keygen_many(&self, count: usize) -> Request<S, (PublicKeys<S>, SecretKeys<S>)> {
        self.submit(Ok(()), (KEYGEN, count), &[Input::Coins], answers::key_pairs)
    }

    /// Asks for an encapsulation to `key`.
    pub fn encapsulate<'a>(&self, key: impl Into<Record<'a, S, PublicKey>>) -> Request<S, Encapsulation<S>> {
        let key = key.into();
        self.submit(
            self.require([key.scheme()]),
            (ENCAPSULATE, 1),
            &[Input::Records(key.as_bytes()), Input::Coins],
            two_records,
        )
    }

    /// Asks for an encapsulation to each of the `keys` in one request. An invalid key spoils only its own record.
    pub fn encapsulate_many(&self, keys: &PublicKeys<S, impl HostMemory>) -> Request<S, Encapsulated<S>> {
        let inputs = [Input::Records(keys.as_bytes()), Input::Coins];
        self.submit(self.require([keys.scheme()]), (ENCAPSULATE, keys.len()), &inputs, answers::encapsulated)
    }

    /// Asks for an encapsulation to a prepared key. Unless the queue refuses it, the request counts towards
    /// eFrodoKEM's [limit](crate::AnyScheme::most_ciphertexts), even if it is then dropped.
    pub fn encapsulate_prepared(&self, key: &PreparedPublicKey<S>) -> Request<S, Encapsulation<S>> {
        if let Err(error) = self.require([key.scheme()]).and_then(|()| key.admit(1)) {
            return Request::refused(self.scheme, error);
        }
        let request = if self.reaches(&key.key) {
            self.submit(Ok(()), (ENCAPSULATE_TO_ROWS, 1), &[Input::Rows(&key.key, &[0]), Input::Coins], two_records)
        } else {
            self.encapsulate(key.as_record())
        };
        if request.refusal().is_some() {
            key.take_back(1);
        }
        request
    }

    /// Asks for an encapsulation to the key that `table` has at `index` when the request runs.
    pub fn encapsulate_indexed(&self, table: &PublicKeyTable<S>, index: u64) -> Request<S, Encapsulation<S>> {
        self.submit(
            self.require_table(table),
            (ENCAPSULATE_TO_ROWS, 1),
            &[Input::Rows(&table.keys, &[index]), Input::Coins],
            two_records,
        )
    }

    /// Asks for an encapsulation for each of the `indices` in one request.
    pub fn encapsulate_many_indexed(&self, table: &PublicKeyTable<S>, indices: &[u64]) -> Request<S, Encapsulated<S>> {
        let inputs = [Input::Rows(&table.keys, indices), Input::Coins];
        self.submit(self.require_table(table), (ENCAPSULATE_TO_ROWS, indices.len()), &inputs, answers::encapsulated)
    }

    /// Asks for the shared secret that `key` finds in `ciphertext`.
    pub fn decapsulate<'a>(
        &self,
        key: impl Into<Record<'a, S, SecretKey>>,
        ciphertext: impl Into<Record<'a, S, Ciphertext>>,
    ) -> Request<S, Decapsulation<S>> {
        let (key, ciphertext) = (key.into(), ciphertext.into());
        let inputs = [key.as_bytes(), ciphertext.as_bytes()].map(Input::Records);
        self.submit(self.require([key.scheme(), ciphertext.scheme()]), (DECAPSULATE, 1), &inputs, one_record)
    }

    /// Asks for each ciphertext to be decapsulated with the key in the same place, in one request.
    pub fn decapsulate_many(
        &self,
        keys: &SecretKeys<S, impl HostMemory>,
        ciphertexts: &Ciphertexts<S, impl HostMemory>,
    ) -> Request<S, Decapsulated<S>> {
        let (inputs, records) = ([keys.as_bytes(), ciphertexts.as_bytes()].map(Input::Records), ciphertexts.len());
        let counts_agree =
            (keys.len() == records).then_some(()).ok_or(Error::CountMismatch { keys: keys.len(), records });
        let checked = self.require([keys.scheme(), ciphertexts.scheme()]).and(counts_agree);
        self.submit(checked, (DECAPSULATE, records), &inputs, answers::decapsulated)
    }

    /// Asks for the shared secret that a prepared key finds in `ciphertext`.
    pub fn decapsulate_prepared<'a>(
        &self,
        key: &PreparedSecretKey<S>,
        ciphertext: impl Into<Record<'a, S, Ciphertext>>,
    ) -> Request<S, Decapsulation<S>> {
        let (scheme, ciphertext) = (key.public().scheme(), ciphertext.into());
        if self.reaches(&key.key) {
            let inputs = [Input::Rows(&key.key, &[0]), Input::Records(ciphertext.as_bytes())];
            return self.submit(
                self.require([scheme, ciphertext.scheme()]),
                (DECAPSULATE_WITH_ROWS, 1),
                &inputs,
                one_record,
            );
        }
        match key.key.table.copy_key(0) {
            Ok(bytes) => self.decapsulate(Record::whole(scheme, bytes.host_bytes()), ciphertext),
            Err(absence) => Request::refused(self.scheme, Refusal::from(absence).at(0)),
        }
    }

    /// Asks for the shared secret that the key which `table` has at `index`, when the request runs, finds in `ciphertext`.
    pub fn decapsulate_indexed<'a>(
        &self,
        table: &SecretKeyTable<S>,
        index: u64,
        ciphertext: impl Into<Record<'a, S, Ciphertext>>,
    ) -> Request<S, Decapsulation<S>> {
        let ciphertext = ciphertext.into();
        let checked = self.require_table(table).and(self.require([ciphertext.scheme()]));
        self.submit(
            checked,
            (DECAPSULATE_WITH_ROWS, 1),
            &[Input::Rows(&table.keys, &[index]), Input::Records(ciphertext.as_bytes())],
            one_record,
        )
    }

    /// Asks for each ciphertext to be decapsulated with the key whose index is in the same place, in one request.
    pub fn decapsulate_many_indexed(
        &self,
        table: &SecretKeyTable<S>,
        indices: &[u64],
        ciphertexts: &Ciphertexts<S, impl HostMemory>,
    ) -> Request<S, Decapsulated<S>> {
        let (inputs, records) =
            ([Input::Rows(&table.keys, indices), Input::Records(ciphertexts.as_bytes())], ciphertexts.len());
        let counts_agree =
            (indices.len() == records).then_some(()).ok_or(Error::IndexMismatch { indices: indices.len(), records });
        let checked = self.require_table(table).and(self.require([ciphertexts.scheme()])).and(counts_agree);
        self.submit(checked, (DECAPSULATE_WITH_ROWS, records), &inputs, answers::decapsulated)
    }

    /// Asks for an operation on so many records, unless its arguments have failed their `checks`.
    fn submit<T>(
        &self,
        checks: Result,
        operation_and_records: (usize, usize),
        inputs: &[Input<'_>],
        unpack: Unpack<S, T>,
    ) -> Request<S, T> {
        match checks {
            Ok(()) => {
                Request::submit(self.scheme, &self.workers, self.when_full, operation_and_records, inputs, unpack)
            }
            Err(error) => Request::refused(self.scheme, error),
        }
    }

    fn require<const N: usize>(&self, schemes: [S; N]) -> Result {
        schemes.into_iter().try_for_each(|scheme| self.scheme.any().require(scheme))
    }

    fn require_table<K: KeyMaterial<Key = K>>(&self, table: &KeyTable<S, K>) -> Result {
        self.require([table.scheme()])?;
        self.reaches(&table.keys).then_some(()).ok_or(Error::ForeignTable)
    }

    /// Whether the `keys` are on this batcher's devices.
    fn reaches(&self, keys: &ResidentKeys) -> bool {
        keys.engine.shares_devices_with(&self.workers.service.engine)
    }

    /// What it has done so far. A request is counted before it is answered. A forked child gets zeros.
    pub fn counters(&self) -> Counters {
        let Ok(workers) = self.workers.usable() else { return Counters::default() };
        self.siblings
            .started()
            .iter()
            .fold(workers.service.totals(), |totals, sibling| totals.plus(&sibling.counters()))
    }

    /// The most waiting requests that one caller's thread serves. See
    /// [`BatcherBuilder::trickle`](super::BatcherBuilder::trickle).
    pub fn trickle(&self) -> usize {
        self.workers.service.trickle.most
    }

    /// Answers the requests in the queue, and returns when its threads have ended. Requests that come later, or that
    /// were waiting for room, fail with [`Error::ShutDown`](crate::Error::ShutDown). Called from a waker on one of
    /// those threads, it returns without waiting for them.
    pub fn shutdown(&self) {
        let Ok(workers) = self.workers.usable() else { return };
        // No sibling starts once this queue is closed.
        workers.service.queue.close();
        let siblings = self.siblings.started();
        Workers::stop(&Vec::from_iter(siblings.iter().map(|sibling| &**sibling.workers).chain([workers])));
    }
}

impl<S: Scheme> Debug for Batcher<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Batcher({} on {:?})", self.scheme.any(), self.workers.service.engine)
    }
}
