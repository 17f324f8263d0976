//! One key for whole batches: a table of one, whose row also has what the kernels for one key need.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::call::Input;
use super::outcome::{Decapsulated, Encapsulated};
use super::{operations, preparation};
use crate::data::kind::Kind;
use crate::data::memory::{Memory, OwnedMemory};
use crate::data::{Ciphertexts, Error, OwnedRecord, Record, Result, Scheme, kind};
use crate::engine::{Engine, Refusal, ResidentKeys};
use crate::runtime::Source;

/// A public key that has been checked and expanded, and stays on the device. [`Engine::prepare_public`] makes one.
/// It is cheap to clone.
///
/// A key of eFrodoKEM counts its ciphertexts, with those of its clones, and refuses to pass the scheme's
/// [limit](crate::AnyScheme::most_ciphertexts).
#[derive(Clone)]
pub struct PreparedPublicKey<S> {
    scheme: S,
    record: Arc<OwnedRecord<S, kind::PublicKey>>,
    pub(crate) key: Arc<ResidentKeys>,
    /// Why it cannot be encapsulated to. A valid secret key can hold such a public key, and still decapsulates.
    refusal: Option<Refusal>,
    /// The ciphertexts that it has been asked for, in a scheme that limits them.
    ciphertexts: Arc<AtomicUsize>,
}

impl<S: Scheme> PreparedPublicKey<S> {
    pub(crate) fn new(engine: &Engine, key: Record<'_, S, kind::PublicKey>) -> Result<Self> {
        let prepared = Self::expand(engine, key)?;
        prepared.require_valid().map(|()| prepared)
    }

    fn expand(engine: &Engine, key: Record<'_, S, kind::PublicKey>) -> Result<Self> {
        let refusal = operations::public_keys(key.scheme().any()).check(key.as_bytes()).err();
        let (scheme, record) = (key.scheme(), Arc::new(key.into()));
        Ok(Self { scheme, record, key: make_resident(engine, key)?, refusal, ciphertexts: Arc::default() })
    }

    /// The scheme.
    pub fn scheme(&self) -> S {
        self.scheme
    }

    /// The key in the scheme's standard bytes.
    pub fn as_record(&self) -> Record<'_, S, kind::PublicKey> {
        self.record.as_record()
    }

    /// Encapsulates `count` times to this key.
    pub fn encapsulate(&self, count: usize) -> Result<Encapsulated<S>> {
        let mut sent = Encapsulated::empty(self.scheme);
        self.encapsulate_into(count, &mut sent).map(|()| sent)
    }

    /// Encapsulates `count` times to this key, in place of what `sent` held.
    pub fn encapsulate_into(&self, count: usize, sent: &mut Encapsulated<S, impl OwnedMemory>) -> Result {
        self.admit(count).inspect_err(|_| sent.clear())?;
        self.encapsulate_with(Input::FreshCoins(count), sent).inspect_err(|_| self.take_back(count))
    }

    /// Encapsulates without counting the ciphertexts.
    pub(crate) fn encapsulate_with(&self, coins: Input<'_>, sent: &mut Encapsulated<S, impl OwnedMemory>) -> Result {
        sent.fill(&self.key.engine, self.scheme.any(), [Input::Prepared(&self.key), coins])
    }

    pub(crate) fn require_valid(&self) -> Result {
        self.refusal.map_or(Ok(()), |refusal| Err(refusal.at(0)))
    }

    /// Counts `count` more ciphertexts, unless the key is invalid or they would pass the scheme's limit.
    pub(crate) fn admit(&self, count: usize) -> Result {
        self.require_valid()?;
        let scheme = self.scheme.any();
        let Some((most, salted)) = scheme.most_ciphertexts().zip(scheme.0.salted_set()) else { return Ok(()) };
        let within_limit = |made: usize| made.checked_add(count).filter(|&total| total <= most);
        let counted = self.ciphertexts.fetch_update(Relaxed, Relaxed, within_limit);
        counted.map(drop).map_err(|_| Error::TooManyCiphertexts { scheme, most, salted })
    }

    /// Takes back ciphertexts that were admitted and then not made.
    pub(crate) fn take_back(&self, count: usize) {
        if self.scheme.any().most_ciphertexts().is_some() {
            self.ciphertexts.fetch_sub(count, Relaxed);
        }
    }
}

/// A secret key that has been checked and expanded, and stays on the device. [`Engine::prepare`] makes one.
/// It is cheap to clone, and is wiped when the last clone is dropped.
#[derive(Clone)]
pub struct PreparedSecretKey<S> {
    public: PreparedPublicKey<S>,
    pub(crate) key: Arc<ResidentKeys>,
}

impl<S: Scheme> PreparedSecretKey<S> {
    pub(crate) fn new(engine: &Engine, key: Record<'_, S, kind::SecretKey>) -> Result<Self> {
        let (scheme, bytes) = (key.scheme().any(), key.as_bytes());
        operations::secret_keys(scheme).check(bytes).map_err(|refusal| refusal.at(0))?;
        let public = PreparedPublicKey::expand(engine, Record::whole(key.scheme(), &scheme.0.public_key_of(bytes)))?;
        Ok(Self { key: make_resident(engine, key)?, public })
    }

    /// The public key that belongs to it. A secret key can be valid though that part is not, so encapsulating to it can
    /// still give [`Error::InvalidKey`].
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
        received.fill(&self.key.engine, self.public.scheme.any(), [Input::Prepared(&self.key), ciphertexts.input()])
    }
}

/// The CPU checks one key sooner than the GPU would, so the caller has done that.
fn make_resident<K: Kind>(engine: &Engine, key: Record<'_, impl Scheme, K>) -> Result<Arc<ResidentKeys>> {
    let (scheme, bytes) = (key.scheme().any(), Source::Ordinary(key.as_bytes()));
    let resident = preparation::table_of_one::<K>(engine, scheme);
    resident.fill_rows(&preparation::prepare_checked::<K>(scheme), bytes)?.0.add(std::iter::empty());
    Ok(Arc::new(resident))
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
