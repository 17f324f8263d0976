//! Seeds, which must be uniformly random: whoever can guess one has its secret key.

use super::error::{Error, Result};
use super::looks_like;
use super::scheme::AnyScheme;

/// So many bytes of each seed are enough to tell text from random bytes.
const SAMPLE_BYTES: usize = 64;

/// Fails if `bytes` are a key file, or if any seed among them is text.
pub(crate) fn require_raw(scheme: AnyScheme, bytes: &[u8]) -> Result {
    let pieces = bytes.chunks(scheme.sizes().keygen_coins.max(SAMPLE_BYTES));
    let samples = pieces.map(|piece| &piece[..piece.len().min(SAMPLE_BYTES)]);
    // A scrap at the end is too short to judge, and is an error of length anyway.
    if looks_like::any_text(samples.filter(|sample| sample.len() >= SAMPLE_BYTES / 2)) {
        Err(Error::NotSeeds { found: "text" })
    } else if looks_like::der(bytes) {
        Err(Error::NotSeeds { found: "a key file in DER" })
    } else {
        Ok(())
    }
}

/// The same for secret keys, in a scheme whose secret key is its seed.
pub(crate) fn require_raw_if_seeds(scheme: AnyScheme, secret_keys: &[u8]) -> Result {
    if scheme.0.public_part_at().is_none() { require_raw(scheme, secret_keys) } else { Ok(()) }
}
