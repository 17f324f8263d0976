//! Positions(seed): the shuffle that places a small polynomial's coefficients. The list is never stored, because the
//! addresses of its swaps would be secret.
//!
//! A draw u is kept if it is at least p, the number kept so far, and then swaps places p and u of the list 0, 1, …, n − 1.
//! A warp first collects the draws that are kept. Then it follows each back through the swaps before it, to the place
//! where its value started, and that place is the value.

use core::array::from_fn;
use core::hint::select_unpredictable;

use super::Params;
use crate::arch::{
    Kernel, Records, Shared, Vector, WARP, declassify, lane, opaque, rolled, strided, sync_warp, warp_per_record,
    warp_record, warp_workspace,
};
use crate::codec::staging::copy_in;
use crate::hash::aes::{self, BLOCKS, RUN_BYTES};

/// The draws that are kept, in rows of 32: element `row` in lane l is draw number 32 · `row` + l.
type Kept = [u32; 12];

/// A draw that is never kept: as a signed number it is less than any p.
const NO_DRAW: u32 = u32::MAX;

/// Positions(seed), with a warp for each polynomial. An operation has several, and each is a record of the launch.
#[derive(Clone, Copy)]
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
    /// Shared memory for the stream, and for its draws at 32 bits each.
    const WARP_BYTES: usize = 3 * S::STREAM_BYTES;

    /// Goes through the draws of one key stream, starting at p = `count`. Returns p after them.
    fn collect(self, stream: Shared<u16>, draws: Shared<u32>, kept: &mut Kept, mut count: u32) -> u32 {
        let rounds = self.draws.div_ceil(WARP as u32) as usize;
        for index in strided(lane(), rounds * WARP, WARP) {
            let draw = u32::from(stream.at(index).load()) % S::N as u32;
            draws.at(index).store(if index < self.draws as usize { draw } else { NO_DRAW });
        }
        sync_warp();
        for round in rolled(rounds) {
            // In 32 draws, p passes at most one of this lane's places. The draw that is kept there is the last one that
            // is made while p equals that place.
            let (place, mut last) = (count + (lane() as u32).wrapping_sub(count) % WARP as u32, 0);
            for quad in 0..WARP / 4 {
                let four: Vector = draws.at(round * WARP + 4 * quad).cast().load();
                for i in 0..4 {
                    last = choose(count == place, four[i], last);
                    count = choose(four[i] as i32 >= count as i32, count + 1, count);
                }
            }
            // A place that is not filled yet is written again later.
            (0..Self::PER_LANE).for_each(|row| kept[row] = choose(place / WARP as u32 == row as u32, last, kept[row]));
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
                    let swap = (row * WARP + first + i) as u32;
                    places = from_fn(|later| {
                        let is_after = later < Self::PER_LANE && (later > row || (later == row && lane() > first + i));
                        choose(is_after & (places[later] == four[i]), swap, places[later])
                    });
                }
            }
        }
        places
    }
}

/// A select on a secret comparison, in two instructions where a mask would take three. The test of the PTX would find a branch.
fn choose(condition: bool, if_true: u32, if_false: u32) -> u32 {
    opaque(select_unpredictable(condition, if_true, if_false))
}

impl<S: Params> Kernel for Shuffle<S> {
    warp_per_record!(warps: 4, workspace: Self::WARP_BYTES);

    fn run(self, count: usize) {
        let polynomial = warp_record::<Self>();
        if polynomial >= count {
            return;
        }
        let stream = warp_workspace::<Self>();
        let (draws, mut kept, mut count) = (stream.at(S::STREAM_BYTES).cast(), Kept::default(), 0);
        copy_in(self.streams.get(polynomial), stream, S::STREAM_BYTES);
        loop {
            sync_warp();
            count = self.collect(stream.cast(), draws, &mut kept, count);
            // At a set's own number of draws, one key stream falls short with a probability below 2^−130.
            if declassify((count < 2 * S::WEIGHT as u32).into()) == 0 {
                break;
            }
            Self::renew(stream.cast());
        }
        let positions = Self::follow_back(draws, kept);
        (0..Self::PER_LANE)
            .for_each(|row| self.positions.get(polynomial).at(row * WARP + lane()).store(positions[row] as u16));
    }
}
