//! Products that store no matrix: a block stages one result's diagonals and vectors in shared memory, and its warps read
//! the Toeplitz matrix straight from there. A [`Core`] does the multiplying, on the tensor cores or the integer units.

use core::array::from_fn;
use core::marker::PhantomData;

use super::{Bound, Layout, Limbs, MAX_DEGREE, Polynomials, Results};
use crate::arch::{
    Kernel, Shared, Vector, WARP, block, lane, or_across_warp, rolled, strided, sync_block, thread, warp,
};
use crate::codec::packing::{Octet, to_halves};
use crate::math::modular::{Modulus, Radices};
use crate::ring::{STEP, STEP_OCTETS};

/// Steps of results in a tile, of which each lane has an octet.
const TILE_STEPS: usize = WARP / STEP_OCTETS;

/// results\[row\]\[column\] = Σ_k generators\[row\]\[k\] · vectors\[column\]\[k\].
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Convolution {
    /// The factor that becomes Toeplitz matrices.
    pub generators: Polynomials,
    /// The factor that those multiply.
    pub vectors: Polynomials,
    /// Output.
    pub results: Results,
    /// The digits of the vectors, which must fit the signed operand of the multiplying instruction.
    pub limbs: Limbs,
    /// The number of k.
    pub inner: u32,
    /// The ring.
    pub layout: Layout,
    /// What the vectors are checked against as they are staged.
    pub bound: Bound,
}

impl Convolution {
    /// See [`Polynomials::consecutive`].
    pub(super) fn consecutive(self) -> Self {
        let [generators, vectors] = [self.generators.consecutive(), self.vectors.consecutive()];
        Self { generators, vectors, results: self.results.map(Polynomials::consecutive), ..self }
    }
}

/// A lane's sums for `TILES` tiles, and the way to add to them.
pub trait Core: Copy + PartialEq + Send + 'static {
    /// Tiles of results that a warp works out.
    const TILES: usize;
    /// Shared memory for an octet of diagonals, and for one of a vector.
    const OCTET_BYTES: [usize; 2];

    /// Sums of zero.
    fn new() -> Self;
    /// Stores one octet of diagonals.
    fn stage_diagonals(space: Shared<u8>, octet: usize, values: Octet);
    /// Stores one octet of a vector.
    fn stage_vector(space: Shared<u8>, octet: usize, values: Octet);
    /// Adds a whole convolution. The whole warp must call it.
    fn add(&mut self, staged: Staged, modulus: Modulus);
    /// Replaces every sum by what `change` makes of it.
    fn update(&mut self, change: impl Fn(u32) -> u32);
    /// The lane's octet of one tile.
    fn residues(self, tile: usize, modulus: Modulus) -> Octet;
}

/// What a block has staged. The vector has a step of zeros on each side.
#[derive(Clone, Copy)]
pub struct Staged {
    pub(super) diagonals: Shared<u8>,
    pub(super) vector: Shared<u8>,
    pub(super) layout: Layout,
    pub(super) first_tile: usize,
}

impl Staged {
    /// The octet of diagonals from which this lane's octet of a tile reads on. Steps past the last repeat it.
    pub(super) fn origin(self, tile: usize) -> usize {
        let step = ((self.first_tile + tile) * TILE_STEPS + lane() / STEP_OCTETS) as u32;
        STEP_OCTETS * self.layout.origin(step.min(self.layout.steps - 1)) as usize + lane() % STEP_OCTETS
    }
}

/// A [`Convolution`] with a block for each polynomial of the results.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Convolve<C> {
    work: Convolution,
    /// Rows and columns.
    shape: Radices<2>,
    core: PhantomData<C>,
}

impl<C: Core> Convolve<C> {
    /// For results of `shape` rows and columns.
    pub fn new(work: Convolution, shape: Radices<2>) -> Self {
        Self { work, shape, core: PhantomData }
    }

    fn vector_octets(&self) -> usize {
        STEP_OCTETS * (self.work.layout.term_steps as usize + 2)
    }

    /// The results take the place of the diagonals, which have at least eight bytes an octet.
    fn diagonal_bytes(&self) -> usize {
        let layout = self.work.layout;
        (layout.octets() * C::OCTET_BYTES[0]).max(layout.steps as usize * STEP * size_of::<u16>())
    }
}

impl Layout {
    /// Tiles of results in a [`Convolve`].
    pub fn tiles(self) -> usize {
        (self.steps as usize).div_ceil(TILE_STEPS)
    }
}

impl<C: Core> Kernel for Convolve<C> {
    const THREADS: usize = (2 * MAX_DEGREE / 8).div_ceil(C::TILES * WARP) * WARP;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = (4 * MAX_DEGREE / 8 + 3 * STEP_OCTETS) * size_of::<Vector>();
    const REGISTERS: usize = 48 + 16 * C::TILES;

    fn threads(&self) -> usize {
        self.work.layout.tiles().div_ceil(C::TILES) * WARP
    }

    fn shared_bytes(&self) -> usize {
        self.diagonal_bytes() + self.vector_octets() * C::OCTET_BYTES[1]
    }

    fn run(self, _count: usize) {
        let Convolution { generators, vectors, results, limbs, inner, layout, bound } = self.work.consecutive();
        let ((record, [row, column]), modulus, threads) = (self.shape.split(block()), results.modulus, self.threads());
        let (diagonals, first_tile) = (Shared::base(), warp() * C::TILES);
        let staged = Staged { diagonals, vector: diagonals.at(self.diagonal_bytes()), layout, first_tile };

        let (mut sums, mut excess) = (C::new(), 0);
        for round in rolled(limbs.count as usize) {
            // Horner's rule, high limb first.
            if round > 0 {
                sums.update(|sum| modulus.reduce_signed(sum) << limbs.bits);
            }
            for k in rolled(inner as usize) {
                let generator = generators.get(record, row, k as u32);
                generator.prefetch();
                vectors.get(record, column, k as u32).prefetch();
                layout.for_each_octet(generator, modulus, [thread(), threads], |octet, values| {
                    C::stage_diagonals(staged.diagonals, octet, values);
                });
                vectors.by_width(|vectors| {
                    let (vector, limb) = (vectors.get(record, column, k as u32), limbs.count - 1 - round as u32);
                    for octet in strided(thread(), self.vector_octets(), threads) {
                        let words = octet.checked_sub(STEP_OCTETS).map_or([0; 4], |octet| vector.words(octet));
                        let values = vector.unpack(words);
                        excess |= bound.excess(words, vectors.wide);
                        C::stage_vector(
                            staged.vector,
                            octet,
                            if vectors.wide { limbs.digits(values, limb) } else { values },
                        );
                    }
                });
                sync_block();
                sums.add(staged, modulus);
                sync_block();
            }
        }

        let excess = or_across_warp(excess);
        if lane() == 0 {
            bound.report(record, excess);
        }

        // Through shared memory, so that consecutive lanes write consecutive coefficients at any alignment.
        for tile in 0..C::TILES {
            let octet = (first_tile + tile) * WARP + lane();
            if octet < STEP_OCTETS * layout.steps as usize {
                diagonals.cast().at(octet).store(to_halves(sums.residues(tile, modulus)));
            }
        }
        sync_block();
        results.by_addend(|results| {
            for step in rolled(2).map(|band| band as u32 * layout.first_steps) {
                let ((first, end), residues) = (layout.rows(step), diagonals.cast::<u16>().at(STEP * step as usize));
                let rows = (end - first) as usize;
                for start in strided(8 * WARP * warp() + lane(), rows, 8 * threads) {
                    let residue = |i: usize| {
                        if start + i * WARP < rows { residues.at(start + i * WARP).load().into() } else { 0 }
                    };
                    results.put::<8>([record, row, column], [first + start as u32, WARP as u32, end], from_fn(residue));
                }
            }
        });
    }
}
