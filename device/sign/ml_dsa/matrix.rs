//! The matrix Â, by ExpandA (algorithms 30 and 32).

use super::{N, Params, Q};
use crate::arch::{
    self, Global, Records, Shared, WARP, declassify, funnel_right, lane, opaque, or_across_warp, shuffle, sync_warp,
};
use crate::codec::packing::low_bits;
use crate::hash::{Hashing, HashingWarp, Seed, Shake128};

/// Candidates of three bytes in a block of SHAKE128.
const CANDIDATES: usize = 168 / 3;
/// The shared memory of one thread. An odd number of words keeps a warp's threads in different banks.
const ROW_WORDS: usize = CANDIDATES + 1;

/// Â\[i, j\] = RejNTTPoly(ρ ‖ j ‖ i). Each record is one entry.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct SampleMatrix<S> {
    /// pk or sk, of which only ρ is read.
    pub keys: Records,
    /// Output: the keys' [matrices](Params::MATRIX_BYTES), end to end, of which this writes Â.
    pub matrices: Global<u32>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for SampleMatrix<S> {
    const SHARED_BYTES: usize = Self::THREADS * ROW_WORDS * size_of::<u32>();

    fn hash(self, warp: HashingWarp) {
        let [k, l, entry] = [S::K, S::L, warp.record()].map(|number| number as u32);
        let key = entry / (k * l);
        // ρ is part of the public key, and all that follows depends on it alone.
        let rho: Seed = self.keys.get::<[u32; 2]>(key as usize).load_array().map(|word| word.map(declassify));
        let mut xof = Shake128::of_tagged(warp, rho, [entry % l, entry / l % k].map(|index| index as u8));

        let row = |owner: usize| (arch::warp() * WARP + owner) * ROW_WORDS;
        // A chunk has at most 2^16 keys, so these indices are below 2^30.
        let mut position = (entry + key * k) * N as u32;
        let end = position + N as u32;
        // Five blocks are nearly always enough, but there is no upper bound.
        loop {
            // Every candidate is stored, and the next one overwrites it unless it is below q.
            let (block, first) = (xof.next_block(), (row(lane()) * size_of::<u32>()) as u32);
            let (words, mut next) = (block.as_flattened(), first);
            for n in 0..CANDIDATES {
                let candidate = funnel_right(words[3 * n / 4], words[(3 * n + 2) / 4], 24 * n as u32) & low_bits(23);
                Shared::<u8>::base().at(next as usize).cast().store(candidate);
                next = opaque(if candidate < Q { next + size_of::<u32>() as u32 } else { next });
            }
            let taken = ((next - first) / size_of::<u32>() as u32).min(end - position);

            // The warp stores one entry's new coefficients at a time, so that the stores are coalesced.
            sync_warp();
            warp.for_each(|owner| {
                let (target, taken) =
                    (self.matrices.at((shuffle(position, owner) + lane() as u32) as usize), shuffle(taken, owner));
                for first in [0, WARP] {
                    if ((first + lane()) as u32) < taken {
                        target.at(first).store(Shared::base().at(row(owner) + first + lane()).load());
                    }
                }
            });
            sync_warp();
            position += taken;
            if or_across_warp(end - position) == 0 {
                break;
            }
        }
    }
}
