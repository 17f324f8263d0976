//! What a batch reads and writes: columns, each with a record for every operation of the batch.

use super::coins::CoinSeed;
use super::storage::{Source, Target};
use super::table::Table;
use super::varying::VaryingRecords;

/// Where the records of an input column come from.
pub enum Argument<'a> {
    /// A record for each operation, end to end.
    Each(Source<'a>),
    /// One record for all. If it is on the host, each chunk takes it to the device as a secret.
    Repeated(Source<'a>),
    /// A record of any length for each operation. A launch plan gets a
    /// [`Span`](tensorkem_device::codec::span::Span) for each.
    Varying(VaryingRecords<'a>),
    /// The row of a table for each operation. Indices are public. A row that the table lacks reads as zeros.
    #[cfg_attr(not(test), allow(dead_code, reason = "no public call takes indices"))]
    Indexed { table: &'a Table, indices: &'a [u32] },
    /// The only row of `key` for all, with the expansion that `expanded` holds. It was checked when it was prepared.
    Prepared { key: &'a Table, expanded: &'a Table },
    /// Coins that are expanded from one seed.
    Coins(CoinSeed),
}

impl<'a> Argument<'a> {
    /// For a column that the operation does not use.
    pub const ABSENT: Self = Self::Repeated(Source::Ordinary(&[]));

    /// Whether it has passed its column's checks already.
    pub fn is_checked(&self) -> bool {
        matches!(self, Self::Prepared { .. })
    }

    /// The caller's bytes, unless they are in a table or still to be drawn.
    pub fn source(&self) -> Option<Source<'a>> {
        match *self {
            Self::Each(source) | Self::Repeated(source) => Some(source),
            Self::Varying(records) => Some(records.source),
            Self::Indexed { .. } | Self::Prepared { .. } | Self::Coins(_) => None,
        }
    }
}

/// One column of a batch's inputs.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub argument: &'a Argument<'a>,
    /// It is not read if the records vary in length.
    pub record_bytes: usize,
    pub secret: bool,
}

/// One column of a batch's outputs.
pub struct Output<'a> {
    pub target: Target<'a>,
    pub record_bytes: usize,
    pub secret: bool,
}
