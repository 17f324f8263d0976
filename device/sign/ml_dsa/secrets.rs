//! The secret vectors s₁ and s₂, by ExpandS (algorithms 31 and 33).

use core::array::from_fn;

use super::{Hash, N, Params, SECRETS_AT};
use crate::arch::{self, Records, Shared, WARP, declassify, lane, or_across_warp, sync_warp};
use crate::codec::packing::Packed;
use crate::hash::{Hashing, HashingWarp, Shake256};

/// Candidates in a 32-bit word.
const NIBBLES: usize = 8;
/// The shared memory of one thread: a byte for each coefficient, and room for a word's candidates past their end.
const ROW_BYTES: usize = N + NIBBLES;

/// RejBoundedPoly(ρ′ ‖ r), written to sk. Each record is one of a key's ℓ + k polynomials.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct SampleSecrets<S> {
    /// ρ′.
    pub seeds: Records,
    /// Output: sk, of which this writes s₁ and s₂.
    pub secret_keys: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> SampleSecrets<S> {
    /// The key and the polynomial of a record.
    fn place(record: usize) -> [usize; 2] {
        let (record, polynomials) = (record as u32, (S::L + S::K) as u32);
        [record / polynomials, record % polynomials].map(|index| index as usize)
    }
}

impl<S: Params> Hashing for SampleSecrets<S> {
    const SHARED_BYTES: usize = Self::THREADS * ROW_BYTES;
    /// With more, ptxas extracts candidates too far ahead of their stores, and spills for sm_120.
    const REGISTERS: usize = 88;

    fn hash(self, warp: HashingWarp) {
        let [key, r] = Self::place(warp.record());
        let seed: Hash = self.seeds.get(key).load_array();
        let mut xof = Shake256::of_tagged(warp, seed, [r as u8, 0]);

        // CoeffFromHalfByte (algorithm 15) gives η minus the candidate modulo 2η + 1, if it is below this limit.
        let limit = 16 - 16 % (2 * S::ETA + 1);
        let row = |owner: usize| (arch::warp() * WARP + owner) * ROW_BYTES;
        let mut next = row(lane()) as u32;
        let end = next + N as u32;
        loop {
            let block = xof.next_block();
            for word in 0..block.as_flattened().len() {
                for nibble in 0..NIBBLES {
                    let candidate = block.as_flattened()[word] >> (4 * nibble) & 15;
                    Shared::base().at(next as usize).store(candidate as u8);
                    // Which candidates are rejected says nothing about the values of the others.
                    next += declassify(u32::from(candidate < limit));
                }
                next = next.min(end);
            }
            if or_across_warp(end - next) == 0 {
                break;
            }
        }

        sync_warp();
        warp.for_each(|owner| {
            let [key, r] = Self::place(warp.first() + owner);
            let bytes: [u32; 2] = Shared::<u8>::base().at(row(owner)).cast().at(lane()).load();
            let candidates: [u32; 8] = from_fn(|i| bytes[i / 4] >> (8 * (i % 4)) & 15);
            // 52/256 is near enough to a fifth.
            let fields = if S::ETA == 2 { candidates.map(|value| value - 5 * ((value * 52) >> 8)) } else { candidates };
            let octet = self.secret_keys.get::<u8>(key).at(SECRETS_AT + (r * WARP + lane()) * S::SECRET_BITS);
            let packed = Packed::new(fields, S::SECRET_BITS).first_word();
            (0..S::SECRET_BITS).for_each(|byte| octet.at(byte).store((packed >> (8 * byte)) as u8));
        });
    }
}
