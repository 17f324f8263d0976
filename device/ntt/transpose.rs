//! Which lane holds which coefficient, and the shared memory through which a warp trades them between two passes.

use core::array::from_fn;

use crate::arch::{Kernel, Shared, Vector, WARP, lane, sync_warp, warp_workspace};

/// This lane's `N` consecutive coefficients, given any `octet`.
pub fn from_octets<const N: usize>(octet: impl Fn(usize) -> [i32; 8]) -> [i32; N] {
    let mut values = [0; N];
    for own in 0..N / 8 {
        let read = octet(lane() * (N / 8) + own);
        (0..8).for_each(|i| values[8 * own + i] = read[i]);
    }
    values
}

/// Calls `take(octet, values)` for each octet of this lane's `N` consecutive coefficients.
pub fn for_each_octet<const N: usize, T: Copy>(values: [T; N], mut take: impl FnMut(usize, [T; 8])) {
    for own in 0..N / 8 {
        take(lane() * (N / 8) + own, from_fn(|i| values[8 * own + i]));
    }
}

/// This warp's workspace in `K`: its buffer, and whatever is left after them.
pub fn workspace<K: Kernel, const N: usize>() -> (TransposeBuffer<N>, Shared<u8>) {
    let share = warp_workspace::<K>();
    (TransposeBuffer::new(share), share.at(TransposeBuffer::<N>::BYTES))
}

/// Spare buffer after each eighth of a polynomial.
///
/// An eighth fills the banks a whole number of times. At a stride of 4, each is read by four lanes, so moving it four
/// banks on gives those lanes banks of their own. At a stride of 1, eight lanes at a time move 16 bytes each from two
/// eighths, and the second then fills the gaps of the first. At a stride of 32 the lanes are side by side anyway.
const PADDING: usize = 4;

/// A 32-bit cell for each of the 32 · `N` coefficients of a polynomial.
///
/// At stride s, groups of s lanes each hold s · `N` consecutive coefficients, dealt to them in turn.
#[derive(Clone, Copy)]
pub struct TransposeBuffer<const N: usize> {
    first: Shared<u32>,
    padding: usize,
}

impl<const N: usize> TransposeBuffer<N> {
    /// The shared memory that they take.
    pub const BYTES: usize = (WARP * N + 8 * PADDING) * size_of::<u32>();

    /// TransposeBuffer that no access of a transform finds a bank conflict in.
    pub fn new(space: Shared<u8>) -> Self {
        Self { first: space.cast(), padding: PADDING }
    }

    /// TransposeBuffer without the padding, to measure what it gains.
    pub fn unpadded(space: Shared<u8>) -> Self {
        Self { first: space.cast(), padding: 0 }
    }

    /// Takes `values` from one stride to another, of 1, 4 or 32. The whole warp must call it.
    ///
    /// One barrier is enough if `from` is the `to` of the last call: a lane then overwrites only what it read itself.
    pub fn transpose(self, values: [i32; N], from: usize, to: usize) -> [i32; N] {
        for index in 0..N {
            if from > 1 {
                self.cell(from, index).store(values[index] as u32);
            } else if index % 4 == 0 {
                self.cell(from, index).cast::<Vector>().store(from_fn(|i| values[index + i] as u32));
            }
        }
        sync_warp();
        let mut dealt = [0; N];
        for index in 0..N {
            if to > 1 {
                dealt[index] = self.cell(to, index).load();
            } else if index % 4 == 0 {
                [dealt[index], dealt[index + 1], dealt[index + 2], dealt[index + 3]] =
                    self.cell(to, index).cast().load();
            }
        }
        dealt.map(|value| value as i32)
    }

    fn cell(self, stride: usize, index: usize) -> Shared<u32> {
        let eighth = if stride == WARP { stride * index / (4 * N) } else { lane() / 4 };
        self.first.at(lane() / stride * stride * N + lane() % stride + stride * index + self.padding * eighth)
    }
}
