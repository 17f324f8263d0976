//! K-PKE.Encrypt (algorithm 14), for encapsulation and for the re-encryption in decapsulation.

use core::array::from_fn;

use super::auxiliary::{
    Poly, byte_decode_12, byte_encode, compress, sample_poly_cbd, scaled_ntt, unscaled_inverse_ntt,
};
use super::{ETA_2, MAX_K, Params, Q, matrix, packed_bytes};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Kernel, Records, Shared, lane, rolled, sync_warp, warp_per_record, warp_record};
use crate::codec::rows::Rows;
use crate::family::verdict::{NOT_REDUCED, WRONG_HASH};
use crate::hash::SEED_BYTES;
use crate::kem::output::KemOutput;
use crate::ntt::{ML_KEM, Multiplicand, TransposeBuffer, workspace};

/// c = K-PKE.Encrypt(ek, m, r), with a key for each record. It also checks the key (sections 7.2 and 7.3).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct EncryptEach<S> {
    /// ek, of which only t̂ is read.
    pub public_keys: Rows,
    /// Â, from [`SampleMatrix`](super::SampleMatrix).
    pub matrices: Rows,
    /// In decapsulation: the H(ek) that dk stores, and the one computed from the ek inside it.
    pub key_hashes: [Records; 2],
    /// Output: the verdict on each key.
    pub verdicts: Global<u8>,
    /// m, the noise, and where c goes.
    pub args: EncryptionArgs<S>,
}

impl<S: Params> Kernel for EncryptEach<S> {
    warp_per_record!(warps: 4, workspace: TransposeBuffer::<8>::BYTES + S::CIPHERTEXT_BYTES);
    const REGISTERS: usize = S::PRODUCT_REGISTERS;

    fn run(self, count: usize) {
        let (record, args) = (warp_record::<Self>(), self.args);
        if record >= count {
            return;
        }
        args.secrets.prefetch(record, packed_bytes(S::K, 2 * S::ETA_1));
        args.prefetch_addends(record);
        if args.output.comparing {
            self.key_hashes.into_iter().for_each(|hashes| hashes.prefetch(record, 1));
        }
        let (matrix, ek) =
            (self.matrices.fetch(record, S::MATRIX_BYTES), self.public_keys.fetch(record, S::VECTOR_BYTES));
        let (buffer, c) = workspace::<Self, 8>();
        let a_hat = |i: usize, j: usize| matrix::entry::<S>(matrix, i, j);
        let t_hat = |i: usize| byte_decode_12(ek, i);

        // Lines 9 to 12 and 18: ŷ = NTT(y).
        let mut y_hat = [Multiplicand::ZERO; MAX_K];
        for i in 0..S::K {
            let y = sample_poly_cbd(args.secrets, record, S::ETA_1, i, lane());
            y_hat[i] = ML_KEM.multiplicand(scaled_ntt(buffer, y));
        }
        // Lines 19 and 22: u = NTT⁻¹(Âᵀ ∘ ŷ) + e₁, which c₁ encodes.
        for i in rolled(S::K) {
            let a_y = ML_KEM.inner_product(&y_hat[..S::K], |j| a_hat(j, i));
            args.encode_u(c, record, i, lane(), unscaled_inverse_ntt(buffer, a_y));
        }
        // Lines 21 and 23: v = NTT⁻¹(t̂ᵀ ∘ ŷ) + e₂ + μ, which c₂ encodes.
        let t_y = ML_KEM.inner_product(&y_hat[..S::K], t_hat);
        args.encode_v(c, record, lane(), unscaled_inverse_ntt(buffer, t_y));
        sync_warp();

        let lengths = [S::CIPHERTEXT_BYTES, SEED_BYTES];
        let verdict = if args.output.comparing { self.hash_check(record) } else { Self::modulus_check(ek) };
        if !args.output.refuse_if_invalid(record, lengths, self.verdicts, verdict) {
            args.output.finish(c, record, lengths);
        }
    }
}

impl<S: Params> EncryptEach<S> {
    /// The verdict on this lane's coefficients of t̂, all of which must be below q (section 7.2).
    fn modulus_check(ek: Global<u8>) -> u8 {
        let t_hat = |i: usize| byte_decode_12(ek, i).0;
        let largest = (0..S::K).fold(0, |largest, i| t_hat(i).into_iter().fold(largest, i32::max));
        if largest >= Q as i32 { NOT_REDUCED } else { 0 }
    }

    /// The verdict on this lane's word of the two hashes, which must be equal (section 7.3).
    fn hash_check(self, record: usize) -> u8 {
        let word = lane() % (SEED_BYTES / size_of::<u32>());
        let [stored, actual] = self.key_hashes.map(|hashes| hashes.get::<u32>(record).at(word).load());
        Mask::nonzero(stored ^ actual).select(WRONG_HASH.into(), 0) as u8
    }
}

/// The arguments of K-PKE.Encrypt other than the key. Both encryption kernels take them.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct EncryptionArgs<S> {
    /// m.
    pub messages: Records,
    /// The PRF outputs from which y is sampled.
    pub secrets: Records,
    /// The PRF outputs from which e₁ and then e₂ are sampled.
    pub errors: Records,
    /// Where c and the shared secret go.
    pub output: KemOutput,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> EncryptionArgs<S> {
    /// Prefetches the inputs that are read only after the products.
    pub(super) fn prefetch_addends(self, record: usize) {
        self.messages.prefetch(record, 1);
        self.errors.prefetch(record, packed_bytes(S::K + 1, 2 * ETA_2));
        self.output.prefetch(record, S::CIPHERTEXT_BYTES);
    }

    /// Encodes one octet of u\[`i`\] into `c`, given that octet of NTT⁻¹(Âᵀ ∘ ŷ)\[`i`\].
    pub(super) fn encode_u(self, c: Shared<u8>, record: usize, i: usize, octet: usize, a_y: Poly) {
        self.add_error_and_encode(c, record, i, octet, S::D_U, a_y);
    }

    /// Encodes one octet of v into `c`, given that octet of NTT⁻¹(t̂ᵀ ∘ ŷ).
    pub(super) fn encode_v(self, c: Shared<u8>, record: usize, octet: usize, t_y: Poly) {
        // Line 20: μ = Decompress₁(ByteDecode₁(m)).
        let m = i32::from(self.messages.get::<u8>(record).at(octet).load());
        let t_y_plus_mu = from_fn(|n| t_y[n] + (m >> n & 1) * Q.div_ceil(2) as i32);
        self.add_error_and_encode(c, record, S::K, octet, S::D_V, t_y_plus_mu);
    }

    /// Writes one octet of ByteEncode_d(Compress_d(`f` + e)) to polynomial `i` of `c` (lines 22 and 23). The error e is
    /// e₁\[`i`\] if `i` is below k (lines 13 to 16), and e₂ if it is k (line 17).
    fn add_error_and_encode(self, c: Shared<u8>, record: usize, i: usize, octet: usize, d: usize, f: Poly) {
        let e = sample_poly_cbd(self.errors, record, ETA_2, i, octet);
        let compressed = from_fn(|n| compress(f[n] + e[n], d));
        byte_encode(compressed, d, c.at(packed_bytes(i, S::D_U)), octet);
    }
}
