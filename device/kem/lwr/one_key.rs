//! Encrypt(pk, m, σ) under one prepared key.

use super::Params;
use super::encrypt::{EncryptionArgs, a_above_b};
use crate::arch::{Global, Kernel, block, thread};
use crate::kem::one_key;
use crate::ring::module::tables::Tables;

/// Prepares one public key for [`EncryptFixed`]. Its records are the key's [`TABLES`](Self::TABLES) polynomials.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct PrepareTables<S> {
    /// pk, of which only b is read.
    pub public_key: Global<u8>,
    /// A, packed.
    pub matrix: Global<u8>,
    /// Output: a table for each polynomial of A, row by row, and then of b.
    pub tables: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> PrepareTables<S> {
    /// The number of polynomials in A and b.
    pub const TABLES: usize = (S::RANK + 1) * S::RANK;
}

impl<S: Params> Kernel for PrepareTables<S> {
    const THREADS: usize = S::RING.table_threads();
    const RECORDS_PER_BLOCK: usize = 1;

    fn run(self, _count: usize) {
        let (row, column) = (block() as u32 / S::RANK as u32, block() as u32 % S::RANK as u32);
        let wide = |octet: usize| a_above_b::<S>(self.matrix, self.public_key, row as usize, column as usize, octet);
        Tables { first: self.tables, ring: S::RING, columns: S::RANK }.prepare(block(), thread(), 1 << 16, wide);
    }
}

/// ct = Encrypt(pk, m, σ), with one prepared pk for all the records.
pub type EncryptFixed<S> = one_key::EncryptFixed<EncryptionArgs<S>>;
