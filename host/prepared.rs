//! One key for whole batches.

use std::fmt::{self, Debug};

use crate::kind::{self, Kind};
use crate::memory::{Device, Memory, OwnedMemory};
use crate::operations::{Coins, Keys};
use crate::runtime::{Extent, Output, Place, Storage};
use crate::{
    Batch, Ciphertexts, Decapsulated, Encapsulated, Engine, InvalidKey, KeyDefect, Record, Result, Scheme, SecretKeys,
};

/// A public key that has been checked and expanded, and stays on the device. [`Engine::prepare_public`] makes one.
pub struct PreparedPublicKey<S> {
    pub(crate) engine: Engine,
    pub(crate) scheme: S,
    /// What the scheme's launch plan made of the key or, on the CPU back end, the key itself.
    expanded: Storage,
    /// Why it cannot be encapsulated to. A valid secret key can hold such a public key, and still decapsulates.
    defect: Option<KeyDefect>,
}

impl<S: Scheme> PreparedPublicKey<S> {
    pub(crate) fn new(engine: &Engine, key: Record<'_, S, kind::PublicKey>) -> Result<Self> {
        let prepared = Self::expand(engine, key)?;
        prepared.keys()?;
        Ok(prepared)
    }

    fn expand(engine: &Engine, key: Record<'_, S, kind::PublicKey>) -> Result<Self> {
        let scheme = key.scheme();
        let expanded = match engine.runtime() {
            None => Storage::from_vec(key.as_bytes().to_vec(), false),
            Some(runtime) => {
                let (family, mut expanded) = (scheme.any().0, Storage::empty(Place::Device, false));
                let (key, record_bytes) = (alone(key)?, family.prepared_bytes());
                let output =
                    Output { target: expanded.resize(Some(runtime), record_bytes)?, record_bytes, secret: false };
                runtime.run(Extent::of_operations(1), [key.input()], [output], |pass, [key], [prepared]| {
                    family.plan_prepare(pass, key.get(0), prepared.get(0));
                })?;
                expanded
            }
        };
        Ok(Self {
            engine: engine.clone(),
            scheme,
            expanded,
            defect: scheme.any().0.check_public_key(key.as_bytes()).err(),
        })
    }

    /// The scheme.
    pub fn scheme(&self) -> S {
        self.scheme
    }

    /// Encapsulates `count` times to this key.
    pub fn encapsulate(&self, count: usize) -> Result<Encapsulated<S>> {
        let mut sent = Encapsulated::empty(self.scheme);
        self.encapsulate_into(count, &mut sent).map(|()| sent)
    }

    /// Encapsulates `count` times to this key, in place of what `sent` held.
    pub fn encapsulate_into(&self, count: usize, sent: &mut Encapsulated<S, impl OwnedMemory>) -> Result {
        self.engine.run_encapsulate(self.keys().inspect_err(|_| sent.clear())?, Coins::Fresh(count), sent)
    }

    pub(crate) fn keys(&self) -> Result<Keys<'_>> {
        match self.defect {
            Some(defect) => Err(InvalidKey { index: 0, defect }.into()),
            None => Ok(Keys::one(self.scheme.any(), self.expanded.source(), self.expanded.source())),
        }
    }
}

/// A secret key that has been checked and expanded, and stays on the device. [`Engine::prepare`] makes one.
pub struct PreparedSecretKey<S> {
    public: PreparedPublicKey<S>,
    secret: SecretKeys<S, Device>,
}

impl<S: Scheme> PreparedSecretKey<S> {
    pub(crate) fn new(engine: &Engine, key: Record<'_, S, kind::SecretKey>) -> Result<Self> {
        let family = key.scheme().any().0;
        family.check_secret_key(key.as_bytes()).map_err(|defect| InvalidKey { index: 0, defect })?;
        let public = PreparedPublicKey::expand(
            engine,
            Record::from_slice(key.scheme(), &family.public_key_of(key.as_bytes()))?,
        )?;
        Ok(Self { public, secret: engine.copy(&alone(key)?)? })
    }

    /// The public key that belongs to it. ML-KEM does not check that part of a secret key, so encapsulating to it can
    /// still give [`Error::InvalidKey`](crate::Error::InvalidKey).
    pub fn public(&self) -> &PreparedPublicKey<S> {
        &self.public
    }

    /// Decapsulates every ciphertext with this key.
    pub fn decapsulate(&self, ciphertexts: &Ciphertexts<S, impl Memory>) -> Result<Decapsulated<S>> {
        let mut received = Decapsulated::empty(self.public.scheme);
        self.decapsulate_into(ciphertexts, &mut received).map(|()| received)
    }

    /// Decapsulates every ciphertext with this key, in place of what `received` held.
    pub fn decapsulate_into(
        &self,
        ciphertexts: &Ciphertexts<S, impl Memory>,
        received: &mut Decapsulated<S, impl OwnedMemory>,
    ) -> Result {
        let keys = Keys::one(self.public.scheme.any(), self.secret.source(), self.public.expanded.source());
        self.public.engine.run_decapsulate(keys, ciphertexts, received)
    }
}

fn alone<S: Scheme, K: Kind>(record: Record<'_, S, K>) -> Result<Batch<S, K, impl Memory>> {
    Batch::from_slice(record.scheme(), record.as_bytes())
}

impl<S: Scheme> Debug for PreparedPublicKey<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "PreparedPublicKey({})", self.scheme.any())
    }
}

impl<S: Scheme> Debug for PreparedSecretKey<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "PreparedSecretKey({}, redacted)", self.public.scheme.any())
    }
}
