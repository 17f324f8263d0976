//! Wide polynomials that the whole batch shares, times small ones that differ in every record.
//!
//! The shared polynomial is a 256 × 256 Toeplitz matrix, and sixteen records at a time supply the vectors. The matrix is
//! prepared once, as a [`Table`] with each distinct fragment register stored once: 8 kB, which stays in the L1 cache.

use core::array::from_fn;

use super::{OCTETS, STEP_OCTETS, STEPS, SmallOctet, TILES, reversed_limbs};
use crate::arch::{Accumulator, FragmentA, FragmentB, Global, Shared, Vector, WARP, lane, rolled, warp};
use crate::packing::Octet;

/// Records that are multiplied together.
pub const RECORDS: usize = 16;

/// Warps that share one polynomial of the result.
pub const PARTS: usize = 2;

const PART_STEPS: usize = STEPS / PARTS;

/// Threads that prepare one table: one for each octet from coefficient −256 to 255.
pub const TABLE_THREADS: usize = 2 * OCTETS;

/// One wide polynomial, prepared. Entry `[limb][pair][octet][parity]` holds the fragments of tiles 2 · `pair` and the
/// next. That of tile n runs backwards from coefficient 8 · `octet` − 256 + 2n + `parity`.
pub type Table = [[[[Vector; 2]; TABLE_THREADS]; TILES / 2]; 2];

fn entry(table: Global<Table>, limb: usize, pair: usize, octet: usize, parity: usize) -> Global<Vector> {
    table.cast().at(((limb * (TILES / 2) + pair) * TABLE_THREADS + octet) * 2 + parity)
}

/// Writes part `index` of [`TABLE_THREADS`] of the table for the polynomial whose octets `wide` gives.
pub fn prepare(table: Global<Table>, index: usize, wide: impl Fn(usize) -> Octet) {
    let extended = |index: usize| {
        let sign = if index < OCTETS { u32::MAX } else { 1 };
        wide(index % OCTETS).map(|coefficient| coefficient.wrapping_mul(sign))
    };
    let span = [extended((index + TABLE_THREADS - 1) % TABLE_THREADS), extended(index)];
    let ending_at = |last: usize| reversed_limbs(from_fn(|i| span.as_flattened()[last + 1 + i]));
    for pair in 0..TILES / 2 {
        for parity in 0..2 {
            let (even, odd) = (ending_at(4 * pair + parity), ending_at(4 * pair + 2 + parity));
            for limb in 0..2 {
                let fragments = [even[limb][0], even[limb][1], odd[limb][0], odd[limb][1]];
                entry(table, limb, pair, index, parity).store(fragments);
            }
        }
    }
}

/// The small vectors of [`RECORDS`] records, in shared memory as fragments.
#[derive(Clone, Copy)]
pub struct Vectors {
    fragments: Shared<FragmentA<i8>>,
    length: usize,
}

impl Vectors {
    /// The shared memory that vectors of `length` polynomials take.
    pub const fn bytes(length: usize) -> usize {
        length * STEPS * WARP * size_of::<FragmentA<i8>>()
    }

    /// Has a block of `warps` warps stage `small(record, octet)`, with the octets counted through the whole vector.
    /// The block must synchronise before it multiplies.
    pub fn stage(space: Shared<u8>, length: usize, warps: usize, small: impl Fn(usize, usize) -> SmallOctet) -> Self {
        let fragments = space.cast::<FragmentA<i8>>().at(lane());
        for round in 0..(length * STEPS).div_ceil(warps) {
            let step = round * warps + warp();
            if (round + 1) * warps <= length * STEPS || step < length * STEPS {
                let [upper, lower] = [0, 1].map(|half| small(record(half), STEP_OCTETS * step + lane() % 4).0);
                fragments.at(step * WARP).store(FragmentA::new(upper, lower));
            }
        }
        Self { fragments, length }
    }

    /// Part `part` of Σ_j row\[j\] · vector\[j\], for every record. The whole warp must call it.
    pub fn multiply(self, row: Global<Table>, part: usize) -> Products {
        let (column, member) = (lane() / 4, lane() % 4);
        let mut sums = [[Accumulator::default(); TILES]; PART_STEPS];
        // By Horner's rule, high limb first, one set of sums serves both limbs.
        for round in rolled(2) {
            sums.as_flattened_mut().iter_mut().for_each(|sum| sum.shift_left(8));
            for polynomial in rolled(self.length) {
                let (inputs, mut fragments) = (self.fragments.at(polynomial * STEPS * WARP), [None; STEPS]);
                // A tile depends only on how far its output lies from its input, so each is loaded once.
                for diagonal in 0..STEPS + PART_STEPS - 1 {
                    let octet = STEP_OCTETS * (part * PART_STEPS + 1 + diagonal) + column / 2 - member;
                    let pairs = [0, 1].map(|pair| entry(row.at(polynomial), 1 - round, pair, octet, column % 2).load());
                    for output in 0..PART_STEPS {
                        let step = (output + STEPS - 1).wrapping_sub(diagonal);
                        let Some(fragment) = fragments.get_mut(step) else { continue };
                        // Loading each at its first use keeps only half of them in registers.
                        let input = *fragment.get_or_insert_with(|| inputs.at(step * WARP).load());
                        for tile in 0..TILES {
                            let terms = FragmentB::<u8>::new([0, 1].map(|i| pairs[tile / 2][2 * (tile % 2) + i]));
                            sums[output][tile].add_product(input, terms);
                        }
                    }
                }
            }
        }
        Products { sums, part }
    }
}

/// A lane's share of one part of the results.
pub struct Products {
    sums: [[Accumulator; TILES]; PART_STEPS],
    part: usize,
}

impl Products {
    /// Calls `take(record, octet, coefficients)` for each octet that this lane holds. They are right modulo 2^16.
    pub fn for_each(self, mut take: impl FnMut(usize, usize, Octet)) {
        for half in 0..2 {
            for step in 0..PART_STEPS {
                let octet = STEP_OCTETS * (self.part * PART_STEPS + step) + lane() % 4;
                take(record(half), octet, from_fn(|i| self.sums[step][i / 2].get(half, i % 2)));
            }
        }
    }
}

/// The record in this lane's upper or lower row.
fn record(half: usize) -> usize {
    lane() / 4 + half * RECORDS / 2
}
