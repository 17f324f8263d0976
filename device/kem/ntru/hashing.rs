//! NTRU's shared secrets.

use super::{Params, SEED_BYTES};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Records};
use crate::codec::unaligned::Unaligned;
use crate::hash::{Hashing, HashingWarp, Seed, Sha3_256};

/// The shared secret is SHA3-256(r ‖ m).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct FinishEncaps<S> {
    /// r and m, packed, and aligned to eight bytes.
    pub pairs: Records,
    /// Output: the shared secrets.
    pub shared_secrets: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> FinishEncaps<S> {
    fn shared_secret(self, warp: HashingWarp) -> Seed {
        Sha3_256::of_memory(warp, self.pairs.get(warp.record()), S::PAIR_BYTES).digest()
    }
}

impl<S: Params> Hashing for FinishEncaps<S> {
    fn hash(self, warp: HashingWarp) {
        warp.store(self.shared_secrets, self.shared_secret(warp));
    }
}

/// The shared secret is SHA3-256(r ‖ m), or SHA3-256(s ‖ c) if c failed a check. Both are always computed.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct FinishDecaps<S> {
    /// Not zero where a check failed. Secret.
    pub faults: Global<u8>,
    /// s, the implicit rejection value.
    pub rejection_keys: Records,
    /// c.
    pub ciphertexts: Records,
    /// r ‖ m, and where the shared secrets go.
    pub finish: FinishEncaps<S>,
}

impl<S: Params> Hashing for FinishDecaps<S> {
    fn hash(self, warp: HashingWarp) {
        let (s, c) = (self.rejection_keys.get(warp.record()), self.ciphertexts.get::<u8>(warp.record()));
        let word = |index: usize| match (8 * index).checked_sub(SEED_BYTES) {
            None => Unaligned::new(s, SEED_BYTES).words(8 * index),
            Some(offset) => Unaligned::new(c, S::WIDE_BYTES).words(offset),
        };
        let byte = |index: usize| c.at(index - SEED_BYTES).load();
        let rejection = Sha3_256::of_parts(warp, SEED_BYTES + S::WIDE_BYTES, word, byte).digest();
        let rejected = Mask::nonzero(self.faults.at(warp.record()).load().into());
        let secret = rejected.select_all(rejection, self.finish.shared_secret(warp));
        warp.store(self.finish.shared_secrets, secret);
    }
}
