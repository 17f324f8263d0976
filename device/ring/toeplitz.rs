//! A Toeplitz matrix in shared memory, as WMMA reads it.

use super::dot::Packing;
use crate::arch::{Precision, Shared, TILE, Vector, strided, thread};

/// Sixteen rows of a Toeplitz matrix: element (r, y) is element `top` + r − y of a line. A tile further down the matrix
/// equals the tile as far to the left, so these rows hold every tile of a matrix of any height.
///
/// Each row of a tile must be aligned, which is why WMMA cannot read the line itself.
#[derive(Clone, Copy)]
pub struct Toeplitz {
    precision: Precision,
    /// The rows, and after them the line, last element first.
    start: Shared<u8>,
    /// Elements in a row: a multiple of [`TILE`].
    length: usize,
    /// Where the line is instead.
    outside_line: Option<Shared<u8>>,
}

/// The bytes from one row of `length` elements to the next. An odd multiple of 16 puts eight rows in different banks.
/// At least an octet is left between two rows.
pub const fn row_stride(precision: Precision, length: usize) -> usize {
    (length * precision.bytes() + 16) | 16
}

/// The bytes that are left before the first row.
const MARGIN: usize = 32;

impl Toeplitz {
    /// At `start`, which is a multiple of 32 bytes.
    pub fn new(precision: Precision, start: Shared<u8>, length: usize) -> Self {
        Self { precision, start: start.at(MARGIN), length, outside_line: None }
    }

    /// For a `line` that has been staged elsewhere: the elements of the [`window`](Self::window), last first.
    pub fn with_line(self, line: Shared<u8>) -> Self {
        Self { outside_line: Some(line), ..self }
    }

    /// The shared memory that it takes, which is a multiple of 32 bytes.
    pub const fn bytes(precision: Precision, length: usize) -> usize {
        (MARGIN + TILE * row_stride(precision, length) + (length + TILE) * precision.bytes() + 31) & !31
    }

    /// The bytes from one row to the next.
    pub fn stride(self) -> usize {
        row_stride(self.precision, self.length)
    }

    /// The first element of the tile that has element (0, 0) of the rows `tiles` tiles to its left.
    pub fn tile(self, tiles: usize) -> Shared<u8> {
        self.start.at(tiles * TILE * self.precision.bytes())
    }

    fn line(self) -> Shared<u8> {
        self.outside_line.unwrap_or(self.start.at(TILE * self.stride()))
    }

    /// The first element of the line that the rows need, and the number of octets. `top` is a multiple of eight.
    pub fn window(self, top: i32) -> (i32, usize) {
        (top - self.length as i32, self.length / 8 + 2)
    }

    /// Stages one octet of that [`window`](Self::window).
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn stage(self, octet: usize, words: Vector) {
        let packing = Packing::of(self.precision);
        packing.store_words(self.line(), self.length / 8 + 1 - octet, packing.reversed(words));
    }

    /// Writes the rows, once all `threads` of the block have staged the line and synchronised.
    pub fn fill_rows(self, threads: usize) {
        let (packing, stride) = (Packing::of(self.precision), self.stride() as isize);
        for index in strided(thread(), self.length / 8 + 1, threads) {
            let pair = [index, index + 1].map(|index| packing.load(self.line(), index));
            // Eight rows further up, the same elements come an octet sooner. The first and the last fall between the rows.
            let lower = self.start.at(15 * self.stride() + index * packing.bytes());
            let upper = lower.offset(-8 * stride - packing.bytes() as isize);
            for shift in 0..8 {
                let words = packing.window(pair, shift);
                packing.store_words(lower.offset(-stride * shift as isize), 0, words);
                packing.store_words(upper.offset(-stride * shift as isize), 0, words);
            }
        }
    }
}
