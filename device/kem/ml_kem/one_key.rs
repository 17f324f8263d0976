//! The inner encryption under one key, on the tensor cores: Â and t̂ are transformed back once.

use super::{EncryptionArgs, FIELD, N, Params, Q, key_slots, matrix};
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

/// The tables hold the key times R, so that Montgomery's reduction of a sum gives the product itself.
const TABLE_SCALE: i32 = ML_KEM.scale(1);

/// Prepares one public key for [`EncryptFixed`]. Its records are the key's [`TABLES`](Self::TABLES) polynomials.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PrepareTables<S> {
    /// The public key.
    pub public_key: Global<u8>,
    /// Its matrix.
    pub matrix: Global<u8>,
    /// Output: a table for each polynomial of Aᵀ, row by row, and then of t.
    pub tables: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> PrepareTables<S> {
    /// The polynomials of A and t.
    pub const TABLES: usize = (S::K + 1) * S::K;
    /// Their tables.
    pub const BYTES: usize = Self::TABLES * RING.table_bytes();
}

impl<S: Params> Kernel for PrepareTables<S> {
    const THREADS: usize = RING.table_threads();
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = Self::THREADS / WARP * TransposeBuffer::<8>::BYTES;

    fn run(self, _count: usize) {
        const { ML_KEM.field.barrett_bound(ML_KEM.inverse_bound(FIELD)) };
        let [row, column] = [block() as u32 / S::K as u32, block() as u32 % S::K as u32].map(|index| index as usize);
        let slots =
            if row < S::K { matrix::entry::<S>(self.matrix, column, row) } else { key_slots(self.public_key, column) };
        // Each warp works out the whole polynomial.
        let own = ML_KEM.inverse(workspace::<Self, 8>().0, slots, TABLE_SCALE).map(|value| ML_KEM.field.residue(value));
        let tables = Tables { first: self.tables, ring: RING, columns: S::K };
        tables.prepare(block(), thread(), Q, |octet| own.map(|value| shuffle(value, octet)));
    }
}

/// Encrypts under one prepared key.
pub type EncryptFixed<S> = one_key::EncryptFixed<EncryptionArgs<S>>;

impl<S: Params> EncryptionArgs<S> {
    fn reduced(sums: Octet) -> [i32; 8] {
        const { assert!(ML_KEM.field.montgomery_bound((S::K * N * S::ETA_1) as i64 * Q as i64) < Q as i64) };
        sums.map(|sum| ML_KEM.field.montgomery(sum as i32))
    }
}

impl<S: Params> Encryption for EncryptionArgs<S> {
    const RING: Ring = RING;
    const RANK: usize = S::K;
    const CIPHERTEXT_BYTES: usize = S::CIPHERTEXT_BYTES;
    // Caps at which neither ptxas 13.0 nor 13.2 spills for any card. As many blocks fit as at 128.
    const REGISTERS: usize = [128, 127, 120][S::K - 2];

    fn prefetch(self, record: usize) {
        self.prefetch_addends(record);
    }

    fn secret(self, record: usize, octet: usize) -> SmallOctet {
        binomial(self.secrets.get(record), S::ETA_1, octet)
    }

    fn stage_vector(self, staged: Shared<u8>, record: usize, row: usize, octet: usize, sums: Octet) {
        self.stage_u(staged, record, row, octet, Self::reduced(sums));
    }

    fn stage_masked(self, staged: Shared<u8>, record: usize, octet: usize, sums: Octet) {
        self.stage_v(staged, record, octet, Self::reduced(sums));
    }

    fn finish(self, staged: Shared<u8>, record: usize) {
        self.output.finish(staged, record, [S::CIPHERTEXT_BYTES, SEED_BYTES]);
    }
}
