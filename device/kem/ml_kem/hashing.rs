//! ML-KEM's hashes. H is SHA3-256, G is SHA3-512, and J and the noise's PRF are SHAKE256.

use core::array::from_fn;

use super::Params;
use crate::arch::constant_time::{Mask, difference};
use crate::arch::{Global, Records};
use crate::hash::coins::ShortCoins;
use crate::hash::{
    Hashing, HashingWarp, KeccakWord, SEED_BYTES, SQUEEZE_BYTES, Seed, Sha3_256, Sha3_512, Shake256, after_seed,
};
use crate::kem::verdict::WRONG_HASH;
use crate::math::modular::Divisor;

/// Spends the seed d ‖ z (algorithms 13 and 16): ρ ‖ σ = G(d ‖ k), and z goes into the secret key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeygenSeeds<S> {
    /// d ‖ z.
    pub coins: ShortCoins,
    /// Output: gets ρ.
    pub public_keys: Records,
    /// Output: gets ρ and z.
    pub secret_keys: Records,
    /// Output: σ.
    pub noise_seeds: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for KeygenSeeds<S> {
    fn hash(self, warp: HashingWarp) {
        let [seed, rejection_key] = self.coins.draw(warp);
        warp.store(self.secret_keys.field(S::REJECTION_KEY_AT), rejection_key);
        let [matrix_seed, noise_seed] = Sha3_512::of_tagged(warp, seed, [S::K as u8]).seeds();
        warp.store(self.noise_seeds, noise_seed);
        warp.store(self.public_keys.field(S::VECTOR_BYTES), matrix_seed);
        warp.store(self.secret_keys.field(2 * S::VECTOR_BYTES), matrix_seed);
    }
}

/// The bits of noise polynomials. Its records are the polynomials, and not the operations.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ExpandNoise<S> {
    /// A seed for each operation.
    pub seeds: Records,
    /// Output: the polynomials, end to end.
    pub noise: Global<KeccakWord>,
    /// How many each operation has.
    pub polynomials: Divisor,
    /// The number by which the PRF tells the first from the others.
    pub first_nonce: u32,
    /// The length of each.
    pub bytes: u32,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for ExpandNoise<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        let (record, index) = self.polynomials.divide(warp.record() as u32);
        let seed = self.seeds.get(record as usize).load_array();
        Shake256::of_tagged(warp, seed, [(self.first_nonce + index) as u8]).squeeze(self.noise, self.bytes as usize);
    }
}

/// K ‖ r = G(m ‖ H(public key)), as in algorithm 17.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct EncapsSeeds<S> {
    /// m.
    pub messages: ShortCoins,
    /// H(public key).
    pub key_hashes: Records,
    /// Output: K.
    pub candidates: Records,
    /// Output: r.
    pub noise_seeds: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> EncapsSeeds<S> {
    fn encapsulate(self, warp: HashingWarp, key_hash: Seed) {
        let [message] = self.messages.draw(warp);
        self.derive(warp, [message, key_hash], |key| key);
    }

    fn derive(self, warp: HashingWarp, [message, key_hash]: [Seed; 2], keep: impl Fn(Seed) -> Seed) {
        let [key, noise_seed] = Sha3_512::of(warp, message, key_hash).seeds();
        warp.store(self.candidates, keep(key));
        warp.store(self.noise_seeds, noise_seed);
    }
}

impl<S: Params> Hashing for EncapsSeeds<S> {
    fn hash(self, warp: HashingWarp) {
        self.encapsulate(warp, warp.load(self.key_hashes));
    }
}

/// H(public key) and, in an encapsulation, the [`EncapsSeeds`] that wait for it. The key's length is a constant, which
/// spares the last block a branch for each lane.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct HashKey<S> {
    /// The public keys.
    pub public_keys: Records,
    /// Output: their hashes.
    pub hashes: Records,
    /// What the same sponges go on to, in an encapsulation.
    pub seeds: EncapsSeeds<S>,
    /// Whether it is one.
    pub encapsulating: bool,
}

impl<S: Params> HashKey<S> {
    /// For the hashes and nothing more.
    pub fn alone(public_keys: Records, hashes: Records) -> Self {
        Self { public_keys, hashes, ..Self::default() }
    }
}

impl<S: Params> Hashing for HashKey<S> {
    fn hash(self, warp: HashingWarp) {
        let hash = Sha3_256::of_memory(warp, self.public_keys.get(warp.record()), S::PUBLIC_KEY_BYTES).digest();
        warp.store(self.hashes, hash);
        if self.encapsulating {
            self.seeds.encapsulate(warp, hash);
        }
    }
}

/// J(z ‖ ciphertext), the shared secret of a ciphertext that is rejected (algorithm 18).
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct RejectionSecret<S> {
    /// z.
    pub rejection_keys: Records,
    /// The ciphertexts.
    pub ciphertexts: Records,
    /// Output: the secrets.
    pub secrets: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for RejectionSecret<S> {
    fn hash(self, warp: HashingWarp) {
        let parts = [self.rejection_keys, self.ciphertexts].map(|part| part.get(warp.record()));
        let sponge = Shake256::of_parts(warp, SEED_BYTES + S::CIPHERTEXT_BYTES, after_seed(parts), |_| 0);
        warp.store(self.secrets, sponge.digest());
    }
}

/// As [`EncapsSeeds`], and after K comes the [`RejectionSecret`]. Both are zero if the key is invalid (section 7.3).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DecapsSeeds<S> {
    /// H of the public key in each secret key, which must be the hash that it holds.
    pub actual_hashes: Records,
    /// The rejection secrets.
    pub rejections: Records,
    /// Output: the verdict on each key.
    pub verdicts: Global<u8>,
    /// The rest.
    pub seeds: EncapsSeeds<S>,
}

impl<S: Params> Hashing for DecapsSeeds<S> {
    fn hash(self, warp: HashingWarp) {
        let hashes = [self.actual_hashes, self.seeds.key_hashes].map(|hashes| warp.load(hashes));
        let half = |first: usize| hashes.map(|hash| from_fn(|i| hash.as_flattened()[first + i]));
        let bits = [half(0), half(4)].into_iter().fold(0, |bits, [actual, stored]| bits | difference(actual, stored));
        // Whether the key is valid is public from here on.
        let invalid = Mask::nonzero(bits);
        if warp.stores() {
            self.verdicts.at(warp.record()).store(invalid.select(WRONG_HASH.into(), 0) as u8);
        }
        let keep = |key: Seed| invalid.select_all([[0; 2]; 4], key);
        warp.store(self.seeds.candidates.field(SEED_BYTES), keep(warp.load(self.rejections)));
        self.seeds.derive(warp, [warp.load(self.seeds.messages.records), hashes[1]], keep);
    }
}
