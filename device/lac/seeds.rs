//! What a message determines, with a thread for each record. H is SHA-256.

use core::array::from_fn;

use super::Params;
use super::bch::{self, CODE_WORDS};
use crate::arch::{Global, Kernel, Records, thread_per_record, thread_record};
use crate::constant_time::Mask;
use crate::hash::SEED_BYTES;
use crate::hash::sha256::{Digest, sha256};

/// The encryption's seed is H(message ‖ the seed of a), and the shared secret is H(message).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncapsSeeds<S> {
    /// The messages. Decapsulation has their code words here, as received.
    pub messages: Records,
    /// The public keys.
    pub public_keys: Records,
    /// Output: the messages' code words, in [`CODE_WORDS`] words.
    pub codes: Records,
    /// Output: the encryptions' seeds.
    pub seeds: Records,
    /// Output: the shared secrets, in 32 bytes.
    pub candidates: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> EncapsSeeds<S> {
    const WORDS: usize = S::MESSAGE_BYTES / size_of::<u32>();

    /// Returns the shared secret.
    fn derive(self, record: usize, message: Digest) -> Digest {
        let public_key = self.public_keys.get(record);
        self.codes.get(record).store_array(bch::encode::<S>(message));
        self.seeds.get(record).store_array(sha256(message, Self::WORDS, public_key, SEED_BYTES / size_of::<u32>()));
        sha256(message, Self::WORDS, public_key, 0)
    }
}

impl<S: Params> Kernel for EncapsSeeds<S> {
    thread_per_record!(warps: 4);

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record < count {
            let message = from_fn(|i| if i < Self::WORDS { self.messages.get(record).at(i).load() } else { 0 });
            self.candidates.get(record).store_array(self.derive(record, message));
        }
    }
}

/// Corrects the message, and goes on as [`EncapsSeeds`]. After the shared secret comes the one for a rejected
/// ciphertext, H(H(s) ‖ ciphertext) with the inner hash cut to a message's length. Both are zero if the key is invalid.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DecapsSeeds<S> {
    /// The secret keys.
    pub secret_keys: Records,
    /// The ciphertexts.
    pub ciphertexts: Records,
    /// The verdict on each key.
    pub verdicts: Global<u8>,
    /// The rest.
    pub seeds: EncapsSeeds<S>,
}

impl<S: Params> Kernel for DecapsSeeds<S> {
    thread_per_record!(warps: 4);
    const REGISTERS: usize = 232;

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record >= count {
            return;
        }
        let secret =
            self.seeds.derive(record, bch::decode::<S>(self.seeds.messages.get(record).load_array::<CODE_WORDS>()));
        let key = sha256([0; 8], 0, self.secret_keys.get(record), S::POSITIONS_BYTES / size_of::<u32>());
        let rejection =
            sha256(key, EncapsSeeds::<S>::WORDS, self.ciphertexts.get(record), S::CIPHERTEXT_BYTES / size_of::<u32>());
        let invalid = Mask::nonzero(self.verdicts.at(record).load().into());
        let both: [u32; 16] = from_fn(|i| invalid.select(0, [secret, rejection][i / 8][i % 8]));
        self.seeds.candidates.get(record).store_array(both);
    }
}
