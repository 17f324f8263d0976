//! K-PKE.Encrypt under one prepared key, on the tensor cores.
//!
//! Preparing the key takes Â and t̂ out of the NTT domain. Each encryption then computes Aᵀ · y and tᵀ · y directly in
//! R_q, and needs no NTT.

use super::auxiliary::{Poly, byte_decode_12};
use super::{EncryptionArgs, KEY_BOUND, N, Params, Q, matrix};
use crate::arch::{Global, Kernel, Shared, WARP, block, shuffle, thread};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Octet;
use crate::hash::SEED_BYTES;
use crate::kem::one_key::{self, Encryption};
use crate::math::sampling::binomial;
use crate::ntt::{ML_KEM, TransposeBuffer, workspace};
use crate::ring::module::Ring;
use crate::ring::module::tables::Tables;

const RING: Ring = Ring::Negacyclic(N);

/// The tables hold the key times R, so that the reduction of a sum gives the product itself.
const TABLE_SCALE: i32 = ML_KEM.scale(1);

/// Prepares one public key for [`EncryptFixed`]. Its records are the key's [`TABLES`](Self::TABLES) polynomials.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct PrepareTables<S> {
    /// ek.
    pub public_key: Global<u8>,
    /// Â.
    pub matrix: Global<u8>,
    /// Output: a table for each polynomial of Aᵀ, row by row, and then of t.
    pub tables: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> PrepareTables<S> {
    /// The number of polynomials in A and t.
    pub const TABLES: usize = (S::K + 1) * S::K;
    /// The length of all the tables.
    pub const BYTES: usize = Self::TABLES * RING.table_bytes();
}

impl<S: Params> Kernel for PrepareTables<S> {
    const THREADS: usize = RING.table_threads();
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = Self::THREADS / WARP * TransposeBuffer::<8>::BYTES;

    fn run(self, _count: usize) {
        const { ML_KEM.field.barrett_bound(ML_KEM.inverse_bound(KEY_BOUND)) };
        let [row, column] = [block() as u32 / S::K as u32, block() as u32 % S::K as u32].map(|index| index as usize);
        let f_hat = if row < S::K {
            matrix::entry::<S>(self.matrix, column, row)
        } else {
            byte_decode_12(self.public_key, column)
        };
        // Every warp computes the whole polynomial, so that a shuffle gives a thread any octet of it.
        let f = ML_KEM.inverse(workspace::<Self, 8>().0, f_hat, TABLE_SCALE).map(|value| ML_KEM.field.residue(value));
        let tables = Tables { first: self.tables, ring: RING, columns: S::K };
        tables.prepare(block(), thread(), Q, |octet| f.map(|value| shuffle(value, octet)));
    }
}

/// c = K-PKE.Encrypt(ek, m, r), with one prepared ek for all the records.
pub type EncryptFixed<S> = one_key::EncryptFixed<EncryptionArgs<S>>;

impl<S: Params> EncryptionArgs<S> {
    /// The tensor cores' sums, reduced modulo q.
    fn reduced(sums: Octet) -> Poly {
        const { assert!(ML_KEM.field.reduced_bound((S::K * N * S::ETA_1) as i64 * Q as i64) < Q as i64) };
        sums.map(|sum| ML_KEM.field.reduce(sum as i32))
    }
}

impl<S: Params> Encryption for EncryptionArgs<S> {
    const RING: Ring = RING;
    const RANK: usize = S::K;
    const CIPHERTEXT_BYTES: usize = S::CIPHERTEXT_BYTES;
    // With these limits, neither ptxas 13.0 nor 13.2 spills for any GPU. They give the same occupancy as 128.
    const REGISTERS: usize = [128, 127, 120][S::K - 2];

    fn prefetch(self, record: usize) {
        self.prefetch_addends(record);
    }

    fn secret(self, record: usize, octet: usize) -> SmallOctet {
        binomial(self.secrets.get(record), S::ETA_1, octet)
    }

    fn stage_vector(self, staged: Shared<u8>, record: usize, row: usize, octet: usize, sums: Octet) {
        self.encode_u(staged, record, row, octet, Self::reduced(sums));
    }

    fn stage_masked(self, staged: Shared<u8>, record: usize, octet: usize, sums: Octet) {
        self.encode_v(staged, record, octet, Self::reduced(sums));
    }

    fn finish(self, staged: Shared<u8>, record: usize) {
        self.output.finish(staged, record, [S::CIPHERTEXT_BYTES, SEED_BYTES]);
    }
}
