//! The fused product when the whole batch shares the generators: [`ring::fixed`](crate::ring::fixed) for any ring.

use core::array::from_fn;

use super::{Convolution, MAX_DEGREE, Results};
use crate::arch::{Global, Kernel, Shared, WARP};
use crate::arch::{block, lane, rolled, strided, sync_block, sync_warp, thread_record, uniform_warp};
use crate::modular::{Divisor, Radices};
use crate::packing::to_halves;
use crate::ring::STEP;
use crate::ring::fixed::{self, Diagonals, PART_STEPS, Products, RECORDS, Vectors};

/// Prepares each generator's [`Diagonals`], row by row, with a thread for each octet.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PrepareDiagonals {
    /// Its layout must be in whole parts.
    pub work: Convolution,
    /// The k of a row, and the octets of each.
    pub units: Radices<2>,
    /// Output.
    pub diagonals: Global<u8>,
}

impl Kernel for PrepareDiagonals {
    const THREADS: usize = 2 * WARP;
    const RECORDS_PER_BLOCK: usize = Self::THREADS;

    fn run(self, count: usize) {
        let (unit, Convolution { generators, results, inner, layout, .. }) = (thread_record::<Self>(), self.work);
        if unit < count {
            let (row, [k, octet]) = self.units.split(unit);
            // No block reads the first octet of a band, so it does not matter what comes before that.
            let span = [octet.saturating_sub(1), octet]
                .map(|octet| layout.diagonals(generators.get(0, row, k), results.modulus, octet as usize));
            Diagonals::new(self.diagonals, layout.octets(), (row * inner + k) as usize).prepare(octet as usize, span);
        }
    }
}

/// A block takes sixteen vectors, and each of its warps one part of one row of their results.
#[derive(Clone, Copy)]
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

    fn multiply(self, group: u32, row: u32, part: u32) -> Products {
        let Convolution { vectors, results: Results { modulus, .. }, limbs, inner, layout, .. } =
            self.work.consecutive();
        let (staged, mut sums) = (Vectors::new(Shared::base(), layout.term_steps as usize), Products::default());
        let start = layout.origin(part * PART_STEPS as u32) + layout.term_steps;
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
                if inner > 1 || pass == first_pass || pass == 1 {
                    let sources = [0, 1].map(|half| {
                        let (record, column) = self.vector(group, fixed::record(half));
                        vectors.get(record, column, k)
                    });
                    sync_block();
                    staged.stage(self.warps as usize, |half, octet| {
                        sources[half].byte_digits(8 * octet as i32, limbs, pass / 2)
                    });
                    sync_block();
                }
                let matrix = Diagonals::new(self.diagonals, layout.octets(), (row * inner + k) as usize);
                sums.add(matrix, pass as usize % 2, start as usize, staged);
            }
        }
        sums
    }
}

impl Kernel for FusedFixed {
    const THREADS: usize = Self::MOST_WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = Vectors::bytes(MAX_DEGREE / STEP);
    const REGISTERS: usize = 168;

    fn threads(&self) -> usize {
        self.warps as usize * WARP
    }

    fn shared_bytes(&self) -> usize {
        Vectors::bytes(self.work.layout.term_steps as usize).max(self.warps as usize * RECORDS * Self::STAGED_STRIDE)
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
        for place in strided(warp, RECORDS, self.warps as usize) {
            let (record, column) = self.vector(group, place);
            vectors.get(record, column, 0).prefetch();
        }
        let sums = self.multiply(group, row, part);

        // Through shared memory, so that consecutive lanes write consecutive coefficients at any alignment.
        let (group, warp, needed, (row, part)) = place();
        let staged = |place: usize| Shared::<u8>::base().at((warp * RECORDS + place) * Self::STAGED_STRIDE);
        sync_block();
        sums.for_each(0, |place, octet, sums| {
            staged(place).cast().at(octet).store(to_halves(results.modulus.reduce_each(sums)));
        });
        sync_warp();
        let (first, end) = layout.rows(part * PART_STEPS as u32);
        let present = (self.vectors - group * RECORDS as u32).min(RECORDS as u32);
        for place in rolled(if needed { present as usize } else { 0 }) {
            let ((record, column), residues) = (self.vector(group, place), staged(place).cast::<u16>());
            let values: [u16; PART_STEPS] = from_fn(|step| residues.at(step * STEP + lane()).load());
            let own = results.map(|polynomials| polynomials.part(first + lane() as u32, u32::MAX));
            let placed = (0..PART_STEPS).map(|step| ((step * STEP) as u32, values[step].into()));
            own.put([record, row, column], end.saturating_sub(first + lane() as u32), placed);
        }
    }
}
