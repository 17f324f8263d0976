//! The matrix Â, by rejection sampling (algorithm 7).

use core::array::from_fn;

use super::{KEY_BITS, N, Params, Q};
use crate::arch::{
    self, Global, Records, Shared, Vector, WARP, declassify, lane, opaque, or_across_warp, sync_warp, thread,
};
use crate::codec::packing::{Packed, from_halves};
use crate::hash::{Hashing, HashingWarp, Shake128};
use crate::ntt::NttPoly;

/// An entry of the matrix, at 16 bits a coefficient.
pub const ENTRY_BYTES: usize = N * size_of::<u16>();

/// A thread's row of shared memory: an entry, and room for the octet of candidates that runs over its end.
const ROW_BYTES: usize = ENTRY_BYTES + size_of::<[u16; 8]>();

/// Octets of candidates in a block of SHAKE128.
const BLOCK_OCTETS: usize = 168 / KEY_BITS;

/// Its records are the entries of all the matrices, row by row.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct SampleMatrix<S> {
    /// The public keys, of which only ρ is read.
    pub public_keys: Records,
    /// Output: the entries, end to end.
    pub matrices: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for SampleMatrix<S> {
    const THREADS: usize = 2 * WARP;
    const SHARED_BYTES: usize = Self::THREADS * ROW_BYTES;

    fn hash(self, warp: HashingWarp) {
        let (k, entry) = (S::K as u32, warp.record() as u32);
        let seed = self.public_keys.field(S::VECTOR_BYTES).get::<[u32; 2]>((entry / (k * k)) as usize).load_array();
        // ρ is part of the public key, and all that follows depends on it alone.
        let seed = seed.map(|lane| lane.map(declassify));
        let mut sponge = Shake128::of_tagged(warp, seed, [entry % k, entry / k % k].map(|index| index as u8));

        let mut next = (thread() * ROW_BYTES) as u32;
        let end = next + ENTRY_BYTES as u32;
        // Three blocks are nearly always enough, and no number of them is sure to be.
        loop {
            let block = sponge.next_block();
            for octet in 0..BLOCK_OCTETS {
                let words = from_fn(|i| if i < 3 { block.as_flattened()[3 * octet + i] } else { 0 });
                let candidates = Packed::from_words(words, KEY_BITS).values();
                for i in 0..8 {
                    Shared::<u8>::base().at(next as usize).cast().store(candidates[i] as u16);
                    next = opaque(if candidates[i] < Q { next + size_of::<u16>() as u32 } else { next });
                }
                next = next.min(end);
            }
            if or_across_warp(end - next) == 0 {
                break;
            }
        }
        sync_warp();
        let row = |thread: usize| Shared::<u8>::base().at((arch::warp() * WARP + thread) * ROW_BYTES);
        let column = self.matrices.at(warp.first() * ENTRY_BYTES).cast::<Vector>().at(lane());
        warp.for_each(|thread| column.at(thread * WARP).store(row(thread).cast().at(lane()).load()));
    }
}

/// This lane's part of Â\[`row`\]\[`column`\].
pub(super) fn entry<S: Params>(matrix: Global<u8>, row: usize, column: usize) -> NttPoly<8> {
    let words = matrix.at((row * S::K + column) * ENTRY_BYTES).cast().at(lane()).load();
    NttPoly(from_halves(words).map(|value| value as i32))
}
