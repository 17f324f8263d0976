//! The arithmetic of key generation (algorithm 13).

use core::array::from_fn;

use super::{KEY_BITS, MOST_K, Params, matrix, noise, packed_bytes, product_bound};
use crate::arch::{Kernel, Records, WARP, lane, rolled, sync_warp, warp_per_record, warp_record};
use crate::codec::packing::Packed;
use crate::codec::staging::copy_out;
use crate::ntt::{Field, ML_KEM, Multiplicand, ShortField, TransposeBuffer, workspace};

/// Samples s and e, and writes t̂ = Â ∘ ŝ + ê to the public key and ŝ ‖ t̂ to the secret key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeygenProduct<S> {
    /// The matrices.
    pub matrices: Records,
    /// The bits of s and e.
    pub noise: Records,
    /// Output: the public keys.
    pub public_keys: Records,
    /// Output: the secret keys.
    pub secret_keys: Records,
    /// The parameter set.
    pub set: S,
}

/// Multiplying by this undoes the division by R that reduces a product.
const RADIX: i32 = ML_KEM.field.prime().factor::<ShortField>(ML_KEM.field.prime().radix::<ShortField>());

impl<S: Params> Kernel for KeygenProduct<S> {
    warp_per_record!(warps: 4, workspace: TransposeBuffer::<8>::BYTES + 2 * S::VECTOR_BYTES);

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
        let (buffer, staged) = workspace::<Self, 8>();
        let transformed = |index: usize| ML_KEM.forward(buffer, noise(self.noise, record, S::ETA_1, index, lane()));
        let stage = |index: usize, values: [i32; 8]| {
            Packed::new(values.map(|value| ML_KEM.field.residue(value)), KEY_BITS).store(staged, index * WARP + lane());
        };

        let mut secret = [Multiplicand::ZERO; MOST_K];
        for column in 0..S::K {
            let slots = transformed(column);
            stage(column, slots.0);
            secret[column] = ML_KEM.multiplicand(slots);
        }
        for row in rolled(S::K) {
            let product = ML_KEM
                .inner_product(&secret[..S::K], |column| matrix::entry::<S>(self.matrices.get(record), row, column));
            let error = transformed(S::K + row);
            stage(S::K + row, from_fn(|i| ML_KEM.field.multiply(product.0[i], RADIX) + error.0[i]));
        }
        sync_warp();
        copy_out(staged, self.secret_keys.get(record), 2 * S::VECTOR_BYTES);
        copy_out(staged.at(S::VECTOR_BYTES), self.public_keys.get(record), S::VECTOR_BYTES);
    }
}
