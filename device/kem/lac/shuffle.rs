//! Positions(seed): the shuffle that places a small polynomial's coefficients. The list is never stored, because the
//! addresses of its swaps would be secret.
//!
//! A draw u is kept if it is at least p, the number kept so far, and then swaps places p and u of the list 0, 1, …, n − 1.
//! A warp first collects the draws that are kept. Then it follows each back through the swaps before it, to the place
//! where its value started, and that place is the value.
//!
//! A warp shuffles two lists at once, one in each half of its words. A place x is held as the FP16 number 1024 + x, whose
//! low bits are x, so that one instruction compares both halves, and another chooses between them on the multiplier.

use super::Params;
use crate::arch::{
    Kernel, Records, Shared, Vector, WARP, block, declassify, halves_at_least, halves_equal, lane, multiply_add_halves,
    rolled, strided, sync_warp, uniform_warp, warp_workspace,
};
use crate::codec::packing::EACH_HALF;
use crate::codec::staging::copy_in;
use crate::hash::aes::{self, BLOCKS, RUN_BYTES};

/// The draws that are kept, in rows of 32: element `row` in lane l is draw number 32 · `row` + l.
type Kept = [u32; 12];

/// 1024 in FP16, in both halves.
const PLACE_ZERO: u32 = 0x6400 * EACH_HALF;

/// 1 in FP16, in both halves.
const ONE: u32 = 0x3c00 * EACH_HALF;

/// A draw that is never kept, since it is less than any place.
const NO_DRAW: u32 = 0;

const WARPS: usize = 4;

/// The same place in both halves.
fn both_at(place: usize) -> u32 {
    PLACE_ZERO + place as u32 * EACH_HALF
}

fn minus(a: u32, b: u32) -> u32 {
    multiply_add_halves(b, ONE | (0x8000 * EACH_HALF), a)
}

/// `new` in each half in which `a` equals `b`, and else `old`.
fn replaced_if_equal([a, b]: [u32; 2], new: u32, old: u32) -> u32 {
    multiply_add_halves(halves_equal(a, b), minus(new, old), old)
}

/// Positions(seed). An operation has several polynomials, and each is a record of the launch.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Shuffle<S> {
    /// The first key stream of each polynomial.
    pub streams: Records,
    /// Output: the positions.
    pub positions: Records,
    /// The draws to take from a key stream: the set's number, or fewer in the tests that need a second stream.
    pub draws: u32,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Shuffle<S> {
    const PER_LANE: usize = 2 * S::WEIGHT / WARP;
    /// Shared memory for two streams, and for their draws side by side.
    const WARP_BYTES: usize = 4 * S::STREAM_BYTES;

    /// Goes through the draws of the two key streams, starting at p = `count`. Returns p after them.
    fn collect(self, streams: [Shared<u8>; 2], draws: Shared<u32>, kept: &mut Kept, mut count: u32) -> u32 {
        const { assert!(S::N <= 1024) };
        let rounds = self.draws.div_ceil(WARP as u32) as usize;
        for index in strided(lane(), rounds * WARP, WARP) {
            let [low, high] = streams.map(|stream| u32::from(stream.cast::<u16>().at(index).load()) % S::N as u32);
            draws.at(index).store(if index < self.draws as usize { PLACE_ZERO | low | high << 16 } else { NO_DRAW });
        }
        sync_warp();
        let in_row = (WARP as u32 - 1) * EACH_HALF;
        for round in rolled(rounds) {
            // In 32 draws, p passes at most one of this lane's places. The draw that is kept there is the last one that
            // is made while p equals that place.
            let (place, mut last) = (count + (((0x8000 + lane() as u32) * EACH_HALF - count) & in_row), 0);
            for quad in 0..WARP / 4 {
                let four: Vector = draws.at(round * WARP + 4 * quad).cast().load();
                for i in 0..4 {
                    last = replaced_if_equal([count, place], four[i], last);
                    count = multiply_add_halves(halves_at_least(four[i], count), ONE, count);
                }
            }
            // A place that is not filled yet is written again later.
            for row in 0..Self::PER_LANE {
                kept[row] = replaced_if_equal([place & !in_row, both_at(row * WARP)], last, kept[row]);
            }
        }
        sync_warp();
        count
    }

    /// Replaces `stream` by the key stream of its own first 32 bytes.
    fn renew(stream: Shared<Vector>) {
        let run = aes::key_stream([stream.load(), stream.at(1).load()], lane() as u32);
        sync_warp();
        if lane() < S::STREAM_BYTES / RUN_BYTES {
            (0..BLOCKS).for_each(|block| stream.at(lane() * BLOCKS + block).store(run[block]));
        }
    }

    /// Swap j moved the value at place j to the place of its draw, and no later swap touches place j.
    fn follow_back(draws: Shared<u32>, mut places: Kept) -> Kept {
        (0..Self::PER_LANE).for_each(|row| draws.at(row * WARP + lane()).store(places[row]));
        sync_warp();
        for row in (0..Self::PER_LANE).rev() {
            for first in rolled(WARP / 4).map(|quad| WARP - 4 - 4 * quad) {
                let four: Vector = draws.at(row * WARP + first).cast().load();
                for i in (0..4).rev() {
                    let back = minus(both_at(row * WARP + first + i), four[i]);
                    for later in 0..Self::PER_LANE {
                        if later >= row {
                            let draw = if later > row || lane() > first + i { four[i] } else { NO_DRAW };
                            places[later] = multiply_add_halves(halves_equal(places[later], draw), back, places[later]);
                        }
                    }
                }
            }
        }
        places
    }
}

impl<S: Params> Kernel for Shuffle<S> {
    const THREADS: usize = WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = 2 * WARPS;
    const SHARED_BYTES: usize = WARPS * Self::WARP_BYTES;

    fn run(self, count: usize) {
        let first = 2 * (block() * WARPS + uniform_warp());
        if first >= count {
            return;
        }
        // An odd one out fills both halves.
        let (polynomials, workspace) = ([first, (first + 1).min(count - 1)], warp_workspace::<Self>());
        let streams = [workspace, workspace.at(S::STREAM_BYTES)];
        let (draws, mut kept, mut count) = (workspace.at(2 * S::STREAM_BYTES).cast(), Kept::default(), PLACE_ZERO);
        (0..2).for_each(|half| copy_in(self.streams.get(polynomials[half]), streams[half], S::STREAM_BYTES));
        loop {
            sync_warp();
            count = self.collect(streams, draws, &mut kept, count);
            // At a set's own number of draws, one key stream falls short with a probability below 2^−130. A list that is
            // full keeps no more draws.
            if declassify(halves_at_least(count, both_at(2 * S::WEIGHT))) == ONE {
                break;
            }
            rolled(2).for_each(|half| Self::renew(workspace.at(half * S::STREAM_BYTES).cast()));
        }
        let places = Self::follow_back(draws, kept);
        for half in rolled(polynomials[1] - first + 1) {
            let positions = self.positions.get::<u16>(first + half).at(lane());
            (0..Self::PER_LANE)
                .for_each(|row| positions.at(row * WARP).store(((places[row] - PLACE_ZERO) >> (16 * half)) as u16));
        }
    }
}
