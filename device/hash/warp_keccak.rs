//! Keccak-f\[1600\] across a warp, as in Li, Shen and Zhao: lane x + 5y holds word x + 5y of the state.
//!
//! Shuffles take most of the time, and a shuffle reads the same register in every lane. To save shuffles, the lanes of
//! row 0 sum only the low half of each column's parity, and those of row 1 only the high half. The sums of the other
//! rows are not used. So that one shuffle serves rows 0 and 1, some rows hold their two halves swapped. A swap is a
//! rotation by 32, so it commutes with every step of a round.
//!
//! The whole warp must call each function, with the same state.

use core::array::from_fn;

use super::KeccakWord;
use super::keccak::{ROTATIONS, ROUNDS, State, on_halves, rotate, round_constant_word, xor};
use crate::arch::{self, funnel_left, opaque, pick, rolled, shuffle, xor_and_not, xor3};

/// Rounds in one iteration of the loop. No other warp hides the latency of the branch or of loading a round constant.
const UNROLLED_ROUNDS: usize = 8;

/// A bit for each row that holds its high half first.
const SWAPPED_ROWS: u32 = 0b01011;

/// The rows from which rows 0 and 1 fetch each term of their sums: term i is half i mod 2. The fifth term is their own.
const TERMS: [[u32; 2]; 4] = [[2, 3], [3, 2], [4, 0], [1, 4]];

/// ρ for each word, and 32 more if π takes it from a swapped row to a plain one, or the other way.
const HELD_ROTATIONS: [u32; 25] = {
    let (mut rotations, mut index) = (ROTATIONS, 0);
    while index < 25 {
        let (x, y) = (index as u32 % 5, index as u32 / 5);
        rotations[index] ^= if is_swapped(y) == is_swapped((2 * x + 3 * y) % 5) { 0 } else { 32 };
        index += 1;
    }
    rotations
};

pub fn permute(state: &mut State) {
    let held = [0, 1].map(|half| pick::<25>(from_fn(|index| as_held(state[index], index as u32)[half]), own_index()));
    *state = gather(rounds(held, pick(HELD_ROTATIONS, own_index())));
}

/// The state after absorbing `blocks` blocks into zeros. It stays spread over the warp throughout, and each lane loads
/// its word of a block during the permutation before it.
pub fn absorb<const RATE: usize>(blocks: u32, word: impl Fn(usize) -> KeccakWord) -> State {
    let (rotation, is_in_rate) =
        (pick(HELD_ROTATIONS, own_index()), if own_index() < RATE as u32 { u32::MAX } else { 0 });
    let load = |block: u32| word(block as usize * RATE + (own_index() as usize).min(RATE - 1));
    let (mut held, mut fetched) = ([0; 2], load(0));
    for block in 0..blocks {
        held = xor(held, as_held(fetched, own_index()).map(|half| half & is_in_rate));
        fetched = load((block + 1).min(blocks - 1));
        held = rounds(held, rotation);
    }
    gather(held)
}

/// The index of the word that this lane holds. Lanes 25 to 31 repeat the first seven.
fn own_index() -> u32 {
    arch::lane() as u32 % 25
}

const fn is_swapped(row: u32) -> bool {
    SWAPPED_ROWS >> row & 1 == 1
}

fn swap_if(swaps: bool, [first, second]: KeccakWord) -> KeccakWord {
    if swaps { [second, first] } else { [first, second] }
}

/// Converts word `index` to the order of halves in which its lane holds it, or back.
fn as_held(value: KeccakWord, index: u32) -> KeccakWord {
    swap_if(is_swapped(index / 5), value)
}

fn gather(held: KeccakWord) -> State {
    from_fn(|lane| as_held(held.map(|half| shuffle(half, lane)), lane as u32))
}

/// A round is 14 shuffles, in three dependent steps.
fn rounds(mut held: KeccakWord, rotation: u32) -> KeccakWord {
    const { assert!(ROUNDS.is_multiple_of(UNROLLED_ROUNDS)) };
    let (x, y, is_first) = (own_index() % 5, own_index() / 5, if own_index() == 0 { u32::MAX } else { 0 });
    // If the compiler saw through these, it would index the table in device memory.
    let term_rows = TERMS.map(|[low, high]| if y == 0 { opaque(low) } else { opaque(high) });
    // A rotation by 32 or more starts with a swap. Fetching the parities in that order keeps it off the longest path.
    let swaps = rotation >= 32;
    let parity_rows = swap_if(is_swapped(y) != swaps, [0, 1]);
    for iteration in rolled(ROUNDS / UNROLLED_ROUNDS) {
        for round in (0..UNROLLED_ROUNDS).map(|within| iteration * UNROLLED_ROUNDS + within) {
            let constant = as_held(round_constant_word(round), 0).map(|half| half & is_first);
            let term = |index: usize| of(held[index % 2], x, term_rows[index]);
            let parity = xor3(xor3(swap_if(y == 0, held)[0], term(0), term(1)), term(2), term(3));
            let [right, left] = [x + 1, x + 4].map(|column| parity_rows.map(|row| of(parity, column, row)));
            let [first, second] = on_halves(xor3, swap_if(swaps, held), left, rotate(right, 1));
            let rotated = [funnel_left(second, first, rotation), funnel_left(first, second, rotation)];
            // π brings word (x + 3y, x) to (x, y), so χ fetches its three inputs from where they were before it.
            let along = |step: u32| rotated.map(|half| of(half, x + step + 3 * y, x + step));
            held = on_halves(xor_and_not, xor(along(0), constant), along(1), along(2));
        }
    }
    held
}

/// The value of `half` in lane x + 5y.
fn of(half: u32, x: u32, y: u32) -> u32 {
    shuffle(half, (x % 5 + 5 * (y % 5)) as usize)
}
