//! The three operations, once for all their public forms: each checks its arguments, then hands them to the scheme's
//! launch plan or to its CPU code.

use crate::batch::whole_records;
use crate::kind::{self, Kind};
use crate::memory::{Memory, OwnedMemory};
use crate::runtime::{Columns, Extent, Input, Pass, Purpose, Records, Source, Storage, ZeroCheck};
use crate::schemes::ChunkKeys;
use crate::{AnyScheme, Batch, Ciphertexts, Decapsulated, Encapsulated, Engine, Error, InvalidKey, KeyDefect};
use crate::{Method, PublicKeys, Result, Scheme, SecretKeys, prepared, seeds};

/// Seeds that were filled in place have not been checked yet. Their first few tell what kind of file they came from.
const SEEDS_CHECKED_AGAIN: usize = 16;

/// Where a batch's randomness comes from.
#[derive(Clone, Copy)]
pub(crate) enum Coins<'a> {
    /// One new seed from the operating system, expanded for this many records.
    Fresh(usize),
    /// The same, from a seed that a test can give again.
    #[cfg(test)]
    Repeatable(usize, [u8; 64]),
    /// The caller's records.
    Given(&'a [u8]),
    /// The caller's seeds, of this scheme.
    Seeds(AnyScheme, Source<'a>),
}

impl<'a> Coins<'a> {
    /// The number of records, and the input that supplies them.
    pub fn open(self, scheme: AnyScheme, operation: &'static str, record_bytes: usize) -> Result<(usize, Input<'a>)> {
        let purpose = Purpose { scheme: scheme.name(), operation };
        let source = match self {
            Self::Fresh(count) => return Ok((count, Input::fresh_coins(purpose, record_bytes)?)),
            #[cfg(test)]
            Self::Repeatable(count, seed) => {
                let seed = crate::runtime::CoinSeed::repeatable(seed, purpose);
                return Ok((count, Input::Coins { seed, record_bytes }));
            }
            Self::Given(bytes) => Source::Ordinary(bytes),
            Self::Seeds(theirs, source) => {
                theirs.require(scheme)?;
                let first = source.slice(0..source.len().min(SEEDS_CHECKED_AGAIN * record_bytes));
                seeds::require_raw(scheme, first.on_host().unwrap_or_default()).map(|()| source)?
            }
        };
        let count = whole_records(scheme, "record of coins", record_bytes, source.len())?;
        Ok((count, Input::Records { source, record_bytes, secret: true }))
    }
}

/// An input whose records must not be all zeros, in an operation that has no way to refuse one record alone.
#[derive(Clone, Copy)]
pub(crate) struct Nonzero {
    what: &'static str,
    check: ZeroCheck<()>,
}

impl Nonzero {
    /// For input number `input`, whose records are of kind `K`.
    pub fn input<K: Kind>(scheme: AnyScheme, input: usize) -> Self {
        let (record_bytes, public_at) = (K::bytes(scheme.sizes()), (!K::SECRET).then_some(0));
        Self { what: K::NAME, check: ZeroCheck { input, record_bytes, public_at, cause: () } }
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
    One { public_key: &'a [Storage], public_key_bytes: usize },
}

impl<'a> Keys<'a> {
    pub fn each(keys: &'a Batch<impl Scheme, impl Kind, impl Memory>) -> Self {
        Self { scheme: keys.scheme().any(), records: keys.input(), mode: Mode::Each { count: keys.len() } }
    }

    /// A prepared key and its public key, which may be itself. Each has a copy for each of the engine's devices.
    pub fn one(scheme: AnyScheme, key: &'a [Storage], public_key: &'a [Storage]) -> Self {
        let mode = Mode::One { public_key, public_key_bytes: scheme.sizes().public_key };
        Self { scheme, records: Input::Replicated(key), mode }
    }
}

impl<'a> Mode<'a> {
    fn require_count(self, records: usize) -> Result {
        match self {
            Self::Each { count } if count != records => Err(Error::CountMismatch { keys: count, records }),
            _ => Ok(()),
        }
    }

    /// For keys that are the first input. A prepared key was checked when it was prepared.
    fn zero_check(self, record_bytes: usize, public_at: usize) -> Option<ZeroCheck<KeyDefect>> {
        let check = ZeroCheck { input: 0, record_bytes, public_at: Some(public_at), cause: KeyDefect::AllZeros };
        matches!(self, Self::Each { .. }).then_some(check)
    }

    /// Runs the scheme's own `check` of a key on the CPU, unless the key is prepared.
    fn check_each(self, check: impl FnOnce() -> Result<(), KeyDefect>) -> Result<(), KeyDefect> {
        if matches!(self, Self::Each { .. }) { check() } else { Ok(()) }
    }

    fn resident(self) -> Input<'a> {
        match self {
            Self::Each { .. } => Input::ABSENT,
            Self::One { public_key, .. } => Input::Replicated(public_key),
        }
    }

    fn of_chunk(self, records: Records, resident: Records) -> ChunkKeys {
        let expansion = match self {
            Self::Each { .. } => None,
            Self::One { public_key_bytes, .. } => Some(prepared::expansion(resident, public_key_bytes)),
        };
        ChunkKeys { records, expansion }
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
            let seeds = matches!(coins, Coins::Seeds(..)).then(|| Nonzero::input::<kind::Seed>(scheme, 0));
            let (count, coins) = coins.open(scheme, "keygen", scheme.sizes().keygen_coins)?;
            self.run_all(
                scheme,
                count,
                seeds,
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
            let (count, coins) = coins.open(scheme, "encaps", scheme.sizes().encaps_coins)?;
            mode.require_count(count)?;
            let outputs = [ciphertexts.output(self.runtime(), count)?, shared_secrets.output(self.runtime(), count)?];
            self.run(
                scheme,
                count,
                mode.zero_check(scheme.sizes().public_key, 0),
                ([records, mode.resident(), coins], outputs),
                |pass, method, [records, resident, coins], [ciphertexts, secrets]| {
                    family.plan_encapsulate(
                        pass,
                        method,
                        mode.of_chunk(records, resident),
                        coins,
                        ciphertexts,
                        secrets,
                    );
                },
                |[key, _, coins], [ciphertext, secret]| {
                    mode.check_each(|| family.check_public_key(key))?;
                    family.encapsulate(key, coins, ciphertext, secret);
                    Ok(())
                },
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
                mode.zero_check(scheme.sizes().secret_key, family.public_part_at()),
                ([records, mode.resident(), ciphertexts.input()], [shared_secrets.output(self.runtime(), count)?]),
                |pass, method, [records, resident, ciphertexts], [secrets]| {
                    family.plan_decapsulate(pass, method, mode.of_chunk(records, resident), ciphertexts, secrets)
                },
                |[key, _, ciphertext], [secret]| {
                    mode.check_each(|| family.check_secret_key(key))?;
                    family.decapsulate(key, ciphertext, secret);
                    Ok(())
                },
            )
        })
    }

    /// [`run`](Self::run), for work that succeeds or fails as a whole.
    pub(crate) fn run_all<const I: usize, const O: usize>(
        &self,
        scheme: AnyScheme,
        count: usize,
        nonzero: Option<Nonzero>,
        columns: Columns<'_, '_, I, O>,
        plan: impl Fn(&mut Pass, Method, [Records; I], [Records; O]),
        reference: impl Fn([&[u8]; I], [&mut [u8]; O]) + Sync,
    ) -> Result {
        let method = scheme.resolve(self.method())?;
        let plan = |pass: &mut Pass, from, to| plan(pass, method, from, to);
        let zeros = nonzero.map(|nonzero| nonzero.check);
        let indices = self.executor().run_all(self.extent(count), columns, zeros, plan, reference)?;
        match nonzero {
            Some(Nonzero { what, .. }) if !indices.is_empty() => Err(Error::AllZeros { what, indices }),
            _ => Ok(()),
        }
    }

    /// Runs an operation by this engine's method, and returns the keys that it refuses.
    fn run<const I: usize, const O: usize>(
        &self,
        scheme: AnyScheme,
        count: usize,
        zeros: Option<ZeroCheck<KeyDefect>>,
        columns: Columns<'_, '_, I, O>,
        plan: impl Fn(&mut Pass, Method, [Records; I], [Records; O]),
        reference: impl Fn([&[u8]; I], [&mut [u8]; O]) -> Result<(), KeyDefect> + Sync,
    ) -> Result<Vec<InvalidKey>> {
        let method = scheme.resolve(self.method())?;
        let explain = |index: usize, verdict: u8| {
            let unknown = || Error::device(format!("record {index} came back with the unknown verdict {verdict}"));
            scheme.0.defect(verdict).ok_or_else(unknown)
        };
        let plan = |pass: &mut Pass, from, to| plan(pass, method, from, to);
        let refused = self.executor().run(self.extent(count), columns, zeros, plan, reference, explain)?;
        Ok(refused.into_iter().map(|(index, defect)| InvalidKey { index, defect }).collect())
    }

    fn extent(&self, count: usize) -> Extent {
        Extent { crews: self.crews, ..Extent::of_operations(count) }
    }
}
