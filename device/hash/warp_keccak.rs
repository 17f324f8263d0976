//! Keccak-f[1600] across a warp, as in Li, Shen and Zhao: thread x + 5y holds lane x + 5y, and they trade by shuffles.
//!
//! The whole warp must call each function, with the same state.

use core::array::from_fn;

use super::Lane;
use super::keccak::{ROTATIONS, ROUNDS, State, on_words, rotate, round_constant_lane, xor};
use crate::arch::{self, opaque, rolled, shuffle, xor_and_not, xor3};

pub fn permute(state: &mut State) {
    *state = gather(rounds([0, 1].map(|half| own(state.map(|lane| lane[half]))), own(ROTATIONS)));
}

/// A new state after `blocks`. It stays spread from one to the next, and each thread fetches its lane of a block during the one before.
pub fn absorb<const RATE: usize>(blocks: u32, lane: impl Fn(usize) -> Lane) -> State {
    let (rotation, is_in_rate) = (own(ROTATIONS), if me() < RATE as u32 { u32::MAX } else { 0 });
    let load = |block: u32| lane(block as usize * RATE + (me() as usize).min(RATE - 1));
    let (mut held, mut fetched) = ([0; 2], load(0));
    for block in 0..blocks {
        held = xor(held, fetched.map(|half| half & is_in_rate));
        fetched = load((block + 1).min(blocks - 1));
        held = rounds(held, rotation);
    }
    gather(held)
}

/// The number of this thread's lane.
fn me() -> u32 {
    arch::lane() as u32 % 25
}

fn gather(held: Lane) -> State {
    from_fn(|source| held.map(|half| shuffle(half, source)))
}

/// A round is 18 shuffles, in three dependent steps.
fn rounds(mut held: Lane, rotation: u32) -> Lane {
    let (x, y, is_first) = (me() % 5, me() / 5, if me() == 0 { u32::MAX } else { 0 });
    for round in rolled(ROUNDS) {
        let below = |rows: u32| of(held, x, y + rows);
        let parity = on_words(xor3, on_words(xor3, held, below(1), below(2)), below(3), below(4));
        let mixed = on_words(xor3, held, of(parity, x + 4, y), rotate(of(parity, x + 1, y), 1));
        let rotated = rotate(mixed, rotation);
        // π brings lane (x + 3y, x) to (x, y), so χ fetches its three inputs from where they were before it.
        let along = |step: u32| of(rotated, x + step + 3 * y, x + step);
        held = on_words(xor_and_not, along(0), along(1), along(2));
        held = xor(held, round_constant_lane(round).map(|half| half & is_first));
    }
    held
}

/// What the thread at (x, y) has for `value`.
fn of(value: Lane, x: u32, y: u32) -> Lane {
    value.map(|half| shuffle(half, (x % 5 + 5 * (y % 5)) as usize))
}

/// `all[me]`, by selects. If the compiler saw through them, it would index a copy of the array in local memory.
fn own(all: [u32; 25]) -> u32 {
    let (all, me) = (all.map(opaque), me());
    (1..25).fold(all[0], |chosen, index| opaque(if me == index as u32 { all[index] } else { chosen }))
}
