//! The kinds of memory.

use std::fmt::{self, Display};

/// One of the three memories, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// See [`Host`](crate::memory::Host).
    Host,
    /// See [`Pinned`](crate::memory::Pinned).
    Pinned,
    /// See [`Device`](crate::memory::Device).
    Device,
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Host => "host",
            Self::Pinned => "pinned",
            Self::Device => "device",
        })
    }
}
