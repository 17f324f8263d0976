//! SHA-3 and SHAKE (FIPS 202), and the other symmetric primitives: [`sha256`] and AES.
//!
//! A [`Hashing`] kernel is written once, and each launch chooses its [`ThreadsPerSponge`]. One thread for each sponge
//! gives the highest throughput. Two threads or a whole warp give lower latency when there are too few sponges to fill
//! the GPU.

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

/// A 64-bit word of a sponge's input, state or output, as its low half and its high half.
///
/// FIPS 202 calls it a lane. In this crate a lane is only ever a thread's place in its warp.
pub type KeccakWord = [u32; 2];

/// Thirty-two bytes: a seed, a key or a hash.
pub type Seed = [KeccakWord; 4];

/// The length of a [`Seed`].
pub const SEED_BYTES: usize = size_of::<Seed>();

/// Reads word i of `seed ‖ rest`, where the two are at separate addresses in device memory.
pub fn after_seed([seed, rest]: [Global<KeccakWord>; 2]) -> impl Fn(usize) -> KeccakWord {
    move |index| {
        index.checked_sub(SEED_BYTES / size_of::<KeccakWord>()).map_or(seed.at(index), |later| rest.at(later)).load()
    }
}
