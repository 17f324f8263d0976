//! The last step of a KEM whose shared secret does not depend on the new ciphertext: ML-KEM's, CTRU's and LAC's.

use crate::arch::constant_time::Mask;
use crate::arch::{Global, Records, Shared, WARP, declassify, lane, or_across_warp, strided};
use crate::codec::staging::{compare, copy_out};
use crate::hash::SEED_BYTES;

const SEED_WORDS: usize = SEED_BYTES / size_of::<u32>();

/// What becomes of each ciphertext that a warp has assembled in shared memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KemOutput {
    /// The output, or else the ciphertexts to compare with.
    pub ciphertexts: Records,
    /// The shared secret and then, when comparing, the one for a ciphertext that differs, 32 bytes on.
    pub candidates: Records,
    /// Output: the shared secrets.
    pub shared_secrets: Records,
    /// Whether to compare instead of write.
    pub comparing: bool,
}

impl KemOutput {
    /// Starts to fetch what [`finish`](Self::finish) reads.
    pub fn prefetch(self, record: usize, bytes: usize) {
        self.candidates.prefetch(record, 1);
        if self.comparing {
            self.ciphertexts.prefetch(record, bytes);
        }
    }

    /// Writes or compares a ciphertext, and writes its shared secret, given the length of each. The whole warp must call it.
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

    /// The same, but unless it compares, it first writes the verdict on the public key, which is the bits of every
    /// lane's `verdict`. A key that is refused gets zeros for both outputs.
    pub fn check_key_and_finish(
        self,
        staged: Shared<u8>,
        record: usize,
        lengths @ [bytes, secret_bytes]: [usize; 2],
        verdicts: Global<u8>,
        verdict: impl Fn() -> u8,
    ) {
        if !self.comparing {
            let verdict = declassify(or_across_warp(verdict().into()));
            if lane() == 0 {
                verdicts.at(record).store(verdict as u8);
            }
            if verdict != 0 {
                for index in strided(lane(), bytes / size_of::<u32>(), WARP) {
                    self.ciphertexts.get(record).at(index).store(0u32);
                }
                return self.store_secret(record, secret_bytes, 0);
            }
        }
        self.finish(staged, record, lengths);
    }

    fn store_secret(self, record: usize, bytes: usize, word: u32) {
        if lane() < bytes / size_of::<u32>() {
            self.shared_secrets.get(record).at(lane()).store(word);
        }
    }
}
