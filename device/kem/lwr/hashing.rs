//! The KEM's hashes. H is SHA3-256, G is SHA3-512 and X is SHAKE128.

use super::{Params, SEED_BYTES};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Records};
use crate::hash::{Hashing, HashingWarp, KeccakWord, SQUEEZE_BYTES, Seed, Sha3_256, Sha3_512, Shake128};

/// The hashes of KeyGen: ρ = X(d), and X(σ), from which s is sampled. It also copies z into sk.
///
/// An ephemeral key has no z, and no copy of its public key.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct KeygenSeeds<S> {
    /// d ‖ σ ‖ z.
    pub coins: Records,
    /// Output: pk, of which this writes ρ.
    pub public_keys: Records,
    /// Output: sk, of which this writes ρ and z.
    pub secret_keys: Records,
    /// Output: X(σ) for each record, end to end.
    pub noise: Global<KeccakWord>,
    /// Whether the keys are for the key exchange.
    pub ephemeral: bool,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for KeygenSeeds<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        let [d, sigma, z] = [0, 1, 2].map(|index| self.coins.field(index * SEED_BYTES));
        // ρ is public from here on.
        let rho = Shake128::of(warp, warp.load(d), []).digest();
        warp.store(self.public_keys.field(S::ROUNDED_BYTES), rho);
        if !self.ephemeral {
            warp.store(self.secret_keys.field(S::SECRET_BYTES + S::ROUNDED_BYTES), rho);
            warp.store(self.secret_keys.field(S::REJECTION_KEY_AT), warp.load(z));
        }
        Shake128::of(warp, warp.load(sigma), []).squeeze(self.noise, S::NOISE_BYTES);
    }
}

/// A = Matrix(ρ). It is stored as X(ρ), which is A packed at εq bits a coefficient.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ExpandMatrix<S> {
    /// pk, of which only ρ is read.
    pub public_keys: Records,
    /// Output: the matrices, end to end.
    pub matrices: Global<KeccakWord>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for ExpandMatrix<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        let rho = warp.load(self.public_keys.field(S::ROUNDED_BYTES));
        Shake128::of(warp, rho, []).squeeze(self.matrices, S::MATRIX_BYTES);
    }
}

/// The first hashes of Encaps: m = H(coins), and then those of [`DecapsSeeds`].
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct EncapsSeeds<S> {
    /// The coins.
    pub coins: Records,
    /// H(pk), and where m, K and X(σ) go.
    pub seeds: DecapsSeeds<S>,
}

impl<S: Params> Hashing for EncapsSeeds<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        let m = Sha3_256::of(warp, warp.load(self.coins), []).digest();
        warp.store(self.seeds.messages, m);
        self.seeds.derive(warp, m);
    }
}

/// K ‖ σ = G(m ‖ H(pk)), and X(σ), from which r is sampled.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct DecapsSeeds<S> {
    /// m.
    pub messages: Records,
    /// H(pk).
    pub key_hashes: Records,
    /// Output: K.
    pub pre_keys: Records,
    /// Output: X(σ) for each record, end to end.
    pub noise: Global<KeccakWord>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> DecapsSeeds<S> {
    fn derive(self, warp: HashingWarp, m: Seed) {
        let [k, sigma] = Sha3_512::of(warp, m, warp.load(self.key_hashes)).seeds();
        warp.store(self.pre_keys, k);
        Shake128::of(warp, sigma, []).squeeze(self.noise, S::NOISE_BYTES);
    }
}

impl<S: Params> Hashing for DecapsSeeds<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        self.derive(warp, warp.load(self.messages));
    }
}

/// The last step of Encaps: the shared secret is H(K ‖ H(ct)).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct FinishEncaps<S> {
    /// K.
    pub pre_keys: Records,
    /// ct.
    pub ciphertexts: Records,
    /// Output: the shared secrets.
    pub shared_secrets: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> FinishEncaps<S> {
    fn shared_secret(self, warp: HashingWarp, choose_key: impl FnOnce(Seed) -> Seed) -> Seed {
        let ct_hash = Sha3_256::of_memory(warp, self.ciphertexts.get(warp.record()), S::CIPHERTEXT_BYTES).digest();
        Sha3_256::of(warp, choose_key(warp.load(self.pre_keys)), ct_hash).digest()
    }
}

impl<S: Params> Hashing for FinishEncaps<S> {
    fn hash(self, warp: HashingWarp) {
        warp.store(self.shared_secrets, self.shared_secret(warp, |k| k));
    }
}

/// The last step of Decaps: the shared secret is H(K ‖ H(ct)), or H(z ‖ H(ct)) if re-encryption did not give ct. It is
/// all zeros if the key is invalid.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct FinishDecaps<S> {
    /// Not zero where re-encryption differed. Secret.
    pub differences: Global<u32>,
    /// z.
    pub rejection_keys: Records,
    /// Not zero where the secret key is invalid.
    pub verdicts: Global<u8>,
    /// K, ct, and where the shared secrets go.
    pub finish: FinishEncaps<S>,
}

impl<S: Params> Hashing for FinishDecaps<S> {
    fn hash(self, warp: HashingWarp) {
        let secret = self.finish.shared_secret(warp, |k| {
            let rejected = Mask::nonzero(self.differences.at(warp.record()).load());
            rejected.select_all(warp.load(self.rejection_keys), k)
        });
        let invalid = Mask::nonzero(self.verdicts.at(warp.record()).load().into());
        warp.store(self.finish.shared_secrets, invalid.select_all([[0; 2]; 4], secret));
    }
}
