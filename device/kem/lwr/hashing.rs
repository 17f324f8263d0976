//! The KEM's hashes. H is SHA3-256, G is SHA3-512 and X is SHAKE128.

use super::{Params, SEED_BYTES};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Records};
use crate::hash::{Hashing, HashingWarp, KeccakWord, SQUEEZE_BYTES, Seed, Sha3_256, Sha3_512, Shake128};

/// Spends the coins d ‖ σ ‖ z: the matrix's seed is X(d), the noise is X(σ), and z goes into the secret key.
///
/// An ephemeral key has no z, and no copy of its public key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeygenSeeds<S> {
    /// The coins.
    pub coins: Records,
    /// Output: gets the matrix's seed.
    pub public_keys: Records,
    /// Output: gets the matrix's seed and z.
    pub secret_keys: Records,
    /// Output: the bits of the secret vectors, end to end.
    pub noise: Global<KeccakWord>,
    /// Whether the keys are for the key exchange.
    pub ephemeral: bool,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for KeygenSeeds<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        let coin = |index: usize| warp.load(self.coins.field(index * SEED_BYTES));
        // The matrix's seed is public from here on.
        let matrix_seed = Shake128::of(warp, coin(0), []).digest();
        warp.store(self.public_keys.field(S::ROUNDED_BYTES), matrix_seed);
        if !self.ephemeral {
            warp.store(self.secret_keys.field(S::SECRET_BYTES + S::ROUNDED_BYTES), matrix_seed);
            warp.store(self.secret_keys.field(S::REJECTION_KEY_AT), coin(2));
        }
        Shake128::of(warp, coin(1), []).squeeze(self.noise, S::NOISE_BYTES);
    }
}

/// Expands the seed in each public key into the packed matrix.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ExpandMatrix<S> {
    /// The public keys, of which only the seeds are read.
    pub public_keys: Records,
    /// Output: the matrices, end to end.
    pub matrices: Global<KeccakWord>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for ExpandMatrix<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        let seed = warp.load(self.public_keys.field(S::ROUNDED_BYTES));
        Shake128::of(warp, seed, []).squeeze(self.matrices, S::MATRIX_BYTES);
    }
}

/// The message is H(coins); then as [`DecapsSeeds`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncapsSeeds<S> {
    /// The coins.
    pub coins: Records,
    /// The rest. Here its messages are an output.
    pub seeds: DecapsSeeds<S>,
}

impl<S: Params> Hashing for EncapsSeeds<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        let message = Sha3_256::of(warp, warp.load(self.coins), []).digest();
        warp.store(self.seeds.messages, message);
        self.seeds.derive(warp, message);
    }
}

/// K ‖ σ = G(message ‖ H(public key)), and the noise is X(σ).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DecapsSeeds<S> {
    /// The messages.
    pub messages: Records,
    /// H(public key).
    pub key_hashes: Records,
    /// Output: K.
    pub pre_keys: Records,
    /// Output: the bits of the secret vectors, end to end.
    pub noise: Global<KeccakWord>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> DecapsSeeds<S> {
    fn derive(self, warp: HashingWarp, message: Seed) {
        let [pre_key, noise_seed] = Sha3_512::of(warp, message, warp.load(self.key_hashes)).seeds();
        warp.store(self.pre_keys, pre_key);
        Shake128::of(warp, noise_seed, []).squeeze(self.noise, S::NOISE_BYTES);
    }
}

impl<S: Params> Hashing for DecapsSeeds<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        self.derive(warp, warp.load(self.messages));
    }
}

/// The shared secret is H(K ‖ H(ciphertext)).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FinishEncaps<S> {
    /// K.
    pub pre_keys: Records,
    /// The ciphertexts.
    pub ciphertexts: Records,
    /// Output: the shared secrets.
    pub shared_secrets: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> FinishEncaps<S> {
    fn shared_secret(self, warp: HashingWarp, choose_key: impl FnOnce(Seed) -> Seed) -> Seed {
        let ciphertext_hash =
            Sha3_256::of_memory(warp, self.ciphertexts.get(warp.record()), S::CIPHERTEXT_BYTES).digest();
        Sha3_256::of(warp, choose_key(warp.load(self.pre_keys)), ciphertext_hash).digest()
    }
}

impl<S: Params> Hashing for FinishEncaps<S> {
    fn hash(self, warp: HashingWarp) {
        warp.store(self.shared_secrets, self.shared_secret(warp, |pre_key| pre_key));
    }
}

/// As [`FinishEncaps`], with z for K where re-encryption differed, and all zeros where the key is invalid.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FinishDecaps<S> {
    /// Not zero where re-encryption differed. Secret.
    pub differences: Global<u32>,
    /// z.
    pub rejection_keys: Records,
    /// Not zero where the secret key is invalid.
    pub verdicts: Global<u8>,
    /// The rest.
    pub finish: FinishEncaps<S>,
}

impl<S: Params> Hashing for FinishDecaps<S> {
    fn hash(self, warp: HashingWarp) {
        let secret = self.finish.shared_secret(warp, |pre_key| {
            let rejected = Mask::nonzero(self.differences.at(warp.record()).load());
            rejected.select_all(warp.load(self.rejection_keys), pre_key)
        });
        let invalid = Mask::nonzero(self.verdicts.at(warp.record()).load().into());
        warp.store(self.finish.shared_secrets, invalid.select_all([[0; 2]; 4], secret));
    }
}
