//! The two-way split, with its parts on the integer units.

use super::SplitProduct;
use super::recombine::{every_32nd, write_coefficients};
use crate::arch::{
    Kernel, Shared, Vector, WARP, block, lane, or_across_warp, rolled, strided, sync_block, thread, warp,
};
use crate::math::modular::Radices;
use crate::products::convolve::Staged;
use crate::products::{Band, Core, IntegerCore, Layout, MAX_DEGREE};
use crate::ring::{STEP, STEP_OCTETS};

type Schoolbook = IntegerCore<1>;

/// A [`SplitProduct`] with two blocks of results, and a block of threads for each polynomial of the results. The
/// generators have one limb.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct SplitSchoolbook {
    product: SplitProduct,
    /// Rows and columns.
    shape: Radices<2>,
    /// Of one part.
    layout: Layout,
}

impl SplitSchoolbook {
    /// For results of `shape` rows and columns.
    pub fn new(product: SplitProduct, shape: Radices<2>) -> Self {
        Self { product, shape, layout: Layout::new(&[Band::identity(product.rows as usize)], product.terms(), 1) }
    }

    fn vector_octets(&self) -> usize {
        STEP_OCTETS * (self.layout.term_steps as usize + 2)
    }
}

impl Kernel for SplitSchoolbook {
    const THREADS: usize = MAX_DEGREE / 2 / 8;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = (3 * Self::THREADS + 2 * STEP_OCTETS) * size_of::<Vector>();
    const REGISTERS: usize = 96;

    fn threads(&self) -> usize {
        self.layout.tiles() * WARP
    }

    /// The residues take the place of the operands.
    fn shared_bytes(&self) -> usize {
        (self.layout.octets() + self.vector_octets()).max(2 * self.threads()) * size_of::<Vector>()
    }

    fn run(self, _count: usize) {
        let SplitProduct { generators, vectors, inner, rows, recombination, results } =
            self.product.of_polynomials().with_blocks(2);
        let (record, [row, column]) = self.shape.split(block());
        let (layout, threads, modulus, mut excess) = (self.layout, self.threads(), recombination.modulus, [0; 2]);
        let vector_space = Shared::base().at(layout.octets() * size_of::<Vector>());
        let staged = Staged { diagonals: Shared::base(), vector: vector_space, layout, first_tile: warp() };

        let blocks = recombination.combine::<2, 1>(
            #[inline(always)]
            |pass| {
                let mut sums = Schoolbook::new();
                for k in rolled(inner as usize).map(|k| k as u32) {
                    let generator = generators.get([record, row, k], pass.part, 0);
                    for octet in strided(thread(), layout.octets(), threads) {
                        let first = 8 * octet as i32 - (STEP as u32 * layout.term_steps) as i32;
                        let values =
                            if generator.keeps(first) { generator.residues(first, &mut excess[0]) } else { [0; 8] };
                        Schoolbook::stage_diagonals(staged.diagonals, octet, values);
                    }
                    let vector = vectors.get([record, column, k], pass.part, pass.limbs[1]);
                    for octet in strided(thread(), self.vector_octets(), threads) {
                        let first = 8 * octet as i32 - STEP as i32;
                        let values = if vector.keeps(first) { vector.digits(first, &mut excess[1]) } else { [0; 8] };
                        Schoolbook::stage_vector(staged.vector, octet, values);
                    }
                    sync_block();
                    sums.add(staged, modulus);
                    sync_block();
                }
                [sums.residues(0, modulus)]
            },
        );

        let excess = excess.map(or_across_warp);
        if lane() == 0 {
            generators.bound.report(record, excess[0]);
            vectors.bound.report(record, excess[1]);
        }

        let residues = Shared::<u32>::base();
        for index in 0..2 {
            let [[a, b, c, d, e, f, g, h]] = blocks[index];
            residues.cast().at(2 * thread()).store([a, b, c, d]);
            residues.cast().at(2 * thread() + 1).store([e, f, g, h]);
            sync_block();
            let (range, warps) = ([self.product.start_of(index), rows], [warp(), layout.tiles()]);
            write_coefficients(results, [record, row, column], range, warps, |start| every_32nd(residues, start, rows));
            sync_block();
        }
    }
}
