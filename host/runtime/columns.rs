//! What a batch reads and writes: columns, with a record in each for every operation.

use super::{CoinSeed, Purpose, Source, Storage, Target};
use crate::Result;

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
    /// Coins that are expanded from one seed.
    Coins { seed: CoinSeed, record_bytes: usize },
}

impl<'a> Input<'a> {
    /// A column that the operation does not use.
    pub const ABSENT: Self = Self::Repeated(Source::Ordinary(&[]));

    /// Coins from one new seed of the operating system's.
    pub fn fresh_coins(purpose: Purpose, record_bytes: usize) -> Result<Self> {
        Ok(Self::Coins { seed: CoinSeed::fresh(purpose)?, record_bytes })
    }

    /// The caller's bytes, if there is one copy of them.
    pub(super) fn source(&self) -> Option<Source<'a>> {
        match *self {
            Self::Records { source, .. } | Self::Repeated(source) => Some(source),
            Self::Replicated(_) | Self::Coins { .. } => None,
        }
    }
}

/// One column of a batch's outputs.
pub struct Output<'a> {
    pub target: Target<'a>,
    pub record_bytes: usize,
    pub secret: bool,
}
