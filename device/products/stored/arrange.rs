//! From lines to Toeplitz and Hankel matrices.

use core::array::from_fn;

use super::{Format, Matrices};
use crate::arch::{Kernel, TILE, lane, warp_per_record, warp_record};
use crate::codec::octets::limbs;
use crate::codec::packing::to_halves;
use crate::math::modular::{Divisor, Radices};

/// Makes each line into a block of rows, with a warp for each tile. Element (j, t) of the block is element
/// `origin` + `skip` · j + `direction` · t of the line.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Arrange {
    /// What [`Split`](super::Split) wrote, row by row.
    pub lines: Matrices,
    /// Elements in a line.
    pub length: u32,
    /// The element of the line that starts the block's first row.
    pub origin: u32,
    /// Elements of the line from one row to the next.
    pub skip: u32,
    /// 1 or −1.
    pub direction: i32,
    /// Rows in a block.
    pub rows: Divisor,
    /// A matrix's tiles down, its blocks across, and the tiles across a block.
    pub units: Radices<3>,
    /// Output, in tiles.
    pub target: Matrices,
}

impl Kernel for Arrange {
    warp_per_record!(warps: 8);
    const REGISTERS: usize = 40;

    fn run(self, count: usize) {
        let unit = warp_record::<Self>();
        let (matrix, [down, k, across]) = self.units.split(unit);
        let (row, t) = (down * TILE as u32 + lane() as u32 / 2, across * TILE as u32 + lane() as u32 % 2 * 8);
        if unit >= count || row >= self.target.rows {
            return;
        }
        let (line_row, j) = self.rows.divide(row);
        let line = self.lines.at(matrix, line_row, k * self.length);
        let index = |i: usize| {
            (self.origin + self.skip * j).wrapping_add_signed(self.direction * (t as i32 + i as i32)) as usize
        };
        let at = self.target.at(matrix, row, k * self.units.count(2) * TILE as u32 + t);
        if self.target.format == Format::Byte {
            at.cast().store(limbs(from_fn(|i| line.at(index(i)).load().into()))[0]);
        } else {
            at.cast().store(to_halves(from_fn(|i| line.cast::<u16>().at(index(i)).load().into())));
        }
    }
}
