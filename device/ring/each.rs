//! A matrix of wide polynomials times a vector of small ones, all particular to one record. A warp does the work.
//!
//! For wide a and small s, c\[32j + i\] = Σ_t a\[32j + t\] · s\[i − t\]: a Hankel matrix times a Toeplitz matrix. Neither is
//! stored and no multiplication is wasted. The Hankel matrix has 16 rows, the eight j of each limb, so its fragment at
//! any step is simply some lane's octet. The Toeplitz fragments are cut once, and serve every row of the matrix.

use core::array::from_fn;

use super::{OCTETS, STEP_OCTETS, STEPS, SmallOctet, StepSums, TILES, reversed_limbs};
use crate::arch::{FragmentA, FragmentB, Shared, lane, permute_bytes, rolled, sync_warp};
use crate::packing::Octet;

/// The most rows that a matrix can have. Each takes 16 registers.
pub const MAX_ROWS: usize = 5;

/// Octets in an operand together with its negative.
const EXTENDED: usize = 2 * OCTETS;

/// The shared memory that a warp needs for a matrix of `rows` rows.
pub const fn workspace_bytes(rows: usize) -> usize {
    EXTENDED * (size_of::<SmallOctet>() + rows * size_of::<FragmentA<u8>>())
}

/// Σ_column wide(row, column) · small(column), for each of `rows` rows. The whole warp must call it.
///
/// Each lane supplies, and receives, the octet that has its own number. Results are right modulo 2^16, and the
/// workspace is free again on return.
pub fn multiply(
    workspace: Shared<u8>,
    (rows, columns): (usize, usize),
    wide: impl Fn(usize, usize) -> Octet,
    mut small: impl FnMut(usize) -> SmallOctet,
) -> [Octet; MAX_ROWS] {
    let staged_small = workspace.cast::<SmallOctet>();
    let staged_wide = |row: usize| staged_small.at(EXTENDED).cast::<FragmentA<u8>>().at(row * EXTENDED + lane());
    let mut sums = [StepSums::default(); MAX_ROWS];

    for column in rolled(columns) {
        // Every load is issued before the first store, so that they wait for memory together.
        let octets: [Octet; MAX_ROWS] = from_fn(|row| if row < rows { wide(row, column) } else { [0; 8] });
        let secret = small(column);
        // s is needed from −255 on, and a up to 479.
        staged_small.at(lane()).store(secret.negated());
        staged_small.at(OCTETS + lane()).store(secret);
        for row in 0..rows {
            staged_wide(row).store(hankel(octets[row]));
            staged_wide(row).at(OCTETS).store(hankel(octets[row].map(u32::wrapping_neg)));
        }
        sync_warp();
        for step in 0..STEPS {
            let small = staged_small.at(STEP_OCTETS * (STEPS - 1 - step));
            add_step(&mut sums[..rows], |row| staged_wide(row).at(STEP_OCTETS * step).load(), small);
        }
        sync_warp();
    }
    sums.map(|sums| join_limbs(sums, |low, high| low.wrapping_add(high << 8)))
}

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
