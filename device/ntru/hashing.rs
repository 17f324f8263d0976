//! NTRU's shared secrets, with a thread for each record.

use super::{Params, SEED_BYTES};
use crate::arch::{Global, Kernel, Records, thread_record};
use crate::constant_time::Mask;
use crate::hash::{Seed, Sha3_256, thread_per_sponge};
use crate::unaligned::Unaligned;

/// The shared secret is SHA3-256(r ‖ m).
#[derive(Clone, Copy)]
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
    fn shared_secret(self, record: usize) -> Seed {
        Sha3_256::of_memory(self.pairs.get(record), S::PAIR_BYTES).digest()
    }
}

impl<S: Params> Kernel for FinishEncaps<S> {
    thread_per_sponge!();

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record < count {
            self.shared_secrets.get(record).store_array(self.shared_secret(record));
        }
    }
}

/// As [`FinishEncaps`], or SHA3-256(s ‖ ciphertext) where a check failed. Both are always worked out.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FinishDecaps<S> {
    /// Not zero where a check failed. Secret.
    pub faults: Global<u8>,
    /// s.
    pub rejection_keys: Records,
    /// The ciphertexts.
    pub ciphertexts: Records,
    /// The rest.
    pub finish: FinishEncaps<S>,
}

impl<S: Params> Kernel for FinishDecaps<S> {
    thread_per_sponge!();

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record >= count {
            return;
        }
        let (key, ciphertext) = (self.rejection_keys.get(record), self.ciphertexts.get::<u8>(record));
        let lane = |index: usize| match (8 * index).checked_sub(SEED_BYTES) {
            None => Unaligned::new(key, SEED_BYTES).words(8 * index),
            Some(offset) => Unaligned::new(ciphertext, S::WIDE_BYTES).words(offset),
        };
        let byte = |index: usize| ciphertext.at(index - SEED_BYTES).load();
        let rejection = Sha3_256::of_parts(SEED_BYTES + S::WIDE_BYTES, lane, byte).digest();
        let rejected = Mask::nonzero(self.faults.at(record).load().into());
        let secret = rejected.select_all(rejection, self.finish.shared_secret(record));
        self.finish.shared_secrets.get(record).store_array(secret);
    }
}
