//! Which bytes of a secret key are no secret.

use std::ops::Range;

use sha3::{Digest, Sha3_256};

/// Where `secret_key` holds its public key, and that key's SHA3-256.
pub fn public_parts(secret_key: &[u8], public_key: &[u8]) -> Vec<Range<usize>> {
    let find =
        |part: &[u8]| secret_key.windows(part.len()).position(|bytes| bytes == part).map(|at| at..at + part.len());
    [public_key, &Sha3_256::digest(public_key)].into_iter().filter_map(find).collect()
}
