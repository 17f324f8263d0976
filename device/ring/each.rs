//! Convolutions whose operands are particular to one record. A warp does the work.
//!
//! For wide a and small s, c\[32j + i\] = Σ_t a\[32j + t\] · s\[i − t\]: a Hankel matrix times a Toeplitz matrix. Neither is
//! stored and no multiplication is wasted. The Hankel matrix has 16 rows, the eight j of each limb, so its fragment at
//! any step is simply some lane's octet. The Toeplitz fragments are cut once, and serve every row of the matrix.

use core::array::from_fn;

use super::{StepSums, TILES, reversed_limbs};
use crate::arch::{FragmentA, FragmentB, Shared, lane, permute_bytes};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Octet;

/// Adds the terms t = 0 … 31 to each of `sums`. The whole warp must call it.
///
/// `wide` gives, for each, the [`hankel`] of this lane's octet: the four lanes of row j hold a\[32j\] to a\[32j + 31\].
/// `small` points at s\[−32\] to s\[31\].
pub fn add_step(sums: &mut [StepSums], wide: impl Fn(usize) -> FragmentA<u8>, small: Shared<SmallOctet>) {
    let tiles = toeplitz(small);
    for row in 0..sums.len() {
        let fragment = wide(row);
        for tile in 0..TILES {
            sums[row][tile].add_product(fragment, tiles[tile]);
        }
    }
}

/// The lane's octet of the result, from `join(low, high)` of the sums of each limb.
pub fn join_limbs(sums: StepSums, join: impl Fn(u32, u32) -> u32) -> Octet {
    from_fn(|i| join(sums[i / 2].get(0, i % 2), sums[i / 2].get(1, i % 2)))
}

/// A wide octet, as [`add_step`] takes it.
pub fn hankel(octet: Octet) -> FragmentA<u8> {
    let [low, high] = reversed_limbs(octet);
    FragmentA::new(low, high)
}

/// A lane's terms of tile n are the eight bytes that start 1 + 2n + (its column mod 2) bytes into a pair of octets.
fn toeplitz(small: Shared<SmallOctet>) -> [FragmentB<i8>; TILES] {
    let (column, member) = (lane() / 4, lane() % 4);
    let pair = small.at(3 + column / 2 - member);
    let (SmallOctet(first), SmallOctet(second)) = (pair.load(), pair.at(1).load());
    let words = [first[0], first[1], second[0], second[1]];
    from_fn(|tile| {
        let selector = 0x3210 + 0x1111 * (1 + 2 * (tile % 2) + column % 2) as u32;
        FragmentB::new([tile / 2, tile / 2 + 1].map(|word| permute_bytes(words[word], words[word + 1], selector)))
    })
}
