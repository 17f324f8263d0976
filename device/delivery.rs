//! The last step of a KEM whose shared secret does not depend on the ciphertext that was just made: ML-KEM's and CTRU's.

use crate::arch::{Records, Shared, Vector, WARP, lane, strided};
use crate::constant_time::Mask;
use crate::hash::SEED_BYTES;
use crate::staging::{compare, copy_out};

const SECRET_WORDS: usize = SEED_BYTES / size_of::<u32>();

/// What becomes of each ciphertext that a warp has assembled in shared memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Delivery {
    /// The output, or else the ciphertexts to compare with.
    pub ciphertexts: Records,
    /// The shared secret and then, when comparing, the one for a ciphertext that differs.
    pub candidates: Records,
    /// Output: the shared secrets.
    pub shared_secrets: Records,
    /// Whether to compare instead of write.
    pub comparing: bool,
}

impl Delivery {
    /// Starts to fetch what [`deliver`](Self::deliver) reads.
    pub fn prefetch(self, record: usize, bytes: usize) {
        self.candidates.prefetch(record, 1);
        if self.comparing {
            self.ciphertexts.prefetch(record, bytes);
        }
    }

    /// Writes or compares a ciphertext of `bytes` bytes, and writes its shared secret. The whole warp must call it.
    pub fn deliver(self, staged: Shared<u8>, record: usize, bytes: usize) {
        let candidate = self.candidates.get::<u32>(record).at(lane() % SECRET_WORDS);
        let word = if self.comparing {
            let rejected = Mask::nonzero(compare(staged, self.ciphertexts.get(record), bytes));
            rejected.select(candidate.at(SECRET_WORDS).load(), candidate.load())
        } else {
            copy_out(staged, self.ciphertexts.get(record), bytes);
            candidate.load()
        };
        self.store_secret(record, word);
    }

    /// Has the warp write zeros for a ciphertext of `bytes` bytes and its shared secret.
    pub fn refuse(self, record: usize, bytes: usize) {
        for index in strided(lane(), bytes / size_of::<Vector>(), WARP) {
            self.ciphertexts.get::<Vector>(record).at(index).store([0; 4]);
        }
        self.store_secret(record, 0);
    }

    fn store_secret(self, record: usize, word: u32) {
        if lane() < SECRET_WORDS {
            self.shared_secrets.get(record).at(lane()).store(word);
        }
    }
}
