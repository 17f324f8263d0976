//! A bitonic sorting network in the registers of one warp. The GPU's `min` and `max` do not branch.

use core::array::from_fn;

use crate::arch::{WARP, lane, rolled, shuffle};

/// The most keys in a lane.
pub const MAX_KEYS: usize = 48;

/// The fewest keys in each lane that hold `count` in all: whole octets, and a power of two or three times one.
pub const fn keys_per_lane(count: usize) -> usize {
    assert!(count <= MAX_KEYS * WARP);
    let power = 8 * count.div_ceil(8 * WARP).next_power_of_two();
    if power >= 32 && count <= power / 4 * 3 * WARP { power / 4 * 3 } else { power }
}

/// Sorts the first `count` keys of every lane, so that lane 0 ends with the smallest. The whole warp must call it.
pub fn sort(mut keys: [i32; MAX_KEYS], count: usize) -> [i32; MAX_KEYS] {
    sort_in_lane(&mut keys[..count]);
    for level in rolled(WARP.ilog2() as usize) {
        // Setting each run against its neighbour's mirror image leaves two bitonic ones.
        keys = exchange_with_lane(keys, count, (2 << level) - 1, |index| count - 1 - index);
        for round in rolled(level) {
            keys = exchange_with_lane(keys, count, 1 << (level - 1 - round), |index| index);
        }
        sort_bitonic_runs(&mut keys[..count], count);
    }
    keys
}

/// Sets each key against the one at `place` in the lane whose number differs in the bits `flipped`.
fn exchange_with_lane(
    keys: [i32; MAX_KEYS],
    count: usize,
    flipped: usize,
    place: impl Fn(usize) -> usize,
) -> [i32; MAX_KEYS] {
    let partner = lane() ^ flipped;
    let kept = |own: i32, other: i32| if lane() < partner { own.min(other) } else { own.max(other) };
    from_fn(|i| if i < count { kept(keys[i], shuffle(keys[place(i)] as u32, partner) as i32) } else { 0 })
}

/// The lengths of the runs that a lane merges, rising from 1 or 3. Every loop here has a constant length, to be unrolled.
fn run_length(keys: &[i32], level: u32) -> usize {
    keys.len() >> keys.len().trailing_zeros() << level
}

const LEVELS: u32 = MAX_KEYS.ilog2();

fn sort_in_lane(keys: &mut [i32]) {
    sort_bitonic_runs(keys, run_length(keys, 0));
    for level in 0..LEVELS {
        let run = run_length(keys, level);
        for i in 0..keys.len() {
            if run < keys.len() && (i / run).is_multiple_of(2) {
                exchange(keys, i, i + 2 * (run - i % run) - 1);
            }
        }
        if run < keys.len() {
            sort_bitonic_runs(keys, run);
        }
    }
}

fn sort_bitonic_runs(keys: &mut [i32], run: usize) {
    for level in (0..LEVELS).rev() {
        let half = run_length(keys, level);
        for i in 0..keys.len() {
            if half < run && (i / half).is_multiple_of(2) {
                exchange(keys, i, i + half);
            }
        }
    }
    for i in 0..keys.len() {
        if run_length(keys, 0) == 3 && i.is_multiple_of(3) {
            exchange(keys, i, i + 1);
            exchange(keys, i + 1, i + 2);
            exchange(keys, i, i + 1);
        }
    }
}

fn exchange(keys: &mut [i32], low: usize, high: usize) {
    (keys[low], keys[high]) = (keys[low].min(keys[high]), keys[low].max(keys[high]));
}
