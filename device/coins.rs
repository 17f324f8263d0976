//! Turns one seed from the operating system into the coins of a whole batch.

use crate::arch::{Global, export_kernels};
use crate::hash::{Hashing, Lane, SQUEEZE_BYTES, Shake256, Sponges, Team};

/// The coins of operation i are SHAKE256(seed ‖ i), with i as eight little-endian bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ExpandCoins {
    /// The 32-byte seed. It is in device memory because a kernel's arguments cannot be wiped.
    pub seed: Global<Lane>,
    /// The index, within the whole batch, of this launch's first record.
    pub first_index: u64,
    /// Output: the records, end to end.
    pub coins: Global<Lane>,
    /// The length of a record: a multiple of eight.
    pub record_bytes: usize,
}

impl Hashing for ExpandCoins {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, team: Team) {
        let index = self.first_index + team.record() as u64;
        let sponge = Shake256::of(team, self.seed.load_array::<4>(), [[index as u32, (index >> 32) as u32]]);
        sponge.squeeze(self.coins, self.record_bytes);
    }
}

export_kernels!("common": Sponges<ExpandCoins>);
