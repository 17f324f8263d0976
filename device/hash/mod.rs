//! SHA-3 and SHAKE (FIPS 202), with a thread for each sponge.

mod keccak;

use crate::arch::{self, Global, Kernel, Records, Shared, WARP, rolled, sync_warp};

/// Eight bytes of a sponge's input, state or output, as the low word and the high word.
pub type Lane = [u32; 2];

/// Thirty-two bytes: a seed, a key or a hash.
pub type Seed = [Lane; 4];

const LANE_BYTES: usize = size_of::<Lane>();

/// SHA3-256.
pub type Sha3_256 = Sponge<17, 0x06>;
/// SHA3-512.
pub type Sha3_512 = Sponge<9, 0x06>;
/// SHAKE128.
pub type Shake128 = Sponge<21, 0x1f>;
/// SHAKE256.
pub type Shake256 = Sponge<17, 0x1f>;

/// A sponge that has absorbed its whole message, all but the last permutation. `RATE` is in lanes, and `SUFFIX` holds
/// the domain bits and the first bit of the padding.
pub struct Sponge<const RATE: usize, const SUFFIX: u32>([Lane; 25]);

impl<const RATE: usize, const SUFFIX: u32> Sponge<RATE, SUFFIX> {
    /// Absorbs `head ‖ tail` from registers. They must leave room in one block for the padding.
    pub fn of<const HEAD: usize, const TAIL: usize>(head: [Lane; HEAD], tail: [Lane; TAIL]) -> Self {
        const { assert!(HEAD + TAIL < RATE) };
        let mut sponge = Self([[0; 2]; 25]);
        sponge.absorb_last(HEAD + TAIL, [SUFFIX, 0], |i| if i < HEAD { head[i] } else { tail[i - HEAD] });
        sponge
    }

    /// Absorbs `bytes` bytes from device memory, and reads none beyond them.
    pub fn of_memory(message: Global<Lane>, bytes: usize) -> Self {
        Self::of_parts(bytes, |index| message.at(index).load(), |index| message.cast::<u8>().at(index).load())
    }

    /// Absorbs `bytes` bytes: each whole `lane` by its number, and then each loose `byte` by its own.
    pub fn of_parts(bytes: usize, lane: impl Fn(usize) -> Lane, byte: impl Fn(usize) -> u8) -> Self {
        let (lanes, loose_bytes) = (bytes / LANE_BYTES, bytes % LANE_BYTES);
        let mut sponge = Self([[0; 2]; 25]);
        for block in rolled(lanes / RATE) {
            for i in 0..RATE {
                sponge.mix(i, lane(block * RATE + i));
            }
            keccak::permute(&mut sponge.0);
        }
        let end =
            (0..loose_bytes).rfold(u64::from(SUFFIX), |end, i| end << 8 | u64::from(byte(lanes * LANE_BYTES + i)));
        sponge.absorb_last(lanes % RATE, [end as u32, (end >> 32) as u32], |i| lane(lanes - lanes % RATE + i));
        sponge
    }

    /// Mixes in `lanes` whole lanes, then `end`, which holds any loose bytes and the suffix, then the padding's last bit.
    fn absorb_last(&mut self, lanes: usize, end: Lane, lane: impl Fn(usize) -> Lane) {
        for i in 0..RATE {
            if i <= lanes {
                self.mix(i, if i < lanes { lane(i) } else { end });
            }
        }
        self.mix(RATE - 1, [0, 1 << 31]);
    }

    fn mix(&mut self, index: usize, [low, high]: Lane) {
        self.0[index] = [self.0[index][0] ^ low, self.0[index][1] ^ high];
    }

    /// The first `N` seeds' worth of output.
    pub fn seeds<const N: usize>(mut self) -> [Seed; N] {
        const { assert!(4 * N <= RATE) };
        keccak::permute(&mut self.0);
        core::array::from_fn(|seed| core::array::from_fn(|i| self.0[4 * seed + i]))
    }

    /// The first 32 bytes of output.
    pub fn digest(self) -> Seed {
        self.seeds::<1>()[0]
    }

    /// Writes the first `bytes` bytes of output, rounded up to whole lanes, to this thread's record of `output`.
    /// The whole warp must call it.
    ///
    /// Threads that each store to their own record lose a third of the Keccak rate. So every block crosses shared
    /// memory, and the warp stores one record's part at a time. The rates are odd, so no banks conflict.
    pub fn squeeze(mut self, team: Team, output: Global<Lane>, bytes: usize) {
        let (lanes, me) = (bytes.div_ceil(LANE_BYTES), arch::lane());
        let exchange = Shared::<Lane>::base().at(arch::warp() * WARP * MAX_RATE);
        for block in rolled(lanes.div_ceil(RATE)) {
            keccak::permute(&mut self.0);
            for i in 0..RATE {
                exchange.at(me * RATE + i).store(self.0[i]);
            }
            sync_warp();
            let position = block * RATE + me;
            if me < RATE && position < lanes {
                let column = output.at(team.first * lanes + position);
                let copy = |record: usize| column.at(record * lanes).store(exchange.at(record * RATE + me).load());
                if team.records == WARP {
                    (0..WARP).for_each(copy);
                } else {
                    (0..team.records).for_each(copy);
                }
            }
            sync_warp();
        }
    }
}

const MAX_RATE: usize = 21;

/// Threads in a block of a hashing kernel.
pub const THREADS: usize = 128;

/// The shared memory that [`Sponge::squeeze`] needs in such a block.
pub const SQUEEZE_BYTES: usize = THREADS * MAX_RATE * LANE_BYTES;

/// The records of a warp whose threads squeeze together. Threads past the end of the batch repeat its last record.
#[derive(Clone, Copy)]
pub struct Team {
    first: usize,
    records: usize,
}

impl Team {
    /// This warp's share of `count` records, unless it has none. The whole warp must call it.
    pub fn of<K: Kernel>(count: usize) -> Option<Self> {
        const { assert!(K::THREADS == THREADS && K::SHARED_BYTES >= SQUEEZE_BYTES) };
        let first = arch::block() * THREADS + arch::uniform_warp() * WARP;
        (first < count).then(|| Self { first, records: (count - first).min(WARP) })
    }

    /// This thread's record.
    pub fn record(self) -> usize {
        self.first + arch::lane().min(self.records - 1)
    }

    /// Reads a seed from this thread's record.
    pub fn load(self, records: Records) -> Seed {
        records.get(self.record()).load_array()
    }

    /// Writes a seed to this thread's record, unless the thread only repeats another's.
    pub fn store(self, records: Records, seed: Seed) {
        if arch::lane() < self.records {
            records.get(self.record()).store_array(seed);
        }
    }
}

/// Implements [`Kernel`]'s shape for a kernel with a thread for each sponge.
macro_rules! thread_per_sponge {
    () => {
        const THREADS: usize = $crate::hash::THREADS;
        const RECORDS_PER_BLOCK: usize = $crate::hash::THREADS;
    };
    (squeezing) => {
        $crate::hash::thread_per_sponge!();
        const SHARED_BYTES: usize = $crate::hash::SQUEEZE_BYTES;
    };
}
pub(crate) use thread_per_sponge;
