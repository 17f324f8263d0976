//! Choosing a file's public keys, which it may hold as such, in certificates or in private keys.
//!
//! They are those of the first of these containers that the file has. One key often stands in several, so the others
//! add no key. But each key in them must be among those chosen, or else it would be left out unseen.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::io::BufRead;

use super::KeyPairs;
use super::algorithm::Algorithm;
use super::document::{Container, Document, Documents, Location};
use crate::data::{Backend, Error, Result};
use crate::engine::Engine;

/// Bounds the memory that a long file takes. A certificate or a private key can be matched only with these first keys.
const MOST_REMEMBERED: usize = 1 << 16;

/// The public key of a certificate or a private key.
struct Candidate {
    container: Container,
    location: Location,
    key: Result<Vec<u8>>,
}

#[derive(Default)]
pub struct PublicKeyFinder {
    /// They wait for the end of the file, which settles whether they are its keys.
    candidates: Vec<Candidate>,
    /// Those that turned out to be, and have not been given out.
    chosen: VecDeque<Vec<u8>>,
    /// Hashes of the file's keys.
    remembered: HashSet<u64>,
    hasher: RandomState,
    /// On the CPU, to expand private keys. The first of those opens it.
    engine: Option<Engine>,
}

impl PublicKeyFinder {
    /// The file's next public key, or `None` at its end.
    pub fn next(&mut self, algorithm: Algorithm, documents: &mut Documents<impl BufRead>) -> Result<Option<Vec<u8>>> {
        while let Some(document) = documents.next(&Container::ALL)? {
            let Document { container, location, .. } = document;
            let key = match container {
                Container::PublicKey => {
                    let key = document.decode(|der| algorithm.decode_public(der))?;
                    self.remember(key);
                    return Ok(Some(key.to_vec()));
                }
                Container::Certificate => document.decode(|der| algorithm.decode_certificate(der)).transpose(),
                Container::PrivateKey => {
                    let pairs = KeyPairs::decode(self.engine()?, algorithm.scheme, &[document]);
                    Some(pairs.map(|pairs| pairs.public_keys().as_bytes().to_vec()))
                }
            };
            self.candidates.extend(key.map(|key| Candidate { container, location, key }));
        }
        self.choose(documents.count(Container::PublicKey) > 0)?;
        match (self.remembered.len(), documents.count(Container::Certificate)) {
            (1.., _) => Ok(self.chosen.pop_front()),
            (0, 0) => Err(documents.no_keys(&Container::ALL)),
            (0, _) => {
                let reason = format!("its certificates are those of authorities, with no key of {}", algorithm.scheme);
                Err(Error::NoKeys { reason })
            }
        }
    }

    /// A candidate that cannot be read matters only if it is chosen: a certificate's private key may well be encrypted.
    fn choose(&mut self, has_public_keys: bool) -> Result {
        let containers = self.candidates.iter().map(|candidate| candidate.container);
        let Some(source) = containers.chain(has_public_keys.then_some(Container::PublicKey)).min() else {
            return Ok(());
        };
        let (chosen, others): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.candidates).into_iter().partition(|candidate| candidate.container == source);
        for Candidate { key, .. } in chosen {
            let key = key?;
            self.remember(&key);
            self.chosen.push_back(key);
        }
        let is_left_out = |key: &Vec<u8>| !self.remembered.contains(&self.hasher.hash_one(&key[..]));
        let first =
            if self.remembered.len() < MOST_REMEMBERED { String::new() } else { format!("first {MOST_REMEMBERED} ") };
        others.iter().find(|other| other.key.as_ref().is_ok_and(is_left_out)).map_or(Ok(()), |other| {
            Err(other.location.blame(format!(
                "this {} matches none of the file's {first}{}s, so it is unclear whether it is meant; give it a file of its own",
                other.container.name(),
                source.name()
            )))
        })
    }

    fn remember(&mut self, key: &[u8]) {
        if self.remembered.len() < MOST_REMEMBERED {
            self.remembered.insert(self.hasher.hash_one(key));
        }
    }

    fn engine(&mut self) -> Result<&Engine> {
        let engine = self.engine.take().map_or_else(|| Engine::new(Backend::Cpu), Ok)?;
        Ok(self.engine.insert(engine))
    }
}
