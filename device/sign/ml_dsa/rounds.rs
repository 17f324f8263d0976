//! Which attempts to sign are made next.
//!
//! A chunk is signed in *rounds*. Each lists the records that have no signature yet, and makes the same number of
//! consecutive attempts for each of the first so many. As the list shrinks that number grows, so the GPU stays full and
//! an unlucky record catches up. How many attempts a record has had is public.

use super::{Hash, Params, SIGNING_SEED_AT};
use crate::arch::{
    Global, Kernel, Records, Shared, WARP, add_across_warp, declassify, lane, or_across_warp, strided, sync_block,
    thread, uniform_warp,
};
use crate::codec::packing::low_bits;
use crate::codec::rows::Rows;
use crate::hash::coins::ShortCoins;
use crate::hash::{Hashing, HashingWarp, Seed, Shake256};
use crate::math::modular::Divisor;

/// Stands in place of a record's number of attempts once it is signed, or if it is refused.
pub(super) const FINISHED: u32 = u32::MAX;

/// ρ″ = H(K ‖ rnd ‖ μ, 64) (algorithm 7, line 7).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct StartSigning<S> {
    /// sk.
    pub secret_keys: Rows,
    /// rnd.
    pub coins: ShortCoins,
    /// μ.
    pub mus: Records,
    /// The verdict on each record.
    pub verdicts: Global<u8>,
    /// Output: ρ″.
    pub mask_seeds: Records,
    /// Output: the attempts that each record has had.
    pub progress: Global<u32>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for StartSigning<S> {
    fn hash(self, warp: HashingWarp) {
        let (record, [rnd]) = (warp.record(), self.coins.draw(warp));
        let k: Seed = self.secret_keys.get(record).at(SIGNING_SEED_AT).cast().load_array();
        let mu: Hash = self.mus.get(record).load_array();
        let head: Hash = core::array::from_fn(|i| [k, rnd].as_flattened()[i]);
        let seed: Hash = Shake256::of(warp, head, mu).words();
        warp.store(self.mask_seeds, seed);
        if warp.stores() {
            let is_refused = declassify(self.verdicts.at(record).load().into()) != 0;
            self.progress.at(record).store(if is_refused { FINISHED } else { 0 });
        }
    }
}

/// Lists the records that are not finished, in order. It is one block.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ListPending<S> {
    /// The attempts that each record has had.
    pub progress: Global<u32>,
    /// Output: the index of each such record, and its attempts.
    pub pending: Global<[u32; 2]>,
    /// Output: their number.
    pub pending_count: Global<u32>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for ListPending<S> {
    const THREADS: usize = 16 * WARP;
    const RECORDS_PER_BLOCK: usize = 1 << 31;
    const SHARED_BYTES: usize = Self::THREADS / WARP * size_of::<u32>();
    const REGISTERS: usize = 32;

    fn run(self, count: usize) {
        // Each warp takes a run of records. It counts those that are pending, and then lists them after the earlier warps'.
        let (warp, totals, run) = (uniform_warp(), Shared::<u32>::base(), count.div_ceil(Self::THREADS) * WARP);
        let firsts = || strided(warp * run, count.min((warp + 1) * run), WARP);
        let attempts = |first: usize| match first + lane() {
            record if record < count => declassify(self.progress.at(record).load()),
            _ => FINISHED,
        };

        let total = add_across_warp(firsts().map(|first| u32::from(attempts(first) != FINISHED)).sum());
        if lane() == 0 {
            totals.at(warp).store(total);
        }
        sync_block();
        let mut place = add_across_warp(if lane() < warp { declassify(totals.at(lane()).load()) } else { 0 });

        for first in firsts() {
            let attempts = attempts(first);
            let listed = or_across_warp(u32::from(attempts != FINISHED) << lane());
            if attempts != FINISHED {
                let own_place = place + (listed & low_bits(lane())).count_ones();
                self.pending.at(own_place as usize).store([(first + lane()) as u32, attempts]);
            }
            place += listed.count_ones();
        }
        if thread() == Self::THREADS - 1 {
            self.pending_count.store(place);
        }
    }
}

/// The attempts of one round. Each has a *slot* in scratch space, and those of one record have consecutive slots.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Round {
    /// What [`ListPending`] wrote.
    pub pending: Global<[u32; 2]>,
    /// The length of that list.
    pub pending_count: Global<u32>,
    /// The most records that the round serves.
    pub most_records: u32,
    /// The attempts for each.
    pub attempts_each: Divisor,
}

impl Round {
    pub(super) fn records(self) -> usize {
        declassify(self.pending_count.load()).min(self.most_records) as usize
    }

    pub(super) fn slots(self) -> usize {
        self.records() * self.attempts_each.get() as usize
    }

    /// The record of the attempt in `slot`, and that attempt's number, from zero.
    pub(super) fn attempt(self, slot: usize) -> (usize, u32) {
        let (place, offset) = self.attempts_each.divide(slot as u32);
        let [record, earlier] = self.pending.at(place as usize).load().map(declassify);
        (record as usize, earlier + offset)
    }
}
