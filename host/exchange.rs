#![doc = include_str!("../docs/key-exchange.md")]

use std::fmt::{self, Debug, Display};

use crate::memory::{Host, Memory, OwnedMemory};
use crate::operations::{Coins, Nonzero};
use crate::runtime::{self, Input, Output, Storage};
use crate::schemes::Exchange;
use crate::{AnyScheme, Batch, Engine, Error, Result, Scheme, SharedSecrets, kind};

/// A batch of first messages: public keys that serve one exchange each.
pub type Offers<S, M = Host> = Batch<S, kind::Offer, M>;
/// A batch of second messages.
pub type Replies<S, M = Host> = Batch<S, kind::Reply, M>;

/// The randomness that starting an exchange takes, and as much as responding takes.
const COIN_BYTES: usize = 64;

/// The secret keys of exchanges that wait for their replies, in [memory](crate::memory) `M`.
///
/// They cannot be read, copied or stored, and [`finish`] consumes them. They are wiped when dropped.
pub struct Pending<S, M = Host> {
    scheme: S,
    memory: M,
}

impl<S: Scheme, M: OwnedMemory> Pending<S, M> {
    /// No exchanges and no memory yet, to be the output of [`start_into`].
    pub fn empty(scheme: S) -> Self {
        Self { scheme, memory: M::empty(true) }
    }

    /// The scheme.
    pub fn scheme(&self) -> S {
        self.scheme
    }

    /// The number of exchanges.
    pub fn len(&self) -> usize {
        self.memory.source().len() / self.record_bytes()
    }

    /// Whether there are no exchanges.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Moves the exchanges from index `at` on into memory `N`, so that they can be finished apart from the others.
    /// If it fails, none has moved.
    pub fn split_off<N: OwnedMemory>(&mut self, engine: &Engine, at: usize) -> Result<Pending<S, N>> {
        let (len, mut tail) = (self.len(), Pending::empty(self.scheme));
        let moved = len.checked_sub(at).ok_or(Error::OutOfRange { range: at..at, len })?;
        let record_bytes = exchange_of(self.scheme.any())?.secret_bytes();
        let source = self.memory.source().slice(at * record_bytes..len * record_bytes);
        runtime::copy(engine.runtime(), source, tail.output(engine, moved)?)?;
        self.memory.storage().truncate(at * record_bytes);
        Ok(tail)
    }

    /// A scheme with no exchange has only empty batches, which any length suits.
    fn record_bytes(&self) -> usize {
        self.scheme.any().0.exchange().map_or(1, Exchange::secret_bytes)
    }

    fn clear(&mut self) {
        self.memory.storage().clear();
    }

    fn output(&mut self, engine: &Engine, count: usize) -> Result<Output<'_>> {
        let record_bytes = self.record_bytes();
        let target = self.memory.storage().resize(engine.runtime(), count.saturating_mul(record_bytes))?;
        Ok(Output { target, record_bytes, secret: true })
    }
}

impl<S: Scheme> Pending<S> {
    /// A batch for each exchange, in order, so that each can wait with its own connection.
    pub fn into_singles(self) -> Vec<Self> {
        self.bytes().chunks(self.record_bytes()).map(|secret| Self::holding(self.scheme, secret.to_vec())).collect()
    }

    /// Moves the exchanges of all `parts` into one batch, in order, and leaves the parts empty. If it fails, none has
    /// moved.
    pub fn gather<'a>(scheme: S, parts: impl IntoIterator<Item = &'a mut Self>) -> Result<Self> {
        let parts: Vec<&mut Self> = parts.into_iter().collect();
        parts.iter().try_for_each(|part| scheme.any().require(part.scheme))?;
        let secrets = parts.iter().map(|part| part.bytes()).collect::<Vec<_>>().concat();
        let gathered = Self::holding(scheme, secrets);
        parts.into_iter().for_each(Self::clear);
        Ok(gathered)
    }

    fn holding(scheme: S, secrets: Vec<u8>) -> Self {
        Self { scheme, memory: Host(Storage::from_vec(secrets, true)) }
    }

    fn bytes(&self) -> &[u8] {
        self.memory.0.host_bytes()
    }
}

impl<S: Scheme, M: OwnedMemory> Debug for Pending<S, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Pending({} × {}, redacted)", self.len(), self.scheme.any())
    }
}

/// Why [`finish`] failed, with the secret keys. The call gave nothing away, so they can still be used once.
#[non_exhaustive]
pub struct Unfinished<S, M = Host> {
    /// The cause. Converting to an [`Error`] leaves only this, and wipes the keys; a boxed error keeps them until it
    /// is dropped.
    pub error: Error,
    /// The exchanges, as they were.
    pub pending: Pending<S, M>,
}

impl<S, M> From<Unfinished<S, M>> for Error {
    fn from(unfinished: Unfinished<S, M>) -> Self {
        unfinished.error
    }
}

impl<S: Scheme, M: OwnedMemory> Debug for Unfinished<S, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Unfinished").field("error", &self.error).field("pending", &self.pending).finish()
    }
}

impl<S, M> Display for Unfinished<S, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.error, formatter)
    }
}

impl<S: Scheme, M: OwnedMemory> std::error::Error for Unfinished<S, M> {}

/// Starts `count` exchanges, each with a new key pair.
pub fn start<S: Scheme>(engine: &Engine, scheme: S, count: usize) -> Result<(Offers<S>, Pending<S>)> {
    let (mut offers, mut pending) = (Batch::empty(scheme), Pending::empty(scheme));
    start_into(engine, count, &mut offers, &mut pending).map(|()| (offers, pending))
}

/// Starts `count` exchanges, in place of what the outputs held. If it fails, it leaves them empty.
pub fn start_into<S: Scheme>(
    engine: &Engine,
    count: usize,
    offers: &mut Offers<S, impl OwnedMemory>,
    pending: &mut Pending<S, impl OwnedMemory>,
) -> Result {
    run_start(engine, Coins::Fresh(count), offers, pending)
}

/// Answers each offer, and gives this side's session keys. Offers of zeros give [`Error::AllZeros`], which lists them.
pub fn respond<S: Scheme>(engine: &Engine, offers: &Offers<S, impl Memory>) -> Result<(Replies<S>, SharedSecrets<S>)> {
    let (mut replies, mut keys) = (Batch::empty(offers.scheme()), Batch::empty(offers.scheme()));
    respond_into(engine, offers, &mut replies, &mut keys).map(|()| (replies, keys))
}

/// Answers each offer, in place of what the outputs held. If it fails, it leaves them empty.
pub fn respond_into<S: Scheme>(
    engine: &Engine,
    offers: &Offers<S, impl Memory>,
    replies: &mut Replies<S, impl OwnedMemory>,
    session_keys: &mut SharedSecrets<S, impl OwnedMemory>,
) -> Result {
    run_respond(engine, offers, Coins::Fresh(offers.len()), replies, session_keys)
}

/// Gives the session key of each exchange, from the reply in the same place, and wipes the secret keys. Replies of
/// zeros give [`Error::AllZeros`], which lists them.
pub fn finish<S: Scheme, M: OwnedMemory>(
    engine: &Engine,
    pending: Pending<S, M>,
    replies: &Replies<S, impl Memory>,
) -> Result<SharedSecrets<S>, Unfinished<S, M>> {
    let mut keys = Batch::empty(pending.scheme);
    finish_into(engine, pending, replies, &mut keys).map(|_| keys)
}

/// [`finish`], in place of what `session_keys` held; if it fails, it leaves that empty. It returns `pending` emptied, so
/// that [`start_into`] can reuse its memory.
pub fn finish_into<S: Scheme, M: OwnedMemory>(
    engine: &Engine,
    mut pending: Pending<S, M>,
    replies: &Replies<S, impl Memory>,
    session_keys: &mut SharedSecrets<S, impl OwnedMemory>,
) -> Result<Pending<S, M>, Unfinished<S, M>> {
    let mut write = || {
        let (scheme, count) = (pending.scheme.any(), pending.len());
        let exchange = exchange_of(scheme)?;
        scheme.require(replies.scheme())?;
        scheme.require(session_keys.scheme())?;
        require_count(count, "replies", replies.len())?;
        let secrets =
            Input::Records { source: pending.memory.source(), record_bytes: exchange.secret_bytes(), secret: true };
        engine.run_all(
            scheme,
            count,
            Some(Nonzero::input::<kind::Reply>(scheme, 1)),
            ([secrets, replies.input()], [session_keys.output(engine.runtime(), count)?]),
            |pass, method, inputs, [keys]| exchange.plan_finish(pass, method, inputs, keys),
            |inputs, [key]| exchange.finish(inputs, key),
        )
    };
    if let Err(error) = write() {
        session_keys.clear();
        return Err(Unfinished { error, pending });
    }
    pending.clear();
    Ok(pending)
}

pub(crate) fn run_start<S: Scheme>(
    engine: &Engine,
    coins: Coins<'_>,
    offers: &mut Offers<S, impl OwnedMemory>,
    pending: &mut Pending<S, impl OwnedMemory>,
) -> Result {
    let mut write = || {
        let scheme = offers.scheme().any();
        let exchange = exchange_of(scheme)?;
        scheme.require(pending.scheme)?;
        let (count, coins) = coins.open(scheme, "start", COIN_BYTES)?;
        let outputs = [offers.output(engine.runtime(), count)?, pending.output(engine, count)?];
        engine.run_all(
            scheme,
            count,
            None,
            ([coins], outputs),
            |pass, method, [coins], outputs| exchange.plan_start(pass, method, coins, outputs),
            |[coins], outputs| exchange.start(coins, outputs),
        )
    };
    write().inspect_err(|_| {
        offers.clear();
        pending.clear();
    })
}

pub(crate) fn run_respond<S: Scheme>(
    engine: &Engine,
    offers: &Offers<S, impl Memory>,
    coins: Coins<'_>,
    replies: &mut Replies<S, impl OwnedMemory>,
    session_keys: &mut SharedSecrets<S, impl OwnedMemory>,
) -> Result {
    let mut write = || {
        let scheme = offers.scheme().any();
        let exchange = exchange_of(scheme)?;
        scheme.require(replies.scheme())?;
        scheme.require(session_keys.scheme())?;
        let (count, coins) = coins.open(scheme, "respond", COIN_BYTES)?;
        require_count(offers.len(), "records of coins", count)?;
        let outputs = [replies.output(engine.runtime(), count)?, session_keys.output(engine.runtime(), count)?];
        engine.run_all(
            scheme,
            count,
            Some(Nonzero::input::<kind::Offer>(scheme, 0)),
            ([offers.input(), coins], outputs),
            |pass, method, inputs, outputs| exchange.plan_respond(pass, method, inputs, outputs),
            |inputs, outputs| exchange.respond(inputs, outputs),
        )
    };
    write().inspect_err(|_| {
        replies.clear();
        session_keys.clear();
    })
}

fn exchange_of(scheme: AnyScheme) -> Result<&'static dyn Exchange> {
    scheme.0.exchange().ok_or(Error::NoExchange { scheme })
}

fn require_count(exchanges: usize, what: &'static str, records: usize) -> Result {
    if exchanges == records { Ok(()) } else { Err(Error::ExchangeMismatch { exchanges, what, records }) }
}
