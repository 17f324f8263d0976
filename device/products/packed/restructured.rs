//! Hafeez et al.'s packing, in which a single pair of operands fills the tiles.
//!
//! Coefficient 16 · J + r is Σ_u g\[16 · J + u\] · s\[r − u\]. So the left matrix has every sixteenth shift of g, which is
//! the line itself cut into rows, and the right one has sixteen shifts of s.

use core::array::from_fn;

use super::SplitProduct;
use super::recombine::{every_32nd, write_coefficients};
use crate::arch::{
    Kernel, Precision, Shared, TILE, Tile, TileSums, WARP, block, lane, or_across_warp, rolled, strided, sync_block,
    thread, uniform_warp,
};
use crate::math::modular::Radices;
use crate::products::{Band, MAX_DEGREE};
use crate::ring::dot::Packing;
use crate::ring::toeplitz::Toeplitz;

const HALF: Precision = Precision::Half;

/// The coefficients in a warp's tile of sums.
const WARP_ROWS: usize = TILE * TILE;

/// The most values of u that are staged at a time: all of them up to n = 512.
const MOST_STAGED: usize = 512 + TILE;

/// A [`SplitProduct`] with up to `BLOCKS` blocks of results, and a block of threads for each polynomial of the results.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Restructured<const BLOCKS: usize> {
    product: SplitProduct,
    /// Rows and columns.
    shape: Radices<2>,
    /// The values of u that are staged at a time, and in all.
    staged: u32,
    span: u32,
    /// The reduction that is still to be done. Either may have no rows.
    folds: [Band; 2],
}

impl<const BLOCKS: usize> Restructured<BLOCKS> {
    /// For results of `shape` rows and columns. With `folds`, the product is an unreduced one, which they then reduce.
    pub fn new(product: SplitProduct, shape: Radices<2>, folds: &[Band]) -> Self {
        let span = product.terms().next_multiple_of(TILE) + TILE;
        let rounds = span.div_ceil(MOST_STAGED);
        let staged = span.div_ceil(rounds).next_multiple_of(TILE);
        let fold = |i: usize| folds.get(i).copied().unwrap_or(Band::identity(0));
        Self { product, shape, staged: staged as u32, span: (rounds * staged) as u32, folds: from_fn(fold) }
    }

    fn warps(&self) -> usize {
        (self.product.rows as usize).div_ceil(WARP_ROWS)
    }
}

/// The elements of the generator's line that so many `warps` read.
const fn line_length(warps: usize, staged: usize) -> usize {
    warps * WARP_ROWS - TILE + staged
}

/// The residues take the place of the operands.
const fn shared_bytes(warps: usize, staged: usize) -> usize {
    let (operands, residues) =
        (Toeplitz::bytes(HALF, staged) + line_length(warps, staged) * HALF.bytes(), warps * WARP_ROWS * 4);
    if operands > residues { operands } else { residues }
}

impl<const BLOCKS: usize> Kernel for Restructured<BLOCKS> {
    const THREADS: usize = 2 * MAX_DEGREE / WARP_ROWS * WARP;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = shared_bytes(Self::THREADS / WARP, MOST_STAGED);
    /// With eight more, ptxas spills the kernel with `BLOCKS` = 1 for sm_86.
    const REGISTERS: usize = 64 + 8 * BLOCKS;

    fn threads(&self) -> usize {
        self.warps() * WARP
    }

    fn shared_bytes(&self) -> usize {
        shared_bytes(self.warps(), self.staged as usize)
    }

    fn run(self, _count: usize) {
        let SplitProduct { generators, vectors, inner, rows, recombination, results } =
            self.product.of_polynomials().with_blocks(BLOCKS);
        let ((record, [row, column]), warp) = (self.shape.split(block()), uniform_warp());
        let (threads, staged, mut excess) = (self.threads(), self.staged as usize, [0; 2]);
        let (shifts, line) =
            (Toeplitz::new(HALF, Shared::base(), staged), Shared::base().at(Toeplitz::bytes(HALF, staged)));

        let blocks = recombination.combine::<BLOCKS, 1>(
            #[inline(always)]
            |pass| {
                let mut sums = TileSums::default();
                for k in rolled(inner as usize).map(|k| k as u32) {
                    let generator = generators.get([record, row, k], pass.part, pass.limbs[0]);
                    let vector = vectors.get([record, column, k], pass.part, pass.limbs[1]);
                    vectors.source.get(record, column, k).prefetch_line(thread());
                    for done in strided(0, self.span as usize, staged) {
                        let (first, share) = ((done + TILE) as i32 - self.span as i32, [thread(), threads]);
                        let window = (first, line_length(self.warps(), staged) / 8);
                        generator.for_each_octet(HALF, window, share, &mut excess[0], |octet, words| {
                            Packing::of(HALF).store_words(line, octet, words);
                        });
                        vector.for_each_octet(HALF, shifts.window(-first), share, &mut excess[1], |octet, words| {
                            shifts.stage(octet, words);
                        });
                        sync_block();
                        shifts.fill_rows(threads);
                        sync_block();
                        let own_rows = line.at(warp * WARP_ROWS * HALF.bytes());
                        // In an unreduced product, half of the left matrix's tiles are zeros.
                        let [start, end] = generators.kept.map(|end| end - first - (warp * WARP_ROWS) as i32);
                        let [start, end] =
                            [(start - (WARP_ROWS - TILE) as i32) & -(TILE as i32), end.min(staged as i32)]
                                .map(|column| column.max(0) as usize * HALF.bytes());
                        for offset in strided(start, end, TILE * HALF.bytes()) {
                            let left = Tile::load(HALF, own_rows.at(offset), TILE * HALF.bytes());
                            sums.add_product(HALF, left, Tile::load(HALF, shifts.tile(0).at(offset), shifts.stride()));
                        }
                        sync_block();
                    }
                }
                [sums.integers(HALF)]
            },
        );

        let excess = excess.map(or_across_warp);
        if lane() == 0 {
            generators.bound.report(record, excess[0]);
            vectors.bound.report(record, excess[1]);
        }

        let residues = Shared::<u32>::base();
        for index in 0..BLOCKS {
            TileSums::store_in_place_of_sums(HALF, blocks[index][0], residues.at(warp * WARP_ROWS), TILE);
            sync_block();
            let (polynomial, warps) = ([record, row, column], [warp, self.warps()]);
            if BLOCKS > 1 || self.folds[0].rows == 0 {
                let range = [self.product.start_of(index), rows];
                write_coefficients(results, polynomial, range, warps, |start| every_32nd(residues, start, rows));
            } else {
                for second in rolled(1 + usize::from(self.folds[1].rows > 0)).map(|index| index == 1) {
                    let fold = Band::either(self.folds, second);
                    write_coefficients(results, polynomial, [fold.first_row, fold.rows], warps, |start| {
                        let shifted = |shift: i32| {
                            every_32nd(residues, (fold.first_row + start).wrapping_add_signed(shift), rows)
                        };
                        results
                            .modulus
                            .reduce_each(fold.terms().fold([0; 8], |sums, term| term.add(sums, shifted(term.shift))))
                    });
                }
            }
            sync_block();
        }
    }
}
