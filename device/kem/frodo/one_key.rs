//! S′ · A under one key: A is expanded once, and the S′ of all the records are stacked into one tall matrix.

use core::array::from_fn;

use super::Params;
use super::matrix::{STRIP, row_sponge};
use super::noise::Noise;
use crate::arch::{Accumulator, FragmentA, FragmentB, Global, Kernel, LINE, Records, Shared, Vector, WARP};
use crate::arch::{
    FragmentCoordinates, block, lane, opaque, rolled, strided, sync_block, thread_per_record, thread_record,
    uniform_warp,
};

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
#[derive(Clone, Copy, PartialEq)]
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
/// Squares down a block.
const DOWN: usize = 4;
/// Squares across it. Two blocks then fit a multiprocessor, so that one multiplies while the other starts or ends.
const ACROSS: usize = 2;
/// The vectors of a square's rows of S′ in one iteration, for each lane. Its columns of A have as many for each limb.
const PARTS: usize = SQUARE / 8;

/// Where a warp's square lies in its block, and in the product.
struct Square {
    down: usize,
    across: usize,
    first_row: usize,
    first_column: usize,
}

/// A lane's terms of one of the two steps.
fn of_step(terms: Vector, step: usize) -> [u32; 2] {
    [terms[2 * step], terms[2 * step + 1]]
}

/// One iteration's operands of a block, in shared memory, as one lane sees them. The next iteration's are fetched meanwhile.
#[derive(Clone, Copy)]
struct Stage(Shared<Vector>);

impl Stage {
    const BYTES: usize = (DOWN + 2 * ACROSS) * PARTS * WARP * size_of::<Vector>();

    /// Two of them take turns.
    fn of(iteration: usize) -> Self {
        Self(Shared::<u8>::base().at(iteration % 2 * Self::BYTES).cast::<Vector>().at(lane()))
    }

    /// Sixteen rows of a square, in one of the two steps.
    fn s(self, down: usize, half: usize, step: usize) -> Shared<FragmentA<i8>> {
        self.0.at((down * PARTS + 2 * half + step) * WARP).cast()
    }

    fn a(self, across: usize, part: usize, limb: usize) -> Shared<Vector> {
        self.0.at(((DOWN + 2 * across + limb) * PARTS + part) * WARP)
    }
}

/// S′ · A, for C₁ in Encaps, with the S′ of all the operations stacked. Each record of the launch is one of its
/// [`blocks`](Self::blocks).
#[derive(Clone, Copy, PartialEq)]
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
    const BLOCKS_ACROSS: usize = S::N.div_ceil(ACROSS * SQUARE);

    /// The blocks of a launch.
    pub fn blocks(self) -> usize {
        (self.records as usize * S::M_BAR).div_ceil(DOWN * SQUARE) * Self::BLOCKS_ACROSS
    }

    /// This warp's. The compiler cannot merge two calls, so calling it again after the product frees its registers meanwhile.
    fn square() -> Square {
        let (warp, blocks) = (uniform_warp(), Self::BLOCKS_ACROSS as u32);
        let (down, across) = (warp % DOWN, warp / DOWN);
        let first_row = ((block() as u32 / blocks) as usize * DOWN + down) * SQUARE;
        Square {
            down,
            across,
            first_row,
            first_column: ((block() as u32 % blocks) as usize * ACROSS + across) * SQUARE,
        }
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
    const THREADS: usize = DOWN * ACROSS * WARP;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = 2 * Stage::BYTES;
    /// With more, ptxas hoists more loads than fit, and spills. Fetched nibbles take fewer registers than bytes.
    const REGISTERS: usize = if S::NIBBLES { 112 } else { 120 };

    fn run(self, _count: usize) {
        const { assert!(DOWN == PARTS && 2 * ACROSS == PARTS) };
        let (Square { down, across, first_row, first_column }, own) = (Self::square(), FragmentCoordinates::own());
        // Without this prefetch, every iteration of the loop would wait for device memory.
        strided(across, S::N.div_ceil(LINE), ACROSS)
            .for_each(|line| self.s_row((first_row + lane()) as u32).at(line * LINE).prefetch_line());

        // Each warp fetches a part of its columns of A, and half of its rows of S′.
        let mut a_part = Tiles(self.matrix, self.set).vector(0, first_column + 8 * down, 0).at(lane()).opaque();
        let upper = (first_row + 16 * across + own.row()) as u32;
        let mut s_rows = [upper, upper + 8].map(|row| self.s_row(row).at(own.offset(size_of::<Vector>())).opaque());
        let mut fetch = || -> [[Vector; 2]; 2] {
            let fetched = [from_fn(|limb| a_part.at(limb * WARP).load()), s_rows.map(Noise::load::<4>)];
            (a_part, s_rows) = (a_part.at(2 * WARP).opaque(), s_rows.map(|row| row.at(DEPTH).opaque()));
            fetched
        };

        // S′ · A, with separate sums for the low and the high bytes of A.
        let (mut sums, mut fetched) = ([[[Accumulator::default(); 2]; PARTS]; SQUARE / 16], fetch());
        let iterations = Tiles::<S>::SIDE / DEPTH;
        for iteration in rolled(iterations) {
            let stage = Stage::of(iteration);
            let (a, [upper, lower]) = (fetched[0], fetched[1].map(Noise::<S>::widen));
            for index in 0..2 {
                stage.a(across, down, index).store(a[index]);
                stage.s(down, across, index).store(FragmentA::new(of_step(upper, index), of_step(lower, index)));
            }
            if opaque(iteration as u32) + 1 < iterations as u32 {
                fetched = fetch();
            }
            sync_block();
            let s: [[_; 2]; 2] = from_fn(|half| from_fn(|step| stage.s(down, half, step).load()));
            for tile in 0..PARTS {
                for limb in 0..2 {
                    let a = stage.a(across, tile, limb).load();
                    for index in 0..4 {
                        let (half, step) = (index % 2, index / 2);
                        sums[half][tile][limb].add_product(s[half][step], FragmentB::<u8>::new(of_step(a, step)));
                    }
                }
            }
        }
        let (Square { first_row, first_column, .. }, rows) = (Self::square(), self.records * S::M_BAR as u32);
        let own_row = |part: usize| (first_row + 8 * part + own.row()) as u32;
        for i in 0..SQUARE / 8 {
            for tile in 0..SQUARE / 8 {
                let (column, [low, high]) = (first_column + 8 * tile + own.sum_column(), sums[i / 2][tile]);
                if own_row(i) < rows && column < S::N {
                    let pair = [0, 1].map(|offset| low.get(i % 2, offset).wrapping_add(high.get(i % 2, offset) << 8));
                    let [record, start] = self.locate(own_row(i));
                    self.sums.get::<u32>(record).at(start + column).cast().store(pair);
                }
            }
        }
    }
}
