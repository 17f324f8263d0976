//! The integer share of TensorCrypto's hybrid: the rows and the terms beyond the last whole tile.

use core::array::from_fn;

use crate::arch::{Kernel, TILE, WARP, add_across_warp, lane, rolled, strided, warp_per_record, warp_record};
use crate::codec::packing::to_halves;
use crate::math::modular::Radices;
use crate::products::{Band, Polynomials, Results};

/// Writes the addend plus every product that the tiles leave out, with a warp for each polynomial of the results.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Remainder {
    /// The factor that becomes Toeplitz matrices.
    pub generators: Polynomials,
    /// The factor that those multiply.
    pub vectors: Polynomials,
    /// The number of products in each sum.
    pub inner: u32,
    /// The rows.
    pub band: Band,
    /// Rows and columns of the results.
    pub shape: Radices<2>,
    /// Output: the band's coefficients, aligned and padded to whole octets.
    pub results: Results,
}

impl Kernel for Remainder {
    warp_per_record!(warps: 8);
    const REGISTERS: usize = 128;

    fn run(self, count: usize) {
        let unit = warp_record::<Self>();
        if unit >= count {
            return;
        }
        let ((record, [row, column]), modulus) = (self.shape.split(unit), self.results.modulus);
        let [rows, terms] = [self.band.rows, self.vectors.length].map(|length| length as usize);
        let [tiled_rows, tiled_terms] = [rows, terms].map(|length| length / TILE * TILE);

        // Eight rows from `first`, over eight terms at every `step` from `start` on.
        let multiply = |first: usize, start: usize, step: usize| {
            let mut sums = [0i64; 8];
            for k in rolled(self.inner as usize).map(|k| k as u32) {
                for term in strided(start, terms, step) {
                    let diagonals = |shift: i32| {
                        self.band.diagonals(self.generators.get(record, row, k), first as i32 - term as i32 + shift)
                    };
                    let (window, vector) =
                        ([-8, 0].map(diagonals), self.vectors.get(record, column, k).octet(term as i32));
                    let product = |i: usize, j: usize| {
                        i64::from(window.as_flattened()[8 + i - j] as i32) * i64::from(vector[j] as i32)
                    };
                    sums = from_fn(|i| (0..8).fold(sums[i], |sum, j| sum + product(i, j)));
                }
            }
            sums.map(|sum| modulus.reduce_long(sum))
        };
        let store = |first: usize, sums: [u32; 8]| {
            let addend = self.results.addends.get(record, row, column).octet(first as i32);
            let residues = from_fn(|i| modulus.reduce_signed(sums[i].wrapping_add(addend[i])));
            self.results.products.get(record, row, column).address(first as u32).store(to_halves(residues));
        };

        // The tiles' rows lack a few terms, so the lanes share out the rows. The last rows lack all, so they share those.
        for first in strided(8 * lane(), tiled_rows, 8 * WARP) {
            store(first, multiply(first, tiled_terms, 8));
        }
        for first in strided(tiled_rows, rows, 8) {
            let sums = multiply(first, 8 * lane(), 8 * WARP).map(add_across_warp);
            if lane() == 0 {
                store(first, sums);
            }
        }
    }
}
