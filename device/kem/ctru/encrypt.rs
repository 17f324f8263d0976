//! The inner encryption, for encapsulation and for decapsulation's check.

use core::array::from_fn;

use super::{CIPHERTEXT_BITS, CIPHERTEXT_BYTES, HELD, KEY_BITS, PUBLIC_KEY_BYTES, Params, Q, e8};
use crate::arch::{Kernel, Records, sync_warp, warp_per_record, warp_record};
use crate::codec::packing::Packed;
use crate::hash::SEED_BYTES;
use crate::kem::output::KemOutput;
use crate::math::sampling::signed_binomial;
use crate::ntt::{CTRU, NttPoly, ShortField, TransposeBuffer, for_each_octet, from_octets, workspace};

/// The ciphertext is h · r and the coded message, rounded to 10 bits.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Encrypt<S> {
    /// The public keys, whose fields may be any 12 bits.
    pub public_keys: Records,
    /// The messages.
    pub messages: Records,
    /// The bits of r, and then of e if the set has one.
    pub noise: Records,
    /// Where the ciphertexts go.
    pub output: KemOutput,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for Encrypt<S> {
    warp_per_record!(warps: 4, workspace: TransposeBuffer::<HELD>::BYTES + CIPHERTEXT_BYTES);

    fn run(self, count: usize) {
        const {
            let product = CTRU.product_bound(1, 1 << KEY_BITS, CTRU.forward_bound(S::ETA as i64));
            assert!(CTRU.inverse_bound(product) + Q as i64 <= ShortField::COMPRESSED_INPUT);
        }
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        self.noise.prefetch(record, S::ENCRYPTION_NOISE_BYTES);
        self.public_keys.prefetch(record, PUBLIC_KEY_BYTES);
        self.messages.prefetch(record, 1);
        self.output.prefetch(record, CIPHERTEXT_BYTES);
        let (buffer, staged) = workspace::<Self, HELD>();
        let noise = |index: usize, octet: usize| {
            signed_binomial(Packed::load(self.noise.field(index * S::NOISE_BYTES).get(record), 2 * S::ETA, octet))
        };

        let secret = CTRU.multiplicand(CTRU.forward(buffer, from_octets(|octet| noise(0, octet))));
        let key = from_octets(|octet| Packed::load(self.public_keys.get(record), KEY_BITS, octet).signed_values());
        // The key's own factor R is the one that reducing the product takes out.
        let product = CTRU.inverse(buffer, CTRU.inner_product(&[secret], |_| NttPoly(key)), const { CTRU.scale(0) });
        for_each_octet(product, |octet, values| {
            let word = e8::encode(u32::from(self.messages.get::<u8>(record).at(octet / 2).load()) >> (4 * (octet % 2)));
            let (bit, round) = (|i: usize| word >> i & 1, |value: i32| CTRU.field.compress(value, CIPHERTEXT_BITS));
            let rounded = if S::HAS_ERROR {
                let error = noise(1, octet);
                from_fn(|i| round(values[i] + error[i] + (bit(i) * Q.div_ceil(2)) as i32))
            } else {
                from_fn(|i| round(values[i]) + (bit(i) << (CIPHERTEXT_BITS - 1)))
            };
            Packed::new(rounded, CIPHERTEXT_BITS).store(staged, octet);
        });
        sync_warp();
        self.output.finish(staged, record, [CIPHERTEXT_BYTES, SEED_BYTES]);
    }
}
