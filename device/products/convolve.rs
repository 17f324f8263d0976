//! Products that store no matrix: a block stages one result's diagonals and vectors in shared memory, and its warps read
//! the Toeplitz matrix straight from there. A [`Core`] does the multiplying, on the tensor cores or the integer units.

use core::array::from_fn;
use core::marker::PhantomData;

use super::dot::{Dot, STEPS_BETWEEN_REDUCTIONS};
use super::{Bound, Layout, Limbs, MAX_DEGREE, Polynomials, Results};
use crate::arch::{
    FragmentA, Kernel, Shared, Vector, WARP, block, lane, or_across_warp, rolled, strided, sync_block, thread, warp,
};
use crate::modular::{Modulus, Radices};
use crate::packing::{Octet, to_halves};
use crate::ring::{STEP, STEP_OCTETS, SmallOctet, StepSums, each};

/// Steps of results in a tile, of which each lane has an octet.
const TILE_STEPS: usize = WARP / STEP_OCTETS;

/// results\[row\]\[column\] = Σ_k generators\[row\]\[k\] · vectors\[column\]\[k\].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Convolution {
    /// See above.
    pub generators: Polynomials,
    /// See above.
    pub vectors: Polynomials,
    /// See above.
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
pub trait Core: Copy + Send + 'static {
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
    diagonals: Shared<u8>,
    vector: Shared<u8>,
    layout: Layout,
    first_tile: usize,
}

impl Staged {
    /// The octet of diagonals from which this lane's octet of a tile reads on. Steps past the last repeat it.
    fn origin(self, tile: usize) -> usize {
        let step = ((self.first_tile + tile) * TILE_STEPS + lane() / STEP_OCTETS) as u32;
        STEP_OCTETS * self.layout.origin(step.min(self.layout.steps - 1)) as usize + lane() % STEP_OCTETS
    }
}

/// A [`Convolution`] with a block for each polynomial of the results.
#[derive(Clone, Copy)]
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

/// The Hankel-by-Toeplitz product of [`each`], for `TILES` tiles.
#[derive(Clone, Copy)]
pub struct TensorCore<const TILES: usize>([StepSums; TILES]);

impl<const TILES: usize> Core for TensorCore<TILES> {
    const TILES: usize = TILES;
    const OCTET_BYTES: [usize; 2] = [size_of::<FragmentA<u8>>(), size_of::<SmallOctet>()];

    fn new() -> Self {
        Self([StepSums::default(); TILES])
    }

    fn stage_diagonals(space: Shared<u8>, octet: usize, values: Octet) {
        space.cast().at(octet).store(each::hankel(values));
    }

    fn stage_vector(space: Shared<u8>, octet: usize, values: Octet) {
        space.cast().at(octet).store(SmallOctet::truncating(values));
    }

    fn add(&mut self, staged: Staged, _modulus: Modulus) {
        let wide: [_; TILES] = from_fn(|tile| staged.diagonals.cast::<FragmentA<u8>>().at(staged.origin(tile)));
        let last = staged.layout.term_steps as usize;
        for step in rolled(last + 1) {
            let small = staged.vector.cast().at(STEP_OCTETS * (last - step));
            each::add_step(&mut self.0, |tile| wide[tile].at(STEP_OCTETS * step).load(), small);
        }
    }

    fn update(&mut self, change: impl Fn(u32) -> u32) {
        self.0.as_flattened_mut().iter_mut().for_each(|sums| sums.update(&change));
    }

    fn residues(self, tile: usize, modulus: Modulus) -> Octet {
        if modulus.wraps() {
            modulus.reduce_each(each::join_limbs(self.0[tile], |low, high| low.wrapping_add(high << 8)))
        } else {
            each::join_limbs(self.0[tile], |low, high| modulus.join_bytes(low, high))
        }
    }
}

/// Schoolbook. A lane slides a window of sixteen diagonals along the vector, so two loads feed 64 products.
#[derive(Clone, Copy)]
pub struct IntegerCore<const TERMS: usize>(Octet);

impl<const TERMS: usize> Core for IntegerCore<TERMS> {
    const TILES: usize = 1;
    const OCTET_BYTES: [usize; 2] = [Dot::<TERMS>::UNSIGNED.bytes(), Dot::<TERMS>::SIGNED.bytes()];

    fn new() -> Self {
        Self([0; 8])
    }

    fn stage_diagonals(space: Shared<u8>, octet: usize, values: Octet) {
        Dot::<TERMS>::UNSIGNED.store(space, octet, values);
    }

    /// Last value first: a convolution runs through one operand backwards.
    fn stage_vector(space: Shared<u8>, octet: usize, values: Octet) {
        Dot::<TERMS>::SIGNED.store(space, octet, from_fn(|i| values[7 - i]));
    }

    fn add(&mut self, staged: Staged, modulus: Modulus) {
        let (unsigned, steps, origin) = (Dot::<TERMS>::UNSIGNED, staged.layout.term_steps as usize, staged.origin(0));
        let mut lower = unsigned.load(staged.diagonals, origin);
        for step in rolled(steps) {
            for octet in (0..STEP_OCTETS).map(|octet| STEP_OCTETS * step + octet) {
                let upper = unsigned.load(staged.diagonals, origin + octet + 1);
                let signed = Dot::<TERMS>::SIGNED.load(staged.vector, STEP_OCTETS * (steps + 1) - 1 - octet);
                self.0 = from_fn(|i| Dot::<TERMS>::add(self.0[i], unsigned.window([lower, upper], i + 1), signed));
                lower = upper;
            }
            if step.is_multiple_of(STEPS_BETWEEN_REDUCTIONS) && !modulus.wraps() {
                self.update(|sum| modulus.reduce_signed(sum));
            }
        }
    }

    fn update(&mut self, change: impl Fn(u32) -> u32) {
        self.0 = self.0.map(change);
    }

    fn residues(self, _tile: usize, modulus: Modulus) -> Octet {
        modulus.reduce_each(self.0)
    }
}
