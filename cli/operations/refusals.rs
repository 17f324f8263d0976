//! Records whose keys are refused: an error, or under `--skip-invalid` a line in a list.

use std::fmt::Write;

use anyhow::anyhow;
use tensorkem::{Error, InvalidKey};

use crate::input::InputBatch;
use crate::output::{Payload, bytes};

/// Says where in its file an invalid key or seed is.
pub fn blame(input: Option<&InputBatch>, error: Error) -> anyhow::Error {
    match (input, error) {
        (Some(keys), Error::InvalidKey(key)) => anyhow!("{} is an invalid key: {}", keys.locate(key.index), key.defect),
        (Some(seeds), Error::AllZeros { indices, .. }) => {
            anyhow!("{} is all zeros, so its key would be public", seeds.locate(indices[0]))
        }
        (Some(seeds), error @ Error::NotSeeds { .. }) => anyhow!("{}: {error}", seeds.name),
        (_, error) => error.into(),
    }
}

/// The lines for the `refused` records of a batch that has so many records `earlier` than it.
pub fn list(earlier: usize, refused: &[InvalidKey], cause: impl Fn(&InvalidKey) -> String) -> Payload {
    let mut lines = String::new();
    for key in refused {
        writeln!(lines, "record {}: {}", earlier + key.index + 1, cause(key)).expect("a string takes any text");
    }
    bytes(lines)
}
