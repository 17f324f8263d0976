//! Sealing and opening batches of messages.

use std::collections::BTreeMap;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use tensorkem::hpke::{self, Aead, Kdf, Keys};
use tensorkem::kind::{KeyMaterial, PublicKey, SecretKey};
use tensorkem::{AnyScheme, Error, KeyTable};

use crate::errors::{InvalidRecordError, Result, raise};
use crate::inputs::{Indices, Records};
use crate::kem::Kem;
use crate::prepared::{PreparedPublicKey, PreparedSecretKey};
use crate::tables::{PublicKeyTable, SecretKeyTable};

/// HPKE in base mode, over X-Wing or ML-KEM. A sealed record is the encapsulated key and then the ciphertext.
///
/// `kdf` is "hkdf-sha256", "hkdf-sha384" or "shake256", and `aead` is "aes-128-gcm", "aes-256-gcm" or
/// "chacha20-poly1305". Every key that is derived is bound to `info`.
///
/// A call's `keys` are a prepared key, a batch with a key for each message, or a table beside `indices`. Its `aad` is
/// associated data for the whole batch, or a list with some for each message. A message has at most 64 MiB.
///
/// If some records fail, the call raises `InvalidRecordError`, which has the results of the others.
#[pyclass(module = "tensorkem", frozen)]
pub struct Hpke {
    kem: Kem,
    kdf: Kdf,
    aead: Aead,
    info: Vec<u8>,
}

#[derive(FromPyObject)]
enum Aad {
    #[pyo3(annotation = "bytes")]
    ForAll(PyBackedBytes),
    #[pyo3(annotation = "list[bytes]")]
    ForEach(Vec<PyBackedBytes>),
}

/// The keys of a call, as its arguments give them.
enum GivenKeys<'a, K> {
    One(Keys<'a, K>),
    Each(Records<K>),
    Table(&'a KeyTable<AnyScheme, K>, Indices),
}

type Call<K> = fn(&hpke::Hpke<'_>, Keys<'_, K>, &[&[u8]]) -> tensorkem::Result<hpke::Records>;

#[pymethods]
impl Hpke {
    #[new]
    #[pyo3(signature = (kem, kdf="hkdf-sha256", aead="aes-256-gcm", *, info=None))]
    fn new(kem: &Kem, kdf: &str, aead: &str, info: Option<PyBackedBytes>) -> Result<Self> {
        hpke::require_support(kem.scheme)?;
        let info = info.map(|info| info.to_vec()).unwrap_or_default();
        Ok(Self { kem: kem.clone(), kdf: kdf.parse()?, aead: aead.parse()?, info })
    }

    /// Encrypts each message, and returns the sealed records.
    #[pyo3(signature = (keys, messages, *, indices=None, aad=None))]
    fn seal(
        &self,
        keys: &Bound<'_, PyAny>,
        messages: Vec<Bound<'_, PyBytes>>,
        indices: Option<&Bound<'_, PyAny>>,
        aad: Option<Aad>,
    ) -> Result<Vec<Py<PyBytes>>> {
        let one = keys.cast::<PreparedPublicKey>().ok().map(|key| (&key.get().key).into());
        let table = keys.cast::<PublicKeyTable>().ok().map(|table| &table.get().0.keys);
        let given = self.keys::<PublicKey>(keys, one, table, indices)?;
        self.run(keys.py(), given, &borrow(&messages), aad, |hpke, keys, messages| hpke.seal(keys, messages))
    }

    /// Decrypts each sealed record, and returns the messages. Like any bytes, they are not wiped.
    #[pyo3(signature = (keys, sealed, *, indices=None, aad=None))]
    fn open(
        &self,
        keys: &Bound<'_, PyAny>,
        sealed: Vec<Bound<'_, PyBytes>>,
        indices: Option<&Bound<'_, PyAny>>,
        aad: Option<Aad>,
    ) -> Result<Vec<Py<PyBytes>>> {
        let one = keys.cast::<PreparedSecretKey>().ok().map(|key| (&key.get().key).into());
        let table = keys.cast::<SecretKeyTable>().ok().map(|table| &table.get().0.keys);
        let given = self.keys::<SecretKey>(keys, one, table, indices)?;
        self.run(keys.py(), given, &borrow(&sealed), aad, |hpke, keys, sealed| hpke.open(keys, sealed))
    }

    fn __repr__(&self) -> String {
        format!("<tensorkem.Hpke: {}, {}, {}>", self.kem.scheme, self.kdf, self.aead)
    }
}

impl Hpke {
    /// `one` and `table` are what `keys` is, if it is either.
    fn keys<'a, K: KeyMaterial<Key = K>>(
        &self,
        keys: &Bound<'_, PyAny>,
        one: Option<Keys<'a, K>>,
        table: Option<&'a KeyTable<AnyScheme, K>>,
        indices: Option<&Bound<'_, PyAny>>,
    ) -> Result<GivenKeys<'a, K>> {
        Ok(match (one, table, indices) {
            (_, Some(table), Some(indices)) => GivenKeys::Table(table, Indices::of(&self.kem, indices)?),
            (Some(key), _, None) => GivenKeys::One(key),
            (None, None, None) => GivenKeys::Each(Records::of(&self.kem, "keys", keys)?),
            _ => raise!(PyTypeError, "`indices` must be given with a table of {}s, and only with one", K::NAME),
        })
    }

    fn run<K: KeyMaterial<Key = K>>(
        &self,
        py: Python<'_>,
        keys: GivenKeys<'_, K>,
        records: &[&[u8]],
        aad: Option<Aad>,
        call: Call<K>,
    ) -> Result<Vec<Py<PyBytes>>> {
        let each: Vec<&[u8]>;
        let suite = hpke::Hpke::new(self.kdf, self.aead).with_info(&self.info);
        let hpke = match &aad {
            None => suite,
            Some(Aad::ForAll(aad)) => suite.with_aad(aad),
            Some(Aad::ForEach(aad)) => {
                each = aad.iter().map(|aad| &**aad).collect();
                suite.with_aad_each(&each)
            }
        };
        let scheme = self.kem.scheme;
        let call = |keys: Keys<'_, K>| match keys.scheme() {
            theirs if theirs != scheme => Err(Error::SchemeMismatch(scheme, theirs).into()),
            _ => Ok(call(&hpke, keys, records)?),
        };
        let bytes = records.iter().map(|record| record.len() + scheme.sizes().ciphertext).sum();
        let results = self.kem.engine.run(py, bytes, || match keys {
            GivenKeys::One(key) => call(key),
            GivenKeys::Each(keys) => keys.with(|keys| call((&self.kem.engine.engine, keys).into())),
            GivenKeys::Table(table, indices) => indices.with(|indices| call((table, indices).into())),
        })?;
        deliver(py, &results)
    }
}

/// Only bytes can be read without the GIL and without a copy, which nothing would wipe.
fn borrow<'a>(records: &'a [Bound<'_, PyBytes>]) -> Vec<&'a [u8]> {
    records.iter().map(PyBytesMethods::as_bytes).collect()
}

fn deliver(py: Python<'_>, results: &hpke::Records) -> Result<Vec<Py<PyBytes>>> {
    let succeeded = results.iter().enumerate().filter_map(|(place, result)| Some((place, result.ok()?)));
    let (valid, list): (Vec<_>, Vec<_>) =
        succeeded.map(|(place, bytes)| (place, PyBytes::new(py, bytes).unbind())).unzip();
    let Some(first) = results.failures().first() else { return Ok(list) };
    let reasons =
        BTreeMap::from_iter(results.failures().iter().map(|failure| (failure.index, failure.defect.to_string())));
    let total = if reasons.len() > 1 { format!(" ({} such records in all)", reasons.len()) } else { String::new() };
    Err(InvalidRecordError::new_err((format!("{first}{total}"), reasons, valid, list)).into())
}
