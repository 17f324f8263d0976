//! K-PKE.Decrypt (algorithm 15).

use core::array::from_fn;

use super::Params;
use super::auxiliary::{byte_decode_12, compress, decode_and_decompress, inverse_ntt, ntt};
use crate::arch::{Kernel, Records, lane, rolled, warp_per_record, warp_record};
use crate::codec::packing::Packed;
use crate::codec::rows::Rows;
use crate::ntt::{ML_KEM, NttAccumulator, TransposeBuffer, workspace};

/// m = K-PKE.Decrypt(dk, c). It accepts any 12-bit coefficients in ŝ, because s need not be small in a valid key.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Decrypt<S> {
    /// dk, of which only ŝ is read.
    pub secret_keys: Rows,
    /// c = c₁ ‖ c₂.
    pub ciphertexts: Records,
    /// Output: m.
    pub messages: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for Decrypt<S> {
    warp_per_record!(warps: 4, workspace: TransposeBuffer::<8>::BYTES);
    const REGISTERS: usize = 64;

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        self.ciphertexts.prefetch(record, S::CIPHERTEXT_BYTES);
        let dk = self.secret_keys.fetch(record, S::VECTOR_BYTES);
        let (c, (buffer, _)) = (self.ciphertexts.get(record), workspace::<Self, 8>());

        let sum = rolled(S::K).fold(NttAccumulator::ZERO, |sum, i| {
            // Line 3: u′ = Decompress(ByteDecode(c₁)).
            let u_hat = ntt(buffer, decode_and_decompress(c, S::D_U, i));
            // Line 5: ŝ = ByteDecode₁₂(dk).
            let s_hat = byte_decode_12(dk, i);
            sum.plus(s_hat, ML_KEM.multiplicand(u_hat))
        });
        let s_u = inverse_ntt(buffer, ML_KEM.reduce(sum));
        // Line 4: v′ = Decompress(ByteDecode(c₂)).
        let v = decode_and_decompress(c.at(S::U_BYTES), S::D_V, 0);
        // Lines 6 and 7: w = v′ − NTT⁻¹(ŝᵀ ∘ NTT(u′)), and m = ByteEncode₁(Compress₁(w)).
        let m = Packed::new(from_fn(|n| compress(v[n] - s_u[n], 1)), 1);
        self.messages.get(record).at(lane()).store(m.first_word() as u8);
    }
}
