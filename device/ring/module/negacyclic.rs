//! The product modulo x^n + 1, with operands that are particular to one record.
//!
//! Both are extended beyond their n coefficients by x^n = −1, which turns the product into a convolution. A block of
//! results is the eight rows of one Hankel matrix, whether they belong to one polynomial or to four.

use core::array::from_fn;

use super::{Blocks, MAX_BLOCKS, Ring};
use crate::arch::{FragmentA, Shared, WARP, lane, opaque, sync_warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Octet;
use crate::ring::each::{add_step, hankel, join_limbs};
use crate::ring::{STEP_OCTETS, StepSums};

/// Octets in a block together with its negative.
const EXTENDED: usize = 2 * WARP;

pub const fn workspace_bytes(blocks: usize) -> usize {
    EXTENDED * (size_of::<SmallOctet>() + blocks * size_of::<FragmentA<u8>>())
}

pub fn multiply(
    ring: Ring,
    workspace: Shared<u8>,
    (rows, columns): (usize, usize),
    wide: impl Fn(usize, usize, usize) -> Octet,
    mut small: impl FnMut(usize) -> SmallOctet,
) -> Blocks {
    let (octets, steps, blocks) = (ring.octets(), ring.steps(), ring.blocks(rows));
    // Each polynomial of a block is staged beside its own negative.
    let (in_block, own) = (WARP / octets, lane() + lane() / octets * octets);
    let staged_small = workspace.cast::<SmallOctet>();
    let staged_wide = |block: usize| staged_small.at(EXTENDED).cast::<FragmentA<u8>>().at(block * EXTENDED + own);
    let mut sums = [StepSums::default(); MAX_BLOCKS];

    // As `rolled`, but a single column needs no loop.
    let turns = if columns == 1 { 1 } else { opaque(columns as u32) };
    for column in (0..turns).map(|column| column as usize) {
        // Every load is issued before the first store, so that they wait for memory together.
        let loaded: Blocks =
            from_fn(|block| ring.place(rows, block).map_or([0; 8], |(row, octet)| wide(row, column, octet)));
        // s is needed from 1 − n on, and a up to 2n − 33.
        if column.is_multiple_of(in_block) {
            let secret = small(column / in_block);
            staged_small.at(own).store(secret.negated());
            staged_small.at(own + octets).store(secret);
        }
        for block in 0..blocks {
            staged_wide(block).store(hankel(loaded[block]));
            staged_wide(block).at(octets).store(hankel(loaded[block].map(u32::wrapping_neg)));
        }
        sync_warp();
        for step in 0..steps {
            let small = staged_small.at(column % in_block * 2 * octets + STEP_OCTETS * (steps - 1 - step));
            add_step(&mut sums[..blocks], |block| staged_wide(block).at(STEP_OCTETS * step).load(), small);
        }
        sync_warp();
    }
    sums.map(|sums| join_limbs(sums, |low, high| low.wrapping_add(high << 8)))
}
