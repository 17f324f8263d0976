//! Enc(pk, m, ρ), for encapsulation and for the re-encryption in decapsulation.

use core::array::from_fn;

use super::{CIPHERTEXT_BITS, CIPHERTEXT_BYTES, KEY_BITS, PER_LANE, PUBLIC_KEY_BYTES, Params, Q, e8};
use crate::arch::{Kernel, Records, sync_warp, warp_per_record, warp_record};
use crate::codec::packing::Packed;
use crate::hash::SEED_BYTES;
use crate::kem::output::KemOutput;
use crate::math::sampling::signed_binomial;
use crate::ntt::{COMPRESSED_INPUT, CTRU, NttPoly, TransposeBuffer, for_each_octet, from_octets, workspace};

/// ct = Enc(pk, m, ρ), with a warp for each record.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Encrypt<S> {
    /// pk, whose coefficients may be any 12 bits.
    pub public_keys: Records,
    /// m.
    pub messages: Records,
    /// X(ρ), from which r is sampled, and then e if the set has one.
    pub noise: Records,
    /// Where ct and the shared secret go.
    pub output: KemOutput,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for Encrypt<S> {
    warp_per_record!(warps: 4, workspace: TransposeBuffer::<PER_LANE>::BYTES + CIPHERTEXT_BYTES);

    fn run(self, count: usize) {
        const {
            let product = CTRU.product_bound(1, 1 << KEY_BITS, CTRU.forward_bound(S::ETA as i64));
            assert!(CTRU.inverse_bound(product) + Q as i64 <= COMPRESSED_INPUT);
        }
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        self.noise.prefetch(record, S::ENCRYPTION_NOISE_BYTES);
        self.public_keys.prefetch(record, PUBLIC_KEY_BYTES);
        self.messages.prefetch(record, 1);
        self.output.prefetch(record, CIPHERTEXT_BYTES);
        let (buffer, ct) = workspace::<Self, PER_LANE>();
        let cbd = |index: usize, octet: usize| {
            signed_binomial(Packed::load(self.noise.field(index * S::NOISE_BYTES).get(record), 2 * S::ETA, octet))
        };

        // h · r = NTT⁻¹(ĥ ∘ NTT(r)). pk holds R · ĥ, and the product's Montgomery reduction removes that R.
        let r_hat = CTRU.multiplicand(CTRU.forward(buffer, from_octets(|octet| cbd(0, octet))));
        let h_hat = from_octets(|octet| Packed::load(self.public_keys.get(record), KEY_BITS, octet).signed_values());
        let h_r = CTRU.inverse(buffer, CTRU.inner_product(&[r_hat], |_| NttPoly(h_hat)), const { CTRU.scale(0) });
        for_each_octet(h_r, |octet, h_r| {
            // b = Encode(m).
            let word = e8::encode(u32::from(self.messages.get::<u8>(record).at(octet / 2).load()) >> (4 * (octet % 2)));
            let (b, round) = (|i: usize| word >> i & 1, |value: i32| CTRU.field.compress(value, CIPHERTEXT_BITS));
            let c = if S::HAS_ERROR {
                // CTRU: c = Round(h · r + e + ⌈q/2⌉ · b).
                let e = cbd(1, octet);
                from_fn(|i| round(h_r[i] + e[i] + (b(i) * Q.div_ceil(2)) as i32))
            } else {
                // CNTR: c = Round(h · r) + 512 · b.
                from_fn(|i| round(h_r[i]) + (b(i) << (CIPHERTEXT_BITS - 1)))
            };
            Packed::new(c, CIPHERTEXT_BITS).store(ct, octet);
        });
        sync_warp();
        self.output.finish(ct, record, [CIPHERTEXT_BYTES, SEED_BYTES]);
    }
}
