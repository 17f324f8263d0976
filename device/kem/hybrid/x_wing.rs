//! X-Wing's two hashes.

use crate::arch::{Records, export_kernels};
use crate::hash::coins::ShortCoins;
use crate::hash::{Hashing, HashingWarp, SEED_BYTES, Sha3_256, Shake256, Sponges};

/// XWingLabel.
pub const LABEL: [u8; 6] = *br"\.//^\";

/// expandDecapsulationKey, up to the coins of the two key pairs.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ExpandSeed {
    /// sk.
    pub seeds: ShortCoins,
    /// Output: a copy of sk.
    pub secret_keys: Records,
    /// Output: d ‖ z of ML-KEM, and then X25519's scalar.
    pub coins: Records,
}

impl Hashing for ExpandSeed {
    fn hash(self, warp: HashingWarp) {
        let [seed] = self.seeds.draw(warp);
        warp.store(self.secret_keys, seed);
        let parts = Shake256::of(warp, seed, []).seeds::<3>();
        (0..parts.len()).for_each(|index| warp.store(self.coins.field(index * SEED_BYTES), parts[index]));
    }
}

/// Combiner: SHA3-256(ss_M ‖ ss_X ‖ ct_X ‖ pk_X ‖ XWingLabel).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Combine {
    /// The four inputs.
    pub parts: [Records; 4],
    /// Output: the shared secrets.
    pub shared_secrets: Records,
}

impl Hashing for Combine {
    fn hash(self, warp: HashingWarp) {
        let parts = self.parts.map(|part| warp.load(part));
        let (words, bytes) = (parts.as_flattened(), size_of_val(&parts));
        let sponge = Sha3_256::of_parts(warp, bytes + LABEL.len(), |i| words[i], |i| LABEL[i - bytes]);
        warp.store(self.shared_secrets, sponge.digest());
    }
}

export_kernels!("x-wing": Sponges<ExpandSeed>, Sponges<Combine>);
