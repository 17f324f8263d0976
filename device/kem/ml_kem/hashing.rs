//! ML-KEM's hashes. H is SHA3-256, G is SHA3-512, and J and PRF are SHAKE256.

use super::Params;
use crate::arch::{Global, Records};
use crate::hash::coins::ShortCoins;
use crate::hash::{
    Hashing, HashingWarp, KeccakWord, SEED_BYTES, SQUEEZE_BYTES, Seed, Sha3_256, Sha3_512, Shake256, after_seed,
};
use crate::math::modular::Divisor;

/// (ρ, σ) = G(d ‖ k) (algorithm 13, line 1). It also copies z into dk (algorithm 16).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct KeygenSeeds<S> {
    /// d ‖ z.
    pub coins: ShortCoins,
    /// Output: ek, of which this writes ρ.
    pub public_keys: Records,
    /// Output: dk, of which this writes ρ and z.
    pub secret_keys: Records,
    /// Output: σ.
    pub noise_seeds: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for KeygenSeeds<S> {
    fn hash(self, warp: HashingWarp) {
        let [d, z] = self.coins.draw(warp);
        warp.store(self.secret_keys.field(S::REJECTION_KEY_AT), z);
        let [rho, sigma] = Sha3_512::of_tagged(warp, d, [S::K as u8]).seeds();
        warp.store(self.noise_seeds, sigma);
        warp.store(self.public_keys.field(S::VECTOR_BYTES), rho);
        warp.store(self.secret_keys.field(2 * S::VECTOR_BYTES), rho);
    }
}

/// PRF_η(seed, N) for consecutive nonces N. Each record is the input of one polynomial, so an operation has several.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct ExpandNoise<S> {
    /// The seed of each operation: σ or r.
    pub seeds: Records,
    /// Output: the PRF outputs, end to end.
    pub noise: Global<KeccakWord>,
    /// The number of polynomials in each operation.
    pub polynomials: Divisor,
    /// N for an operation's first polynomial.
    pub first_nonce: u32,
    /// The length of each output: 64η.
    pub bytes: u32,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for ExpandNoise<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        let (record, index) = self.polynomials.divide(warp.record() as u32);
        let seed: Seed = self.seeds.get(record as usize).load_array();
        Shake256::of_tagged(warp, seed, [(self.first_nonce + index) as u8]).squeeze(self.noise, self.bytes as usize);
    }
}

/// (K, r) = G(m ‖ H(ek)) (algorithm 17, line 1, and algorithm 18, line 6).
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct EncapsSeeds<S> {
    /// m.
    pub messages: ShortCoins,
    /// H(ek).
    pub key_hashes: Records,
    /// Output: K.
    pub candidates: Records,
    /// Output: r.
    pub noise_seeds: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> EncapsSeeds<S> {
    fn derive(self, warp: HashingWarp, h: Seed) {
        let [m] = self.messages.draw(warp);
        let [k, r] = Sha3_512::of(warp, m, h).seeds();
        warp.store(self.candidates, k);
        warp.store(self.noise_seeds, r);
    }
}

impl<S: Params> Hashing for EncapsSeeds<S> {
    fn hash(self, warp: HashingWarp) {
        self.derive(warp, warp.load(self.key_hashes));
    }
}

/// H(ek). In an encapsulation the same threads then run [`EncapsSeeds`], which needs that hash.
///
/// The key's length is a compile-time constant, which saves a branch on each word of the last block.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct HashKey<S> {
    /// ek.
    pub public_keys: Records,
    /// Output: H(ek).
    pub hashes: Records,
    /// The kernel that follows in an encapsulation.
    pub seeds: EncapsSeeds<S>,
    /// Whether to run `seeds`.
    pub encapsulating: bool,
}

impl<S: Params> HashKey<S> {
    /// Computes H(ek) and nothing else.
    pub fn alone(public_keys: Records, hashes: Records) -> Self {
        Self { public_keys, hashes, ..Self::default() }
    }
}

impl<S: Params> Hashing for HashKey<S> {
    fn hash(self, warp: HashingWarp) {
        let h = Sha3_256::of_memory(warp, self.public_keys.get(warp.record()), S::PUBLIC_KEY_BYTES).digest();
        warp.store(self.hashes, h);
        if self.encapsulating {
            self.seeds.derive(warp, h);
        }
    }
}

/// K̄ = J(z ‖ c), the shared secret if c is rejected (algorithm 18, line 7).
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct RejectionSecret<S> {
    /// z.
    pub rejection_keys: Records,
    /// c.
    pub ciphertexts: Records,
    /// Output: K̄.
    pub secrets: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for RejectionSecret<S> {
    fn hash(self, warp: HashingWarp) {
        let [z, c] = [self.rejection_keys, self.ciphertexts].map(|part| part.get(warp.record()));
        let sponge = Shake256::of_parts(warp, SEED_BYTES + S::CIPHERTEXT_BYTES, after_seed([z, c]), |_| 0);
        warp.store(self.secrets, sponge.digest());
    }
}
