//! The inner decryption (algorithm 15).

use core::array::from_fn;

use super::{PRODUCT_SCALE, Params, Q, fields, key_slots};
use crate::arch::{Global, Kernel, Records, lane, rolled, warp_per_record, warp_record};
use crate::codec::packing::Packed;
use crate::ntt::{ML_KEM, NttAccumulator, TransposeBuffer, workspace};

/// The message is v − s · u, rounded to one bit. ŝ may be any fields at all, since a valid key's s need not be small.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Decrypt<S> {
    /// The secret keys.
    pub secret_keys: Records,
    /// The ciphertexts u ‖ v.
    pub ciphertexts: Records,
    /// Output: the messages.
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
        self.secret_keys.prefetch(record, S::VECTOR_BYTES);
        let (ciphertext, (buffer, _)) = (self.ciphertexts.get(record), workspace::<Self, 8>());
        let sums = rolled(S::K).fold(NttAccumulator::ZERO, |sums, index| {
            let transformed = ML_KEM.forward(buffer, decompressed(ciphertext, S::D_U, index));
            sums.plus(key_slots(self.secret_keys.get(record), index), ML_KEM.multiplicand(transformed))
        });
        let product = ML_KEM.inverse(buffer, ML_KEM.reduce(sums), PRODUCT_SCALE);
        let masked = decompressed(ciphertext.at(S::U_BYTES), S::D_V, 0);
        let bits = Packed::new(from_fn(|i| ML_KEM.field.compress(masked[i] - product[i], 1)), 1);
        self.messages.get(record).at(lane()).store(bits.first_word() as u8);
    }
}

/// This lane's part of polynomial number `index` in a list, scaled back from `width` bits (equation 4.8).
fn decompressed(list: Global<u8>, width: usize, index: usize) -> [i32; 8] {
    fields(list, width, index).map(|field| (field * Q as i32 + (1 << (width - 1))) >> width)
}
