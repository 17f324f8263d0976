//! The product modulo x^768 − x^384 + 1, with operands that are particular to one record.
//!
//! With a = low + x^384 · high, each half of a · s is a Toeplitz matrix times s. The diagonals of the first are
//! −low − high, −high and low, 384 of each, and those of the second are low, low + high and high. So five segments
//! serve both, the reduction costs no multiplication, and the second half only starts a segment further on.

use core::array::from_fn;

use super::{Blocks, MAX_BLOCKS};
use crate::arch::{FragmentA, Shared, WARP, lane, rolled, sync_warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Octet;
use crate::ring::each::{add_step, hankel, join_limbs};
use crate::ring::{STEP_OCTETS, StepSums};

pub const OCTETS: usize = 96;
const HALF: usize = OCTETS / 2;
const BLOCKS: usize = OCTETS / WARP;
const STEPS: usize = OCTETS / STEP_OCTETS;
const SEGMENTS: usize = 5;

/// Octets of diagonals, from diagonal −768 of the first half on.
pub const DIAGONALS: usize = SEGMENTS * HALF;

/// The small operand lies between two steps of zeros.
const PADDED: usize = OCTETS + 2 * STEP_OCTETS;

pub const fn workspace_bytes(rows: usize) -> usize {
    PADDED * size_of::<SmallOctet>() + rows * DIAGONALS * size_of::<FragmentA<u8>>()
}

/// The octet of diagonals on which an octet of the result meets the end of the small operand.
pub fn position(octet: usize) -> usize {
    if octet < HALF { octet } else { octet + HALF }
}

/// An octet of the diagonals of the polynomial whose octets `wide` gives.
pub fn diagonals(index: usize, wide: impl Fn(usize) -> Octet) -> Octet {
    let (number, octet) = (index as u32 / HALF as u32, index as u32 % HALF as u32);
    segment(number as usize, halves(octet as usize, wide))
}

fn halves(octet: usize, wide: impl Fn(usize) -> Octet) -> [Octet; 2] {
    [wide(octet), wide(HALF + octet)]
}

fn segment(number: usize, [low, high]: [Octet; 2]) -> Octet {
    let factor = |plus: bool, minus: bool| u32::from(plus).wrapping_sub(minus.into());
    let (lows, highs) = (factor(number == 2 || number == 3, number == 0), factor(number > 2, number < 2));
    from_fn(|i| low[i].wrapping_mul(lows).wrapping_add(high[i].wrapping_mul(highs)))
}

/// The matrix has one column.
pub fn multiply(
    workspace: Shared<u8>,
    rows: usize,
    wide: impl Fn(usize, usize, usize) -> Octet,
    mut small: impl FnMut(usize) -> SmallOctet,
) -> Blocks {
    let staged_small = workspace.cast::<SmallOctet>();
    let staged_wide = |row: usize| staged_small.at(PADDED).cast::<FragmentA<u8>>().at(row * DIAGONALS);
    for block in 0..BLOCKS {
        staged_small.at(STEP_OCTETS + block * WARP + lane()).store(small(block));
    }
    if lane() < 2 * STEP_OCTETS {
        staged_small.at(lane() + lane() / STEP_OCTETS * OCTETS).cast().store([0; 2]);
    }
    for octet in (0..HALF.div_ceil(WARP)).map(|round| round * WARP + lane()) {
        if octet < HALF {
            for row in 0..rows {
                let halves = halves(octet, |octet| wide(row, 0, octet));
                for number in 0..SEGMENTS {
                    staged_wide(row).at(number * HALF + octet).store(hankel(segment(number, halves)));
                }
            }
        }
    }
    sync_warp();

    // The zeros make the first step and the last triangular, so there is one more than there are steps in s.
    let mut sums = [StepSums::default(); MAX_BLOCKS];
    let first = |block: usize| staged_wide(block / BLOCKS).at(position(block % BLOCKS * WARP + lane()));
    for turn in rolled((STEPS + 1) / UNROLLED) {
        for step in (0..UNROLLED).map(|step| turn * UNROLLED + step) {
            let small = staged_small.at(STEP_OCTETS * (STEPS - step));
            add_step(&mut sums[..rows * BLOCKS], |block| first(block).at(STEP_OCTETS * step).load(), small);
        }
    }
    sync_warp();
    sums.map(|sums| join_limbs(sums, |low, high| low.wrapping_add(high << 8)))
}

/// Steps in one turn of the loop, which lets the loads of one overlap the products of another.
const UNROLLED: usize = 5;
const _: () = assert!((STEPS + 1).is_multiple_of(UNROLLED));
