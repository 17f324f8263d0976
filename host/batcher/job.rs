//! One request, as the batcher holds it.

use std::sync::Arc;
use std::time::Instant;

use futures_channel::oneshot;
use tracing::Span;
use zeroize::Zeroizing;

use crate::kind::{self, Kind};
use crate::prepared::Resident;
use crate::runtime::{Storage, fill_randomly};
use crate::{AnyScheme, Error, InvalidKey, KeyDefect, Result};

pub enum Key {
    Own(Storage),
    Prepared(Arc<Resident>),
}

impl Key {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Own(key) => key.host_bytes(),
            Self::Prepared(key) => key.bytes(),
        }
    }

    /// The bytes, once they have passed `check`. A prepared key has passed it already.
    fn checked(&self, check: impl FnOnce(&[u8]) -> Result<(), KeyDefect>) -> Result<&[u8]> {
        if let Self::Own(key) = self {
            check(key.host_bytes()).map_err(InvalidKey::alone)?;
        }
        Ok(self.bytes())
    }
}

pub enum Operation {
    Keygen,
    Encapsulate(Key),
    /// With the ciphertext.
    Decapsulate(Key, Storage),
}

impl Operation {
    pub const NAMES: [&str; 3] = ["keygen", "encaps", "decaps"];

    /// Its place in [`NAMES`](Self::NAMES).
    pub fn index(&self) -> usize {
        match self {
            Self::Keygen => 0,
            Self::Encapsulate(..) => 1,
            Self::Decapsulate(..) => 2,
        }
    }

    /// The length of each output, and whether it is secret. A decapsulation's second is empty.
    fn outputs(&self, scheme: AnyScheme) -> [(usize, bool); 2] {
        fn of<K: Kind>(scheme: AnyScheme) -> (usize, bool) {
            (K::bytes(scheme.sizes()), K::SECRET)
        }
        match self {
            Self::Keygen => [of::<kind::PublicKey>(scheme), of::<kind::SecretKey>(scheme)],
            Self::Encapsulate(..) => [of::<kind::Ciphertext>(scheme), of::<kind::SharedSecret>(scheme)],
            Self::Decapsulate(..) => [of::<kind::SharedSecret>(scheme), (0, false)],
        }
    }

    pub fn key(&self) -> Option<&Key> {
        if let Self::Encapsulate(key) | Self::Decapsulate(key, _) = self { Some(key) } else { None }
    }

    pub fn ciphertext(&self) -> Option<&[u8]> {
        if let Self::Decapsulate(_, ciphertext) = self { Some(ciphertext.host_bytes()) } else { None }
    }
}

/// The caller allocates all of a job and gets all of it back, since freeing on another thread contends for the
/// allocator's locks.
pub struct Job {
    pub operation: Operation,
    /// Room for them, which the caller does not touch: that would only move it to the wrong core's cache.
    pub outputs: [Storage; 2],
    pub submitted: Instant,
    pub span: Span,
}

impl Job {
    pub fn new(scheme: AnyScheme, operation: Operation) -> Self {
        let outputs = operation.outputs(scheme).map(|(bytes, secret)| Storage::with_room(bytes, secret));
        Self { operation, outputs, submitted: Instant::now(), span: Span::current() }
    }

    /// Fills the outputs on this thread.
    pub fn run_here(&mut self, scheme @ AnyScheme(family): AnyScheme) -> Result {
        let coins = |bytes: usize| {
            let mut coins = Zeroizing::new(vec![0; bytes]);
            fill_randomly(&mut coins).map(|()| coins)
        };
        let (sizes, [first, second]) = (scheme.sizes(), &mut self.outputs);
        let [(first_bytes, _), (second_bytes, _)] = self.operation.outputs(scheme);
        let (first, second) = (first.fill_with_zeros(first_bytes), second.fill_with_zeros(second_bytes));
        match &self.operation {
            Operation::Keygen => family.keygen(&coins(sizes.keygen_coins)?, first, second),
            Operation::Encapsulate(key) => {
                let key = key.checked(|key| scheme.check_public_key(key))?;
                family.encapsulate(key, &coins(sizes.encaps_coins)?, first, second);
            }
            Operation::Decapsulate(key, ciphertext) => {
                family.decapsulate(key.checked(|key| scheme.check_secret_key(key))?, ciphertext.host_bytes(), first);
            }
        }
        Ok(())
    }
}

pub fn panicked() -> Error {
    Error::device("the batch panicked".to_owned())
}

pub type Answer = Result<Box<Job>>;

/// A job, and the way back to its caller. Answering uses it up, so no request is answered twice.
pub struct Ticket {
    pub job: Box<Job>,
    reply: oneshot::Sender<Answer>,
}

impl Ticket {
    pub fn new(job: Job) -> (Self, oneshot::Receiver<Answer>) {
        let (reply, answer) = oneshot::channel();
        (Self { job: Box::new(job), reply }, answer)
    }

    pub fn is_abandoned(&self) -> bool {
        self.reply.is_canceled()
    }

    /// Has `fill` write the outputs. If the caller has gone, they are wiped.
    pub fn answer(mut self, fill: impl FnOnce(&mut Job) -> Result) {
        let outcome = fill(&mut self.job);
        let _ = self.reply.send(outcome.map(|()| self.job));
    }

    pub fn fail(self, error: Error) {
        self.answer(|_| Err(error));
    }
}
