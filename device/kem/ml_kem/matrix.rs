//! The matrix Â, by SampleNTT (algorithm 7).

use core::array::from_fn;

use super::{KEY_BITS, N, Params, Q};
use crate::arch::{
    self, Global, Records, Shared, Vector, WARP, declassify, lane, opaque, or_across_warp, pick, prefix_sum, shuffle,
    sync_warp, thread,
};
use crate::codec::packing::{Octet, Packed, from_halves};
use crate::hash::{Hashing, HashingWarp, Seed, Shake128};
use crate::ntt::NttPoly;

const COEFFICIENT_BYTES: u32 = size_of::<u16>() as u32;

/// The length of an entry of Â, at 16 bits a coefficient.
pub const ENTRY_BYTES: usize = N * size_of::<u16>();

/// The shared memory of one thread: its entry, and room for eight candidates that are stored past the entry's end.
const ROW_BYTES: usize = ENTRY_BYTES + size_of::<[u16; 8]>();

/// Octets of candidates in a block of SHAKE128.
const BLOCK_OCTETS: usize = 168 / KEY_BITS;

/// Â\[i, j\] = SampleNTT(ρ ‖ j ‖ i). Each record is one entry, and each matrix is stored row by row.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct SampleMatrix<S> {
    /// ek, of which only ρ is read.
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
        let rho: Seed =
            self.public_keys.field(S::VECTOR_BYTES).get::<[u32; 2]>((entry / (k * k)) as usize).load_array();
        // ρ is part of the public key, and all that follows depends on it alone.
        let rho = rho.map(|word| word.map(declassify));
        let (j, i) = (entry % k, entry / k % k);
        let mut xof = Shake128::of_tagged(warp, rho, [j, i].map(|index| index as u8));

        let own_row = if warp.is_on_one() { arch::warp() * WARP } else { thread() };
        let mut next = (own_row * ROW_BYTES) as u32;
        let end = next + ENTRY_BYTES as u32;
        // Three blocks are nearly always enough, but there is no upper bound. The warp continues until all its entries
        // are full.
        loop {
            let block = xof.next_block();
            let words = block.as_flattened();
            next = if warp.is_on_one() { accept_by_warp(words, next, end) } else { accept_by_thread(words, next, end) };
            if or_across_warp(end - next) == 0 {
                break;
            }
        }
        sync_warp();
        // The warp stores one entry at a time, so that the stores are coalesced.
        let row = |owner: usize| Shared::<u8>::base().at((arch::warp() * WARP + owner) * ROW_BYTES);
        let column = self.matrices.at(warp.first() * ENTRY_BYTES).cast::<Vector>().at(lane());
        warp.for_each(|owner| column.at(owner * WARP).store(row(owner).cast().at(lane()).load()));
    }
}

/// The eight candidates in three words.
fn candidates(word: impl Fn(usize) -> u32) -> Octet {
    Packed::from_words::<4>(from_fn(|n| if n < 3 { word(n) } else { 0 }), KEY_BITS).values()
}

fn store_candidate(offset: u32, candidate: u32) {
    Shared::<u8>::base().at(offset as usize).cast().store(candidate as u16);
}

/// Stores a block's candidates that are below q in shared memory, from `next` up to `end`, and returns where they end.
/// Every candidate is stored, and the next one overwrites it unless it is below q.
fn accept_by_thread(block: &[u32], mut next: u32, end: u32) -> u32 {
    for octet in 0..BLOCK_OCTETS {
        let candidates = candidates(|n| block[3 * octet + n]);
        for n in 0..8 {
            store_candidate(next, candidates[n]);
            next = opaque(if candidates[n] < Q { next + COEFFICIENT_BYTES } else { next });
        }
        next = next.min(end);
    }
    next
}

/// The same for a warp that has one block, of which each lane takes an octet.
fn accept_by_warp(block: &[u32], next: u32, end: u32) -> u32 {
    let own = candidates(|n| pick::<BLOCK_OCTETS>(from_fn(|octet| block[3 * octet + n]), lane() as u32));
    let lengths = own.map(|candidate| if candidate < Q && lane() < BLOCK_OCTETS { COEFFICIENT_BYTES } else { 0 });
    let own_bytes: u32 = lengths.iter().sum();
    let up_to_own = prefix_sum::<BLOCK_OCTETS>(own_bytes);
    let mut offset = next + up_to_own - own_bytes;
    for n in 0..8 {
        if lengths[n] > 0 && offset < end {
            store_candidate(offset, own[n]);
        }
        offset += lengths[n];
    }
    (next + shuffle(up_to_own, BLOCK_OCTETS - 1)).min(end)
}

/// This lane's coefficients of Â\[`i`, `j`\].
pub(super) fn entry<S: Params>(matrix: Global<u8>, i: usize, j: usize) -> NttPoly<8> {
    let words = matrix.at((i * S::K + j) * ENTRY_BYTES).cast().at(lane()).load();
    NttPoly(from_halves(words).map(|value| value as i32))
}
