//! Records that are refused: an error, or under `--skip-invalid` a line in a list.

use std::fmt::Write;

use anyhow::anyhow;
use tensorkem::{Error, KeyDefect};

use crate::input::InputBatch;
use crate::output::{Payload, bytes};

/// Says where in its file an invalid key or seed is.
pub fn blame(input: Option<&InputBatch>, error: Error) -> anyhow::Error {
    match (input, error) {
        (Some(keys), Error::InvalidKey(key)) => invalid_key(keys, key.index, key.defect),
        (Some(seeds), Error::AllZeros { indices, .. }) => {
            anyhow!("{} is all zeros, so its key would be public", seeds.locate(indices[0]))
        }
        (Some(seeds), error @ Error::NotSeeds { .. }) => anyhow!("{}: {error}", seeds.name),
        (_, error) => error.into(),
    }
}

pub fn invalid_key(keys: &InputBatch, index: usize, defect: KeyDefect) -> anyhow::Error {
    anyhow!("{} is an invalid key: {defect}", keys.locate(index))
}

/// A line for each refused record, given its place in the file from zero, and its cause.
pub fn list(refused: impl IntoIterator<Item = (usize, String)>) -> Payload {
    let mut lines = String::new();
    for (index, cause) in refused {
        writeln!(lines, "record {}: {cause}", index + 1).expect("a string takes any text");
    }
    bytes(lines)
}
