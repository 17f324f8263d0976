//! ML-KEM's hashes. H is SHA3-256, G is SHA3-512, and J and the noise's PRF are SHAKE256.

use core::array::from_fn;

use super::{Params, WRONG_HASH};
use crate::arch::{Global, Records};
use crate::constant_time::{Mask, difference};
use crate::hash::{Hashing, Lane, SEED_BYTES, SQUEEZE_BYTES, Seed, Sha3_256, Sha3_512, Shake256, Team, after_seed};
use crate::modular::Divisor;

/// Spends the seed d ‖ z (algorithms 13 and 16): ρ ‖ σ = G(d ‖ k), and z goes into the secret key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeygenSeeds<S> {
    /// d ‖ z.
    pub coins: Records,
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
    fn hash(self, team: Team) {
        let [matrix_seed, noise_seed] = Sha3_512::of_tagged(team, team.load(self.coins), [S::K as u8]).seeds();
        team.store(self.noise_seeds, noise_seed);
        team.store(self.public_keys.field(S::VECTOR_BYTES), matrix_seed);
        team.store(self.secret_keys.field(2 * S::VECTOR_BYTES), matrix_seed);
        team.store(self.secret_keys.field(S::REJECTION_KEY_AT), team.load(self.coins.field(SEED_BYTES)));
    }
}

/// The bits of noise polynomials. Its records are the polynomials, and not the operations.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ExpandNoise<S> {
    /// A seed for each operation.
    pub seeds: Records,
    /// Output: the polynomials, end to end.
    pub noise: Global<Lane>,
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

    fn hash(self, team: Team) {
        let (record, index) = self.polynomials.divide(team.record() as u32);
        let seed = self.seeds.get(record as usize).load_array();
        Shake256::of_tagged(team, seed, [(self.first_nonce + index) as u8]).squeeze(self.noise, self.bytes as usize);
    }
}

/// K ‖ r = G(m ‖ H(public key)), as in algorithm 17.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncapsSeeds<S> {
    /// m.
    pub messages: Records,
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
    fn derive(self, team: Team, keep: impl Fn(Seed) -> Seed) {
        let [key, noise_seed] = Sha3_512::of(team, team.load(self.messages), team.load(self.key_hashes)).seeds();
        team.store(self.candidates, keep(key));
        team.store(self.noise_seeds, noise_seed);
    }
}

impl<S: Params> Hashing for EncapsSeeds<S> {
    fn hash(self, team: Team) {
        self.derive(team, |key| key);
    }
}

/// As [`EncapsSeeds`], and after K comes J(z ‖ ciphertext), as in algorithm 18. Both are zero if the key is invalid.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DecapsSeeds<S> {
    /// The secret keys. A repeated one was checked when it was prepared.
    pub secret_keys: Records,
    /// The ciphertexts.
    pub ciphertexts: Records,
    /// Output: the verdict on each key.
    pub verdicts: Global<u8>,
    /// The rest.
    pub seeds: EncapsSeeds<S>,
}

impl<S: Params> DecapsSeeds<S> {
    /// A word that is zero only if the key holds the hash of its public key.
    fn hash_difference(self, team: Team) -> u32 {
        let public_key = self.secret_keys.field(S::VECTOR_BYTES).get(team.record());
        let hashes =
            [Sha3_256::of_memory(team, public_key, S::PUBLIC_KEY_BYTES).digest(), team.load(self.seeds.key_hashes)];
        let half = |first: usize| hashes.map(|hash| from_fn(|i| hash.as_flattened()[first + i]));
        [half(0), half(4)].into_iter().fold(0, |bits, [actual, stored]| bits | difference(actual, stored))
    }
}

impl<S: Params> Hashing for DecapsSeeds<S> {
    fn hash(self, team: Team) {
        // Whether the key is valid is public from here on.
        let invalid = Mask::nonzero(if self.secret_keys.is_repeated() { 0 } else { self.hash_difference(team) });
        if team.stores() {
            self.verdicts.at(team.record()).store(invalid.select(WRONG_HASH.into(), 0) as u8);
        }
        let keep = |key: Seed| invalid.select_all([[0; 2]; 4], key);
        self.seeds.derive(team, keep);

        let parts = [self.secret_keys.field(S::REJECTION_KEY_AT), self.ciphertexts].map(|part| part.get(team.record()));
        let rejection = Shake256::of_parts(team, SEED_BYTES + S::CIPHERTEXT_BYTES, after_seed(parts), |_| 0).digest();
        team.store(self.seeds.candidates.field(SEED_BYTES), keep(rejection));
    }
}
