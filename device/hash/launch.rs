//! How the sponges of a launch are assigned to threads.

use super::{KeccakWord, Seed, keccak, pair_keccak, warp_keccak};
use crate::arch::{self, Kernel, Records, WARP, opaque};

/// Threads in a block, unless a kernel says otherwise.
pub(super) const THREADS: usize = 128;

/// A kernel that gives each record one sponge at a time. It must be `#[repr(C)]`, and is launched as [`Sponges`].
pub trait Hashing: Copy + PartialEq + Send + 'static {
    /// As in [`Kernel`].
    const THREADS: usize = THREADS;
    /// As in [`Kernel`].
    const SHARED_BYTES: usize = 0;
    /// As in [`Kernel`].
    const REGISTERS: usize = 128;

    /// How many of the `launched` records there is work for, where only the device knows that.
    fn records(self, launched: usize) -> usize {
        launched
    }

    /// The work on this thread's record.
    fn hash(self, warp: HashingWarp);
}

/// The number of threads that work on one sponge.
///
/// The discriminant is the number of sponges in a warp. A `match` for that number would become a table in device
/// memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum ThreadsPerSponge {
    /// One thread.
    #[default]
    One = 32,
    /// Two threads, half a warp apart.
    Two = 16,
    /// A warp.
    Warp = 1,
}

impl ThreadsPerSponge {
    fn sponges_in_warp(self) -> usize {
        self as usize
    }
}

/// A launch of a [`Hashing`] kernel.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Sponges<K> {
    /// The kernel.
    pub kernel: K,
    /// The threads that work on each record.
    pub threads: ThreadsPerSponge,
}

impl<K: Hashing> Sponges<K> {
    fn run_warp(self, warp_index: usize, launched: usize) {
        let (in_warp, count) = (self.threads.sponges_in_warp(), self.kernel.records(launched));
        if warp_index * in_warp < count {
            let (first, records) = (warp_index * in_warp, (count - warp_index * in_warp).min(in_warp));
            // The kernel is inlined twice, so that the copy for one thread a sponge has no branches for the other
            // modes.
            match self.threads {
                ThreadsPerSponge::One => self.kernel.hash(HashingWarp::on_each(first, records)),
                threads => self.kernel.hash(HashingWarp {
                    first,
                    records,
                    is_shared: true,
                    by_warp: threads == ThreadsPerSponge::Warp,
                }),
            }
        }
    }
}

impl<K: Hashing> Kernel for Sponges<K> {
    const THREADS: usize = K::THREADS;
    const RECORDS_PER_BLOCK: usize = K::THREADS;
    const SHARED_BYTES: usize = K::SHARED_BYTES;
    const REGISTERS: usize = K::REGISTERS;

    fn records_per_block(&self) -> usize {
        K::THREADS / WARP * self.threads.sponges_in_warp()
    }

    fn run(self, count: usize) {
        self.run_warp(arch::block() * (K::THREADS / WARP) + arch::uniform_warp(), count);
    }
}

/// The consecutive blocks that one [`Hashing`] kernel gets in a launch that runs several side by side. Each block has
/// `WARPS` warps. The default range is empty.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct BlockRange<K, const WARPS: usize> {
    sponges: Sponges<K>,
    count: u32,
    /// How many blocks it takes.
    pub blocks: u32,
}

impl<K: Hashing, const WARPS: usize> BlockRange<K, WARPS> {
    /// For `count` records.
    pub fn new(kernel: K, count: usize, threads: ThreadsPerSponge) -> Self {
        let blocks = count.div_ceil(WARPS * threads.sponges_in_warp()) as u32;
        Self { sponges: Sponges { kernel, threads }, count: count as u32, blocks }
    }

    /// Does this block's work, if it is one of those from `first_block` on. Returns the next range's first block.
    pub fn run(self, first_block: u32) -> u32 {
        let block = (arch::block() as u32).wrapping_sub(first_block);
        if block < self.blocks {
            self.sponges.run_warp(block as usize * WARPS + arch::uniform_warp(), self.count as usize);
        }
        first_block + self.blocks
    }
}

/// One warp of a [`Hashing`] kernel, and the records that it hashes.
///
/// Every lane takes part in every step. A lane that has no record of its own repeats another, and stores nothing.
#[derive(Clone, Copy)]
pub struct HashingWarp {
    first: usize,
    records: usize,
    /// Whether several threads hold each state, and share the work of each permutation.
    is_shared: bool,
    by_warp: bool,
}

impl HashingWarp {
    /// A thread on each of up to 32 `records`, from `first` on.
    pub fn on_each(first: usize, records: usize) -> Self {
        Self { first, records, is_shared: false, by_warp: false }
    }

    /// The whole warp on one record.
    pub fn on_one(record: usize) -> Self {
        Self { first: record, records: 1, is_shared: true, by_warp: true }
    }

    /// This thread's record.
    pub fn record(self) -> usize {
        self.first + (if self.is_shared { arch::lane() % (WARP / 2) } else { arch::lane() }).min(self.records - 1)
    }

    /// Whether this thread is the one that stores its record's results.
    pub fn stores(self) -> bool {
        arch::lane() < self.records
    }

    /// Reads a seed from this thread's record.
    pub fn load(self, records: Records) -> Seed {
        records.get(self.record()).load_array()
    }

    /// Writes to this thread's record.
    pub fn store<const N: usize>(self, records: Records, words: [KeccakWord; N]) {
        if self.stores() {
            records.get(self.record()).store_array(words);
        }
    }

    /// Whether the whole warp is on one record.
    pub fn is_on_one(self) -> bool {
        self.by_warp
    }

    /// The record of the warp's first thread.
    pub fn first(self) -> usize {
        self.first
    }

    /// Calls `visit` with the number of each lane that [stores](Self::stores).
    pub fn for_each(self, visit: impl Fn(usize)) {
        if !self.is_shared && self.records == WARP {
            (0..WARP).for_each(visit)
        } else {
            (0..self.records).for_each(visit)
        }
    }

    pub(super) fn permute(self, state: &mut keccak::State) {
        match (self.is_shared, self.by_warp) {
            (false, _) => keccak::permute(state),
            (true, false) => pair_keccak::permute(state),
            (true, true) => warp_keccak::permute(state),
        }
    }

    /// Absorbs `blocks` whole blocks, of which `word(i)` gives word i. With fewer than two blocks every i is a
    /// constant. With two or more, the state must be all zeros.
    pub(super) fn absorb<const RATE: usize>(
        self,
        state: &mut keccak::State,
        blocks: usize,
        word: impl Fn(usize) -> KeccakWord,
    ) {
        debug_assert!(blocks < 2 || state.as_flattened().iter().all(|&word| word == 0));
        let count = if blocks > 1 { opaque(blocks as u32) } else { blocks as u32 };
        match (self.is_shared && blocks > 1, self.by_warp) {
            (true, false) => *state = pair_keccak::absorb::<RATE>(count, word),
            (true, true) => *state = warp_keccak::absorb::<RATE>(count, word),
            (false, _) => {
                for block in 0..count {
                    (0..RATE).for_each(|i| state[i] = keccak::xor(state[i], word(block as usize * RATE + i)));
                    self.permute(state);
                }
            }
        }
    }
}
