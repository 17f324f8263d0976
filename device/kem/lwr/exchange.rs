//! The hashes of the ephemeral key exchange. Its arithmetic is the KEM's.

use super::Params;
use crate::arch::{Global, Records};
use crate::hash::{Hashing, HashingWarp, KeccakWord, SQUEEZE_BYTES, Seed, Sha3_256, Shake128};

/// SHAKE128(σ), from which Secret(σ) samples a vector.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ExpandNoise<S> {
    /// σ.
    pub seeds: Records,
    /// Output: the SHAKE outputs, end to end.
    pub noise: Global<KeccakWord>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for ExpandNoise<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        Shake128::of(warp, warp.load(self.seeds), []).squeeze(self.noise, S::NOISE_BYTES);
    }
}

/// The session key is H(m ‖ H(offer) ‖ H(reply)), where H is SHA3-256.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct SessionKeys<S> {
    /// m.
    pub messages: Records,
    /// H(offer).
    pub offer_hashes: Records,
    /// The replies.
    pub replies: Records,
    /// Output: the session keys.
    pub session_keys: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for SessionKeys<S> {
    fn hash(self, warp: HashingWarp) {
        let reply_hash = Sha3_256::of_memory(warp, self.replies.get(warp.record()), S::CIPHERTEXT_BYTES).digest();
        let known: [Seed; 2] = [self.messages, self.offer_hashes].map(|seeds| warp.load(seeds));
        let head: [KeccakWord; 8] = core::array::from_fn(|i| known.as_flattened()[i]);
        warp.store(self.session_keys, Sha3_256::of(warp, head, reply_hash).digest());
    }
}
