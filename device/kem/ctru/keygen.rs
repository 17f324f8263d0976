//! Key generation: h = g/f, slot by slot, and another f in the rare case that it has no inverse.

use core::array::from_fn;

use super::{HELD, KEY_BITS, PUBLIC_KEY_BYTES, Params, Q, REJECTION_KEY_AT, SECRET_BITS, SECRET_BYTES};
use crate::arch::{
    Kernel, Records, Shared, declassify, lane, or_across_warp, rolled, sync_warp, warp_per_record, warp_record,
};
use crate::codec::packing::Packed;
use crate::codec::staging::{copy_in, copy_out};
use crate::hash::{HashingWarp, KeccakWord, Seed, Sha3_512, Shake128};
use crate::math::sampling::signed_binomial;
use crate::ntt::{CTRU, Field, Multiplicand, NttPoly, TransposeBuffer, for_each_octet, from_octets, workspace};

/// NttPoly that a lane holds.
const SLOTS: usize = HELD / 2;

/// Lanes in a block of SHAKE128.
const RATE: usize = 21;

/// Samples f and g, and writes h to the public key and f ‖ h to the secret key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Keygen<S> {
    /// The coins, which start with the seed d.
    pub coins: Records,
    /// The bits of f and g that d gives.
    pub noise: Records,
    /// Output: the public keys.
    pub public_keys: Records,
    /// Output: the secret keys.
    pub secret_keys: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Keygen<S> {
    const NOISE_BLOCKS: usize = (2 * S::NOISE_BYTES).div_ceil(RATE * size_of::<KeccakWord>());
    const NOISE_SPACE: usize = (Self::NOISE_BLOCKS * RATE * size_of::<KeccakWord>()).next_multiple_of(16);

    /// Polynomial number `index` of the noise.
    fn sample(noise: Shared<u8>, index: usize) -> [i32; HELD] {
        let word = |place: usize| noise.at(index * S::NOISE_BYTES).cast().at(place).load();
        from_octets(|octet| signed_binomial(Packed::read(word, 2 * S::ETA, octet)))
    }

    /// Replaces `noise` by that of attempt number `attempt`, whose seed is d after as many rounds of SHA3-512.
    fn resample(self, record: usize, attempt: usize, noise: Shared<KeccakWord>) {
        let (warp, first): (_, Seed) = (HashingWarp::on_one(record), self.coins.get(record).load_array());
        let seed = rolled(attempt).fold(first, |seed, _| Sha3_512::of(warp, seed, []).digest());
        let mut sponge = Shake128::of(warp, seed, []);
        for block in rolled(Self::NOISE_BLOCKS) {
            let squeezed = sponge.next_block();
            if warp.stores() {
                (0..RATE).for_each(|i| noise.at(block * RATE + i).store(squeezed[i]));
            }
        }
    }
}

impl<S: Params> Kernel for Keygen<S> {
    warp_per_record!(warps: 4, workspace: TransposeBuffer::<HELD>::BYTES + REJECTION_KEY_AT + Self::NOISE_SPACE);

    fn run(self, count: usize) {
        const {
            let transformed = CTRU.forward_bound(S::SECRET_BIAS as i64);
            let product = CTRU.product_bound(1, transformed, transformed);
            // So no later product is larger than the first.
            assert!(CTRU.field.montgomery_bound(product * product) <= product);
            CTRU.field.barrett_bound(product);
        }
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        let (buffer, staged) = workspace::<Self, HELD>();
        let noise = staged.at(REJECTION_KEY_AT);
        copy_in(self.noise.get(record), noise, 2 * S::NOISE_BYTES);

        let mut attempt = 0;
        let divisor = loop {
            sync_warp();
            let mut secret = Self::sample(noise, 0).map(|value| 2 * value);
            secret[0] += i32::from(lane() == 0);
            for_each_octet(secret, |octet, values| {
                Packed::new(values.map(|value| (S::SECRET_BIAS as i32 - value) as u32), SECRET_BITS)
                    .store(staged, octet);
            });
            let divisor = Denominator::new(CTRU.forward(buffer, secret));
            // One f in 31,100 is discarded. That it was is public, and says nothing of the f that is kept.
            if declassify(or_across_warp(divisor.has_zero_slot().into())) == 0 {
                break divisor;
            }
            attempt += 1;
            self.resample(record, attempt, noise.cast());
        };
        let public =
            divisor.divide(CTRU.forward(buffer, Self::sample(noise, 1))).map(|value| CTRU.field.residue(value));
        for_each_octet(public, |octet, values| Packed::new(values, KEY_BITS).store(staged.at(SECRET_BYTES), octet));
        sync_warp();
        copy_out(staged, self.secret_keys.get(record), REJECTION_KEY_AT);
        copy_out(staged.at(SECRET_BYTES), self.public_keys.get(record), PUBLIC_KEY_BYTES);
    }
}

/// A lane's slots of f, to divide by. The inverse of a + b · x is its conjugate a − b · x over its norm a² − γ · b².
struct Denominator {
    conjugate: Multiplicand<HELD>,
    norms: [i32; SLOTS],
    /// The product of the norms up to each, so that one exponentiation inverts them all.
    running: [i32; SLOTS],
}

impl Denominator {
    fn new(slots: NttPoly<HELD>) -> Self {
        let conjugate = CTRU.multiplicand(NttPoly(from_fn(|i| if i % 2 == 0 { slots.0[i] } else { -slots.0[i] })));
        let product = CTRU.inner_product(&[conjugate], |_| slots).0;
        let norms: [i32; SLOTS] = from_fn(|slot| product[2 * slot]);
        let mut running = norms;
        (1..SLOTS).for_each(|slot| running[slot] = CTRU.field.multiply(running[slot - 1], norms[slot]));
        Self { conjugate, norms, running }
    }

    fn has_zero_slot(&self) -> bool {
        CTRU.field.residue(self.running[SLOTS - 1]) == 0
    }

    /// R · `numerator` / f, as the public key holds it: the norms carry 1/R, so their inverses carry R³.
    fn divide(self, numerator: NttPoly<HELD>) -> [i32; HELD] {
        let (field, all) = (CTRU.field, self.running[SLOTS - 1]);
        let mut inverse = (0..(Q - 2).ilog2()).rev().fold(all, |power, bit| {
            let square = field.multiply(power, power);
            if (Q - 2) >> bit & 1 == 1 { field.multiply(square, all) } else { square }
        });
        let mut inverses = [0; SLOTS];
        for slot in (0..SLOTS).rev() {
            inverses[slot] = if slot > 0 { field.multiply(inverse, self.running[slot - 1]) } else { inverse };
            inverse = field.multiply(inverse, self.norms[slot]);
        }
        let product = CTRU.inner_product(&[self.conjugate], |_| numerator).0;
        from_fn(|i| field.multiply(product[i], inverses[i / 2]))
    }
}
