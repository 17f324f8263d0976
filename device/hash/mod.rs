//! SHA-3 and SHAKE (FIPS 202), and the other symmetric primitives: [`sha256`] and AES.
//!
//! A [`Hashing`] kernel is written once and runs in three ways. A thread for each sponge does the most work in a second.
//! Two threads for each, or a warp, answer sooner while there are too few sponges to fill the GPU.

#[cfg(any(not(target_arch = "nvptx64"), ptx_family = "lac"))]
pub mod aes;
pub mod coins;
mod keccak;
mod launch;
mod pair_keccak;
pub mod sha256;
mod sponge;
mod warp_keccak;

pub use launch::{BlockRange, Hashing, HashingWarp, Sponges, ThreadsPerSponge};
pub use sponge::{SQUEEZE_BYTES, Sha3_256, Sha3_512, Shake, Shake128, Shake256, Sponge};

use crate::arch::Global;

/// Eight bytes of a sponge's input, state or output, as the low word and the high word.
pub type KeccakWord = [u32; 2];

/// Thirty-two bytes: a seed, a key or a hash.
pub type Seed = [KeccakWord; 4];

/// The length of a [`Seed`].
pub const SEED_BYTES: usize = size_of::<Seed>();

/// Each lane of `seed ‖ rest`, which lie apart in device memory.
pub fn after_seed([seed, rest]: [Global<KeccakWord>; 2]) -> impl Fn(usize) -> KeccakWord {
    move |index| {
        index.checked_sub(SEED_BYTES / size_of::<KeccakWord>()).map_or(seed.at(index), |later| rest.at(later)).load()
    }
}
