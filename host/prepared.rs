//! One key for whole batches.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::kind::{self, Kind};
use crate::memory::{Memory, OwnedMemory};
use crate::operations::{Coins, Keys};
use crate::runtime::{ALIGNMENT, Extent, Global, Input, Output, Pass, Place, Records, Runtime, Source, Storage};
use crate::{AnyScheme, Ciphertexts, Decapsulated, Encapsulated, Engine, InvalidKey, KeyDefect, OwnedRecord, Record};
use crate::{Error, Result, Scheme};

/// A public key that has been checked and expanded, and stays on the device. [`Engine::prepare_public`] makes one.
/// It is cheap to clone.
///
/// A key of eFrodoKEM counts its ciphertexts, with those of its clones, and refuses to pass the scheme's
/// [limit](AnyScheme::most_ciphertexts).
#[derive(Clone)]
pub struct PreparedPublicKey<S> {
    scheme: S,
    pub(crate) key: Arc<Resident>,
}

impl<S: Scheme> PreparedPublicKey<S> {
    pub(crate) fn new(engine: &Engine, key: Record<'_, S, kind::PublicKey>) -> Result<Self> {
        let prepared = Self::expand(engine, key)?;
        prepared.key.require_valid().map(|()| prepared)
    }

    fn expand(engine: &Engine, key: Record<'_, S, kind::PublicKey>) -> Result<Self> {
        let (scheme, AnyScheme(family)) = (key.scheme(), key.scheme().any());
        let plan = |pass: &mut Pass, key, expansion| family.plan_expansion(pass, key, expansion);
        let defect = scheme.any().check_public_key(key.as_bytes()).err();
        Ok(Self { scheme, key: Arc::new(Resident::new(engine, key, defect, family.expansion_bytes(), plan)?) })
    }

    /// The scheme.
    pub fn scheme(&self) -> S {
        self.scheme
    }

    /// The key in the scheme's standard bytes.
    pub fn as_record(&self) -> Record<'_, S, kind::PublicKey> {
        Record::whole(self.scheme, self.key.bytes())
    }

    /// Encapsulates `count` times to this key.
    pub fn encapsulate(&self, count: usize) -> Result<Encapsulated<S>> {
        let mut sent = Encapsulated::empty(self.scheme);
        self.encapsulate_into(count, &mut sent).map(|()| sent)
    }

    /// Encapsulates `count` times to this key, in place of what `sent` held.
    pub fn encapsulate_into(&self, count: usize, sent: &mut Encapsulated<S, impl OwnedMemory>) -> Result {
        self.key.count_ciphertexts(count).inspect_err(|_| sent.clear())?;
        self.key.encapsulate(Coins::Fresh(count), sent).inspect_err(|_| self.key.uncount_ciphertexts(count))
    }
}

/// A secret key that has been checked and expanded, and stays on the device. [`Engine::prepare`] makes one.
/// It is cheap to clone, and is wiped when the last clone is dropped.
#[derive(Clone)]
pub struct PreparedSecretKey<S> {
    public: PreparedPublicKey<S>,
    pub(crate) key: Arc<Resident>,
}

impl<S: Scheme> PreparedSecretKey<S> {
    pub(crate) fn new(engine: &Engine, key: Record<'_, S, kind::SecretKey>) -> Result<Self> {
        let (AnyScheme(family), bytes) = (key.scheme().any(), key.as_bytes());
        key.scheme().any().check_secret_key(bytes).map_err(InvalidKey::alone)?;
        let public = PreparedPublicKey::expand(engine, Record::whole(key.scheme(), &family.public_key_of(bytes)))?;
        let secret = Resident::new(engine, key, None, 0, |_, _, _| {})?;
        Ok(Self { key: Arc::new(Resident { public: Some(public.key.clone()), ..secret }), public })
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
        self.key.decapsulate(ciphertexts, received)
    }
}

/// Where a resident key of `key_bytes` has what its scheme worked out from it.
pub(crate) fn expansion(resident: Records, key_bytes: usize) -> Global<u8> {
    resident.field(expansion_offset(key_bytes)).get(0)
}

fn expansion_offset(key_bytes: usize) -> usize {
    key_bytes.next_multiple_of(ALIGNMENT)
}

/// A prepared key of either kind, without its type.
pub(crate) struct Resident {
    pub engine: Engine,
    pub scheme: AnyScheme,
    /// The key in the scheme's standard bytes, for work on the CPU.
    standard: Storage,
    /// What the launch plans read, on each device: the key, and then its [`expansion`].
    on_devices: Vec<Storage>,
    /// A secret key's public key, since decapsulation encrypts again.
    public: Option<Arc<Resident>>,
    /// Why it cannot be encapsulated to. A valid secret key can hold such a public key, and still decapsulates.
    defect: Option<KeyDefect>,
    /// The ciphertexts that it has been asked for, in a scheme that limits them.
    ciphertexts: AtomicUsize,
}

impl Resident {
    /// Puts the key on each device, and has `expand` make `expansion_bytes` of it there.
    fn new<K: Kind>(
        engine: &Engine,
        key: Record<'_, impl Scheme, K>,
        defect: Option<KeyDefect>,
        expansion_bytes: usize,
        expand: impl Fn(&mut Pass, Global<u8>, Global<u8>),
    ) -> Result<Self> {
        let (source, secret) = (Source::Ordinary(key.as_bytes()), K::SECRET);
        let record_bytes = expansion_offset(source.len()) + expansion_bytes;
        let put_on = |device: Runtime| {
            let mut storage = Storage::empty(Place::Device, secret);
            let input = Input::Records { source, record_bytes: source.len(), secret };
            let output = Output { target: storage.resize(Some(&device), record_bytes)?, record_bytes, secret };
            device.run(Extent::of_operations(1), [input], [output], |pass, [key], [resident]| {
                pass.copy(key, resident, source.len());
                expand(pass, key.get(0), expansion(resident, source.len()));
            })?;
            Ok(storage)
        };
        let devices = engine.runtime().map_or(Ok(Vec::new()), Runtime::each_device)?;
        let on_devices = devices.into_iter().map(put_on).collect::<Result<_>>()?;
        let standard = OwnedRecord::from(key).into_storage();
        let (engine, scheme) = (engine.clone(), key.scheme().any());
        Ok(Self { engine, scheme, standard, on_devices, public: None, defect, ciphertexts: AtomicUsize::new(0) })
    }

    pub fn bytes(&self) -> &[u8] {
        self.standard.host_bytes()
    }

    /// Counts `count` more ciphertexts, unless they would pass the scheme's limit.
    pub fn count_ciphertexts(&self, count: usize) -> Result {
        let Some((most, salted)) = self.scheme.most_ciphertexts().zip(self.scheme.0.salted_set()) else {
            return Ok(());
        };
        let within_limit = |made: usize| made.checked_add(count).filter(|&total| total <= most);
        let counted = self.ciphertexts.fetch_update(Relaxed, Relaxed, within_limit);
        counted.map(drop).map_err(|_| Error::TooManyCiphertexts { scheme: self.scheme, most, salted })
    }

    /// Takes back ciphertexts that were counted and then not made.
    pub fn uncount_ciphertexts(&self, count: usize) {
        if self.scheme.most_ciphertexts().is_some() {
            self.ciphertexts.fetch_sub(count, Relaxed);
        }
    }

    pub fn require_valid(&self) -> Result {
        self.defect.map_or(Ok(()), |defect| Err(InvalidKey::alone(defect).into()))
    }

    /// The CPU back end has no device, and reads the standard bytes.
    fn copies(&self) -> &[Storage] {
        if self.on_devices.is_empty() { std::slice::from_ref(&self.standard) } else { &self.on_devices }
    }

    fn keys(&self) -> Keys<'_> {
        Keys::one(self.scheme, self.copies(), self.public.as_deref().unwrap_or(self).copies())
    }

    pub fn encapsulate(&self, coins: Coins<'_>, sent: &mut Encapsulated<impl Scheme, impl OwnedMemory>) -> Result {
        self.require_valid().inspect_err(|_| sent.clear())?;
        self.engine.run_encapsulate(self.keys(), coins, sent)
    }

    pub fn decapsulate<S: Scheme>(
        &self,
        ciphertexts: &Ciphertexts<S, impl Memory>,
        received: &mut Decapsulated<S, impl OwnedMemory>,
    ) -> Result {
        self.engine.run_decapsulate(self.keys(), ciphertexts, received)
    }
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
