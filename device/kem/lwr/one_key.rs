//! The inner encryption under one prepared key.

use super::Params;
use super::encrypt::{EncryptionArgs, key_octet};
use crate::arch::{Global, Kernel, block, thread};
use crate::kem::one_key;
use crate::ring::module::tables::Tables;

/// Prepares one public key for [`EncryptFixed`]. Its records are the key's [`TABLES`](Self::TABLES) polynomials.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PrepareTables<S> {
    /// The public key.
    pub public_key: Global<u8>,
    /// Its packed matrix.
    pub matrix: Global<u8>,
    /// Output: a table for each polynomial, row by row.
    pub tables: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> PrepareTables<S> {
    /// The polynomials of A and b.
    pub const TABLES: usize = (S::RANK + 1) * S::RANK;
}

impl<S: Params> Kernel for PrepareTables<S> {
    const THREADS: usize = S::RING.table_threads();
    const RECORDS_PER_BLOCK: usize = 1;

    fn run(self, _count: usize) {
        let (row, column) = (block() as u32 / S::RANK as u32, block() as u32 % S::RANK as u32);
        let wide = |octet: usize| key_octet::<S>(self.matrix, self.public_key, row as usize, column as usize, octet);
        Tables { first: self.tables, ring: S::RING, columns: S::RANK }.prepare(block(), thread(), 1 << 16, wide);
    }
}

/// Encrypts under one prepared key.
pub type EncryptFixed<S> = one_key::EncryptFixed<EncryptionArgs<S>>;
