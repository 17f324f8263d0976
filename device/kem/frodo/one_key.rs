//! S′ · A under one key: A is expanded once, and the S′ of all the records are stacked into one tall matrix.

use core::array::from_fn;

use super::Params;
use super::matrix::{STRIP, row_sponge};
use super::noise::Noise;
use crate::arch::{Accumulator, FragmentA, FragmentB, Global, Kernel, LINE, Records, Vector, WARP, thread_per_record};
use crate::arch::{FragmentCoordinates, block, lane, rolled, thread_record, uniform_warp};

/// Rows of A in one iteration of the product: two steps, so that a lane loads its terms of both as one 16-byte vector.
const DEPTH: usize = 64;

/// A, padded to whole tiles. A vector holds one byte of each entry, for 16 rows of one column.
#[derive(Clone, Copy)]
struct Tiles<S>(Global<u8>, S);

impl<S: Params> Tiles<S> {
    const SIDE: usize = S::N.next_multiple_of(DEPTH);

    /// The vector that holds one byte (`limb`) of A\[`row`, `column`\]. The 32 vectors of a tile of [`DEPTH`] rows and
    /// eight columns are consecutive, in the order of the lanes that load them.
    fn vector(self, row: usize, column: usize, limb: usize) -> Global<Vector> {
        let tile = column / 8 * (Self::SIDE / DEPTH) + row / DEPTH;
        self.0.cast().at((2 * tile + limb) * WARP + column % 8 * 4 + row % DEPTH / 16)
    }
}

/// Expands A for [`EncryptFixed`]. Its records are the [`ROWS`](Self::ROWS).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PrepareMatrix<S> {
    /// pk, of which only seed_A is read.
    pub public_key: Global<u8>,
    /// Output: A. The rows past its end are zeros, and the columns are arbitrary.
    pub matrix: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> PrepareMatrix<S> {
    /// The rows of the padded matrix.
    pub const ROWS: usize = Tiles::<S>::SIDE;
    /// The length of the padded matrix.
    pub const BYTES: usize = Self::ROWS * Self::ROWS * size_of::<u16>();
}

impl<S: Params> Kernel for PrepareMatrix<S> {
    thread_per_record!(warps: 1);
    const REGISTERS: usize = 255;

    fn run(self, _count: usize) {
        let (row, tiles) = (thread_record::<Self>(), Tiles(self.matrix, self.set));
        let mut sponge = row_sponge(self.public_key, row);
        for strip in rolled(Self::ROWS.div_ceil(STRIP)) {
            let words = sponge.next_block();
            for index in 0..2 * STRIP {
                let (column, byte) = (strip * STRIP + index / 2, words.as_flattened()[index / 4] >> (8 * (index % 4)));
                if column < Self::ROWS {
                    tiles.vector(row, column, index % 2).cast().at(row % 16).store(if row < S::N {
                        byte as u8
                    } else {
                        0
                    });
                }
            }
        }
    }
}

/// Each warp computes a square of the product with this side.
const SQUARE: usize = 32;
/// Squares down a block. Its warps share their loads through the L1 cache.
const DOWN: usize = 4;

/// S′ · A, for C₁ in Encaps, with the S′ of all the operations stacked. Each record of the launch is one of its
/// [`blocks`](Self::blocks).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncryptFixed<S> {
    /// The output of [`PrepareMatrix`].
    pub matrix: Global<u8>,
    /// The noise, which starts with S′.
    pub noise: Records,
    /// Output: S′ · A, at 32 bits an entry.
    pub sums: Records,
    /// The number of operations.
    pub records: u32,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> EncryptFixed<S> {
    /// Squares across a block: whichever number leaves fewer warps idle.
    const ACROSS: usize = if S::N.next_multiple_of(3 * SQUARE) < S::N.next_multiple_of(4 * SQUARE) { 3 } else { 4 };
    const BLOCKS_ACROSS: usize = S::N.div_ceil(Self::ACROSS * SQUARE);

    /// The blocks of a launch.
    pub fn blocks(self) -> usize {
        (self.records as usize * S::M_BAR).div_ceil(DOWN * SQUARE) * Self::BLOCKS_ACROSS
    }

    /// The record that a row of the tall matrix belongs to, and the entry at which it starts there.
    fn locate(self, row: u32) -> [usize; 2] {
        let row = row.min(self.records * S::M_BAR as u32 - 1);
        [(row / S::M_BAR as u32) as usize, (row % S::M_BAR as u32) as usize * S::N]
    }

    /// One row of the stacked S′.
    fn s_row(self, row: u32) -> Noise<S> {
        let [record, start] = self.locate(row);
        Noise::of(self.noise, record).at(start)
    }
}

impl<S: Params> Kernel for EncryptFixed<S> {
    const THREADS: usize = DOWN * Self::ACROSS * WARP;
    const REGISTERS: usize = if Self::ACROSS == 3 { 168 } else { 128 };
    const RECORDS_PER_BLOCK: usize = 1;

    fn run(self, _count: usize) {
        let (warp, own, rows) = (uniform_warp(), FragmentCoordinates::own(), self.records * S::M_BAR as u32);
        let [down, across] = [block() as u32 / Self::BLOCKS_ACROSS as u32, block() as u32 % Self::BLOCKS_ACROSS as u32];
        let first_row = (down as usize * DOWN + warp % DOWN) * SQUARE;
        let first_column = (across as usize * Self::ACROSS + warp / DOWN) * SQUARE;
        if first_row >= rows as usize || first_column >= S::N {
            return;
        }
        // Without this prefetch, every iteration of the loop would wait for device memory.
        (0..S::N.div_ceil(LINE))
            .for_each(|line| self.s_row((first_row + lane()) as u32).at(line * LINE).prefetch_line());
        let own_rows: [u32; SQUARE / 8] = from_fn(|i| (first_row + 8 * i + own.row()) as u32);
        let s_rows = own_rows.map(|row| self.s_row(row).at(own.offset(size_of::<Vector>())));
        let tiles = Tiles(self.matrix, self.set);

        // S′ · A, with separate sums for the low and the high bytes of A.
        let mut sums = [[[Accumulator::default(); 2]; SQUARE / 8]; SQUARE / 16];
        for first in rolled(Tiles::<S>::SIDE / DEPTH).map(|iteration| iteration * DEPTH) {
            let s = s_rows.map(|row| row.at(first).entries::<4>());
            for tile in 0..SQUARE / 8 {
                for limb in 0..2 {
                    let a = tiles.vector(first, first_column + 8 * tile, limb).at(lane()).load();
                    for index in 0..2 * (SQUARE / 16) {
                        let (half, step) =
                            (index % 2, |words: Vector| [words[index / 2 * 2], words[index / 2 * 2 + 1]]);
                        let left = FragmentA::<i8>::new(step(s[2 * half]), step(s[2 * half + 1]));
                        sums[half][tile][limb].add_product(left, FragmentB::<u8>::new(step(a)));
                    }
                }
            }
        }
        for i in 0..SQUARE / 8 {
            for tile in 0..SQUARE / 8 {
                let (column, [low, high]) = (first_column + 8 * tile + own.sum_column(), sums[i / 2][tile]);
                if own_rows[i] < rows && column < S::N {
                    let pair = [0, 1].map(|offset| low.get(i % 2, offset).wrapping_add(high.get(i % 2, offset) << 8));
                    let [record, start] = self.locate(own_rows[i]);
                    self.sums.get::<u32>(record).at(start + column).cast().store(pair);
                }
            }
        }
    }
}
