//! Why a message cannot be sealed or opened.

use super::key_defect::KeyDefect;

/// A record that could not be sealed or opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the record at index {index} is refused: {defect}")]
#[non_exhaustive]
pub struct InvalidRecord {
    /// Its place in the batch, from zero.
    pub index: usize,
    /// What is wrong with it.
    pub defect: RecordDefect,
}

/// What is wrong with a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RecordDefect {
    /// The record's key was refused.
    #[error("its key is invalid: {0}")]
    Key(KeyDefect),
    /// It cannot hold an encapsulated key and a tag.
    #[error("it has {actual} bytes, and needs at least {least}")]
    #[non_exhaustive]
    TooShort {
        /// Its length.
        actual: usize,
        /// The length of a sealed empty message.
        least: usize,
    },
    /// It passes the limit on a message's length.
    #[error("it has {actual} bytes, and may have at most {most}")]
    #[non_exhaustive]
    TooLong {
        /// Its length.
        actual: usize,
        /// The longest record that is allowed.
        most: usize,
    },
    /// Its associated data passes the same limit.
    #[error("its associated data has more than 64 MiB")]
    AadTooLong,
    /// Its tag is wrong. Nothing tells the possible causes apart.
    #[error("it was forged or damaged, or sealed with another key, KDF, AEAD, info or associated data")]
    NotAuthentic,
}
