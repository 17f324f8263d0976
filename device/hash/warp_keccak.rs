//! Keccak-f[1600] across a warp, as in Li, Shen and Zhao: thread x + 5y holds lane x + 5y, and they trade by shuffles.
//!
//! Its time goes on shuffles, each of which fetches the same one of the two words from any thread. So row 0 sums only
//! the low half of each column's parity and row 1 the high half; nobody reads the other rows' sums. For one shuffle to
//! serve both, some rows hold their halves swapped. A swap is a rotation by 32, so it commutes with every step.
//!
//! The whole warp must call each function, with the same state.

use core::array::from_fn;

use super::KeccakWord;
use super::keccak::{ROTATIONS, ROUNDS, State, on_words, rotate, round_constant_lane, xor};
use crate::arch::{self, funnel_left, opaque, rolled, shuffle, xor_and_not, xor3};

/// No other work hides the loop's branch or the load of a constant, so rounds share them.
const ROUNDS_A_TURN: usize = 8;

/// A bit for each row that holds its high half first.
const SWAPPED_ROWS: u32 = 0b01011;

/// The rows from which rows 0 and 1 fetch each term of their sums: term i is word i mod 2. The fifth term is their own.
const TERMS: [[u32; 2]; 4] = [[2, 3], [3, 2], [4, 0], [1, 4]];

/// ρ for each lane, and 32 more if π takes it from a swapped row to a plain one, or the other way.
const HELD_ROTATIONS: [u32; 25] = {
    let (mut rotations, mut lane) = (ROTATIONS, 0);
    while lane < 25 {
        let (x, y) = (lane as u32 % 5, lane as u32 / 5);
        rotations[lane] ^= if is_swapped(y) == is_swapped((2 * x + 3 * y) % 5) { 0 } else { 32 };
        lane += 1;
    }
    rotations
};

pub fn permute(state: &mut State) {
    let held = [0, 1].map(|word| own(from_fn(|lane| as_held(state[lane], lane as u32)[word])));
    *state = gather(rounds(held, own(HELD_ROTATIONS)));
}

/// A new state after `blocks`. It stays spread from one to the next, and each thread fetches its lane of a block during the one before.
pub fn absorb<const RATE: usize>(blocks: u32, lane: impl Fn(usize) -> KeccakWord) -> State {
    let (rotation, is_in_rate) = (own(HELD_ROTATIONS), if me() < RATE as u32 { u32::MAX } else { 0 });
    let load = |block: u32| lane(block as usize * RATE + (me() as usize).min(RATE - 1));
    let (mut held, mut fetched) = ([0; 2], load(0));
    for block in 0..blocks {
        held = xor(held, as_held(fetched, me()).map(|half| half & is_in_rate));
        fetched = load((block + 1).min(blocks - 1));
        held = rounds(held, rotation);
    }
    gather(held)
}

/// The number of this thread's lane.
fn me() -> u32 {
    arch::lane() as u32 % 25
}

const fn is_swapped(row: u32) -> bool {
    SWAPPED_ROWS >> row & 1 == 1
}

fn swap_if(swaps: bool, [first, second]: KeccakWord) -> KeccakWord {
    if swaps { [second, first] } else { [first, second] }
}

/// `value` in the order in which the thread of this `lane` holds it, or back.
fn as_held(value: KeccakWord, lane: u32) -> KeccakWord {
    swap_if(is_swapped(lane / 5), value)
}

fn gather(held: KeccakWord) -> State {
    from_fn(|lane| as_held(held.map(|word| shuffle(word, lane)), lane as u32))
}

/// A round is 14 shuffles, in three dependent steps.
fn rounds(mut held: KeccakWord, rotation: u32) -> KeccakWord {
    const { assert!(ROUNDS.is_multiple_of(ROUNDS_A_TURN)) };
    let (x, y, is_first) = (me() % 5, me() / 5, if me() == 0 { u32::MAX } else { 0 });
    // If the compiler saw through these, it would index the table in device memory.
    let term_rows = TERMS.map(|[low, high]| if y == 0 { opaque(low) } else { opaque(high) });
    // A rotation by 32 or more starts with a swap. Fetching the parities in that order keeps it off the longest path.
    let swaps = rotation >= 32;
    let parity_rows = swap_if(is_swapped(y) != swaps, [0, 1]);
    for turn in rolled(ROUNDS / ROUNDS_A_TURN) {
        for round in (0..ROUNDS_A_TURN).map(|within| turn * ROUNDS_A_TURN + within) {
            let constant = as_held(round_constant_lane(round), 0).map(|half| half & is_first);
            let term = |index: usize| of(held[index % 2], x, term_rows[index]);
            let parity = xor3(xor3(swap_if(y == 0, held)[0], term(0), term(1)), term(2), term(3));
            let [right, left] = [x + 1, x + 4].map(|column| parity_rows.map(|row| of(parity, column, row)));
            let [first, second] = on_words(xor3, swap_if(swaps, held), left, rotate(right, 1));
            let rotated = [funnel_left(second, first, rotation), funnel_left(first, second, rotation)];
            // π brings lane (x + 3y, x) to (x, y), so χ fetches its three inputs from where they were before it.
            let along = |step: u32| rotated.map(|word| of(word, x + step + 3 * y, x + step));
            held = on_words(xor_and_not, xor(along(0), constant), along(1), along(2));
        }
    }
    held
}

/// What the thread at (x, y) has for `word`.
fn of(word: u32, x: u32, y: u32) -> u32 {
    shuffle(word, (x % 5 + 5 * (y % 5)) as usize)
}

/// `all[me]`, by selects. If the compiler saw through them, it would index a copy of the array in local memory.
fn own(all: [u32; 25]) -> u32 {
    let (all, me) = (all.map(opaque), me());
    (1..25).fold(all[0], |chosen, index| opaque(if me == index as u32 { all[index] } else { chosen }))
}
