//! What a batch reads and writes: columns, with a record in each for every operation.

use zeroize::Zeroizing;

use super::{Source, Storage, Target};
use crate::{Error, Result};

/// A batch's inputs, and its outputs.
pub type Columns<'a, 'b, const I: usize, const O: usize> = ([Input<'a>; I], [Output<'b>; O]);

/// One column of a batch's inputs.
pub enum Input<'a> {
    /// A record for each operation.
    Records { source: Source<'a>, record_bytes: usize, secret: bool },
    /// One record for all. If it is on the host, each chunk takes it to the device as a secret.
    Repeated(Source<'a>),
    /// One record for all, with a copy on each of the runtime's devices or, on the CPU back end, one on the host.
    Replicated(&'a [Storage]),
    /// Record i is SHAKE256(seed ‖ i), with i as eight little-endian bytes. The box keeps moves from copying the seed.
    Coins { seed: Box<Zeroizing<[u8; 32]>>, record_bytes: usize },
}

impl<'a> Input<'a> {
    /// A column that the operation does not use.
    pub const ABSENT: Self = Self::Repeated(Source::Ordinary(&[]));

    /// Coins from one new seed of the operating system's.
    pub fn fresh_coins(record_bytes: usize) -> Result<Self> {
        let mut seed = Box::new(Zeroizing::new([0; 32]));
        fill_randomly(&mut **seed)?;
        Ok(Self::Coins { seed, record_bytes })
    }

    /// The caller's bytes, if there is one copy of them.
    pub(super) fn source(&self) -> Option<Source<'a>> {
        match *self {
            Self::Records { source, .. } | Self::Repeated(source) => Some(source),
            Self::Replicated(_) | Self::Coins { .. } => None,
        }
    }
}

/// Fills `bytes` from the operating system's random source.
pub fn fill_randomly(bytes: &mut [u8]) -> Result {
    getrandom::fill(bytes).map_err(|error| Error::Randomness(error.to_string()))
}

/// One column of a batch's outputs.
pub struct Output<'a> {
    pub target: Target<'a>,
    pub record_bytes: usize,
    pub secret: bool,
}
