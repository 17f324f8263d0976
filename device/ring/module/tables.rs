//! The product with a matrix that the whole batch shares. Each of its polynomials is prepared as a table of diagonals.

use super::Ring;
use crate::arch::{Global, WARP, rolled};
use crate::codec::packing::Octet;
use crate::ring::STEP_OCTETS;
use crate::ring::fixed::{Diagonals, PART_STEPS, Products, Vectors};

impl Ring {
    /// The size of a table.
    pub const fn table_bytes(self) -> usize {
        self.diagonal_octets() * Diagonals::OCTET_BYTES
    }

    /// Threads that prepare a table.
    pub const fn table_threads(self) -> usize {
        self.diagonal_octets().next_multiple_of(WARP)
    }

    /// Parts in a polynomial. A warp works out one.
    pub const fn parts(self) -> usize {
        self.steps().div_ceil(PART_STEPS)
    }

    /// Steps in a part.
    pub const fn part_steps(self) -> usize {
        self.steps() / self.parts()
    }
}

/// The tables of a matrix, row by row.
#[derive(Clone, Copy)]
pub struct Tables {
    /// Where they start.
    pub first: Global<u8>,
    /// The ring.
    pub ring: Ring,
    /// The matrix's columns.
    pub columns: usize,
}

impl Tables {
    fn get(self, polynomial: usize) -> Diagonals {
        Diagonals::new(self.first, self.ring.diagonal_octets(), polynomial)
    }

    /// One thread's share of the table of `polynomial`, whose octets `wide` gives. `modulus` is 2^16 or, modulo
    /// x^n + 1, any other that the coefficients lie below.
    pub fn prepare(self, polynomial: usize, thread: usize, modulus: u32, wide: impl Fn(usize) -> Octet) {
        let diagonals = |index: usize| self.ring.diagonals(index, modulus, &wide);
        if thread < self.ring.diagonal_octets() {
            // No product reads the entries of the first octet, which has none before it.
            self.get(polynomial).prepare(thread, [diagonals(thread.max(1) - 1), diagonals(thread)]);
        }
    }

    /// One part of one row of the product with `vectors`, modulo the tables' modulus. The whole warp must call it.
    pub fn multiply(self, row: usize, part: usize, vectors: Vectors) -> Products {
        let steps = self.ring.steps();
        let position = self.ring.position(part * PART_STEPS * STEP_OCTETS);
        let mut products = Products::default();
        // By Horner's rule, high limb first, one set of sums serves both limbs.
        for round in rolled(2) {
            products.update(|sum| sum << 8);
            for column in rolled(self.columns) {
                let (matrix, vectors) = (self.get(row * self.columns + column), vectors.part(column * steps, steps));
                products.add(matrix, 1 - round, steps + position / STEP_OCTETS, vectors, self.ring.part_steps());
            }
        }
        products
    }
}
