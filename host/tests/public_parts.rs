//! Which bytes of a secret key are no secret.

use std::ops::Range;

use sha3::{Digest, Sha3_256};
use shake::{ExtendableOutput, Shake128, Shake256};

/// Where `secret_key` holds its public key, and that key's hash. FrodoKEM's is one of three SHAKE digests.
pub fn public_parts(secret_key: &[u8], public_key: &[u8]) -> Vec<Range<usize>> {
    // A hybrid's secret key holds only ML-KEM's part of the public key.
    let public_key = if public_key.len() == 1216 { &public_key[..1184] } else { public_key };
    let find =
        |part: &[u8]| secret_key.windows(part.len()).position(|bytes| bytes == part).map(|at| at..at + part.len());
    let (mut short, mut long) = ([0; 16], [0; 32]);
    Shake128::digest_xof(public_key, &mut short);
    Shake256::digest_xof(public_key, &mut long);
    [public_key, &Sha3_256::digest(public_key), &short, &long[..24], &long].into_iter().filter_map(find).collect()
}
