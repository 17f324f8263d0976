//! Both products of the module schemes, in each of their rings.

use super::{load_wide, store_wide};
use crate::arch::{Global, Kernel, Records, Shared, WARP, block, export_kernels, lane, sync_block, thread, warp};
use crate::codec::octets::SmallOctet;
use crate::ring::fixed;
use crate::ring::module::Ring;
use crate::ring::module::tables::Tables;

/// Each ring, with the rows and columns of the largest matrix that a scheme has in it. A probe takes an index here.
pub const CASES: [(Ring, usize, usize); 3] =
    [(Ring::Negacyclic(256), 5, 4), (Ring::Trinomial, 2, 1), (Ring::Negacyclic(64), 13, 12)];

type EachFireSaber = EachProduct<0>;
type EachFlorete = EachProduct<1>;
type EachEspada = EachProduct<2>;
type TablesFireSaber = FixedTables<0>;
type TablesFlorete = FixedTables<1>;
type TablesEspada = FixedTables<2>;
type FixedFireSaber = FixedProduct<0>;
type FixedFlorete = FixedProduct<1>;
type FixedEspada = FixedProduct<2>;

export_kernels! {
    "probes":
    EachFireSaber, EachFlorete, EachEspada, TablesFireSaber, TablesFlorete, TablesEspada,
    FixedFireSaber, FixedFlorete, FixedEspada,
}

/// Reads a matrix of 16-bit polynomials and then a vector of 8-bit ones, and writes their product.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct EachProduct<const CASE: usize>(pub Records, pub Records);

impl<const CASE: usize> Kernel for EachProduct<CASE> {
    const THREADS: usize = WARP;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = CASES[CASE].0.workspace_bytes(CASES[CASE].1);
    const REGISTERS: usize = 255;

    fn run(self, _count: usize) {
        let ((ring, rows, columns), input) = (CASES[CASE], self.0.get::<u8>(block()));
        let vector = input.at(rows * columns * ring.degree() * size_of::<u16>()).cast::<SmallOctet>();
        let products = ring.multiply(
            Shared::base(),
            (rows, columns),
            |row, column, octet| load_wide(input, (row * columns + column) * ring.octets() + octet),
            |block| vector.at(block * WARP + lane()).load(),
        );
        ring.for_each(rows, products, |row, octet, sums| {
            store_wide(self.1.get(block()), row * ring.octets() + octet, sums);
        });
    }
}

/// Reads 16-bit polynomials and writes their tables.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct FixedTables<const CASE: usize>(pub Records, pub Global<u8>);

impl<const CASE: usize> Kernel for FixedTables<CASE> {
    const THREADS: usize = CASES[CASE].0.table_threads();
    const RECORDS_PER_BLOCK: usize = 1;

    fn run(self, _count: usize) {
        let tables = Tables { first: self.1, ring: CASES[CASE].0, columns: CASES[CASE].2 };
        tables.prepare(block(), thread(), 1 << 16, |octet| load_wide(self.0.get(block()), octet));
    }
}

/// Multiplies a prepared matrix by vectors of 8-bit polynomials, of which there must be a multiple of sixteen.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct FixedProduct<const CASE: usize> {
    /// The matrix.
    pub tables: Global<u8>,
    /// The vectors.
    pub vectors: Records,
    /// Output: the products.
    pub products: Records,
}

impl<const CASE: usize> Kernel for FixedProduct<CASE> {
    const THREADS: usize = CASES[CASE].1 * CASES[CASE].0.parts() * WARP;
    const RECORDS_PER_BLOCK: usize = fixed::RECORDS;
    const SHARED_BYTES: usize = fixed::Vectors::bytes(CASES[CASE].2 * CASES[CASE].0.steps());
    const REGISTERS: usize = if Self::THREADS <= 12 * WARP { 168 } else { 128 };

    fn run(self, _count: usize) {
        let ((ring, _, columns), first) = (CASES[CASE], block() * fixed::RECORDS);
        let vectors = fixed::Vectors::new(Shared::base(), columns * ring.steps());
        vectors.stage(Self::THREADS / WARP, |half, octet| {
            self.vectors.get::<SmallOctet>(first + fixed::record(half)).at(octet).load()
        });
        sync_block();
        let (row, part) = (warp() / ring.parts(), warp() % ring.parts());
        let products = Tables { first: self.tables, ring, columns }.multiply(row, part, vectors);
        products.for_each(part, ring.part_steps(), |place, octet, sums| {
            store_wide(self.products.get(first + place), row * ring.octets() + octet, sums);
        });
    }
}
