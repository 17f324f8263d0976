//! The fused product when the whole batch shares the generators: [`ring::fixed`](crate::ring::fixed) for any ring.

use core::array::from_fn;

use super::{Convolution, Polynomials, Results};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Kernel, Shared, WARP, Word, thread_per_record};
use crate::arch::{block, lane, or_across_warp, rolled, strided, sync_block, sync_warp, thread_record, uniform_warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{from_halves, to_halves};
use crate::math::modular::{Divisor, Radices};
use crate::ring::fixed::{self, Diagonals, PART_STEPS, Products, RECORDS, Vectors};
use crate::ring::{STEP, STEP_OCTETS};

/// Loads that are issued together, so that they wait for memory once.
const BURST: usize = 4;

/// Prepares each generator's [`Diagonals`], row by row, with a thread for each octet.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct PrepareDiagonals {
    /// Its layout must be in whole parts.
    pub work: Convolution,
    /// The rows, the k of each, and the octets of each of those.
    pub units: Radices<3>,
    /// Output.
    pub diagonals: Global<u8>,
}

impl PrepareDiagonals {
    /// The length of its output.
    pub fn bytes(self) -> usize {
        self.units.units() * Diagonals::OCTET_BYTES
    }
}

impl Kernel for PrepareDiagonals {
    thread_per_record!(warps: 2);

    fn run(self, count: usize) {
        let (unit, Convolution { generators, results, inner, layout, .. }) = (thread_record::<Self>(), self.work);
        if unit < count {
            let (_, [row, k, octet]) = self.units.split(unit);
            // No block reads the first octet of a band, so it does not matter what comes before that.
            let span = [octet.saturating_sub(1), octet]
                .map(|octet| layout.diagonals(generators.get(0, row, k), results.modulus, octet as usize));
            Diagonals::new(self.diagonals, layout.octets(), (row * inner + k) as usize).prepare(octet as usize, span);
        }
    }
}

/// A block takes sixteen vectors, and each of its warps one part of one row of their results.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct FusedFixed {
    work: Convolution,
    diagonals: Global<u8>,
    /// Vectors in the launch, and in a record.
    vectors: u32,
    columns: Divisor,
    /// Parts in all the rows, and in one.
    parts: u32,
    row_parts: Divisor,
    /// The blocks that share sixteen vectors, and the warps of each.
    slices: Divisor,
    warps: u32,
}

impl FusedFixed {
    const MOST_WARPS: usize = 5;
    /// Bytes from one vector's staged results to the next: 64 more than a multiple of 128, so no two share a bank.
    const STAGED_STRIDE: usize = PART_STEPS * STEP * size_of::<u16>() + 64;

    /// Whether all the digits of sixteen vectors fit a block's shared memory.
    pub fn suits(work: Convolution) -> bool {
        Self::vector_bytes(work) <= Self::SHARED_BYTES
    }

    fn vector_bytes(work: Convolution) -> usize {
        Vectors::bytes((work.limbs.count * work.inner * work.layout.term_steps) as usize)
    }

    /// The kernel for `records` records of `rows` × `columns` results, and its number of blocks.
    pub fn new(prepared: PrepareDiagonals, [rows, columns]: [usize; 2], records: usize) -> (Self, usize) {
        let row_parts = prepared.work.layout.steps as usize / PART_STEPS;
        let slices = (rows * row_parts).div_ceil(Self::MOST_WARPS);
        let kernel = Self {
            work: prepared.work,
            diagonals: prepared.diagonals,
            vectors: (records * columns) as u32,
            columns: Divisor::new(columns),
            parts: (rows * row_parts) as u32,
            row_parts: Divisor::new(row_parts),
            slices: Divisor::new(slices),
            warps: (rows * row_parts).div_ceil(slices) as u32,
        };
        (kernel, (records * columns).div_ceil(RECORDS) * slices)
    }

    /// The record and the column in one of a group's places. Places past the end of the batch repeat its last vector.
    fn vector(self, group: u32, place: usize) -> (u32, u32) {
        self.columns.divide((group * RECORDS as u32 + place as u32).min(self.vectors - 1))
    }

    /// The staged digits of limb `limb` of the vectors' polynomial `k`.
    fn staged(self, limb: u32, k: u32) -> Vectors {
        let steps = self.work.layout.term_steps as usize;
        Vectors::new(Shared::base().at((limb * self.work.inner + k) as usize * Vectors::bytes(steps)), steps)
    }

    /// Stages the group's vectors, and checks them on the way. Each warp takes [`BURST`] steps at a time.
    fn stage(self, vectors: Polynomials, group: u32, warp: usize) {
        let Convolution { limbs, inner, layout, bound, .. } = self.work;
        let (places, steps) = ([0, 1].map(|half| self.vector(group, fixed::record(half))), layout.term_steps as usize);
        let mut excess = [0; 2];
        for k in rolled(inner as usize).map(|k| k as u32) {
            let sources = places.map(|(record, column)| vectors.get(record, column, k));
            for first in strided(BURST * warp, steps, BURST * self.warps as usize) {
                let burst: [_; BURST] =
                    from_fn(|i| sources.map(|source| source.words(STEP_OCTETS * (first + i) + lane() % 4)));
                for i in 0..BURST {
                    let (step, words) = (first + i, burst[i]);
                    excess = from_fn(|half| excess[half] | bound.excess(words[half], vectors.wide));
                    if step < steps && vectors.wide {
                        for limb in rolled(limbs.count as usize).map(|limb| limb as u32) {
                            let digits =
                                words.map(|words| SmallOctet::truncating(limbs.digits(from_halves(words), limb)));
                            self.staged(limb, k).put(step, digits);
                        }
                    } else if step < steps {
                        self.staged(0, k).put(step, words.map(SmallOctet::from_registers));
                    }
                }
            }
        }
        let bit = |half: usize| Mask::nonzero(excess[half]).select(1 << fixed::record(half), 0);
        let faulty = or_across_warp(bit(0) | bit(1));
        if lane() < RECORDS {
            bound.report(self.vector(group, lane()).0, faulty >> lane() & 1);
        }
    }

    fn multiply(self, row: u32, part: u32) -> Products {
        let Convolution { results: Results { modulus, .. }, limbs, inner, layout, .. } = self.work;
        let (start, mut sums) = (layout.origin(part * PART_STEPS as u32) + layout.term_steps, Products::default());
        // Horner's rule over pairs of limbs, by falling weight: bit 1 of a pass is the vector's limb and bit 0 the
        // generator's. A modulus that wraps divides the weight of the first pair.
        let two_limbs = modulus.get() > 256;
        let first_pass = (2 * limbs.count - 1).min(if modulus.wraps() { 2 } else { 3 }) - u32::from(!two_limbs);
        for pass in rolled(first_pass as usize + 1).map(|round| first_pass - round as u32) {
            if pass < first_pass {
                let shift = if pass == 1 { 0 } else { 8 };
                if !modulus.wraps() {
                    sums.update(|sum| modulus.reduce_signed(sum));
                }
                sums.update(|sum| sum << shift);
            }
            for k in rolled(inner as usize).map(|k| k as u32) {
                let matrix = Diagonals::new(self.diagonals, layout.octets(), (row * inner + k) as usize);
                sums.add(matrix, pass as usize % 2, start as usize, self.staged(pass / 2, k), PART_STEPS);
            }
        }
        sums
    }
}

impl Kernel for FusedFixed {
    const THREADS: usize = Self::MOST_WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = 48 << 10;

    fn threads(&self) -> usize {
        self.warps as usize * WARP
    }

    fn shared_bytes(&self) -> usize {
        Self::vector_bytes(self.work).max(self.warps as usize * RECORDS * Self::STAGED_STRIDE)
    }

    fn run(self, _count: usize) {
        let Convolution { vectors, results, layout, .. } = self.work.consecutive();
        // A second call finds the same place again, so that it takes no registers during the product.
        let place = || {
            let ((group, slice), warp) = (self.slices.divide(block() as u32), uniform_warp());
            let index = slice * self.warps + warp as u32;
            (group, warp, index < self.parts, self.row_parts.divide(index.min(self.parts - 1)))
        };
        let (group, warp, _, (row, part)) = place();
        vectors.by_width(|vectors| self.stage(vectors, group, warp));
        if results.addends.length > 0 {
            let ((record, column), (first, end)) =
                (self.vector(group, lane() / 2), layout.rows(part * PART_STEPS as u32));
            let first_or_last = (first + (lane() % 2 * (PART_STEPS * STEP - 1)) as u32).min(end - 1);
            results.addends.get(record, row, column).address::<u8>(first_or_last).prefetch_line();
        }
        sync_block();
        let sums = self.multiply(row, part);

        // Through shared memory, so that consecutive lanes write consecutive coefficients at any alignment.
        let (group, warp, needed, (row, part)) = place();
        let staged = |place: usize| Shared::<u8>::base().at((warp * RECORDS + place) * Self::STAGED_STRIDE);
        sync_block();
        sums.for_each(0, PART_STEPS, |place, octet, sums| {
            staged(place).cast().at(octet).store(to_halves(results.modulus.reduce_each(sums)));
        });
        sync_warp();
        let (first, end) = layout.rows(part * PART_STEPS as u32);
        let present = if needed { self.vectors - group * RECORDS as u32 } else { 0 };
        results.by_addend(|results| {
            let put = |place: usize| {
                let ((record, column), residues) = (self.vector(group, place), staged(place).cast::<u16>().at(lane()));
                let places = [first + lane() as u32, STEP as u32, if (place as u32) < present { end } else { 0 }];
                results.put::<PART_STEPS>(
                    [record, row, column],
                    places,
                    from_fn(|step| residues.at(step * STEP).load().into()),
                );
            };
            for burst in rolled(RECORDS / BURST) {
                (0..BURST).for_each(|i| put(BURST * burst + i));
            }
        });
    }
}
