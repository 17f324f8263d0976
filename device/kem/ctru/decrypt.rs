//! The inner decryption: the ciphertext times f modulo 1024, decoded. That modulus has no transform.

use core::array::from_fn;

use super::{CIPHERTEXT_BITS, CIPHERTEXT_BYTES, HELD, MESSAGE_BYTES, N, Params, SECRET_BITS, SECRET_BYTES, e8};
use crate::arch::{
    Kernel, Records, Shared, WARP, lane, permute_bytes, sync_warp, warp_per_record, warp_record, warp_workspace,
};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{Octet, Packed};
use crate::ntt::{
    CTRU, CTRU_SECOND, Field, ShortField, Transform, TransposeBuffer, for_each_octet, from_octets, workspace,
};
use crate::ring::module::Ring;

/// The greatest magnitude of a coefficient of f, whatever the key's bytes and for any η from 2 to 4.
const SECRET_BOUND: usize = 10;

/// Multiplies on the tensor cores.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Decrypt<S> {
    /// The secret keys.
    pub secret_keys: Records,
    /// The ciphertexts.
    pub ciphertexts: Records,
    /// Output: the messages.
    pub messages: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Decrypt<S> {
    fn prefetch(self, record: usize) {
        self.ciphertexts.prefetch(record, CIPHERTEXT_BYTES);
        self.secret_keys.prefetch(record, SECRET_BYTES);
    }

    fn ciphertext(self, record: usize, octet: usize) -> Packed {
        Packed::load(self.ciphertexts.get(record), CIPHERTEXT_BITS, octet)
    }

    fn secret(self, record: usize, octet: usize) -> [i32; 8] {
        const { assert!(S::SECRET_BIAS as usize <= SECRET_BOUND && 15 - S::SECRET_BIAS as usize <= SECRET_BOUND) };
        let stored = Packed::load(self.secret_keys.get(record), SECRET_BITS, octet).signed_values();
        stored.map(|lack| S::SECRET_BIAS as i32 - lack)
    }

    /// Has the warp write the message, from `nibbles`, which holds each in a byte.
    fn write(self, record: usize, nibbles: Shared<u8>) {
        sync_warp();
        if lane() < MESSAGE_BYTES / size_of::<u32>() {
            let [low, high] = nibbles.cast::<[u32; 2]>().at(lane()).load().map(|word| word | word >> 4);
            self.messages.get(record).at(lane()).store(permute_bytes(low, high, 0x6420));
        }
    }
}

fn decode(nibbles: Shared<u8>, octet: usize, values: Octet) {
    nibbles.at(octet).store(e8::decode(values) as u8);
}

impl<S: Params> Kernel for Decrypt<S> {
    warp_per_record!(warps: 4, workspace: Ring::Trinomial.workspace_bytes(1));
    const REGISTERS: usize = 96;

    fn run(self, count: usize) {
        const { assert!(Ring::Trinomial.is_exact(1, SECRET_BOUND)) };
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        self.prefetch(record);
        let workspace = warp_workspace::<Self>();
        let product = Ring::Trinomial.multiply(
            workspace,
            (1, 1),
            |_, _, octet| self.ciphertext(record, octet).residues(),
            |block| SmallOctet::truncating(self.secret(record, block * WARP + lane()).map(|value| value as u32)),
        );
        Ring::Trinomial.for_each(1, product, |_, octet, values| decode(workspace, octet, values));
        self.write(record, workspace);
    }
}

/// Multiplies modulo 3457 and modulo 7681, and lifts the two to the integers, as Li, Shen and Zhao do.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DecryptCrt<S>(pub Decrypt<S>);

impl<S: Params> DecryptCrt<S> {
    fn product(
        self,
        record: usize,
        transform: &Transform<HELD>,
        buffer: TransposeBuffer<HELD>,
        scale: i32,
    ) -> [i32; HELD] {
        let ciphertext =
            transform.forward(buffer, from_octets(|octet| self.0.ciphertext(record, octet).signed_values()));
        let secret = transform.forward(buffer, from_octets(|octet| self.0.secret(record, octet)));
        transform.inverse(buffer, transform.product(ciphertext, secret), scale)
    }
}

/// The integer with these residues: `first` + 3457 · t, where t is the centred (`second` − `first`) / 3457 modulo 7681.
fn lift(first: i32, second: i32) -> i32 {
    const Q: u32 = CTRU.field.prime().0;
    const FIELD: ShortField = CTRU_SECOND.field;
    const {
        let first = CTRU.inverse_bound(CTRU.whole_product_bound());
        let difference = first + CTRU_SECOND.inverse_bound(CTRU_SECOND.whole_product_bound());
        // A coefficient of the product has at most 3n/2 terms. The true t and the one found then differ by less than 7681.
        let largest = ((3 * N / 2 * SECRET_BOUND) as i64) << CIPHERTEXT_BITS;
        assert!(
            (largest + first) / Q as i64 + FIELD.montgomery_bound(FIELD.scaled_bound(difference))
                < FIELD.prime().0 as i64
        );
    }
    let divided = const {
        let prime = FIELD.prime();
        prime.factor::<ShortField>(prime.product(prime.inverse(Q), prime.radix::<ShortField>()))
    };
    first + Q as i32 * FIELD.montgomery(FIELD.multiply(second - first, divided))
}

impl<S: Params> Kernel for DecryptCrt<S> {
    warp_per_record!(warps: 4, workspace: TransposeBuffer::<HELD>::BYTES + 2 * MESSAGE_BYTES);
    const REGISTERS: usize = 168;

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        self.0.prefetch(record);
        let (buffer, nibbles) = workspace::<Self, HELD>();
        let first = self.product(record, CTRU, buffer, const { CTRU.scale(1) });
        let second = self.product(record, CTRU_SECOND, buffer, const { CTRU_SECOND.scale(1) });
        let product: [u32; HELD] = from_fn(|i| lift(first[i], second[i]) as u32);
        for_each_octet(product, |octet, values| decode(nibbles, octet, values));
        self.0.write(record, nibbles);
    }
}
