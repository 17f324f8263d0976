//! The hashes of the ephemeral key exchange, with a thread for each record. Its arithmetic is the KEM's.

use super::Params;
use crate::arch::{Global, Kernel, Records, thread_record};
use crate::hash::{Lane, Seed, Sha3_256, Shake128, Team, thread_per_sponge};

/// The noise is SHAKE128(σ).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ExpandNoise<S> {
    /// σ.
    pub seeds: Records,
    /// Output: the bits of the secret vectors, end to end.
    pub noise: Global<Lane>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for ExpandNoise<S> {
    thread_per_sponge!(squeezing);

    fn run(self, count: usize) {
        let Some(team) = Team::of::<Self>(count) else { return };
        Shake128::of(team.load(self.seeds), []).squeeze(team, self.noise, S::NOISE_BYTES);
    }
}

/// The session key is H(message ‖ H(offer) ‖ H(reply)), where H is SHA3-256.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SessionKeys<S> {
    /// The messages.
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

impl<S: Params> Kernel for SessionKeys<S> {
    thread_per_sponge!();

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record < count {
            let reply_hash = Sha3_256::of_memory(self.replies.get(record), S::CIPHERTEXT_BYTES).digest();
            let known: [Seed; 2] = [self.messages, self.offer_hashes].map(|seeds| seeds.get(record).load_array());
            let head: [Lane; 8] = core::array::from_fn(|lane| known.as_flattened()[lane]);
            self.session_keys.get(record).store_array(Sha3_256::of(head, reply_hash).digest());
        }
    }
}
