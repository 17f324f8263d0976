#![doc = include_str!("../../docs/key-files.md")]

mod asn1;
mod der_stream;
mod pem_stream;
mod reader;

use pkcs8::der;
use pkcs8::der::pem::{self, LineEnding};
use subtle::ConstantTimeEq;
use tensorkem_device::hash::SEED_BYTES;
use zeroize::Zeroizing;

use self::asn1::{Algorithm, Private};
pub use self::reader::Reader;
use crate::memory::HostMemory;
use crate::{AnyScheme, Error, PublicKeys, Result, Scheme, SecretKeys, Seeds};

/// How a file holds its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// Text, with a block for each key.
    Pem,
    /// Bytes, with the keys end to end.
    Der,
}

const PUBLIC_LABEL: &str = "PUBLIC KEY";
const PRIVATE_LABEL: &str = "PRIVATE KEY";

/// Why a key cannot be read or written.
type Reason = String;

/// Fails unless the scheme has key files, as ML-KEM alone does.
pub fn require_support(scheme: impl Scheme) -> Result {
    Algorithm::of(scheme.any()).map(drop)
}

/// Each key as a SubjectPublicKeyInfo.
pub fn encode_public_keys(keys: &PublicKeys<impl Scheme, impl HostMemory>, encoding: Encoding) -> Result<Vec<u8>> {
    let algorithm = Algorithm::of(keys.scheme().any())?;
    let documents = keys.iter().map(|key| algorithm.encode_public(key.as_bytes()));
    join(documents, PUBLIC_LABEL, encoding).map(|mut file| std::mem::take(&mut *file))
}

/// Each seed as a PKCS#8 key of the `seed` form, which RFC 9935 recommends.
pub fn encode_seeds(seeds: &Seeds<impl Scheme, impl HostMemory>, encoding: Encoding) -> Result<Zeroizing<Vec<u8>>> {
    encode_private(seeds.scheme().any(), seeds.iter().map(|seed| Private::Seed(seed.as_bytes())), encoding)
}

/// Each key as a PKCS#8 key of the `expandedKey` form.
pub fn encode_secret_keys(
    keys: &SecretKeys<impl Scheme, impl HostMemory>,
    encoding: Encoding,
) -> Result<Zeroizing<Vec<u8>>> {
    encode_private(keys.scheme().any(), keys.iter().map(|key| Private::Expanded(key.as_bytes())), encoding)
}

/// Each seed, with the key that [it stands for](crate::Engine::keygen_from_seeds), as a PKCS#8 key of the `both` form.
pub fn encode_seeds_and_keys<S: Scheme>(
    seeds: &Seeds<S, impl HostMemory>,
    keys: &SecretKeys<S, impl HostMemory>,
    encoding: Encoding,
) -> Result<Zeroizing<Vec<u8>>> {
    let scheme = seeds.scheme().any();
    require_support(scheme).and(scheme.require(keys.scheme()))?;
    let pairs = || seeds.iter().zip(keys.iter()).map(|(seed, key)| (seed.as_bytes(), key.as_bytes()));
    // A seed and its key both end in z, so batches that were mixed up show without generating anything.
    let is_stray = |(seed, key): (&[u8], &[u8])| seed[SEED_BYTES..].ct_ne(&key[key.len() - SEED_BYTES..]).into();
    let unpaired = (seeds.len() != keys.len()).then(|| seeds.len().min(keys.len()));
    if let Some(index) = pairs().position(is_stray).or(unpaired) {
        return Err(Error::key_file(index, None, "the seeds and the secret keys do not belong together".to_owned()));
    }
    encode_private(scheme, pairs().map(|(seed, key)| Private::Both { seed, key }), encoding)
}

fn encode_private<'a>(
    scheme: AnyScheme,
    keys: impl ExactSizeIterator<Item = Private<'a>>,
    encoding: Encoding,
) -> Result<Zeroizing<Vec<u8>>> {
    let algorithm = Algorithm::of(scheme)?;
    join(keys.map(|key| algorithm.encode_private(key)), PRIVATE_LABEL, encoding)
}

/// The documents have one length, so the file is allocated once and leaves no copy behind.
fn join(
    documents: impl ExactSizeIterator<Item = der::Result<Zeroizing<Vec<u8>>>>,
    label: &str,
    encoding: Encoding,
) -> Result<Zeroizing<Vec<u8>>> {
    let (count, mut file) = (documents.len(), Zeroizing::new(Vec::new()));
    for (index, document) in documents.enumerate() {
        let encoded = document.and_then(|document| match encoding {
            Encoding::Der => Ok(document),
            Encoding::Pem => Ok(pem::encode_string(label, LineEnding::LF, &document)?.into_bytes().into()),
        });
        let encoded = encoded.map_err(|error| Error::key_file(index, None, error.to_string()))?;
        file.reserve_exact((count - index) * encoded.len());
        file.extend_from_slice(&encoded);
    }
    Ok(file)
}
