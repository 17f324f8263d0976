//! How the sponges of a launch are dealt to threads.

use super::{Lane, Seed, keccak, warp_keccak};
use crate::arch::{self, Kernel, Records, WARP};

/// Threads in a block, unless a kernel says otherwise.
pub(super) const THREADS: usize = 128;

/// A kernel that gives each record one sponge at a time. It must be `#[repr(C)]`, and is launched as [`Sponges`].
pub trait Hashing: Copy + Send + 'static {
    /// As in [`Kernel`].
    const THREADS: usize = THREADS;
    /// As in [`Kernel`].
    const SHARED_BYTES: usize = 0;

    /// The work on this thread's record.
    fn hash(self, team: Team);
}

/// A launch of a [`Hashing`] kernel.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sponges<K> {
    /// The kernel.
    pub kernel: K,
    /// Whether a record gets a warp, or else a thread.
    pub by_warp: bool,
}

impl<K: Hashing> Kernel for Sponges<K> {
    const THREADS: usize = K::THREADS;
    const RECORDS_PER_BLOCK: usize = K::THREADS;
    const SHARED_BYTES: usize = K::SHARED_BYTES;

    fn records_per_block(&self) -> usize {
        if self.by_warp { K::THREADS / WARP } else { K::THREADS }
    }

    fn run(self, count: usize) {
        // Each way gets its own copy of the kernel, so that neither pays for the other.
        let warp = arch::block() * (K::THREADS / WARP) + arch::uniform_warp();
        if self.by_warp {
            if warp < count {
                self.kernel.hash(Team::on_one(warp));
            }
        } else if warp * WARP < count {
            self.kernel.hash(Team::on_each(warp * WARP, (count - warp * WARP).min(WARP)));
        }
    }
}

/// A warp and its records. Threads beyond the last record repeat it, and store nothing.
#[derive(Clone, Copy)]
pub struct Team {
    first: usize,
    records: usize,
    by_warp: bool,
}

impl Team {
    /// A thread on each of up to 32 `records`, from `first` on.
    pub fn on_each(first: usize, records: usize) -> Self {
        Self { first, records, by_warp: false }
    }

    /// The whole warp on one record. Every thread holds the same state, and they share the work of each permutation.
    pub fn on_one(record: usize) -> Self {
        Self { first: record, records: 1, by_warp: true }
    }

    /// This thread's record.
    pub fn record(self) -> usize {
        self.first + arch::lane().min(self.records - 1)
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
    pub fn store<const N: usize>(self, records: Records, lanes: [Lane; N]) {
        if self.stores() {
            records.get(self.record()).store_array(lanes);
        }
    }

    /// The record of the warp's first thread.
    pub fn first(self) -> usize {
        self.first
    }

    /// Calls `visit` with the place in the warp of each thread that [stores](Self::stores).
    pub fn for_each(self, visit: impl Fn(usize)) {
        if self.records == WARP { (0..WARP).for_each(visit) } else { (0..self.records).for_each(visit) }
    }

    pub(super) fn permute(self, state: &mut keccak::State) {
        if self.by_warp { warp_keccak::permute(state) } else { keccak::permute(state) }
    }
}
