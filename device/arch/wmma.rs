//! The tensor cores' 16 × 16 × 16 WMMA product, whose fragments are opaque. The whole warp must make every call.

use super::{Shared, isa};

/// The side of a tile.
pub const TILE: usize = 16;

/// The type of a WMMA product's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Precision {
    /// FP16, with FP32 sums.
    Half,
    /// Signed bytes, with 32-bit sums.
    Byte,
}

impl Precision {
    /// The size of an operand's element.
    pub const fn bytes(self) -> usize {
        match self {
            Self::Half => 2,
            Self::Byte => 1,
        }
    }
}

/// Sixteen terms of sixteen rows of the left operand or, if not `LEFT`, of sixteen columns of the right one.
#[derive(Clone, Copy)]
pub struct Tile<const LEFT: bool>([u32; 8]);

impl<const LEFT: bool> Tile<LEFT> {
    /// Reads rows that start `stride` bytes apart, each on a multiple of 16 bytes. An odd multiple of 16 as the stride
    /// avoids bank conflicts.
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load(precision: Precision, at: Shared<u8>, stride: usize) -> Self {
        Self(isa::wmma_load(precision, LEFT, at.address(), (stride / precision.bytes()) as u32))
    }
}

/// 16 × 16 sums. Every call on them must name the same precision.
#[derive(Clone, Copy, Default)]
pub struct TileSums([u32; 8]);

impl TileSums {
    /// Adds `left · right`.
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn add_product(&mut self, precision: Precision, left: Tile<true>, right: Tile<false>) {
        self.0 = isa::wmma(precision, left.0, right.0, self.0);
    }

    /// This lane's eight sums in two's complement. Which eight they are is up to the GPU.
    pub fn integers(self, precision: Precision) -> [u32; 8] {
        if precision == Precision::Half { self.0.map(isa::float_to_integer) } else { self.0 }
    }

    /// Writes each of `words` in the place of the sum that [`integers`](Self::integers) gives at the same index. The rows
    /// start `stride` words apart, each on a multiple of 32 bytes.
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store_in_place_of_sums(precision: Precision, words: [u32; 8], at: Shared<u32>, stride: usize) {
        isa::wmma_store(precision, at.address(), stride as u32, words);
    }
}
