//! The hash by which Saber and Scabbard bind a shared secret to its public key.

use crate::arch::Records;
use crate::hash::{Hashing, Lane, Sha3_256, Team};

/// SHA3-256 of each public key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HashPublicKey {
    public_keys: Records,
    key_hashes: Records,
    lanes: u32,
}

impl HashPublicKey {
    /// For keys of `bytes` bytes, a multiple of eight.
    pub fn new(public_keys: Records, bytes: usize, key_hashes: Records) -> Self {
        Self { public_keys, key_hashes, lanes: (bytes / size_of::<Lane>()) as u32 }
    }
}

impl Hashing for HashPublicKey {
    fn hash(self, team: Team) {
        let (key, bytes) = (self.public_keys.get(team.record()), self.lanes as usize * size_of::<Lane>());
        team.store(self.key_hashes, Sha3_256::of_memory(team, key, bytes).digest());
    }
}
