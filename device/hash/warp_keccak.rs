//! Keccak-f[1600] across a warp, as in Li, Shen and Zhao: thread x + 5y holds lane x + 5y, and they trade by shuffles.

use core::array::from_fn;

use super::Lane;
use super::keccak::{ROTATIONS, ROUNDS, State, on_words, rotate, round_constant_lane};
use crate::arch::{lane, opaque, rolled, shuffle, xor_and_not, xor3};

/// Every thread of the warp must call it, with the same state. A round is 18 shuffles, in three dependent steps.
pub fn permute(state: &mut State) {
    let me = lane() as u32 % 25;
    let (x, y, rotation) = (me % 5, me / 5, own(ROTATIONS, me));
    let (mut held, is_first) =
        ([0, 1].map(|half| own(state.map(|lane| lane[half]), me)), if me == 0 { u32::MAX } else { 0 });
    for round in rolled(ROUNDS) {
        let below = |rows: u32| of(held, x, y + rows);
        let parity = on_words(xor3, on_words(xor3, held, below(1), below(2)), below(3), below(4));
        let mixed = on_words(xor3, held, of(parity, x + 4, y), rotate(of(parity, x + 1, y), 1));
        let rotated = rotate(mixed, rotation);
        // π brings lane (x + 3y, x) to (x, y), so χ fetches its three inputs from where they were before it.
        let along = |step: u32| of(rotated, x + step + 3 * y, x + step);
        held = on_words(xor_and_not, along(0), along(1), along(2));
        let constant = round_constant_lane(round);
        held = from_fn(|half| held[half] ^ (constant[half] & is_first));
    }
    *state = from_fn(|source| held.map(|half| shuffle(half, source)));
}

/// What the thread at (x, y) has for `value`.
fn of(value: Lane, x: u32, y: u32) -> Lane {
    value.map(|half| shuffle(half, (x % 5 + 5 * (y % 5)) as usize))
}

/// `all[me]`, by selects. If the compiler saw through them, it would index a copy of the array in local memory.
fn own(all: [u32; 25], me: u32) -> u32 {
    let all = all.map(opaque);
    (1..25).fold(all[0], |chosen, index| opaque(if me == index as u32 { all[index] } else { chosen }))
}
