//! The hash by which Saber and Scabbard bind a shared secret to its public key.

use crate::arch::Records;
use crate::hash::{Hashing, HashingWarp, KeccakWord, Sha3_256};

/// SHA3-256 of each public key.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct HashPublicKey {
    public_keys: Records,
    key_hashes: Records,
    words: u32,
}

impl HashPublicKey {
    /// For keys of `bytes` bytes, a multiple of eight.
    pub fn new(public_keys: Records, bytes: usize, key_hashes: Records) -> Self {
        Self { public_keys, key_hashes, words: (bytes / size_of::<KeccakWord>()) as u32 }
    }
}

impl Hashing for HashPublicKey {
    fn hash(self, warp: HashingWarp) {
        let (key, bytes) = (self.public_keys.get(warp.record()), self.words as usize * size_of::<KeccakWord>());
        warp.store(self.key_hashes, Sha3_256::of_memory(warp, key, bytes).digest());
    }
}
