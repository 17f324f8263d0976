//! A file's documents, in PEM or DER, before any is decoded.

use std::collections::BTreeSet;
use std::io::BufRead;

use zeroize::Zeroizing;

use super::pem_stream::Blocks;
use super::{Encoding, Reason, asn1, der_stream};
use crate::data::{Error, Result};

/// The most bytes in a document, or in its text. A key of FrodoKEM-1344 with its public key takes 88 kB in PEM.
pub const LONGEST: usize = 1 << 17;

pub const ENCRYPTED: &str = "it is encrypted; decrypt it first, as `openssl pkey` does";

/// What holds a key, in the order in which a file's public keys are looked for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Container {
    PublicKey,
    Certificate,
    PrivateKey,
}

impl Container {
    pub const ALL: [Self; 3] = [Self::PublicKey, Self::Certificate, Self::PrivateKey];

    /// In PEM.
    pub fn label(self) -> &'static str {
        ["PUBLIC KEY", "CERTIFICATE", "PRIVATE KEY"][self as usize]
    }

    /// In a message.
    pub fn name(self) -> &'static str {
        ["public key", "certificate", "private key"][self as usize]
    }
}

/// Its bytes, or why they cannot be had. That is an error only if the file's keys are in documents of this kind.
pub type Contents = Result<Zeroizing<Vec<u8>>, Reason>;

pub struct Document {
    pub container: Container,
    contents: Contents,
    pub location: Location,
}

impl Document {
    /// What `decode` makes of its DER.
    pub fn decode<'a, T>(&'a self, decode: impl FnOnce(&'a [u8]) -> Result<T, Reason>) -> Result<T> {
        let der = self.contents.as_ref().map_err(Reason::clone);
        der.and_then(|der| decode(der)).map_err(|reason| self.location.blame(reason))
    }
}

#[derive(Clone, Copy)]
pub struct Location {
    /// Among the documents of its kind.
    index: usize,
    line: Option<usize>,
}

impl Location {
    pub fn blame(self, reason: impl Into<Reason>) -> Error {
        Error::key_file(self.index, self.line, reason.into())
    }
}

pub struct Documents<R> {
    stream: R,
    /// DER has none.
    blocks: Option<Blocks>,
    /// Those of each container so far.
    counts: [usize; Container::ALL.len()],
}

impl<R> Documents<R> {
    pub fn new(encoding: Encoding, stream: R) -> Self {
        Self { stream, blocks: (encoding == Encoding::Pem).then(Blocks::new), counts: Default::default() }
    }

    pub fn count(&self, container: Container) -> usize {
        self.counts[container as usize]
    }

    /// The error for a file that has ended without a key in any of the `wanted` containers.
    pub fn no_keys(&self, wanted: &[Container]) -> Error {
        let present = Container::ALL.into_iter().filter(|&container| self.count(container) > 0);
        let reason = if let Some(blocks) = &self.blocks {
            let labels: BTreeSet<&str> =
                blocks.skipped().chain(present.map(|container| -> &str { container.label() })).collect();
            match (wanted[0].label(), Vec::from_iter(labels).join(" and ")) {
                (label, others) if others.is_empty() => format!("it has no `-----BEGIN {label}-----`"),
                (label, others) => format!("it has no {label} block, but has {others}"),
            }
        } else {
            match present.map(Container::name).collect::<Vec<_>>().join(" and a ") {
                others if others.is_empty() => "it is empty".to_owned(),
                others => format!("it has no {}, but has a {others}", wanted[0].name()),
            }
        };
        Error::NoKeys { reason }
    }
}

impl<R: BufRead> Documents<R> {
    /// The next document in one of the `wanted` containers, or `None` at the end.
    pub fn next(&mut self, wanted: &[Container]) -> Result<Option<Document>> {
        loop {
            let (next, line) = match &mut self.blocks {
                Some(blocks) => (blocks.next_document(&mut self.stream, wanted), blocks.block_line),
                None => (next_in_der(&mut self.stream), None),
            };
            let keys_read = || wanted.iter().map(|&container| self.count(container)).find(|&count| count > 0);
            let next = next.map_err(|reason| Error::key_file(keys_read().unwrap_or(0), line, reason))?;
            let Some((container, contents)) = next else { return Ok(None) };
            let location = Location { index: self.count(container), line };
            self.counts[container as usize] += 1;
            if wanted.contains(&container) {
                return Ok(Some(Document { container, contents, location }));
            }
        }
    }
}

fn next_in_der(stream: &mut impl BufRead) -> Result<Option<(Container, Contents)>, Reason> {
    let Some(der) = der_stream::next_document(stream)? else { return Ok(None) };
    let (container, fault) = asn1::identify(&der)?;
    Ok(Some((container, fault.map_or(Ok(der), Err))))
}
