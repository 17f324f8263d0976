//! Reading a file of keys, a batch at a time.

use std::fmt::{self, Debug};
use std::io::BufRead;

use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::asn1::{Algorithm, Private};
use super::pem_stream::Blocks;
use super::{Encoding, PRIVATE_LABEL, PUBLIC_LABEL, Reason, der_stream};
use crate::kind::Kind;
use crate::{Batch, Engine, Error, PublicKeys, Result, Scheme, SecretKeys};

/// Reads the keys of one scheme from a file that may hold any number of them.
///
/// Each call gives up to `most` keys, and fewer only at the end. A file with no key at all is an error. After an error
/// every call repeats it, so that no key goes missing unseen. The scheme's own checks come when a key is used.
pub struct Reader<S, R> {
    scheme: S,
    algorithm: Algorithm,
    stream: R,
    /// DER has none.
    blocks: Option<Blocks>,
    keys_read: usize,
    failure: Option<Error>,
}

/// One key's DER, and where it was.
struct Document {
    der: Zeroizing<Vec<u8>>,
    index: usize,
    line: Option<usize>,
}

impl Document {
    fn blame(&self, reason: impl Into<Reason>) -> Error {
        Error::key_file(self.index, self.line, reason.into())
    }
}

impl<S: Scheme, R: BufRead> Reader<S, R> {
    /// A reader of `stream`, which may be a `&[u8]`. Wiping the stream's own buffer is up to its owner.
    pub fn new(scheme: S, encoding: Encoding, stream: R) -> Result<Self> {
        let blocks = (encoding == Encoding::Pem).then(Blocks::new);
        Ok(Self { scheme, algorithm: Algorithm::of(scheme.any())?, stream, blocks, keys_read: 0, failure: None })
    }

    /// The next public keys.
    pub fn public_keys(&mut self, most: usize) -> Result<PublicKeys<S>> {
        self.read(PUBLIC_LABEL, most, |this, documents| {
            this.gather(&decode_each(documents, |der| this.algorithm.decode_public(der))?)
        })
    }

    /// The next secret keys, in any mix of the three forms. `engine` expands the seeds.
    pub fn secret_keys(&mut self, engine: &Engine, most: usize) -> Result<SecretKeys<S>> {
        self.read(PRIVATE_LABEL, most, |this, documents| this.expand(engine, documents))
    }

    fn read<T>(&mut self, label: &str, most: usize, decode: impl FnOnce(&Self, &[Document]) -> Result<T>) -> Result<T> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let outcome = self.documents(label, most).and_then(|documents| decode(self, &documents));
        outcome.inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn expand(&self, engine: &Engine, documents: &[Document]) -> Result<SecretKeys<S>> {
        let decoded = decode_each(documents, |der| self.algorithm.decode_private(der))?;
        let seeds = decoded.iter().filter_map(|(key, _)| match *key {
            Private::Seed(seed) | Private::Both { seed, .. } => Some(seed),
            Private::Expanded(_) => None,
        });
        let (_, generated) = engine.keygen_from_seeds(&self.gather(&seeds.collect::<Vec<_>>())?)?;
        let mut generated = generated.iter().map(|key| key.as_bytes());
        let mut keys = Vec::with_capacity(documents.len());
        for (document, (form, public_key)) in documents.iter().zip(decoded) {
            let key = match form {
                Private::Expanded(key) => key,
                _ => generated.next().expect("each seed gave a key"),
            };
            if matches!(form, Private::Both { key: stored, .. } if stored.ct_ne(key).into()) {
                return Err(document.blame("its seed does not give its expanded key"));
            }
            if public_key.is_some_and(|stored| stored != self.algorithm.scheme.0.public_key_of(key)) {
                return Err(document.blame("its public key is not that of its private key"));
            }
            keys.push(key);
        }
        self.gather(&keys)
    }

    fn gather<K: Kind>(&self, records: &[&[u8]]) -> Result<Batch<S, K>> {
        Batch::from_bytes(self.scheme, records.concat())
    }

    fn documents(&mut self, label: &str, most: usize) -> Result<Vec<Document>> {
        let mut documents = Vec::new();
        while documents.len() < most {
            let (next, line) = match &mut self.blocks {
                Some(blocks) => (blocks.next_document(&mut self.stream, label), blocks.block_line),
                None => (der_stream::next_document(&mut self.stream), None),
            };
            match next.map_err(|reason| Error::key_file(self.keys_read, line, reason))? {
                Some(der) => documents.push(Document { der, index: self.keys_read, line }),
                None if self.keys_read == 0 => return Err(Error::NoKeys { reason: self.why_no_key(label) }),
                None => break,
            }
            self.keys_read += 1;
        }
        Ok(documents)
    }

    fn why_no_key(&self, label: &str) -> Reason {
        match self.blocks.as_ref().map(|blocks| Vec::from_iter(blocks.skipped.iter().cloned())) {
            None => "it is empty".to_owned(),
            Some(others) if others.is_empty() => format!("it has no `-----BEGIN {label}-----`"),
            Some(others) => format!("it has no {label} block, but has {}", others.join(" and ")),
        }
    }
}

fn decode_each<'a, T>(documents: &'a [Document], decode: impl Fn(&'a [u8]) -> Result<T, Reason>) -> Result<Vec<T>> {
    documents.iter().map(|document| decode(&document.der).map_err(|reason| document.blame(reason))).collect()
}

impl<S: Scheme, R> Debug for Reader<S, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Reader({}, after {} keys)", self.scheme.any(), self.keys_read)
    }
}
