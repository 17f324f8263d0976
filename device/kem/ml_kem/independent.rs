//! The hashes that need nothing from each other, in one launch. A small batch then waits only for the longest.

use super::{ExpandNoise, HashKey, Params, RejectionSecret, SampleMatrix};
use crate::arch::{Kernel, WARP};
use crate::hash::{BlockRange, Hashing};

/// The matrix's rows of shared memory leave room for no more in a block.
const WARPS: usize = 2;

/// Its records are its blocks. The longest sponges come first, so that the short ones fill the GPU as those end.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct IndependentHashes<S> {
    /// H(public key), and an encapsulation's seeds.
    pub key_hashes: BlockRange<HashKey<S>, WARPS>,
    /// J(z ‖ ciphertext).
    pub rejections: BlockRange<RejectionSecret<S>, WARPS>,
    /// Â.
    pub matrices: BlockRange<SampleMatrix<S>, WARPS>,
    /// The noise.
    pub noise: BlockRange<ExpandNoise<S>, WARPS>,
}

impl<S: Params> IndependentHashes<S> {
    /// Those of all its parts.
    pub fn blocks(&self) -> usize {
        (self.key_hashes.blocks + self.rejections.blocks + self.matrices.blocks + self.noise.blocks) as usize
    }
}

impl<S: Params> Kernel for IndependentHashes<S> {
    const THREADS: usize = WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = SampleMatrix::<S>::SHARED_BYTES;

    fn shared_bytes(&self) -> usize {
        const { assert!(SampleMatrix::<S>::THREADS == Self::THREADS) };
        let for_noise = const { ExpandNoise::<S>::SHARED_BYTES / ExpandNoise::<S>::THREADS * Self::THREADS };
        match (self.matrices.blocks, self.noise.blocks) {
            (0, 0) => 0,
            (0, _) => for_noise,
            _ => Self::SHARED_BYTES,
        }
    }

    fn run(self, _blocks: usize) {
        self.noise.run(self.matrices.run(self.rejections.run(self.key_hashes.run(0))));
    }
}
