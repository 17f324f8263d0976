//! PRG, which expands a seed with AES-256, and Uniform, which makes the public polynomial a from such a stream.

use super::{Params, Q};
use crate::arch::{
    Global, Kernel, Records, Vector, WARP, declassify, lane, or_across_warp, sync_warp, thread_per_record,
    thread_record, warp_per_record, warp_record, warp_workspace,
};
use crate::codec::staging::{copy_in, copy_out};
use crate::hash::SEED_BYTES;
use crate::hash::aes::{self, BLOCKS};
use crate::hash::sha256::{Digest, sha256};
use crate::math::modular::Radices;

/// PRG: AES-256 in counter mode. Each record of the launch is a run of eight blocks, and has a thread.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct KeyStream<S> {
    /// Each operation's keys, end to end.
    pub keys: Records,
    /// The number of keys in an operation, and of runs in a stream.
    pub runs: Radices<2>,
    /// Output: all the streams, end to end.
    pub streams: Global<Vector>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for KeyStream<S> {
    thread_per_record!(warps: 4);

    fn run(self, count: usize) {
        const { assert!(S::STREAM_BYTES <= aes::MOST_RUNS * aes::RUN_BYTES) };
        let unit = thread_record::<Self>();
        if unit < count {
            let (record, [key, run]) = self.runs.split(unit);
            let key = self.keys.field(key as usize * SEED_BYTES).get(record as usize).load_array();
            self.streams.at(unit * BLOCKS).store_array(aes::key_stream(key, run));
        }
    }
}

/// a = Uniform(σ_a). It starts from PRG(σ_a), and replaces each byte of q or more by the next byte below q from a chain
/// of hashes of σ_a. The seed is part of the public key, so all of this is public.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Uniform<S> {
    /// σ_a.
    pub seeds: Records,
    /// PRG(σ_a).
    pub streams: Records,
    /// Output: a.
    pub polynomials: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for Uniform<S> {
    warp_per_record!(warps: 4, workspace: S::N);

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        let (staged, per_lane) = (warp_workspace::<Self>(), S::N / WARP);
        copy_in(self.streams.get(record), staged, S::N);
        sync_warp();
        let own = staged.at(lane() * per_lane);
        let is_rejected =
            |index: usize| u32::from(own.cast::<u32>().at(index / 4).load().to_le_bytes()[index % 4]) >= Q;
        let mut rejected =
            declassify((0..per_lane).fold(0, |bits, index| bits | u32::from(is_rejected(index)) << index));

        let mut spare: Digest = self.seeds.get(record).load_array();
        let (mut hashed_words, mut waiting) = (spare.len(), or_across_warp(u32::from(rejected != 0) << lane()));
        while waiting != 0 {
            spare = sha256(spare, hashed_words, Global::new(0), 0).map(declassify);
            hashed_words = S::MESSAGE_WORDS;
            for index in 0..S::MESSAGE_BYTES {
                let byte = spare[index / 4].to_le_bytes()[index % 4];
                if u32::from(byte) < Q && lane() == waiting.trailing_zeros() as usize {
                    own.at(rejected.trailing_zeros() as usize).store(byte);
                    rejected &= rejected - 1;
                }
                waiting = or_across_warp(u32::from(rejected != 0) << lane());
            }
        }
        sync_warp();
        copy_out(staged, self.polynomials.get(record), S::N);
    }
}
