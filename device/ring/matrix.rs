//! Tiles for the product of a matrix of 16-bit entries and a matrix of signed bytes, modulo 2^16.
//!
//! The tensor cores multiply 16 rows of bytes. Here the upper eight are the low bytes of eight wide rows, and the lower
//! eight are their high bytes. So one instruction computes the whole of an 8 × 8 × 32 product.
//! [`FragmentCoordinates`](crate::arch::FragmentCoordinates) says which part of each tile a lane holds.

use core::array::from_fn;

use crate::arch::{Accumulator, FragmentA, FragmentB};
use crate::codec::octets::limbs;
use crate::codec::packing::{Octet, limb_of_halves, transposed_bytes};

/// The rows of a [`WideTile`], the columns of a [`SmallTile`], and both of a [`ProductTile`].
pub const TILE_SIDE: usize = 8;

/// A lane's part of an 8 × 32 left operand of 16-bit entries: eight consecutive terms of one row.
#[derive(Clone, Copy)]
pub struct WideTile(FragmentA<u8>);

impl WideTile {
    /// From this lane's terms, modulo 2^16.
    #[inline(always)]
    pub fn new(terms: Octet) -> Self {
        let [low, high] = limbs(terms);
        Self(FragmentA::new(low, high))
    }

    /// From this lane's terms as they lie in memory, two in each word.
    #[inline(always)]
    pub fn from_halves(terms: [[u32; 2]; 2]) -> Self {
        let [low, high] = [0, 1].map(|limb| terms.map(|four| limb_of_halves(four, limb)));
        Self(FragmentA::new(low, high))
    }

    /// Two tiles at once. `word(i)` holds this lane's term i of the first in its low half, and of the second in its
    /// high half.
    #[inline(always)]
    pub fn from_interleaved(word: impl Fn(usize) -> u32) -> [Self; 2] {
        let [first, second] = [0, 4].map(|start| transposed_bytes(from_fn(|i| word(start + i))));
        [0, 2].map(|low| Self(FragmentA::new([first[low], second[low]], [first[low + 1], second[low + 1]])))
    }
}

/// A lane's part of a 32 × 8 right operand of signed bytes.
pub type SmallTile = FragmentB<i8>;

/// A lane's part of an 8 × 8 product: two neighbouring entries of one row.
#[derive(Clone, Copy, Default)]
pub struct ProductTile(Accumulator);

impl ProductTile {
    /// Adds `wide` · `small`. The whole warp must call it.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn add_product(&mut self, wide: WideTile, small: SmallTile) {
        self.0.add_product(wide.0, small);
    }

    /// This lane's first entry (`offset` 0) or its second (`offset` 1).
    pub fn get(self, offset: usize) -> u32 {
        self.0.get(0, offset).wrapping_add(self.0.get(1, offset) << 8)
    }
}
