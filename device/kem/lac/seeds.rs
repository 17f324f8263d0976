//! The hashes and the BCH code, with a thread for each record. H is SHA-256.

use core::array::from_fn;

use super::Params;
use super::bch::{self, CODE_WORDS};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Kernel, Records, thread_per_record, thread_record};
use crate::hash::SEED_BYTES;
use crate::hash::sha256::{Digest, sha256};

/// What Encaps derives from m: its code word, the seed H(m ‖ σ_a) of the encryption, and the shared secret H(m).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct EncapsSeeds<S> {
    /// m.
    pub messages: Records,
    /// pk, of which only σ_a is read.
    pub public_keys: Records,
    /// Output: the messages' code words, in [`CODE_WORDS`] words.
    pub codes: Records,
    /// Output: the encryptions' seeds.
    pub seeds: Records,
    /// Output: the shared secrets, in 32 bytes.
    pub secrets: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for EncapsSeeds<S> {
    thread_per_record!(warps: 4);

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record >= count {
            return;
        }
        let m = from_fn(|i| if i < S::MESSAGE_WORDS { self.messages.get(record).at(i).load() } else { 0 });
        let hash = |seed_words: usize| sha256(m, S::MESSAGE_WORDS, self.public_keys.get(record), seed_words);
        self.codes.get(record).store_array(bch::encode::<S>(m));
        self.seeds.get(record).store_array(hash(SEED_BYTES / size_of::<u32>()));
        self.secrets.get(record).store_array(hash(0));
    }
}

/// The last step of Decrypt: corrects the errors in each code word, which gives m′.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Correct<S> {
    /// The code words as received, in [`CODE_WORDS`] words.
    pub codes: Records,
    /// Output: m′, in 32 bytes.
    pub messages: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for Correct<S> {
    thread_per_record!(warps: 4);
    const REGISTERS: usize = 232;

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record < count {
            self.messages.get(record).store_array(bch::decode::<S>(self.codes.get(record).load_array::<CODE_WORDS>()));
        }
    }
}

/// The shared secret of a rejected ciphertext is H(H(s) ‖ c), with the inner hash cut to a message's length.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct RejectionSecret<S> {
    /// sk, of which only s is read.
    pub secret_keys: Records,
    /// c.
    pub ciphertexts: Records,
    /// The verdict on each key.
    pub verdicts: Global<u8>,
    /// The shared secrets from [`EncapsSeeds`].
    pub secrets: Records,
    /// Output: the shared secret if c is accepted and the one if it is rejected, or zeros for both if the key is
    /// invalid.
    pub candidates: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for RejectionSecret<S> {
    thread_per_record!(warps: 4);

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record >= count {
            return;
        }
        let s_hash = sha256([0; 8], 0, self.secret_keys.get(record), S::POSITIONS_BYTES / size_of::<u32>());
        let rejection =
            sha256(s_hash, S::MESSAGE_WORDS, self.ciphertexts.get(record), S::CIPHERTEXT_BYTES / size_of::<u32>());
        let secret: Digest = self.secrets.get(record).load_array();
        let invalid = Mask::nonzero(self.verdicts.at(record).load().into());
        let both: [u32; 16] = from_fn(|i| invalid.select(0, [secret, rejection][i / 8][i % 8]));
        self.candidates.get(record).store_array(both);
    }
}
