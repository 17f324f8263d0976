//! Turns one seed from the operating system into the coins of a whole batch.

use core::array::from_fn;

use crate::arch::{Global, Records};
use crate::hash::{Hashing, HashingWarp, KeccakWord, SEED_BYTES, SQUEEZE_BYTES, Seed, Shake256};

/// The length of the prefix that all the records of a call share: a seed, and a label for the scheme and the
/// operation. With the index and the padding, it fills one block of SHAKE256.
pub const PREFIX_BYTES: usize = 120;

/// The coins of operation i are SHAKE256(prefix ‖ i), with i as eight little-endian bytes.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Generator {
    /// The prefix. It is in device memory because a kernel's arguments cannot be wiped.
    pub prefix: Global<KeccakWord>,
    /// The index, within the whole batch, of this launch's first record.
    pub first_index: u64,
}

impl Generator {
    fn sponge(self, warp: HashingWarp) -> Shake256 {
        let index = self.first_index + warp.record() as u64;
        let prefix: [KeccakWord; PREFIX_BYTES / size_of::<KeccakWord>()] = self.prefix.load_array();
        Shake256::of(warp, prefix, [[index as u32, (index >> 32) as u32]])
    }
}

/// Writes coins of any length.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ExpandCoins {
    /// Where they come from.
    pub generator: Generator,
    /// Output: the records, end to end.
    pub coins: Global<KeccakWord>,
    /// The length of a record: a multiple of eight.
    pub record_bytes: usize,
}

impl Hashing for ExpandCoins {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        self.generator.sponge(warp).squeeze(self.coins, self.record_bytes);
    }
}

/// Coins of a few seeds each. The kernel that first needs them draws them, which saves the launch of [`ExpandCoins`].
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct ShortCoins {
    /// The coins. If they are pending, they are stored here for later kernels.
    pub records: Records,
    /// Where they come from, if they are still to be drawn.
    pub generator: Generator,
    /// Whether the coins are still to be drawn.
    pub is_pending: bool,
}

impl ShortCoins {
    /// Coins that are in `records` already.
    pub fn given(records: Records) -> Self {
        Self { records, ..Self::default() }
    }

    /// This thread's record of `N` seeds, which is first drawn and stored if it is pending. The whole warp must call
    /// it.
    pub fn draw<const N: usize>(self, warp: HashingWarp) -> [Seed; N] {
        let place = |index: usize| self.records.field(index * SEED_BYTES);
        if !self.is_pending {
            return from_fn(|index| warp.load(place(index)));
        }
        let seeds = self.generator.sponge(warp).seeds();
        (0..N).for_each(|index| warp.store(place(index), seeds[index]));
        seeds
    }
}
