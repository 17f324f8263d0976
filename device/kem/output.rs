//! The last step of encapsulation and decapsulation in ML-KEM, CTRU and LAC.
//!
//! Their shared secrets do not depend on the ciphertext that encryption makes. So both candidates are hashed first, and
//! the encryption kernel finishes the operation.

use crate::arch::constant_time::Mask;
use crate::arch::{Global, Records, Shared, WARP, declassify, lane, or_across_warp, strided};
use crate::codec::staging::{compare, copy_out};
use crate::hash::SEED_BYTES;

const SEED_WORDS: usize = SEED_BYTES / size_of::<u32>();

/// Where an encryption kernel sends its results. Encapsulation writes the ciphertext. Decapsulation compares it with
/// the one received, and selects the shared secret by the outcome.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct KemOutput {
    /// The ciphertexts: an output, or an input when comparing.
    pub ciphertexts: Records,
    /// The shared secret. When comparing, the secret for a rejected ciphertext follows at offset 32.
    pub candidates: Records,
    /// Output: the shared secrets.
    pub shared_secrets: Records,
    /// Whether to compare instead of write.
    pub comparing: bool,
}

impl KemOutput {
    /// Prefetches what [`finish`](Self::finish) reads.
    pub fn prefetch(self, record: usize, bytes: usize) {
        self.candidates.prefetch(record, 1);
        if self.comparing {
            self.ciphertexts.prefetch(record, bytes);
        }
    }

    /// Writes or compares the ciphertext of `bytes` bytes at `staged`, and writes the shared secret of `secret_bytes`
    /// bytes. The whole warp must call it.
    pub fn finish(self, staged: Shared<u8>, record: usize, [bytes, secret_bytes]: [usize; 2]) {
        let candidate = self.candidates.get::<u32>(record).at(lane() % SEED_WORDS);
        let word = if self.comparing {
            let rejected = Mask::nonzero(compare(staged, self.ciphertexts.get(record), bytes));
            rejected.select(candidate.at(SEED_WORDS).load(), candidate.load())
        } else {
            copy_out(staged, self.ciphertexts.get(record), bytes);
            candidate.load()
        };
        self.store_secret(record, secret_bytes, word);
    }

    /// Writes the verdict on the key, which is the OR of every lane's, and says whether the key is refused. If so, this
    /// has written zeros to the outputs, in place of [`finish`](Self::finish). The whole warp must call it.
    pub fn refuse_if_invalid(
        self,
        record: usize,
        [bytes, secret_bytes]: [usize; 2],
        verdicts: Global<u8>,
        verdict: u8,
    ) -> bool {
        let verdict = declassify(or_across_warp(verdict.into()));
        if lane() == 0 {
            verdicts.at(record).store(verdict as u8);
        }
        if verdict != 0 {
            if !self.comparing {
                for index in strided(lane(), bytes / size_of::<u32>(), WARP) {
                    self.ciphertexts.get(record).at(index).store(0u32);
                }
            }
            self.store_secret(record, secret_bytes, 0);
        }
        verdict != 0
    }

    fn store_secret(self, record: usize, bytes: usize, word: u32) {
        if lane() < bytes / size_of::<u32>() {
            self.shared_secrets.get(record).at(lane()).store(word);
        }
    }
}
