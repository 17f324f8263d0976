//! The arithmetic of K-PKE.KeyGen (algorithm 13).

use core::array::from_fn;

use super::auxiliary::{byte_encode, ntt, sample_poly_cbd};
use super::{KEY_BITS, MAX_K, Params, matrix, packed_bytes, product_bound};
use crate::arch::{Kernel, Records, WARP, lane, rolled, sync_warp, warp_per_record, warp_record};
use crate::codec::staging::copy_out;
use crate::ntt::{Field, ML_KEM, Multiplicand, ShortField, TransposeBuffer, workspace};

/// Samples s and e, and writes t̂ = Â ∘ ŝ + ê to ek and ŝ ‖ t̂ to dk.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct KeygenProduct<S> {
    /// Â, from [`SampleMatrix`](super::SampleMatrix).
    pub matrices: Records,
    /// The PRF outputs from which s and then e are sampled.
    pub noise: Records,
    /// Output: ek.
    pub public_keys: Records,
    /// Output: dk.
    pub secret_keys: Records,
    /// The parameter set.
    pub set: S,
}

/// Reduction leaves a product divided by R. Multiplying by this restores it.
const R: i32 = ML_KEM.field.prime().factor::<ShortField<true>>(ML_KEM.field.prime().radix::<ShortField<true>>());

impl<S: Params> Kernel for KeygenProduct<S> {
    warp_per_record!(warps: 4, workspace: TransposeBuffer::<8>::BYTES + 2 * S::VECTOR_BYTES);
    const REGISTERS: usize = S::PRODUCT_REGISTERS;

    fn run(self, count: usize) {
        const {
            let eta = S::ETA_1 as i64;
            ML_KEM.field.barrett_bound(ML_KEM.field.scaled_bound(product_bound(eta)) + ML_KEM.forward_bound(eta));
        }
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        self.matrices.prefetch(record, S::MATRIX_BYTES);
        self.noise.prefetch(record, packed_bytes(2 * S::K, 2 * S::ETA_1));
        let (buffer, dk) = workspace::<Self, 8>();
        let ntt_of_noise = |nonce: usize| ntt(buffer, sample_poly_cbd(self.noise, record, S::ETA_1, nonce, lane()));
        // Polynomials 0 to k − 1 of dk are ŝ, and the next k are t̂.
        let byte_encode_12 = |i: usize, f_hat: [i32; 8]| {
            byte_encode(f_hat.map(|value| ML_KEM.field.residue(value)), KEY_BITS, dk, i * WARP + lane());
        };

        // Lines 8 to 11 and 16: ŝ = NTT(s).
        let mut s_hat = [Multiplicand::ZERO; MAX_K];
        for i in 0..S::K {
            let s_hat_i = ntt_of_noise(i);
            byte_encode_12(i, s_hat_i.0);
            s_hat[i] = ML_KEM.multiplicand(s_hat_i);
        }
        // Lines 12 to 15, 17 and 18: t̂ = Â ∘ ŝ + ê, where ê = NTT(e).
        for i in rolled(S::K) {
            let a_hat_i = |j: usize| matrix::entry::<S>(self.matrices.get(record), i, j);
            let a_s = ML_KEM.inner_product(&s_hat[..S::K], a_hat_i);
            let e_hat = ntt_of_noise(S::K + i);
            byte_encode_12(S::K + i, from_fn(|n| ML_KEM.field.multiply(a_s.0[n], R) + e_hat.0[n]));
        }
        sync_warp();
        copy_out(dk, self.secret_keys.get(record), 2 * S::VECTOR_BYTES);
        copy_out(dk.at(S::VECTOR_BYTES), self.public_keys.get(record), S::VECTOR_BYTES);
    }
}
