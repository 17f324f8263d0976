//! One batch's pinned memory: requests are gathered into it, run, and read back.

use std::sync::Arc;

use super::job::{Job, Key, Operation};
use crate::kind::Kind;
use crate::memory::Pinned;
use crate::operations::Coins;
use crate::prepared::Resident;
use crate::runtime::Runtime;
use crate::{AnyScheme, Backend, Batch, Ciphertexts, Decapsulated, Encapsulated, Engine, Error, InvalidKey};
use crate::{PublicKeys, Result, SecretKeys};

pub struct Desk {
    engine: Engine,
    max_batch: usize,
    public: PublicKeys<AnyScheme, Pinned>,
    secret: SecretKeys<AnyScheme, Pinned>,
    ciphertexts: Ciphertexts<AnyScheme, Pinned>,
    sent: Encapsulated<AnyScheme, Pinned>,
    received: Decapsulated<AnyScheme, Pinned>,
}

impl Desk {
    /// Pinning is slow, so all the memory is taken now. The CPU back end works on the requests themselves.
    pub fn new(engine: &Engine, scheme: AnyScheme, max_batch: usize) -> Result<Self> {
        let count = if engine.runtime().is_some() { max_batch } else { 0 };
        Ok(Self {
            engine: engine.clone(),
            max_batch,
            public: engine.zeroed(scheme, count)?,
            secret: engine.zeroed(scheme, count)?,
            ciphertexts: engine.zeroed(scheme, count)?,
            sent: Encapsulated {
                ciphertexts: engine.zeroed(scheme, count)?,
                shared_secrets: engine.zeroed(scheme, count)?,
                invalid_keys: Vec::new(),
            },
            received: Decapsulated { shared_secrets: engine.zeroed(scheme, count)?, invalid_keys: Vec::new() },
        })
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn scheme(&self) -> AnyScheme {
        self.public.scheme()
    }

    /// Loads the kernels and sizes every lane on every device, so that no request waits for that. The emulator would
    /// take minutes over a full batch.
    pub fn warm_up(&mut self, operation: &Operation) -> Result {
        let count = if self.engine.backend() == Backend::Emulator { self.max_batch.min(4) } else { self.max_batch };
        self.run(&vec![operation; count])?;
        self.engine.runtime().map_or(Ok(()), Runtime::level_lanes)
    }

    /// Runs one or more operations of one kind.
    pub fn run(&mut self, operations: &[&Operation]) -> Result<Results<'_>> {
        let results = Results(self);
        let Self { engine, public, secret, ciphertexts, sent, received, .. } = &mut *results.0;
        let keys = || operations.iter().filter_map(|operation| operation.key()).map(Key::bytes);
        let count = operations.len();
        match (operations[0], common_key(engine, operations)) {
            (Operation::Keygen, _) => engine.keygen_into(count, public, secret),
            (Operation::Encapsulate(..), Some(key)) => key.encapsulate(Coins::Fresh(count), sent),
            (Operation::Encapsulate(..), None) => engine.encapsulate_into(gather(engine, public, count, keys())?, sent),
            (Operation::Decapsulate(..), key) => {
                let each = operations.iter().filter_map(|operation| operation.ciphertext());
                let ciphertexts = gather(engine, ciphertexts, count, each)?;
                match key {
                    Some(key) => key.decapsulate(ciphertexts, received),
                    None => engine.decapsulate_into(gather(engine, secret, count, keys())?, ciphertexts, received),
                }
            }
        }?;
        Ok(results)
    }
}

/// The prepared key, if all have the same one and it can run on this engine's devices. Any other mix runs with a key
/// each, so that a batch is one call however many keys it has.
fn common_key<'a>(engine: &Engine, operations: &[&'a Operation]) -> Option<&'a Resident> {
    let Key::Prepared(first) = operations[0].key()? else { return None };
    let is_first =
        |operation: &&Operation| matches!(operation.key(), Some(Key::Prepared(key)) if Arc::ptr_eq(key, first));
    let can_run = first.scheme.resolve(first.engine.method()).is_ok();
    (first.engine.shares_devices_with(engine) && can_run && operations.iter().all(is_first)).then_some(first)
}

fn gather<'a, 'b, K: Kind>(
    engine: &Engine,
    batch: &'a mut Batch<AnyScheme, K, Pinned>,
    count: usize,
    records: impl Iterator<Item = &'b [u8]>,
) -> Result<&'a Batch<AnyScheme, K, Pinned>> {
    let record_bytes = batch.output(engine.runtime(), count)?.record_bytes;
    batch.as_bytes_mut().chunks_exact_mut(record_bytes).zip(records).for_each(|(to, from)| to.copy_from_slice(from));
    Ok(batch)
}

/// A desk that has run a batch. Dropping it wipes the desk's secrets.
pub struct Results<'a>(&'a mut Desk);

impl Results<'_> {
    /// Copies record `index` to its job.
    pub fn deliver(&self, index: usize, job: &mut Job) -> Result {
        let Desk { public, secret, sent, received, .. } = &*self.0;
        let records = match job.operation {
            Operation::Keygen => Ok([public.get(index)?.as_bytes(), secret.get(index)?.as_bytes()]),
            Operation::Encapsulate(..) => sent.get(index).map(|(sent, secret)| [sent.as_bytes(), secret.as_bytes()]),
            Operation::Decapsulate(..) => received.get(index).map(|secret| [secret.as_bytes(), &[]]),
        };
        let records = records.map_err(|error| match error {
            Error::InvalidKey(key) => InvalidKey::alone(key.defect).into(),
            error => error,
        })?;
        job.outputs.iter_mut().zip(records).for_each(|(to, from)| to.fill(from));
        Ok(())
    }
}

impl Drop for Results<'_> {
    fn drop(&mut self) {
        self.0.secret.clear();
        self.0.sent.clear();
        self.0.received.clear();
    }
}
