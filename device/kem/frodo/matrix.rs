//! The products with an A that is generated on the way, and never stored.
//!
//! Each thread has the sponge of one row of A. Each permutation gives every row the next *strip* of 84 columns, which
//! goes through shared memory to the tensor cores.

use core::array::from_fn;

use super::noise::Noise;
use super::{MATRIX_SEED_BYTES, Params};
use crate::arch::{FragmentCoordinates, Global, Kernel, Records, Shared, WARP, block, lane, warp_per_record};
use crate::arch::{rolled, strided, sync_block, sync_warp, thread, uniform_warp, warp, warp_record};
use crate::hash::{HashingWarp, KeccakWord, Shake128};
use crate::ring::STEP;
use crate::ring::matrix::{ProductTile, SmallTile, TILE_SIDE, WideTile};

/// Words in a block of SHAKE128. Each holds four entries of A.
const STRIP_WORDS: usize = 21;
/// Columns in a strip.
pub const STRIP: usize = STRIP_WORDS * size_of::<KeccakWord>() / size_of::<u16>();

/// SHAKE128(`row` ‖ seed_A), whose output is that row of A.
pub fn row_sponge(public_key: Global<u8>, row: usize) -> Shake128 {
    let byte =
        |index: usize| index.checked_sub(2).map_or((row >> (8 * (index % 2))) as u8, |at| public_key.at(at).load());
    Shake128::of_bytes(HashingWarp::on_each(0, WARP), 2 + MATRIX_SEED_BYTES, byte)
}

/// The shared memory in which one of the block's threads stages its row's strip.
fn strip_of(thread: usize) -> Shared<KeccakWord> {
    Shared::base().at(thread * STRIP_WORDS)
}

fn stage(squeezed: [KeccakWord; STRIP_WORDS]) {
    (0..STRIP_WORDS).for_each(|index| strip_of(thread()).at(index).store(squeezed[index]));
}

/// A · S, for P in KeyGen. Each record of the launch is 32 rows of one key's A, and has a warp.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct KeygenProduct<S> {
    /// pk, of which only seed_A is read.
    pub public_keys: Records,
    /// The noise, which starts with Sᵀ.
    pub noise: Records,
    /// Output: A · S, at 32 bits an entry.
    pub sums: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> KeygenProduct<S> {
    /// Warps for each key.
    pub const GROUPS: usize = S::N.div_ceil(WARP);
}

impl<S: Params> Kernel for KeygenProduct<S> {
    warp_per_record!(warps: 4);
    const SHARED_BYTES: usize = Self::THREADS * STRIP_WORDS * size_of::<KeccakWord>();
    const REGISTERS: usize = 168;

    fn run(self, count: usize) {
        const MAX_TILES: usize = 2;
        const { assert!(S::N_BAR <= TILE_SIDE * MAX_TILES) };
        let unit = warp_record::<Self>();
        if unit >= count {
            return;
        }
        let [record, first_row] =
            [unit as u32 / Self::GROUPS as u32, unit as u32 % Self::GROUPS as u32 * WARP as u32].map(|n| n as usize);
        let (own, column_tiles) = (FragmentCoordinates::own(), S::N_BAR.div_ceil(TILE_SIDE));
        let mut sponge = row_sponge(self.public_keys.get(record), first_row + lane());
        let mut a_s = [[ProductTile::default(); MAX_TILES]; WARP / TILE_SIDE];
        for strip in rolled(S::N.div_ceil(STRIP)) {
            stage(sponge.next_block());
            sync_warp();
            for step in 0..STRIP.div_ceil(STEP) {
                // The strip's words that hold this lane's terms. The last step runs past the strip's end. There S is
                // taken to be zero, so it does not matter that A repeats its last word.
                let words = [0, 1].map(|half| step * STEP / 4 + own.offset(2) + half);
                let s = |j: usize| {
                    let column = (TILE_SIDE * j + own.b_column()).min(S::N_BAR - 1);
                    let entries = Noise::<S>::of(self.noise, record).at(column * S::N);
                    let four = |word: usize| entries.in_row::<1>(strip * STRIP + 4 * word)[0];
                    SmallTile::new(words.map(|word| if word < STRIP_WORDS { four(word) } else { 0 }))
                };
                for i in 0..WARP / TILE_SIDE {
                    let a = WideTile::from_halves(words.map(|word| {
                        strip_of(warp() * WARP + TILE_SIDE * i + own.row()).at(word.min(STRIP_WORDS - 1)).load()
                    }));
                    (0..column_tiles).for_each(|j| a_s[i][j].add_product(a, s(j)));
                }
            }
            sync_warp();
        }
        for i in 0..WARP / TILE_SIDE {
            for index in 0..2 * column_tiles {
                let (j, offset) = (index / 2, index % 2);
                let row = first_row + TILE_SIDE * i + own.row();
                let column = TILE_SIDE * j + own.sum_column() + offset;
                if row < S::N && column < S::N_BAR {
                    self.sums.get(record).at(row * S::N_BAR + column).store(a_s[i][j].get(offset));
                }
            }
        }
    }
}

/// S′ · A, for C₁ in Encaps. Each record of the launch is some rows of one key's A, and has a block.
///
/// A is the wide operand and so must be on the left. The tiles therefore hold the transpose, Aᵀ · S′ᵀ.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct EncryptEach<S> {
    /// pk, of which only seed_A is read.
    pub public_keys: Records,
    /// The noise, which starts with S′.
    pub noise: Records,
    /// Output: S′ · A, at 32 bits an entry. Each block adds its part, so they must start as zeros.
    pub sums: Records,
    /// The parameter set.
    pub set: S,
}

const MAX_STEPS: usize = 6;

impl<S: Params> EncryptEach<S> {
    /// Warps in a block. Each generates 32 rows of A, which are one step of the product. With more warps there are
    /// fewer atomic additions in device memory.
    const STEPS: usize =
        if S::N.next_multiple_of(MAX_STEPS * WARP) <= S::N.next_multiple_of(4 * WARP) { MAX_STEPS } else { 4 };
    /// Blocks for each key.
    pub const GROUPS: usize = S::N.div_ceil(Self::STEPS * WARP);

    /// Two tiles of Aᵀ for one step. This lane's rows of them are the strip's columns 2 · `pair` and 2 · `pair` + 1.
    fn a_transposed(pair: usize, step: usize) -> [WideTile; 2] {
        WideTile::from_interleaved(|i| {
            strip_of(step * STEP + FragmentCoordinates::own().first_term() + i).cast().at(pair).load()
        })
    }

    /// Adds this block's part of S′ · A in eight pairs of the strip's columns, of which this lane's is `pair`.
    fn multiply(self, record: usize, first_row: usize, strip: usize, pair: usize) {
        let (own, column) = (FragmentCoordinates::own(), strip * STRIP + 2 * pair);
        let a: [_; MAX_STEPS] = from_fn(|step| Self::a_transposed(pair.min(STRIP / 2 - 1), step.min(Self::STEPS - 1)));
        for tile in rolled(S::M_BAR.div_ceil(TILE_SIDE)) {
            let s_row = (TILE_SIDE * tile + own.b_column()).min(S::M_BAR - 1);
            let entries = Noise::<S>::of(self.noise, record).at(s_row * S::N);
            let mut s_a = [ProductTile::default(); 2];
            for step in 0..Self::STEPS {
                let s = SmallTile::new(entries.in_row::<2>(first_row + step * STEP + own.first_term()));
                (0..2).for_each(|side| s_a[side].add_product(a[step][side], s));
            }
            for offset in 0..2 {
                let row = TILE_SIDE * tile + own.sum_column() + offset;
                if pair < STRIP / 2 && column < S::N && row < S::M_BAR {
                    // One 64-bit addition serves both columns. Each part is cut to the 16 bits that count, so the low
                    // sum never carries into the high one.
                    let target = self.sums.get::<u32>(record).at(row * S::N + column);
                    target.cast().accumulate(s_a.map(|s_a| s_a.get(offset) & 0xffff));
                }
            }
        }
    }
}

impl<S: Params> Kernel for EncryptEach<S> {
    const THREADS: usize = Self::STEPS * WARP;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = Self::THREADS * STRIP_WORDS * size_of::<KeccakWord>();
    const REGISTERS: usize = 168;

    fn run(self, _count: usize) {
        let [record, group] =
            [block() as u32 / Self::GROUPS as u32, block() as u32 % Self::GROUPS as u32].map(|n| n as usize);
        let first_row = group * Self::THREADS;
        let mut sponge = row_sponge(self.public_keys.get(record), first_row + thread());
        for strip in rolled(S::N.div_ceil(STRIP)) {
            let squeezed = sponge.next_block();
            sync_block();
            stage(squeezed);
            sync_block();
            for tile in strided(uniform_warp(), (STRIP / 2).div_ceil(TILE_SIDE), Self::STEPS) {
                self.multiply(record, first_row, strip, TILE_SIDE * tile + FragmentCoordinates::own().row());
            }
        }
    }
}
