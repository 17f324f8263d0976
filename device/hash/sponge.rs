//! Absorbing and squeezing. The whole warp must take every step together.

use core::array::from_fn;

use super::keccak::{State, xor};
use super::launch::THREADS;
use super::{HashingWarp, KeccakWord, Seed};
use crate::arch::{self, Global, Shared, WARP, Word, rolled, sync_warp};

const LANE_BYTES: usize = size_of::<KeccakWord>();
const MAX_RATE: usize = 21;

/// The shared memory of a kernel that calls [`Sponge::squeeze`].
pub const SQUEEZE_BYTES: usize = THREADS * MAX_RATE * LANE_BYTES;

/// SHA3-256.
pub type Sha3_256 = Sponge<17, 0x06>;
/// SHA3-512.
pub type Sha3_512 = Sponge<9, 0x06>;
/// Either of the next two.
pub type Shake<const RATE: usize> = Sponge<RATE, 0x1f>;
/// SHAKE128.
pub type Shake128 = Shake<21>;
/// SHAKE256.
pub type Shake256 = Shake<17>;

/// A sponge that has absorbed its whole message, all but the last permutation. `RATE` is in lanes, and `SUFFIX` holds
/// the domain bits and the first bit of the padding.
pub struct Sponge<const RATE: usize, const SUFFIX: u32> {
    state: State,
    warp: HashingWarp,
}

impl<const RATE: usize, const SUFFIX: u32> Sponge<RATE, SUFFIX> {
    /// Absorbs `head ‖ tail` from registers. They must leave room in one block for the padding.
    pub fn of<const HEAD: usize, const TAIL: usize>(
        warp: HashingWarp,
        head: [KeccakWord; HEAD],
        tail: [KeccakWord; TAIL],
    ) -> Self {
        const { assert!(HEAD + TAIL < RATE) };
        Self::of_parts(warp, (HEAD + TAIL) * LANE_BYTES, |i| if i < HEAD { head[i] } else { tail[i - HEAD] }, |_| 0)
    }

    /// Absorbs `seed` and then up to seven bytes.
    pub fn of_tagged<const BYTES: usize>(warp: HashingWarp, seed: Seed, tag: [u8; BYTES]) -> Self {
        Self::of_parts(warp, size_of::<Seed>() + BYTES, |i| seed[i], |i| tag[i - size_of::<Seed>()])
    }

    /// Absorbs `bytes` bytes from device memory, and reads none beyond them.
    pub fn of_memory(warp: HashingWarp, message: Global<KeccakWord>, bytes: usize) -> Self {
        Self::of_parts(warp, bytes, |index| message.at(index).load(), |index| message.cast::<u8>().at(index).load())
    }

    /// Absorbs `bytes` bytes: each whole `lane` by its number, and then each loose `byte` by its own. Below two blocks
    /// those numbers are constants, so the message may be in registers.
    pub fn of_parts(
        warp: HashingWarp,
        bytes: usize,
        lane: impl Fn(usize) -> KeccakWord,
        byte: impl Fn(usize) -> u8,
    ) -> Self {
        Self { state: [[0; 2]; 25], warp }.absorb(bytes, lane, byte)
    }

    /// Absorbs `bytes` bytes, less than two blocks, each by its number.
    pub fn of_bytes(warp: HashingWarp, bytes: usize, byte: impl Fn(usize) -> u8) -> Self {
        Self::of_mixed(warp, bytes, (0, |_| [0; 2]), byte)
    }

    /// Absorbs `bytes` bytes: first so many `lanes` by their numbers, and then less than a block byte by byte.
    pub fn of_mixed(
        warp: HashingWarp,
        bytes: usize,
        (lanes, lane): (usize, impl Fn(usize) -> KeccakWord),
        byte: impl Fn(usize) -> u8,
    ) -> Self {
        let (mut sponge, done) = (Self { state: [[0; 2]; 25], warp }, lanes - lanes % RATE);
        warp.absorb::<RATE>(&mut sponge.state, lanes / RATE, &lane);
        let joined =
            |index: usize| from_fn(|half| u32::from_le_bytes(from_fn(|i| byte(index * LANE_BYTES + 4 * half + i))));
        let rest = |index: usize| if done + index < lanes { lane(done + index) } else { joined(done + index) };
        sponge.absorb(bytes - done * LANE_BYTES, rest, |index| byte(done * LANE_BYTES + index))
    }

    fn absorb(mut self, bytes: usize, lane: impl Fn(usize) -> KeccakWord, byte: impl Fn(usize) -> u8) -> Self {
        let (lanes, loose_bytes) = (bytes / LANE_BYTES, bytes % LANE_BYTES);
        self.warp.absorb::<RATE>(&mut self.state, lanes / RATE, &lane);
        let end =
            (0..loose_bytes).rfold(u64::from(SUFFIX), |end, i| end << 8 | u64::from(byte(lanes * LANE_BYTES + i)));
        for i in 0..RATE {
            if i < lanes % RATE {
                self.mix(i, lane(lanes - lanes % RATE + i));
            } else if i == lanes % RATE {
                self.mix(i, [end as u32, (end >> 32) as u32]);
            }
        }
        self.mix(RATE - 1, [0, 1 << 31]);
        self
    }

    fn mix(&mut self, index: usize, lane: KeccakWord) {
        self.state[index] = xor(self.state[index], lane);
    }

    /// The next block of output.
    pub fn next_block(&mut self) -> [KeccakWord; RATE] {
        self.warp.permute(&mut self.state);
        from_fn(|i| self.state[i])
    }

    /// The first `N` seeds' worth of output.
    pub fn seeds<const N: usize>(mut self) -> [Seed; N] {
        const { assert!(4 * N <= RATE) };
        let block = self.next_block();
        from_fn(|seed| from_fn(|i| block[4 * seed + i]))
    }

    /// The first 32 bytes of output.
    pub fn digest(self) -> Seed {
        self.seeds::<1>()[0]
    }

    /// Writes the first `bytes` bytes of output, rounded up to whole lanes, to this thread's record of `output`.
    pub fn squeeze(self, output: Global<KeccakWord>, bytes: usize) {
        self.squeeze_as(output, bytes.div_ceil(LANE_BYTES), |lane| lane);
    }

    /// Writes what `convert` makes of each of the first `lanes` lanes of output to this thread's record of `output`.
    ///
    /// Threads that each store to their own record lose a third of the Keccak rate. So every block crosses shared
    /// memory, and the warp stores one record's part at a time. The rates are odd, so no banks conflict.
    pub fn squeeze_as<W: Word>(mut self, output: Global<W>, lanes: usize, convert: impl Fn(KeccakWord) -> W) {
        let (exchange, me) = (Shared::<W>::base().at(arch::warp() * WARP * MAX_RATE), arch::lane());
        for block in rolled(lanes.div_ceil(RATE)) {
            let squeezed = self.next_block();
            for i in 0..RATE {
                exchange.at(me * RATE + i).store(convert(squeezed[i]));
            }
            sync_warp();
            let position = block * RATE + me;
            if me < RATE && position < lanes {
                let column = output.at(self.warp.first() * lanes + position);
                self.warp.for_each(|row| column.at(row * lanes).store(exchange.at(row * RATE + me).load()));
            }
            sync_warp();
        }
    }
}
