//! The shuffle that places a small polynomial's coefficients, with no list to swap in.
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

/// Of the draws that are kept, a lane holds those whose numbers are its own modulo 32.
type Kept = [u32; 12];

/// Less than any p, in two's complement.
const NO_DRAW: u32 = u32::MAX;

/// Its records are the polynomials, and not the operations.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shuffle<S> {
    /// The key stream of each one's first pass.
    pub streams: Records,
    /// Output: the positions.
    pub positions: Records,
    /// The draws in a pass: the set's, or fewer in the tests of further passes.
    pub draws: u32,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Shuffle<S> {
    const HELD: usize = 2 * S::WEIGHT / WARP;
    /// The stream, and its draws at a word each.
    const WARP_BYTES: usize = 3 * S::STREAM_BYTES;

    /// One pass, with `count` draws kept before it. Returns the number kept after it.
    fn collect(self, stream: Shared<u16>, draws: Shared<u32>, kept: &mut Kept, mut count: u32) -> u32 {
        let rounds = self.draws.div_ceil(WARP as u32) as usize;
        for index in strided(lane(), rounds * WARP, WARP) {
            let draw = u32::from(stream.at(index).load()) % S::N as u32;
            draws.at(index).store(if index < self.draws as usize { draw } else { NO_DRAW });
        }
        sync_warp();
        for round in rolled(rounds) {
            // Thirty-two draws fill at most one place of each lane, with the last that comes while p is that place.
            let (place, mut last) = (count + (lane() as u32).wrapping_sub(count) % WARP as u32, 0);
            for quad in 0..WARP / 4 {
                let four: Vector = draws.at(round * WARP + 4 * quad).cast().load();
                for i in 0..4 {
                    last = choose(count == place, four[i], last);
                    count = choose(four[i] as i32 >= count as i32, count + 1, count);
                }
            }
            // A place that is not filled yet is written again later.
            (0..Self::HELD).for_each(|slot| kept[slot] = choose(place / WARP as u32 == slot as u32, last, kept[slot]));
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
        (0..Self::HELD).for_each(|slot| draws.at(slot * WARP + lane()).store(places[slot]));
        sync_warp();
        for slot in (0..Self::HELD).rev() {
            for first in rolled(WARP / 4).map(|quad| WARP - 4 - 4 * quad) {
                let four: Vector = draws.at(slot * WARP + first).cast().load();
                for i in (0..4).rev() {
                    let swap = (slot * WARP + first + i) as u32;
                    places = from_fn(|later| {
                        let is_after = later < Self::HELD && (later > slot || (later == slot && lane() > first + i));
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
            // At a set's own number of draws, one pass falls short with a probability below 2^−130.
            if declassify((count < 2 * S::WEIGHT as u32).into()) == 0 {
                break;
            }
            Self::renew(stream.cast());
        }
        let positions = Self::follow_back(draws, kept);
        (0..Self::HELD)
            .for_each(|slot| self.positions.get(polynomial).at(slot * WARP + lane()).store(positions[slot] as u16));
    }
}
