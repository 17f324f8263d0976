//! The inner decryption, and the check of the secret key.

use super::{P_BITS, Params, Q_BITS, WARP_KERNEL_THREADS, WARPS, wide_octet};
use crate::arch::{Global, Kernel, Records, Shared, lane, or_across_warp, warp, warp_record};
use crate::constant_time::Mask;
use crate::packing::low_bits;
use crate::ring::{SmallOctet, each};
use crate::unfused::{Arithmetic, Fused, Multiplier};

/// The verdict on a secret key with a coefficient outside −η..=η. A valid key's verdict is zero.
pub const SECRET_OUT_OF_RANGE: u8 = 1;

/// The message is the top bit of (u · s + h2 − 2^(10 − t) · c) mod p.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Decrypt<S> {
    /// The secret keys.
    pub secret_keys: Records,
    /// The ciphertexts u ‖ c.
    pub ciphertexts: Records,
    /// Output: the messages.
    pub messages: Records,
    /// Output: the verdict on each key.
    pub verdicts: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for Decrypt<S> {
    const THREADS: usize = WARP_KERNEL_THREADS;
    const RECORDS_PER_BLOCK: usize = WARPS;
    const SHARED_BYTES: usize = WARPS * each::workspace_bytes(1);
    const REGISTERS: usize = 64;

    fn run(self, count: usize) {
        self.run_with(count, Fused);
    }
}

impl<S: Params> Arithmetic for Decrypt<S> {
    const SHAPE: (usize, usize) = (1, S::RANK);

    fn run_with(self, count: usize, multiplier: impl Multiplier) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        let (secret_key, ciphertext) = (self.secret_keys.get(record), self.ciphertexts.get(record));
        self.secret_keys.prefetch(record, S::PUBLIC_KEY_AT);
        self.ciphertexts.prefetch(record, S::CIPHERTEXT_BYTES);

        let mut largest_biased = 0;
        let products = multiplier.multiply::<Self>(
            record,
            Shared::base().at(warp() * each::workspace_bytes(1)),
            |_, column| wide_octet(ciphertext, P_BITS, column, lane()),
            |column| {
                let secret = wide_octet(secret_key, Q_BITS, column, lane());
                // Adding η maps exactly the valid coefficients to 0..=2η. The GPU's `max` does not branch.
                let biased = secret.map(|residue| residue.wrapping_add(S::ETA as u32) & low_bits(Q_BITS));
                largest_biased = biased.into_iter().fold(largest_biased, u32::max);
                SmallOctet::truncating(secret)
            },
        );
        let Some([product, ..]) = products else { return };

        let masked = wide_octet(ciphertext.at(S::ROUNDED_BYTES), S::T_BITS, 0, lane());
        let bits = (0..8).fold(0, |bits, i| {
            let centred = product[i].wrapping_add(S::H2).wrapping_sub(masked[i] << (P_BITS - S::T_BITS));
            bits | (centred >> (P_BITS - 1) & 1) << i
        });
        self.messages.get(record).at(lane()).store(bits as u8);

        // Whether the key is valid is public from here on.
        let out_of_range = Mask::exceeds(largest_biased, 2 * S::ETA as u32);
        let verdict = or_across_warp(out_of_range.select(SECRET_OUT_OF_RANGE.into(), 0));
        if lane() == 0 {
            self.verdicts.at(record).store(verdict as u8);
        }
    }
}
