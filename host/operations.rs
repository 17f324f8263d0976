//! The three operations, once for all their public forms: each checks its arguments, then hands them to the scheme's
//! launch plan or to its CPU code.

use crate::batch::whole_records;
use crate::engine::Executor;
use crate::kind::Kind;
use crate::memory::{Memory, OwnedMemory};
use crate::runtime::{Extent, Input, Output, Pass, Records, Source, Storage, cpu};
use crate::schemes::ChunkKeys;
use crate::{AnyScheme, Batch, Ciphertexts, Decapsulated, Encapsulated, Engine, Error, InvalidKey, KeyDefect};
use crate::{Method, PublicKeys, Result, Scheme, SecretKeys};

/// Where a batch's randomness comes from.
#[derive(Clone, Copy)]
pub(crate) enum Coins<'a> {
    /// One new seed from the operating system, expanded for this many records.
    Fresh(usize),
    /// The caller's records.
    Given(&'a [u8]),
    /// The caller's seeds, of this scheme.
    Seeds(AnyScheme, Source<'a>),
}

impl<'a> Coins<'a> {
    /// The number of records, and the input that supplies them.
    pub fn open(self, scheme: AnyScheme, record_bytes: usize) -> Result<(usize, Input<'a>)> {
        let source = match self {
            Self::Fresh(count) => return Ok((count, Input::fresh_coins(record_bytes)?)),
            Self::Given(bytes) => Source::Ordinary(bytes),
            Self::Seeds(theirs, source) => theirs.require(scheme).map(|()| source)?,
        };
        let count = whole_records(scheme, "record of coins", record_bytes, source.len())?;
        Ok((count, Input::Records { source, record_bytes, secret: true }))
    }
}

/// The keys of a batch.
pub(crate) struct Keys<'a> {
    scheme: AnyScheme,
    records: Input<'a>,
    mode: Mode<'a>,
}

#[derive(Clone, Copy)]
enum Mode<'a> {
    Each { count: usize },
    One { expanded_public_key: &'a [Storage] },
}

impl<'a> Keys<'a> {
    pub fn each(keys: &'a Batch<impl Scheme, impl Kind, impl Memory>) -> Self {
        Self { scheme: keys.scheme().any(), records: keys.input(), mode: Mode::Each { count: keys.len() } }
    }

    /// Each has a copy for each of the engine's devices.
    pub fn one(scheme: AnyScheme, key: &'a [Storage], expanded_public_key: &'a [Storage]) -> Self {
        Self { scheme, records: Input::Replicated(key), mode: Mode::One { expanded_public_key } }
    }
}

impl<'a> Mode<'a> {
    fn require_count(self, records: usize) -> Result {
        match self {
            Self::Each { count } if count != records => Err(Error::CountMismatch { keys: count, records }),
            _ => Ok(()),
        }
    }

    fn expanded(self) -> Input<'a> {
        match self {
            Self::Each { .. } => Input::ABSENT,
            Self::One { expanded_public_key } => Input::Replicated(expanded_public_key),
        }
    }

    fn of_chunk(self, records: Records, expanded: Records) -> ChunkKeys {
        ChunkKeys { records, prepared: matches!(self, Self::One { .. }).then(|| expanded.get(0)) }
    }
}

impl Engine {
    pub(crate) fn run_keygen<S: Scheme>(
        &self,
        coins: Coins<'_>,
        public: &mut PublicKeys<S, impl OwnedMemory>,
        secret: &mut SecretKeys<S, impl OwnedMemory>,
    ) -> Result {
        let mut write = || {
            let scheme @ AnyScheme(family) = public.scheme().any();
            scheme.require(secret.scheme())?;
            let (count, coins) = coins.open(scheme, scheme.sizes().keygen_coins)?;
            self.run_all(
                scheme,
                count,
                ([coins], [public.output(self.runtime(), count)?, secret.output(self.runtime(), count)?]),
                |pass, method, [coins], [public, secret]| family.plan_keygen(pass, method, coins, public, secret),
                |[coins], [public, secret]| family.keygen(coins, public, secret),
            )
        };
        write().inspect_err(|_| {
            public.clear();
            secret.clear();
        })
    }

    pub(crate) fn run_encapsulate<S: Scheme>(
        &self,
        Keys { scheme, records, mode }: Keys<'_>,
        coins: Coins<'_>,
        sent: &mut Encapsulated<S, impl OwnedMemory>,
    ) -> Result {
        sent.fill(|Encapsulated { ciphertexts, shared_secrets, .. }| {
            let AnyScheme(family) = scheme;
            scheme.require(ciphertexts.scheme())?;
            let (count, coins) = coins.open(scheme, scheme.sizes().encaps_coins)?;
            mode.require_count(count)?;
            let outputs = [ciphertexts.output(self.runtime(), count)?, shared_secrets.output(self.runtime(), count)?];
            self.run(
                scheme,
                count,
                ([records, mode.expanded(), coins], outputs),
                |pass, method, [records, expanded, coins], [ciphertexts, secrets]| {
                    family.plan_encapsulate(
                        pass,
                        method,
                        mode.of_chunk(records, expanded),
                        coins,
                        ciphertexts,
                        secrets,
                    );
                },
                |[key, _, coins], [ciphertext, secret]| family.encapsulate(key, coins, ciphertext, secret),
            )
        })
    }

    pub(crate) fn run_decapsulate<S: Scheme>(
        &self,
        Keys { scheme, records, mode }: Keys<'_>,
        ciphertexts: &Ciphertexts<S, impl Memory>,
        received: &mut Decapsulated<S, impl OwnedMemory>,
    ) -> Result {
        received.fill(|Decapsulated { shared_secrets, .. }| {
            let (AnyScheme(family), count) = (scheme, ciphertexts.len());
            scheme.require(ciphertexts.scheme())?;
            scheme.require(shared_secrets.scheme())?;
            mode.require_count(count)?;
            self.run(
                scheme,
                count,
                ([records, mode.expanded(), ciphertexts.input()], [shared_secrets.output(self.runtime(), count)?]),
                |pass, method, [records, expanded, ciphertexts], [secrets]| {
                    family.plan_decapsulate(pass, method, mode.of_chunk(records, expanded), ciphertexts, secrets)
                },
                |[key, _, ciphertext], [secret]| family.decapsulate(key, ciphertext, secret),
            )
        })
    }

    /// [`run`](Self::run), for work that refuses no record.
    pub(crate) fn run_all<const I: usize, const O: usize>(
        &self,
        scheme: AnyScheme,
        count: usize,
        columns: ([Input<'_>; I], [Output<'_>; O]),
        plan: impl Fn(&mut Pass, Method, [Records; I], [Records; O]),
        reference: impl Fn([&[u8]; I], [&mut [u8]; O]) + Sync,
    ) -> Result {
        let accept = |inputs: [&[u8]; I], outputs: [&mut [u8]; O]| {
            reference(inputs, outputs);
            Ok(())
        };
        self.run(scheme, count, columns, plan, accept).map(drop)
    }

    /// Runs `plan` on each chunk of the batch or, on the CPU back end, `reference` on each record.
    fn run<const I: usize, const O: usize>(
        &self,
        scheme: AnyScheme,
        count: usize,
        (inputs, outputs): ([Input<'_>; I], [Output<'_>; O]),
        plan: impl Fn(&mut Pass, Method, [Records; I], [Records; O]),
        reference: impl Fn([&[u8]; I], [&mut [u8]; O]) -> Result<(), KeyDefect> + Sync,
    ) -> Result<Vec<InvalidKey>> {
        let method = scheme.resolve(self.method())?;
        let verdicts = match self.executor() {
            Executor::Cpu(pool) => {
                let refused = cpu::run(pool, count, inputs, outputs, reference)?;
                return Ok(refused.into_iter().map(|(index, defect)| InvalidKey { index, defect }).collect());
            }
            Executor::Device(runtime) => {
                let extent = Extent { crews: self.crews, ..Extent::of_operations(count) };
                runtime.run(extent, inputs, outputs, |pass, from, to| plan(pass, method, from, to))?
            }
        };
        let invalid_key = |(index, verdict)| match scheme.0.defect(verdict) {
            Some(defect) => Ok(InvalidKey { index, defect }),
            None => Err(Error::device(format!("record {index} came back with the unknown verdict {verdict}"))),
        };
        verdicts.into_iter().map(invalid_key).collect()
    }
}
