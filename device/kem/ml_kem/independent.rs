//! One launch for the hashes that do not depend on each other, so that a small batch waits only for the longest.

use super::{ExpandNoise, HashKey, Params, RejectionSecret, SampleMatrix};
use crate::arch::{Kernel, WARP};
use crate::hash::{BlockRange, Hashing};

/// Warps in a block. [`SampleMatrix`] needs so much shared memory for each thread that no more fit in 48 KiB.
const WARPS: usize = 2;

/// Runs up to four hashing kernels, each in its own range of blocks. Each record is one block.
///
/// The longest hashes get the first blocks, so that they start first and the short ones fill the GPU around them.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct IndependentHashes<S> {
    /// H(ek), and then (K, r) in an encapsulation.
    pub key_hashes: BlockRange<HashKey<S>, WARPS>,
    /// J(z ‖ c).
    pub rejections: BlockRange<RejectionSecret<S>, WARPS>,
    /// Â.
    pub matrices: BlockRange<SampleMatrix<S>, WARPS>,
    /// The PRF outputs.
    pub noise: BlockRange<ExpandNoise<S>, WARPS>,
}

impl<S: Params> IndependentHashes<S> {
    /// The number of blocks in the launch.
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
