//! Reading a file of keys, a batch at a time.

use std::fmt::{self, Debug};
use std::io::BufRead;
use std::iter::from_fn;

use super::algorithm::Algorithm;
use super::document::{Container, Documents};
use super::public_keys::PublicKeyFinder;
use super::{Encoding, KeyPairs, gather};
use crate::data::{Error, PublicKeys, Result, Scheme, SecretKeys};
use crate::engine::Engine;
use crate::runtime::Interrupt;

/// Reads the keys of one scheme from a file that may hold any number of them.
///
/// Each call gives up to `most` keys, and fewer only at the end. A file with no key at all is an error. After an error
/// every call repeats it, so that no key goes missing unseen. A public key is checked when it is used.
pub struct Reader<S, R> {
    scheme: S,
    algorithm: Algorithm,
    documents: Documents<R>,
    finder: PublicKeyFinder,
    failure: Option<Error>,
}

impl<S: Scheme, R: BufRead> Reader<S, R> {
    /// A reader of `stream`, which may be a `&[u8]`. Wiping the stream's own buffer is up to its owner.
    pub fn new(scheme: S, encoding: Encoding, stream: R) -> Result<Self> {
        let (algorithm, documents) = (Algorithm::of(scheme.any())?, Documents::new(encoding, stream));
        Ok(Self { scheme, algorithm, documents, finder: PublicKeyFinder::default(), failure: None })
    }

    /// The next public keys. In a file that has none as such, they are those of its certificates, or else of its
    /// private keys.
    pub fn public_keys(&mut self, most: usize) -> Result<PublicKeys<S>> {
        self.read(|Self { scheme, algorithm, documents, finder, .. }| {
            gather(*scheme, take(most, || finder.next(*algorithm, documents))?.iter().map(Vec::as_slice))
        })
    }

    /// The next secret keys, in any mix of forms. `engine` expands the seeds, and checks the keys that have none.
    pub fn secret_keys(&mut self, engine: &Engine, most: usize) -> Result<SecretKeys<S>> {
        self.key_pairs(engine, most).map(KeyPairs::into_secret_keys)
    }

    /// The same, with their public keys and their seeds.
    pub fn key_pairs(&mut self, engine: &Engine, most: usize) -> Result<KeyPairs<S>> {
        const WANTED: &[Container] = &[Container::PrivateKey];
        self.read(|Self { scheme, documents, .. }| {
            let keys = take(most, || documents.next(WANTED))?;
            if most > 0 && documents.count(Container::PrivateKey) == 0 {
                return Err(documents.no_keys(WANTED));
            }
            KeyPairs::decode(engine, *scheme, &keys)
        })
    }

    fn read<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.failure.clone().map_or(Ok(()), Err)?;
        read(self).inspect_err(|error| self.failure = Some(error.clone()))
    }
}

/// What `next` gives until it has no more, or has given `most`.
fn take<T>(most: usize, mut next: impl FnMut() -> Result<Option<T>>) -> Result<Vec<T>> {
    let check_interrupt = Interrupt::check();
    from_fn(|| check_interrupt().map_err(Error::from).and_then(|()| next()).transpose()).take(most).collect()
}

impl<S: Scheme, R> Debug for Reader<S, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let documents: usize = Container::ALL.into_iter().map(|container| self.documents.count(container)).sum();
        write!(formatter, "Reader({}, after {documents} keys)", self.scheme.any())
    }
}
