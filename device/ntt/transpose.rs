//! Which lane holds which coefficient, and the shared memory through which a warp transposes them between passes.

use core::array::from_fn;

use crate::arch::{Kernel, Shared, Vector, WARP, lane, sync_warp, warp_workspace};

/// This lane's `N` consecutive coefficients, where `octet(i)` reads octet i of the polynomial.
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

/// This warp's workspace in `K`: its transpose buffer, and the shared memory that follows it.
pub fn workspace<K: Kernel, const N: usize>() -> (TransposeBuffer<N>, Shared<u8>) {
    let share = warp_workspace::<K>();
    (TransposeBuffer::new(share), share.at(TransposeBuffer::<N>::BYTES))
}

/// Words of padding after each eighth of a polynomial, which prevent bank conflicts.
///
/// Without padding, every eighth would start in the same bank.
/// - At stride 4, four lanes read each eighth. A shift of four banks gives each such group its own banks.
/// - At stride 1, eight lanes at a time move 16 bytes each, from two eighths. The shift puts the second eighth's
///   accesses in the banks that the first leaves free.
/// - At stride 32, the lanes access consecutive words anyway.
const PADDING: usize = 4;

/// Shared memory with a 32-bit word for each of the 32 · `N` coefficients of a polynomial.
///
/// At stride s, each group of s lanes holds s · `N` consecutive coefficients, and a lane holds every s-th of them.
#[derive(Clone, Copy)]
pub struct TransposeBuffer<const N: usize> {
    first: Shared<u32>,
    padding: usize,
}

impl<const N: usize> TransposeBuffer<N> {
    /// The shared memory that it takes.
    pub const BYTES: usize = (WARP * N + 8 * PADDING) * size_of::<u32>();

    /// A buffer in `space`. No access of a transform has a bank conflict in it.
    pub fn new(space: Shared<u8>) -> Self {
        Self { first: space.cast(), padding: PADDING }
    }

    /// A buffer without the padding, for measuring what the padding gains.
    pub fn unpadded(space: Shared<u8>) -> Self {
        Self { first: space.cast(), padding: 0 }
    }

    /// Redistributes `values` from stride `from` to stride `to`, each 1, 4 or 32. The whole warp must call it.
    ///
    /// One barrier is enough if `from` is the `to` of the last call: a lane then overwrites only what it read itself.
    pub fn transpose(self, values: [i32; N], from: usize, to: usize) -> [i32; N] {
        for index in 0..N {
            if from > 1 {
                self.word(from, index).store(values[index] as u32);
            } else if index % 4 == 0 {
                self.word(from, index).cast::<Vector>().store(from_fn(|i| values[index + i] as u32));
            }
        }
        sync_warp();
        let mut transposed = [0; N];
        for index in 0..N {
            if to > 1 {
                transposed[index] = self.word(to, index).load();
            } else if index % 4 == 0 {
                [transposed[index], transposed[index + 1], transposed[index + 2], transposed[index + 3]] =
                    self.word(to, index).cast().load();
            }
        }
        transposed.map(|value| value as i32)
    }

    fn word(self, stride: usize, index: usize) -> Shared<u32> {
        let eighth = if stride == WARP { stride * index / (4 * N) } else { lane() / 4 };
        self.first.at(lane() / stride * stride * N + lane() % stride + stride * index + self.padding * eighth)
    }
}
