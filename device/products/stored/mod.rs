//! The papers' tensor-core methods, which store their matrices in device memory.
//!
//! [`Split`] turns each operand into lines of FP16 or byte digits, [`Arrange`] lays a line out as a Toeplitz or Hankel
//! matrix, [`Wmma`] multiplies, and [`Gather`] turns the sums back into residues. [`Remainder`] does on the integer
//! units what the hybrid leaves outside its tiles.

mod arrange;
mod gather;
mod remainder;
mod split;
mod wmma;

pub use arrange::Arrange;
pub use gather::{Gather, SumStrides};
pub use remainder::Remainder;
pub use split::Split;
pub use wmma::Wmma;

use crate::arch::{Global, TILE};

/// What a stored number is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Format {
    /// A signed digit in FP16, whose sums are FP32.
    Half,
    /// A signed digit in a byte, whose sums are 32-bit integers.
    Byte,
    /// A residue in 16 bits, whose sums are residues too.
    Residue,
}

impl Format {
    /// The size of an operand's element.
    pub fn bytes(self) -> usize {
        if self == Self::Byte { 1 } else { 2 }
    }
}

/// A list of matrices, whose rows are a whole number of tiles long.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Matrices {
    /// The first element.
    pub first: Global<u8>,
    /// The type of the elements.
    pub format: Format,
    /// Rows in each, not counting those that only fill its last tiles.
    pub rows: u32,
    /// Tiles across each.
    pub across: u32,
    /// Whether each 16 × 16 tile lies together, as WMMA reads it fastest, or else each row.
    pub tiled: bool,
}

impl Matrices {
    /// Tiles down each.
    pub fn down(self) -> u32 {
        self.rows.div_ceil(TILE as u32)
    }

    /// The size of each.
    pub fn bytes(self) -> usize {
        let rows = if self.tiled { self.down() * TILE as u32 } else { self.rows };
        rows as usize * self.across as usize * TILE * self.format.bytes()
    }

    /// The address of an element.
    pub fn at(self, matrix: u32, row: u32, column: u32) -> Global<u8> {
        let height_bits = if self.tiled { TILE.ilog2() } else { 0 };
        let tile = (row >> height_bits) as usize * self.across as usize + column as usize / TILE;
        let line = (tile << height_bits) + (row & ((1 << height_bits) - 1)) as usize;
        self.first.at(matrix as usize * self.bytes() + (line * TILE + column as usize % TILE) * self.format.bytes())
    }
}

/// A table of up to 7 × 7 small integers: each row is a linear combination of blocks.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Weights([u64; 7]);

impl Weights {
    /// Missing entries are zero.
    pub fn new(rows: &[&[i8]]) -> Self {
        let pack = |row: &&[i8]| row.iter().rfold(0, |bits, &weight| bits << 8 | u64::from(weight as u8));
        Self(core::array::from_fn(|index| rows.get(index).map_or(0, pack)))
    }

    /// One entry, of a row that is a constant.
    fn get(self, row: usize, column: usize) -> i32 {
        ((self.0[row] >> (8 * column)) as i8).into()
    }

    /// Calls `visit(column, weight)` for the entries of a row that are not zero.
    fn for_each(self, row: u32, mut visit: impl FnMut(u32, i32)) {
        // Masks, since a run-time index would put the table in local memory.
        let mut bits =
            (0..7).fold(0, |bits, index| bits | self.0[index] & u64::from(index as u32 == row).wrapping_neg());
        let mut column = 0;
        while bits != 0 {
            if bits as i8 != 0 {
                visit(column, (bits as i8).into());
            }
            (bits, column) = (bits >> 8, column + 1);
        }
    }
}
