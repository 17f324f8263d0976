//! One key in DER, as RFC 9935 lays it out.

use pkcs8::der::asn1::{AnyRef, BitStringRef, OctetStringRef};
use pkcs8::der::{self, Decode, Encode, Tag, TagNumber, Tagged};
use pkcs8::{ObjectIdentifier, PrivateKeyInfoRef};
use spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};
use zeroize::Zeroizing;

use super::Reason;
use crate::kind::{self, Kind};
use crate::{AnyScheme, Error, MlKem512, MlKem768, MlKem1024, Record, Result, Scheme};

const SEED: Tag = Tag::ContextSpecific { constructed: false, number: TagNumber(0) };

/// The three forms of a private key.
#[derive(Clone, Copy)]
pub enum Private<'a> {
    Seed(&'a [u8]),
    Expanded(&'a [u8]),
    Both { seed: &'a [u8], key: &'a [u8] },
}

#[derive(Clone, Copy)]
pub struct Algorithm {
    pub scheme: AnyScheme,
    oid: ObjectIdentifier,
}

impl Algorithm {
    fn all() -> impl Iterator<Item = Self> {
        [
            (MlKem512.any(), const { ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.4.1") }),
            (MlKem768.any(), const { ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.4.2") }),
            (MlKem1024.any(), const { ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.4.3") }),
        ]
        .into_iter()
        .map(|(scheme, oid)| Self { scheme, oid })
    }

    pub fn of(scheme: AnyScheme) -> Result<Self> {
        Self::all().find(|algorithm| algorithm.scheme == scheme).ok_or(Error::NoKeyFiles { scheme })
    }

    fn identifier(self) -> AlgorithmIdentifierRef<'static> {
        AlgorithmIdentifierRef { oid: self.oid, parameters: None }
    }

    pub fn encode_public(self, key: &[u8]) -> der::Result<Zeroizing<Vec<u8>>> {
        encode(SubjectPublicKeyInfoRef { algorithm: self.identifier(), subject_public_key: BitStringRef::new(0, key)? })
    }

    pub fn encode_private(self, key: Private<'_>) -> der::Result<Zeroizing<Vec<u8>>> {
        let form = match key {
            Private::Seed(seed) => encode(AnyRef::new(SEED, seed)?),
            Private::Expanded(key) => encode(OctetStringRef::new(key)?),
            Private::Both { seed, key } => encode([OctetStringRef::new(seed)?, OctetStringRef::new(key)?]),
        }?;
        encode(PrivateKeyInfoRef::new(self.identifier(), OctetStringRef::new(&form)?))
    }

    pub fn decode_public(self, document: &[u8]) -> Result<&[u8], Reason> {
        let info = SubjectPublicKeyInfoRef::from_der(document).map_err(|error| {
            match PrivateKeyInfoRef::from_der(document) {
                Ok(_) => "it is a private key, not a public one".to_owned(),
                Err(_) => format!("it is no SubjectPublicKeyInfo: {error}"),
            }
        })?;
        self.require(info.algorithm)?;
        self.public_key(info.subject_public_key)
    }

    /// The key, and the public key that a document of version 2 has beside it.
    pub fn decode_private(self, document: &[u8]) -> Result<(Private<'_>, Option<&[u8]>), Reason> {
        let info = PrivateKeyInfoRef::from_der(document).map_err(|error| {
            match SubjectPublicKeyInfoRef::from_der(document) {
                Ok(_) => "it is a public key, not a private one".to_owned(),
                Err(_) => format!("it is no unencrypted PKCS#8 key: {error}"),
            }
        })?;
        self.require(info.algorithm)?;
        let unknown = || "it has none of the forms seed, expandedKey and both".to_owned();
        let form = AnyRef::from_der(info.private_key.as_bytes()).map_err(|_| unknown())?;
        let key = match form.tag() {
            SEED => Private::Seed(self.whole::<kind::Seed>(form.value())?),
            Tag::OctetString => Private::Expanded(self.whole::<kind::SecretKey>(form.value())?),
            _ => {
                let [seed, key] =
                    form.sequence(|parts| Ok([octets(parts)?, octets(parts)?])).map_err(|_: der::Error| unknown())?;
                Private::Both { seed: self.whole::<kind::Seed>(seed)?, key: self.whole::<kind::SecretKey>(key)? }
            }
        };
        Ok((key, info.public_key.map(|bits| self.public_key(bits)).transpose()?))
    }

    fn require(self, found: AlgorithmIdentifierRef<'_>) -> Result<(), Reason> {
        match Self::all().find(|known| known.oid == found.oid) {
            None => Err(format!("it is a key of algorithm {}, not of {}", found.oid, self.scheme)),
            Some(other) if other.oid != self.oid => {
                Err(format!("it is a key of {}, not of {}", other.scheme, self.scheme))
            }
            Some(_) if found.parameters.is_some() => {
                Err("its algorithm has parameters, and ML-KEM has none".to_owned())
            }
            Some(_) => Ok(()),
        }
    }

    fn public_key(self, bits: BitStringRef<'_>) -> Result<&[u8], Reason> {
        self.whole::<kind::PublicKey>(bits.as_bytes().ok_or("its public key is not a whole number of bytes")?)
    }

    fn whole<K: Kind>(self, bytes: &[u8]) -> Result<&[u8], Reason> {
        Record::<_, K>::from_slice(self.scheme, bytes).map(|_| bytes).map_err(|error| error.to_string())
    }
}

fn encode(value: impl Encode) -> der::Result<Zeroizing<Vec<u8>>> {
    value.to_der().map(Zeroizing::new)
}

fn octets<'a>(reader: &mut impl der::Reader<'a>) -> der::Result<&'a [u8]> {
    reader.decode().map(OctetStringRef::as_bytes)
}
