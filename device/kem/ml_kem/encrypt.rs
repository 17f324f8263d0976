//! The inner encryption (algorithm 14), for encapsulation and for decapsulation's check.

use core::array::from_fn;

use super::{ETA_2, MOST_K, PRODUCT_SCALE, Params, Q, key_slots, matrix, noise, packed_bytes};
use crate::arch::{Global, Kernel, Records, Shared, lane, rolled, sync_warp, warp_per_record, warp_record};
use crate::codec::packing::Packed;
use crate::hash::SEED_BYTES;
use crate::kem::output::KemOutput;
use crate::kem::verdict::NOT_REDUCED;
use crate::ntt::{ML_KEM, Multiplicand, TransposeBuffer, workspace};

/// What to encrypt, and what to do with the ciphertexts.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncryptionArgs<S> {
    /// The messages.
    pub messages: Records,
    /// The bits of y.
    pub secrets: Records,
    /// The bits of e₁ and e₂.
    pub errors: Records,
    /// Where they go.
    pub output: KemOutput,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> EncryptionArgs<S> {
    /// Starts to fetch what is read only after the product.
    pub(super) fn prefetch_addends(self, record: usize) {
        self.messages.prefetch(record, 1);
        self.errors.prefetch(record, packed_bytes(S::K + 1, 2 * ETA_2));
        self.output.prefetch(record, S::CIPHERTEXT_BYTES);
    }

    /// Packs one octet of u, given that of Aᵀ · y.
    pub(super) fn stage_u(self, staged: Shared<u8>, record: usize, row: usize, octet: usize, product: [i32; 8]) {
        self.stage(staged, record, row, octet, S::D_U, product);
    }

    /// Packs one octet of v, given that of t · y.
    pub(super) fn stage_v(self, staged: Shared<u8>, record: usize, octet: usize, product: [i32; 8]) {
        let bits = i32::from(self.messages.get::<u8>(record).at(octet).load());
        let masked = from_fn(|i| product[i] + (bits >> i & 1) * Q.div_ceil(2) as i32);
        self.stage(staged, record, S::K, octet, S::D_V, masked);
    }

    fn stage(self, staged: Shared<u8>, record: usize, row: usize, octet: usize, width: usize, values: [i32; 8]) {
        let error = noise(self.errors, record, ETA_2, row, octet);
        let compressed = from_fn(|i| ML_KEM.field.compress(values[i] + error[i], width));
        Packed::new(compressed, width).store(staged.at(packed_bytes(row, S::D_U)), octet);
    }
}

/// Encrypts by the transform. Unless it compares, it also checks each key (section 7.2).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncryptEach<S> {
    /// The public keys.
    pub public_keys: Records,
    /// Their matrices.
    pub matrices: Records,
    /// Output, unless it compares: the verdict on each key.
    pub verdicts: Global<u8>,
    /// The rest.
    pub ciphertexts: EncryptionArgs<S>,
}

impl<S: Params> EncryptEach<S> {
    /// The verdict on this lane's part of the key.
    fn verdict(self, record: usize) -> u8 {
        let fields = |index: usize| key_slots(self.public_keys.get(record), index).0;
        let largest = (0..S::K).fold(0, |largest, index| fields(index).into_iter().fold(largest, i32::max));
        if largest >= Q as i32 { NOT_REDUCED } else { 0 }
    }
}

impl<S: Params> Kernel for EncryptEach<S> {
    warp_per_record!(warps: 4, workspace: TransposeBuffer::<8>::BYTES + S::CIPHERTEXT_BYTES);

    fn run(self, count: usize) {
        let (record, ciphertexts) = (warp_record::<Self>(), self.ciphertexts);
        if record >= count {
            return;
        }
        ciphertexts.secrets.prefetch(record, packed_bytes(S::K, 2 * S::ETA_1));
        self.matrices.prefetch(record, S::MATRIX_BYTES);
        self.public_keys.prefetch(record, S::VECTOR_BYTES);
        ciphertexts.prefetch_addends(record);
        let (buffer, staged) = workspace::<Self, 8>();

        let mut secret = [Multiplicand::ZERO; MOST_K];
        for index in 0..S::K {
            let coefficients = noise(ciphertexts.secrets, record, S::ETA_1, index, lane());
            secret[index] = ML_KEM.multiplicand(ML_KEM.forward(buffer, coefficients));
        }
        for column in rolled(S::K) {
            let product =
                ML_KEM.inner_product(&secret[..S::K], |row| matrix::entry::<S>(self.matrices.get(record), row, column));
            ciphertexts.stage_u(staged, record, column, lane(), ML_KEM.inverse(buffer, product, PRODUCT_SCALE));
        }
        let product = ML_KEM.inner_product(&secret[..S::K], |index| key_slots(self.public_keys.get(record), index));
        ciphertexts.stage_v(staged, record, lane(), ML_KEM.inverse(buffer, product, PRODUCT_SCALE));
        sync_warp();
        let lengths = [S::CIPHERTEXT_BYTES, SEED_BYTES];
        ciphertexts.output.check_key_and_finish(staged, record, lengths, self.verdicts, || self.verdict(record));
    }
}
