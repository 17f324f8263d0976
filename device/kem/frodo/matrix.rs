//! The products with an A that is generated on the way, and never stored.
//!
//! A thread has the sponge of one row. Each permutation gives every row a strip of 84 more columns, which crosses shared
//! memory to the tensor cores. There the upper half of a fragment takes the entries' low bytes, and the lower their high.

use core::array::from_fn;

use super::noise::Noise;
use super::{MATRIX_SEED_BYTES, Params};
use crate::arch::{
    Accumulator, FragmentA, FragmentB, Global, Kernel, Records, Shared, WARP, block, lane, warp_per_record,
};
use crate::arch::{permute_bytes, rolled, strided, sync_block, sync_warp, thread, uniform_warp, warp, warp_record};
use crate::codec::packing::transposed_bytes;
use crate::hash::{HashingWarp, KeccakWord, Shake128};
use crate::ring::STEP;

const STRIP_LANES: usize = 21;
/// Columns in a strip.
pub const STRIP: usize = STRIP_LANES * size_of::<KeccakWord>() / size_of::<u16>();

/// The sponge whose output is one row of A.
pub fn row_sponge(public_key: Global<u8>, row: usize) -> Shake128 {
    let byte =
        |index: usize| index.checked_sub(2).map_or((row >> (8 * (index % 2))) as u8, |at| public_key.at(at).load());
    Shake128::of_bytes(HashingWarp::on_each(0, WARP), 2 + MATRIX_SEED_BYTES, byte)
}

/// The strip of one of the block's threads.
fn strip_of(thread: usize) -> Shared<KeccakWord> {
    Shared::base().at(thread * STRIP_LANES)
}

fn stage(squeezed: [KeccakWord; STRIP_LANES]) {
    (0..STRIP_LANES).for_each(|index| strip_of(thread()).at(index).store(squeezed[index]));
}

/// The sum in one of this lane's two columns, over both bytes of the wide entries.
pub fn joined(sums: Accumulator, column: usize) -> u32 {
    sums.get(0, column).wrapping_add(sums.get(1, column) << 8)
}

/// A · S. Its records are the [`GROUPS`](Self::GROUPS) of rows of every key, a warp for each.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeygenProduct<S> {
    /// The public keys, of which only the seeds are read.
    pub public_keys: Records,
    /// The noise, which starts with Sᵀ.
    pub noise: Records,
    /// Output: the sums.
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
    const SHARED_BYTES: usize = Self::THREADS * STRIP_LANES * size_of::<KeccakWord>();
    const REGISTERS: usize = 168;

    fn run(self, count: usize) {
        const MOST_TILES: usize = 2;
        const { assert!(S::N_BAR <= 8 * MOST_TILES) };
        let unit = warp_record::<Self>();
        if unit >= count {
            return;
        }
        let [record, first_row] =
            [unit as u32 / Self::GROUPS as u32, unit as u32 % Self::GROUPS as u32 * WARP as u32].map(|n| n as usize);
        let (group, member, tiles) = (lane() / 4, lane() % 4, S::N_BAR.div_ceil(8));
        let mut sponge = row_sponge(self.public_keys.get(record), first_row + lane());
        let mut sums = [[Accumulator::default(); MOST_TILES]; WARP / 8];
        for strip in rolled(S::N.div_ceil(STRIP)) {
            stage(sponge.next_block());
            sync_warp();
            for step in 0..STRIP.div_ceil(STEP) {
                // A strip is not whole steps. Past its end, zeros of S meet a repeat of its last lane.
                let lanes = [0, 1].map(|half| step * STEP / 4 + 2 * member + half);
                let secret = |tile: usize| {
                    let row = Noise::<S>::of(self.noise, record).at((8 * tile + group).min(S::N_BAR - 1) * S::N);
                    let word = |index: usize| row.in_row::<1>(strip * STRIP + 4 * index)[0];
                    FragmentB::<i8>::new(lanes.map(|index| if index < STRIP_LANES { word(index) } else { 0 }))
                };
                for eighth in 0..WARP / 8 {
                    let held = lanes.map(|index| {
                        strip_of(warp() * WARP + 8 * eighth + group).at(index.min(STRIP_LANES - 1)).load()
                    });
                    let [low, high] = [0x6420, 0x7531].map(|limb| held.map(|[a, b]| permute_bytes(a, b, limb)));
                    (0..tiles)
                        .for_each(|tile| sums[eighth][tile].add_product(FragmentA::<u8>::new(low, high), secret(tile)));
                }
            }
            sync_warp();
        }
        for eighth in 0..WARP / 8 {
            for index in 0..2 * tiles {
                let (row, column) = (first_row + 8 * eighth + group, 8 * (index / 2) + 2 * member + index % 2);
                if row < S::N && column < S::N_BAR {
                    self.sums.get(record).at(row * S::N_BAR + column).store(joined(sums[eighth][index / 2], index % 2));
                }
            }
        }
    }
}

/// S′ · A. Its records are the [`GROUPS`](Self::GROUPS) of rows of every key's A, a block for each.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncryptEach<S> {
    /// The public keys, of which only the seeds are read.
    pub public_keys: Records,
    /// The noise, which starts with S′.
    pub noise: Records,
    /// The sums, to which each block adds its share. They must start as zeros.
    pub sums: Records,
    /// The parameter set.
    pub set: S,
}

const MOST_STEPS: usize = 6;

impl<S: Params> EncryptEach<S> {
    /// Warps in a block, which are also the steps of its products. More make fewer additions in device memory.
    const STEPS: usize =
        if S::N.next_multiple_of(MOST_STEPS * WARP) <= S::N.next_multiple_of(4 * WARP) { MOST_STEPS } else { 4 };
    /// Blocks for each key.
    pub const GROUPS: usize = S::N.div_ceil(Self::STEPS * WARP);

    /// This lane's terms of one step, for both columns of a `pair` of the strip.
    fn columns(pair: usize, step: usize) -> [FragmentA<u8>; 2] {
        let word = |row: usize| strip_of(step * STEP + 8 * (lane() % 4) + row).cast::<u32>().at(pair).load();
        let [first, second] = [0, 4].map(|start| transposed_bytes(from_fn(|row| word(start + row))));
        [0, 2].map(|low| FragmentA::new([first[low], second[low]], [first[low + 1], second[low + 1]]))
    }

    /// Adds the share of eight pairs of columns, of which this lane's is `pair`.
    fn multiply(self, record: usize, first_row: usize, strip: usize, pair: usize) {
        let (group, member, column) = (lane() / 4, lane() % 4, strip * STRIP + 2 * pair);
        let wide: [_; MOST_STEPS] = from_fn(|step| Self::columns(pair.min(STRIP / 2 - 1), step.min(Self::STEPS - 1)));
        for tile in rolled(S::M_BAR.div_ceil(8)) {
            let secret = Noise::<S>::of(self.noise, record).at((8 * tile + group).min(S::M_BAR - 1) * S::N);
            let mut sums = [Accumulator::default(); 2];
            for step in 0..Self::STEPS {
                let small = FragmentB::<i8>::new(secret.in_row::<2>(first_row + step * STEP + 8 * member));
                (0..2).for_each(|side| sums[side].add_product(wide[step][side], small));
            }
            for half in 0..2 {
                let row = 8 * tile + 2 * member + half;
                if pair < STRIP / 2 && column < S::N && row < S::M_BAR {
                    // Sixteen bits are all that counts, and so few cannot carry from one sum into the other.
                    let target = self.sums.get::<u32>(record).at(row * S::N + column);
                    target.cast().accumulate(sums.map(|sums| joined(sums, half) & 0xffff));
                }
            }
        }
    }
}

impl<S: Params> Kernel for EncryptEach<S> {
    const THREADS: usize = Self::STEPS * WARP;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = Self::THREADS * STRIP_LANES * size_of::<KeccakWord>();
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
            for eighth in strided(uniform_warp(), (STRIP / 2).div_ceil(8), Self::STEPS) {
                self.multiply(record, first_row, strip, 8 * eighth + lane() / 4);
            }
        }
    }
}
