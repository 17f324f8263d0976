//! The right operand in Hafeez et al.'s packing.
//!
//! For s of T terms, Σ_j g\[16J + r − j\] · s\[j\] = Σ_u g\[16J + u\] · s\[r − u\], with u from −T to 15. So the left matrix
//! is g itself, cut into rows of sixteen, and the right one has sixteen shifts of s.

use crate::arch::{Precision, Shared, TILE, Tile, TileSums, sync_block, thread};
use crate::codec::packing::Octet;
use crate::ring::dot::to_fp16;
use crate::ring::toeplitz::Toeplitz;

pub const HALF: Precision = Precision::Half;

/// Sixteen shifts of each of several small vectors, which lie end to end between tiles of zeros.
#[derive(Clone, Copy)]
pub struct Shifts {
    toeplitz: Toeplitz,
    vectors: usize,
    /// The values of u.
    span: usize,
}

impl Shifts {
    pub const fn bytes(vectors: usize, terms: usize) -> usize {
        Toeplitz::bytes(HALF, vectors * (terms + TILE))
    }

    /// Stages the zeros.
    pub fn new(space: Shared<u8>, vectors: usize, terms: usize) -> Self {
        let span = terms + TILE;
        let toeplitz = Toeplitz::new(HALF, space, vectors * span);
        if thread() < 2 * (vectors + 1) {
            toeplitz.stage(thread() / 2 * (span / 8) + thread() % 2, [0; 4]);
        }
        Self { toeplitz, vectors, span }
    }

    /// Converts and stages one octet of a vector.
    pub fn stage(self, vector: usize, octet: usize, values: Octet) {
        self.toeplitz.stage((TILE + vector * self.span) / 8 + octet, to_fp16(values));
    }

    /// Writes the shifts of what has been staged. All `threads` of the block must call it.
    pub fn lay_out(self, threads: usize) {
        sync_block();
        self.toeplitz.fill_rows(threads);
        sync_block();
    }

    /// Tiles along u.
    pub fn steps(self) -> usize {
        self.span / TILE
    }

    /// Adds `left` times the tile of a vector's shifts that starts at u = 16 · `step` − T.
    pub fn add_step(self, sums: &mut TileSums, left: Tile<true>, vector: usize, step: usize) {
        let right = self.toeplitz.tile((self.vectors - 1 - vector) * self.steps() + step);
        sums.add_product(HALF, left, Tile::load(HALF, right, self.toeplitz.stride()));
    }
}

/// Writes a tile of sums row by row, which takes the space of 32 octets.
pub fn store_sums(at: Shared<Octet>, sums: Octet) {
    TileSums::store_in_place_of_sums(HALF, sums, at.cast(), TILE);
}
