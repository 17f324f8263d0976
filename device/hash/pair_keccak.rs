//! Keccak-f\[1600\] by two threads half a warp apart, each with one half of every word. That halves a round's
//! instructions, at the cost of a shuffle before each of its 29 rotations.
//!
//! The whole warp must call each function, and both threads of a pair with the same state.

use core::array::from_fn;

use super::KeccakWord;
use super::keccak::{self, State, rotate, xor};
use crate::arch::{self, WARP, shuffle};

type Half = [u32; 1];

pub fn permute(state: &mut State) {
    let mut halves = state.map(own);
    rounds(&mut halves);
    *state = halves.map(whole);
}

/// The state after absorbing `blocks` blocks into zeros. It stays split between the two threads throughout. There is no
/// other warp to hide the latency of loads, so each block is loaded during the permutation before it.
pub fn absorb<const RATE: usize>(blocks: u32, word: impl Fn(usize) -> KeccakWord) -> State {
    let load = |block: u32| -> [KeccakWord; RATE] { from_fn(|i| word(block as usize * RATE + i)) };
    let (mut halves, mut fetched) = ([[0]; 25], load(0));
    for block in 0..blocks {
        (0..RATE).for_each(|i| halves[i] = xor(halves[i], own(fetched[i])));
        fetched = load((block + 1).min(blocks - 1));
        rounds(&mut halves);
    }
    halves.map(whole)
}

/// Each half of a rotated word is the same function of that half and the other one. So both threads run the same code,
/// and each treats its own half as the low one.
fn rounds(halves: &mut [Half; 25]) {
    keccak::rounds(halves, |half, by| if by == 0 { half } else { [rotate(with_other(half), by)[0]] }, own);
}

fn has_low() -> bool {
    arch::lane() < WARP / 2
}

fn own([low, high]: KeccakWord) -> Half {
    [if has_low() { low } else { high }]
}

fn with_other([own]: Half) -> [u32; 2] {
    [own, shuffle(own, arch::lane() ^ (WARP / 2))]
}

fn whole(half: Half) -> KeccakWord {
    let [own, other] = with_other(half);
    if has_low() { [own, other] } else { [other, own] }
}
