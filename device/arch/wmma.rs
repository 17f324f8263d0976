//! The tensor cores' 16 × 16 × 16 WMMA product, whose fragments are opaque. The whole warp must make every call.

use super::{Global, isa};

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
    /// Reads 256 consecutive elements, which start on a multiple of 32 bytes.
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load(precision: Precision, at: Global<u8>) -> Self {
        Self(isa::wmma_load(precision, LEFT, at.address()))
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

    /// Writes the rows `stride` sums apart. Each must start on a multiple of 32 bytes.
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store(self, precision: Precision, at: Global<u32>, stride: u32) {
        isa::wmma_store(precision, at.address(), stride, self.0);
    }
}
