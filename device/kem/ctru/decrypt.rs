//! Dec(sk, ct): m = Decode(w), where w = c · f modulo 1024. There is no NTT modulo 1024, so the product is computed
//! either on the tensor cores or modulo two primes.

use core::array::from_fn;

use super::{CIPHERTEXT_BITS, CIPHERTEXT_BYTES, MESSAGE_BYTES, N, PER_LANE, Params, SECRET_BITS, SECRET_BYTES, e8};
use crate::arch::{Kernel, Records, Shared, WARP, lane, sync_warp, warp_per_record, warp_record, warp_workspace};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{Octet, Packed, pack_nibbles};
use crate::ntt::{
    CTRU, CTRU_SECOND, Field, ShortField, Transform, TransposeBuffer, for_each_octet, from_octets, workspace,
};
use crate::ring::module::Ring;

/// The greatest magnitude of a coefficient of f, whatever the key's bytes and for any η from 2 to 4.
const SECRET_BOUND: usize = 10;

/// m = Dec(sk, ct), with the product on the tensor cores.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Decrypt<S> {
    /// sk, of which only f is read.
    pub secret_keys: Records,
    /// ct.
    pub ciphertexts: Records,
    /// Output: m.
    pub messages: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Decrypt<S> {
    fn prefetch(self, record: usize) {
        self.ciphertexts.prefetch(record, CIPHERTEXT_BYTES);
        self.secret_keys.prefetch(record, SECRET_BYTES);
    }

    /// One octet of c.
    fn c(self, record: usize, octet: usize) -> Packed {
        Packed::load(self.ciphertexts.get(record), CIPHERTEXT_BITS, octet)
    }

    /// One octet of f.
    fn f(self, record: usize, octet: usize) -> [i32; 8] {
        const { assert!(S::SECRET_BIAS as usize <= SECRET_BOUND && 15 - S::SECRET_BIAS as usize <= SECRET_BOUND) };
        let stored = Packed::load(self.secret_keys.get(record), SECRET_BITS, octet).signed_values();
        stored.map(|nibble| S::SECRET_BIAS as i32 - nibble)
    }

    /// Writes m, given each of its nibbles in a byte of `nibbles`. The whole warp must call it.
    fn write(self, record: usize, nibbles: Shared<u8>) {
        sync_warp();
        if lane() < MESSAGE_BYTES / size_of::<u32>() {
            let word = pack_nibbles(nibbles.cast().at(lane()).load());
            self.messages.get(record).at(lane()).store(word);
        }
    }
}

/// Decodes one octet of w to its nibble of m.
fn decode(nibbles: Shared<u8>, octet: usize, w: Octet) {
    nibbles.at(octet).store(e8::decode(w) as u8);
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
        let w = Ring::Trinomial.multiply(
            workspace,
            (1, 1),
            |_, _, octet| self.c(record, octet).residues(),
            |block| SmallOctet::truncating(self.f(record, block * WARP + lane()).map(|value| value as u32)),
        );
        Ring::Trinomial.for_each(1, w, |_, octet, values| decode(workspace, octet, values));
        self.write(record, workspace);
    }
}

/// m = Dec(sk, ct), as Li, Shen and Zhao compute it: the product is taken modulo 3457 and modulo 7681, and the Chinese
/// remainder theorem lifts it to the integers.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct DecryptCrt<S>(pub Decrypt<S>);

impl<S: Params> DecryptCrt<S> {
    /// c · f modulo the transform's prime.
    fn product(
        self,
        record: usize,
        transform: &Transform<PER_LANE>,
        buffer: TransposeBuffer<PER_LANE>,
        scale: i32,
    ) -> [i32; PER_LANE] {
        let c_hat = transform.forward(buffer, from_octets(|octet| self.0.c(record, octet).signed_values()));
        let f_hat = transform.forward(buffer, from_octets(|octet| self.0.f(record, octet)));
        transform.inverse(buffer, transform.product(c_hat, f_hat), scale)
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
            (largest + first) / Q as i64 + FIELD.reduced_bound(FIELD.scaled_bound(difference)) < FIELD.prime().0 as i64
        );
    }
    let divided = const {
        let prime = FIELD.prime();
        prime.factor::<ShortField>(prime.product(prime.inverse(Q), prime.radix::<ShortField>()))
    };
    first + Q as i32 * FIELD.reduce(FIELD.multiply(second - first, divided))
}

impl<S: Params> Kernel for DecryptCrt<S> {
    warp_per_record!(warps: 4, workspace: TransposeBuffer::<PER_LANE>::BYTES + 2 * MESSAGE_BYTES);
    const REGISTERS: usize = 168;

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        self.0.prefetch(record);
        let (buffer, nibbles) = workspace::<Self, PER_LANE>();
        let first = self.product(record, CTRU, buffer, const { CTRU.scale(1) });
        let second = self.product(record, CTRU_SECOND, buffer, const { CTRU_SECOND.scale(1) });
        let w: [u32; PER_LANE] = from_fn(|i| lift(first[i], second[i]) as u32);
        for_each_octet(w, |octet, values| decode(nibbles, octet, values));
        self.0.write(record, nibbles);
    }
}
