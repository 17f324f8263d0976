//! KeyGen: h = g/f, computed in the NTT domain. In the rare case that f has no inverse, it samples f and g again.

use core::array::from_fn;

use super::{KEY_BITS, PER_LANE, PUBLIC_KEY_BYTES, Params, Q, REJECTION_KEY_AT, SECRET_BITS, SECRET_BYTES};
use crate::arch::{
    Kernel, Records, Shared, declassify, lane, or_across_warp, rolled, sync_warp, warp_per_record, warp_record,
};
use crate::codec::packing::Packed;
use crate::codec::staging::{copy_in, copy_out};
use crate::hash::{HashingWarp, KeccakWord, Seed, Sha3_512, Shake128};
use crate::math::sampling::signed_binomial;
use crate::ntt::{CTRU, Field, Multiplicand, NttPoly, TransposeBuffer, for_each_octet, from_octets, workspace};

/// The NTT of a polynomial is its residues modulo 384 factors x² − γ. This is the number of them that a lane holds.
const RESIDUES: usize = PER_LANE / 2;

/// Words in a block of SHAKE128.
const RATE: usize = 21;

/// Samples f and g, and writes h to the public key and f ‖ h to the secret key.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Keygen<S> {
    /// The coins, which start with the seed d.
    pub coins: Records,
    /// X(d), from which f and g are sampled.
    pub noise: Records,
    /// Output: pk.
    pub public_keys: Records,
    /// Output: sk, of which this writes f and pk.
    pub secret_keys: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Keygen<S> {
    const NOISE_BLOCKS: usize = (2 * S::NOISE_BYTES).div_ceil(RATE * size_of::<KeccakWord>());
    const NOISE_SPACE: usize = (Self::NOISE_BLOCKS * RATE * size_of::<KeccakWord>()).next_multiple_of(16);

    /// CBD of part `index` of the SHAKE output.
    fn cbd(noise: Shared<u8>, index: usize) -> [i32; PER_LANE] {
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
    warp_per_record!(warps: 4, workspace: TransposeBuffer::<PER_LANE>::BYTES + REJECTION_KEY_AT + Self::NOISE_SPACE);

    fn run(self, count: usize) {
        const {
            let transformed = CTRU.forward_bound(S::SECRET_BIAS as i64);
            let product = CTRU.product_bound(1, transformed, transformed);
            // So no later product is larger than the first.
            assert!(CTRU.field.reduced_bound(product * product) <= product);
            CTRU.field.barrett_bound(product);
        }
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        let (buffer, sk) = workspace::<Self, PER_LANE>();
        let noise = sk.at(REJECTION_KEY_AT);
        copy_in(self.noise.get(record), noise, 2 * S::NOISE_BYTES);

        let mut attempt = 0;
        let f_hat = loop {
            sync_warp();
            // f = 1 + 2 · CBD.
            let mut f = Self::cbd(noise, 0).map(|value| 2 * value);
            f[0] += i32::from(lane() == 0);
            for_each_octet(f, |octet, values| {
                Packed::new(values.map(|value| (S::SECRET_BIAS as i32 - value) as u32), SECRET_BITS).store(sk, octet);
            });
            let f_hat = Denominator::new(CTRU.forward(buffer, f));
            // One f in 31,100 has no inverse. Discarding it is public, and reveals nothing about the f that is kept.
            if declassify(or_across_warp(f_hat.is_singular().into())) == 0 {
                break f_hat;
            }
            attempt += 1;
            self.resample(record, attempt, noise.cast());
        };
        // g = CBD, and pk = R · ĝ ∘ f̂⁻¹.
        let g_hat = CTRU.forward(buffer, Self::cbd(noise, 1));
        let pk = f_hat.divide(g_hat).map(|value| CTRU.field.residue(value));
        for_each_octet(pk, |octet, values| Packed::new(values, KEY_BITS).store(sk.at(SECRET_BYTES), octet));
        sync_warp();
        copy_out(sk, self.secret_keys.get(record), REJECTION_KEY_AT);
        copy_out(sk.at(SECRET_BYTES), self.public_keys.get(record), PUBLIC_KEY_BYTES);
    }
}

/// A lane's residues of f̂, prepared for division. The inverse of a + b · x modulo x² − γ is its conjugate a − b · x
/// divided by its norm a² − γ · b².
struct Denominator {
    conjugate: Multiplicand<PER_LANE>,
    norms: [i32; RESIDUES],
    /// The prefix products of the norms. With them, one exponentiation inverts all the norms.
    prefix_products: [i32; RESIDUES],
}

impl Denominator {
    fn new(f_hat: NttPoly<PER_LANE>) -> Self {
        let conjugate = CTRU.multiplicand(NttPoly(from_fn(|i| if i % 2 == 0 { f_hat.0[i] } else { -f_hat.0[i] })));
        let product = CTRU.inner_product(&[conjugate], |_| f_hat).0;
        let norms: [i32; RESIDUES] = from_fn(|i| product[2 * i]);
        let mut prefix_products = norms;
        (1..RESIDUES).for_each(|i| prefix_products[i] = CTRU.field.multiply(prefix_products[i - 1], norms[i]));
        Self { conjugate, norms, prefix_products }
    }

    /// Whether any of these residues is zero, so that f has no inverse.
    fn is_singular(&self) -> bool {
        CTRU.field.residue(self.prefix_products[RESIDUES - 1]) == 0
    }

    /// R · `g_hat` ∘ f̂⁻¹, as pk holds it. Each norm has a factor 1/R, so its inverse in Montgomery form has R³, and
    /// the two Montgomery products that follow leave R.
    fn divide(self, g_hat: NttPoly<PER_LANE>) -> [i32; PER_LANE] {
        let (field, all) = (CTRU.field, self.prefix_products[RESIDUES - 1]);
        let mut inverse = (0..(Q - 2).ilog2()).rev().fold(all, |power, bit| {
            let square = field.multiply(power, power);
            if (Q - 2) >> bit & 1 == 1 { field.multiply(square, all) } else { square }
        });
        let mut inverses = [0; RESIDUES];
        for i in (0..RESIDUES).rev() {
            inverses[i] = if i > 0 { field.multiply(inverse, self.prefix_products[i - 1]) } else { inverse };
            inverse = field.multiply(inverse, self.norms[i]);
        }
        let product = CTRU.inner_product(&[self.conjugate], |_| g_hat).0;
        from_fn(|i| field.multiply(product[i], inverses[i / 2]))
    }
}
