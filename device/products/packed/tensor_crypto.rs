//! Lee et al.'s packing: one operand as a whole matrix, and the vectors that share it side by side.

use core::array::from_fn;

use super::recombine::{every_32nd, write_coefficients};
use super::{PackedRows, Pass, SplitProduct};
use crate::arch::constant_time::Mask;
use crate::arch::{
    Kernel, Precision, Shared, TILE, Tile, TileSums, Vector, WARP, block, lane, or_across_warp, rolled, strided,
    sync_block, thread, warp,
};
use crate::codec::packing::Octet;
use crate::math::modular::{Divisor, Radices};
use crate::ring::dot::Packing;
use crate::ring::toeplitz::{Toeplitz, row_stride};

const MOST_WARPS: usize = 8;

/// The most terms that are staged at a time. A plain matrix has no equal tiles, so fewer of its terms fit.
const MOST_STAGED: usize = 256;
const MOST_STAGED_IF_PLAIN: usize = 64;

/// A [`SplitProduct`] with up to `BLOCKS` blocks of results, in FP16 if `HALF` and else in bytes. If `PLAIN`, each line of
/// the generators is a row of one matrix, and else it is the diagonals of a matrix of its own.
///
/// A block of threads multiplies a slab of one matrix's rows by 16 or 32 vectors, and each warp keeps `TILES` tiles of the
/// sums. If the generators are fixed, the vectors come from consecutive records.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct TensorCrypto<const HALF: bool, const BLOCKS: usize, const PLAIN: bool, const TILES: usize> {
    product: SplitProduct,
    /// The matrices of a record, and the slabs of each.
    units: Radices<2>,
    /// The numbers from one record's first vector to the next one's. Those from `columns` on are padding.
    spacing: Divisor,
    columns: u32,
    records: u32,
    /// The rows that are multiplied. The others get only their addends.
    summed: u32,
    /// The logarithm of the warps in a block.
    warp_bits: u32,
    /// The terms that are staged at a time.
    staged: u32,
    /// The generators' lines, if they have been made in advance.
    packed: PackedRows,
}

/// Where a warp finds its staged rows of the matrix.
#[derive(Clone, Copy)]
struct WarpRows {
    first: Shared<u8>,
    /// The bytes to the next row, and to the next tile down.
    stride: usize,
    down: isize,
}

/// One of a block's vectors.
#[derive(Clone, Copy)]
struct Column {
    record: u32,
    index: u32,
    is_padding: bool,
}

impl<const HALF: bool, const BLOCKS: usize, const PLAIN: bool, const TILES: usize>
    TensorCrypto<HALF, BLOCKS, PLAIN, TILES>
{
    const PRECISION: Precision = if HALF { Precision::Half } else { Precision::Byte };
    /// The tiles of vectors in a block. A Toeplitz matrix is cheap to stage, so its block takes few vectors and many rows.
    const VECTOR_TILES: usize = if PLAIN { 2 } else { 1 };
    const VECTORS: usize = Self::VECTOR_TILES * TILE;
    /// The tiles of rows in a warp.
    const WARP_TILES: usize = TILES / Self::VECTOR_TILES;

    /// The kernel for so many `records` of results with `shape` rows and columns, and its number of blocks. Only the
    /// first `summed` rows of each part are multiplied.
    pub fn new(
        product: SplitProduct,
        shape: [usize; 2],
        records: usize,
        summed: usize,
        packed: PackedRows,
    ) -> (Self, usize) {
        let ([matrices, columns], terms) = (shape, product.terms().next_multiple_of(TILE).max(TILE));
        let warps = (product.rows as usize).div_ceil(Self::WARP_TILES * TILE).next_power_of_two().min(MOST_WARPS);
        let units = Radices::new([matrices, (product.rows as usize).div_ceil(warps * Self::WARP_TILES * TILE)]);
        let spacing = if product.generators.source.records.is_repeated() {
            columns
        } else {
            columns.next_multiple_of(Self::VECTORS)
        };
        let staged = if PLAIN {
            terms.next_power_of_two().min(MOST_STAGED_IF_PLAIN)
        } else {
            terms.div_ceil(terms.div_ceil(MOST_STAGED)).next_multiple_of(TILE)
        };
        let kernel = Self {
            product,
            units,
            spacing: Divisor::new(spacing),
            columns: columns as u32,
            records: records as u32,
            summed: summed as u32,
            warp_bits: warps.ilog2(),
            staged: staged as u32,
            packed,
        };
        (kernel, (records * spacing).div_ceil(Self::VECTORS) * units.units())
    }

    fn warps(&self) -> usize {
        1 << self.warp_bits
    }

    /// The rows in a slab.
    fn height(&self) -> usize {
        self.warps() * Self::WARP_TILES * TILE
    }

    /// The bytes from one staged vector to the next, and from one row of a plain matrix to the next.
    fn stride(&self) -> usize {
        row_stride(Self::PRECISION, self.staged as usize)
    }

    /// It follows the vectors.
    fn matrix_space(&self) -> Shared<u8> {
        Shared::base().at(Self::VECTORS * self.stride())
    }

    fn toeplitz_length(&self) -> usize {
        self.height() - TILE + self.staged as usize
    }

    /// The words from one vector's residues to the next one's, padded to spread them over the banks.
    fn residue_stride(&self) -> usize {
        self.height() + 8
    }

    fn column(&self, group: u32, place: usize) -> Column {
        let (record, index) = self.spacing.divide(group * Self::VECTORS as u32 + place as u32);
        Column { record, index, is_padding: record >= self.records || index >= self.columns }
    }

    /// The logarithm of the threads that stage each vector.
    fn share_bits(&self) -> u32 {
        self.warp_bits + (WARP / Self::VECTORS).ilog2()
    }

    /// This thread's place among those, and their number.
    fn share(&self) -> [usize; 2] {
        [thread() & ((1 << self.share_bits()) - 1), 1 << self.share_bits()]
    }

    /// Stages the terms from `first_term` on of this thread's vector.
    fn stage_vectors(&self, own: Column, k: u32, pass: Pass, first_term: usize, excess: &mut u32) {
        let mut vectors = self.product.vectors;
        vectors.kept[1] = if own.is_padding { 0 } else { vectors.kept[1] };
        let vector = vectors.get([own.record, own.index, k], pass.part, pass.limbs[1]);
        let (space, window) = (
            Shared::base().at((thread() >> self.share_bits()) * self.stride()),
            (first_term as i32, self.staged as usize / 8),
        );
        vector.for_each_octet(Self::PRECISION, window, self.share(), excess, |octet, words| {
            Packing::of(Self::PRECISION).store_words(space, octet, words);
        });
    }

    /// Stages the same terms of a slab of a Toeplitz matrix.
    fn stage_toeplitz(
        &self,
        polynomial @ [_, matrix, k]: [u32; 3],
        pass: Pass,
        [first_row, first_term]: [usize; 2],
        excess: &mut u32,
    ) -> WarpRows {
        let (precision, threads) = (Self::PRECISION, self.threads());
        let toeplitz = Toeplitz::new(precision, self.matrix_space(), self.toeplitz_length());
        let window = toeplitz.window((first_row + self.height() - TILE) as i32 - first_term as i32);
        let SplitProduct { generators, inner, recombination, .. } = self.product;
        if self.packed.exist() {
            let (line, skipped) =
                ((matrix * inner + k) * recombination.parts + pass.part, (window.0 - generators.kept[0]) >> 3);
            for octet in strided(thread(), window.1, threads) {
                let place = [pass.limbs[0], line, (octet as u32).wrapping_add_signed(skipped)];
                toeplitz.stage(octet, self.packed.load(precision, place));
            }
        } else {
            let line = generators.get(polynomial, pass.part, pass.limbs[0]);
            line.for_each_octet(precision, window, [thread(), threads], excess, |octet, words| {
                toeplitz.stage(octet, words)
            });
        }
        sync_block();
        toeplitz.fill_rows(threads);
        let first = toeplitz.tile(self.height() / TILE - 1 - warp() * Self::WARP_TILES);
        WarpRows { first, stride: toeplitz.stride(), down: -((TILE * precision.bytes()) as isize) }
    }

    /// Stages the same terms of a slab of a plain matrix, which has a row for each thread.
    fn stage_rows(&self, record: u32, pass: Pass, [first_row, first_term]: [usize; 2], excess: &mut u32) -> WarpRows {
        let (precision, octets) = (Self::PRECISION, self.staged as usize / 8);
        let octet_bits = (octets - 1).count_ones();
        let (octet, rows_apart) = (thread() & (octets - 1), self.threads() >> octet_bits);
        let row = |round: usize| (thread() >> octet_bits) + round * rows_apart;
        let store = |round: usize, words: Vector| {
            Packing::of(precision).store_words(self.matrix_space().at(row(round) * self.stride()), octet, words);
        };
        if self.packed.exist() {
            // All the loads wait for memory together.
            let place =
                |round: usize| [pass.limbs[0], (first_row + row(round)) as u32, (first_term / 8 + octet) as u32];
            let words: [Vector; MOST_STAGED_IF_PLAIN / 8] = from_fn(|round| self.packed.load(precision, place(round)));
            (0..words.len()).for_each(|round| {
                if round < octets {
                    store(round, words[round])
                }
            });
        } else {
            for round in rolled(octets) {
                let (index, first) = ((first_row + row(round)) as u32, (first_term + 8 * octet) as i32);
                let line = self.product.generators.get([record, index, 0], 0, pass.limbs[0]);
                store(
                    round,
                    if index < self.summed && line.keeps(first) {
                        line.elements(precision, first, excess)
                    } else {
                        [0; 4]
                    },
                );
            }
        }
        let first = self.matrix_space().at(warp() * Self::WARP_TILES * TILE * self.stride());
        WarpRows { first, stride: self.stride(), down: (TILE * self.stride()) as isize }
    }

    /// Adds so many staged `terms` of this warp's `rows` times the vectors.
    fn multiply(&self, sums: &mut [TileSums; TILES], rows: WarpRows, terms: usize) {
        let (precision, stride) = (Self::PRECISION, self.stride());
        for offset in strided(0, terms * precision.bytes(), TILE * precision.bytes()) {
            let vectors =
                |across: usize| Tile::load(precision, Shared::base().at(across * TILE * stride + offset), stride);
            let first = vectors(0);
            let vectors = [first, if PLAIN { vectors(1) } else { first }];
            for down in 0..Self::WARP_TILES {
                let tile = Tile::load(precision, rows.first.offset(down as isize * rows.down).at(offset), rows.stride);
                for across in 0..Self::VECTOR_TILES {
                    sums[down * Self::VECTOR_TILES + across].add_product(precision, vectors[across], tile);
                }
            }
        }
    }

    /// Writes a slab of one block of the results, sixteen vectors at a time.
    fn write(&self, tiles: [Octet; TILES], [group, matrix]: [u32; 2], first_row: u32, block_start: u32) {
        let (residues, stride) = (Shared::<u32>::base(), self.residue_stride());
        let [count, summed] =
            [self.product.rows, self.summed].map(|rows| rows.saturating_sub(first_row).min(self.height() as u32));
        for across in 0..Self::VECTOR_TILES {
            for tile in 0..Self::WARP_TILES {
                let at = residues.at((warp() * Self::WARP_TILES + tile) * TILE);
                TileSums::store_in_place_of_sums(
                    Self::PRECISION,
                    tiles[tile * Self::VECTOR_TILES + across],
                    at,
                    stride,
                );
            }
            sync_block();
            for place in strided(warp(), TILE, self.warps()) {
                let Column { record, index, is_padding } = self.column(group, across * TILE + place);
                let range = [block_start + first_row, if is_padding { 0 } else { count }];
                write_coefficients(self.product.results, [record, matrix, index], range, [0, 1], |start| {
                    every_32nd(residues.at(place * stride), start, summed)
                });
            }
            sync_block();
        }
    }
}

impl<const HALF: bool, const BLOCKS: usize, const PLAIN: bool, const TILES: usize> Kernel
    for TensorCrypto<HALF, BLOCKS, PLAIN, TILES>
{
    const THREADS: usize = MOST_WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = 41 << 10;

    fn threads(&self) -> usize {
        self.warps() * WARP
    }

    /// The residues take the place of the operands.
    fn shared_bytes(&self) -> usize {
        let matrix = if PLAIN {
            self.height() * self.stride()
        } else {
            Toeplitz::bytes(Self::PRECISION, self.toeplitz_length())
        };
        (Self::VECTORS * self.stride() + matrix).max(TILE * self.residue_stride() * size_of::<u32>())
    }

    fn run(mut self, _count: usize) {
        self.product = if PLAIN { self.product } else { self.product.of_polynomials() }.with_blocks(BLOCKS);
        let SplitProduct { generators, vectors, inner, recombination, .. } = self.product;
        let ((group, [matrix, slab]), terms) = (self.units.split(block()), self.product.terms());
        let (own, first_record) = (self.column(group, thread() >> self.share_bits()), self.column(group, 0).record);
        let (first_row, staged, mut excess) = (slab as usize * self.height(), self.staged as usize, [0; 2]);

        let blocks = recombination.combine::<BLOCKS, TILES>(
            #[inline(always)]
            |pass| {
                let mut sums = [TileSums::default(); TILES];
                for k in rolled(inner as usize).map(|k| k as u32) {
                    // With a longer step, a vector's lines of memory would hold mostly other blocks' vectors.
                    if !own.is_padding && vectors.source.step <= Self::VECTORS as u32 {
                        let (vector, [place, threads]) = (vectors.source.get(own.record, own.index, k), self.share());
                        strided(place, vector.lines(), threads).for_each(|line| vector.prefetch_line(line));
                    }
                    for first_term in strided(0, terms, staged) {
                        let corner = [first_row, first_term];
                        let rows = if PLAIN {
                            self.stage_rows(first_record, pass, corner, &mut excess[0])
                        } else {
                            self.stage_toeplitz([first_record, matrix, k], pass, corner, &mut excess[0])
                        };
                        self.stage_vectors(own, k, pass, first_term, &mut excess[1]);
                        sync_block();
                        if first_row + warp() * Self::WARP_TILES * TILE < self.summed as usize {
                            self.multiply(&mut sums, rows, staged.min(terms - first_term));
                        }
                        sync_block();
                    }
                }
                from_fn(|tile| sums[tile].integers(Self::PRECISION))
            },
        );

        // One lane reports on each vector.
        let own_bit = 1 << (lane() >> self.share_bits());
        let excess = [excess[0], Mask::nonzero(excess[1]).select(own_bit, 0)].map(or_across_warp);
        if lane() == 0 {
            generators.bound.report(first_record, excess[0]);
        }
        if self.share()[0] == 0 && !own.is_padding {
            vectors.bound.report(own.record, excess[1] & own_bit);
        }

        for index in 0..BLOCKS {
            self.write(blocks[index], [group, matrix], first_row as u32, self.product.start_of(index));
        }
    }
}
