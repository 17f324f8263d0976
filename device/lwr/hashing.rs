//! The KEM's hashes, with a thread for each record. H is SHA3-256, G is SHA3-512 and X is SHAKE128.

use super::{Params, SEED_BYTES};
use crate::arch::{Global, Kernel, Records, thread_record};
use crate::constant_time::Mask;
use crate::hash::{Lane, Seed, Sha3_256, Sha3_512, Shake128, Team, thread_per_sponge};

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
    pub noise: Global<Lane>,
    /// Whether the keys are for the key exchange.
    pub ephemeral: bool,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for KeygenSeeds<S> {
    thread_per_sponge!(squeezing);

    fn run(self, count: usize) {
        let Some(team) = Team::of::<Self>(count) else { return };
        let coin = |index: usize| team.load(self.coins.field(index * SEED_BYTES));
        // The matrix's seed is public from here on.
        let matrix_seed = Shake128::of(coin(0), []).digest();
        team.store(self.public_keys.field(S::ROUNDED_BYTES), matrix_seed);
        if !self.ephemeral {
            team.store(self.secret_keys.field(S::SECRET_BYTES + S::ROUNDED_BYTES), matrix_seed);
            team.store(self.secret_keys.field(S::REJECTION_KEY_AT), coin(2));
        }
        Shake128::of(coin(1), []).squeeze(team, self.noise, S::NOISE_BYTES);
    }
}

/// Expands the seed in each public key into the packed matrix.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ExpandMatrix<S> {
    /// The public keys, of which only the seeds are read.
    pub public_keys: Records,
    /// Output: the matrices, end to end.
    pub matrices: Global<Lane>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for ExpandMatrix<S> {
    thread_per_sponge!(squeezing);

    fn run(self, count: usize) {
        let Some(team) = Team::of::<Self>(count) else { return };
        let seed = team.load(self.public_keys.field(S::ROUNDED_BYTES));
        Shake128::of(seed, []).squeeze(team, self.matrices, S::MATRIX_BYTES);
    }
}

/// H(public key).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HashPublicKey<S> {
    /// The public keys.
    pub public_keys: Records,
    /// Output: their hashes.
    pub key_hashes: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for HashPublicKey<S> {
    thread_per_sponge!();

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record < count {
            let hash = Sha3_256::of_memory(self.public_keys.get(record), S::PUBLIC_KEY_BYTES).digest();
            self.key_hashes.get(record).store_array(hash);
        }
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

impl<S: Params> Kernel for EncapsSeeds<S> {
    thread_per_sponge!(squeezing);

    fn run(self, count: usize) {
        let Some(team) = Team::of::<Self>(count) else { return };
        let message = Sha3_256::of(team.load(self.coins), []).digest();
        team.store(self.seeds.messages, message);
        self.seeds.derive(team, message);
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
    pub noise: Global<Lane>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> DecapsSeeds<S> {
    fn derive(self, team: Team, message: Seed) {
        let [pre_key, noise_seed] = Sha3_512::of(message, team.load(self.key_hashes)).seeds();
        team.store(self.pre_keys, pre_key);
        Shake128::of(noise_seed, []).squeeze(team, self.noise, S::NOISE_BYTES);
    }
}

impl<S: Params> Kernel for DecapsSeeds<S> {
    thread_per_sponge!(squeezing);

    fn run(self, count: usize) {
        let Some(team) = Team::of::<Self>(count) else { return };
        self.derive(team, team.load(self.messages));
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
    fn shared_secret(self, record: usize, choose_key: impl FnOnce(Seed) -> Seed) -> Seed {
        let ciphertext_hash = Sha3_256::of_memory(self.ciphertexts.get(record), S::CIPHERTEXT_BYTES).digest();
        Sha3_256::of(choose_key(self.pre_keys.get(record).load_array()), ciphertext_hash).digest()
    }
}

impl<S: Params> Kernel for FinishEncaps<S> {
    thread_per_sponge!();

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record < count {
            self.shared_secrets.get(record).store_array(self.shared_secret(record, |pre_key| pre_key));
        }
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

impl<S: Params> Kernel for FinishDecaps<S> {
    thread_per_sponge!();

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record < count {
            let secret = self.finish.shared_secret(record, |pre_key| {
                let rejected = Mask::nonzero(self.differences.at(record).load());
                rejected.select_all(self.rejection_keys.get(record).load_array(), pre_key)
            });
            let invalid = Mask::nonzero(self.verdicts.at(record).load().into());
            self.finish.shared_secrets.get(record).store_array(invalid.select_all([[0; 2]; 4], secret));
        }
    }
}
