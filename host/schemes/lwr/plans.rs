//! The KEM's launch plans.

use tensorkem_device::kem::key_checks::WRONG_HASH;
use tensorkem_device::kem::key_hash::HashPublicKey;
use tensorkem_device::kem::lwr::*;

use super::{Set, listing};
use crate::runtime::{Global, Pass, Records};
use crate::schemes::key_checks::plan_key_hash_check;
use crate::schemes::unfused::{Multiplication, launch_arithmetic};
use crate::schemes::{ChunkKeys, Plans};
use crate::{KeyDefect, Method};

impl<S: Params> Set<S> {
    /// A key's expansion is its tables and its hash, and then, for the unfused methods, its matrix.
    const EXPANDED_HASH_AT: usize = PrepareTables::<S>::TABLES * S::RING.table_bytes();
    const EXPANDED_MATRIX_AT: usize = Self::EXPANDED_HASH_AT + SEED_BYTES;

    pub(super) fn hash_public_keys(pass: &mut Pass, public_keys: Records) -> Records {
        let key_hashes = pass.public_scratch(SEED_BYTES);
        pass.hash(HashPublicKey::new(public_keys, S::PUBLIC_KEY_BYTES, key_hashes));
        key_hashes
    }

    fn expand_matrices(&self, pass: &mut Pass, public_keys: Records) -> Records {
        let matrices = pass.public_scratch(S::MATRIX_BYTES);
        pass.hash(ExpandMatrix { public_keys, matrices: matrices.get(0), set: self.0 });
        matrices
    }

    /// A product modulo 2^`bits`, whose operands differ in every record.
    fn multiplication(method: Method, bits: usize) -> Multiplication {
        Multiplication { method, q: 1 << bits, bound: S::ETA as u32, fixed_wide: false, fixed_small: false }
    }

    /// Scratch space for what the message determines.
    fn seeds(&self, pass: &mut Pass, key_hashes: Records) -> DecapsSeeds<S> {
        DecapsSeeds {
            messages: pass.secret_scratch(SEED_BYTES),
            key_hashes,
            pre_keys: pass.secret_scratch(SEED_BYTES),
            noise: pass.secret_scratch(S::NOISE_BYTES).get(0),
            set: self.0,
        }
    }

    /// An `ephemeral` secret key is only s and the hash of its public key.
    pub(super) fn plan_key_pairs(
        &self,
        pass: &mut Pass,
        method: Method,
        coins: Records,
        [public_keys, secret_keys]: [Records; 2],
        ephemeral: bool,
    ) {
        let (set, noise) = (self.0, pass.secret_scratch(S::NOISE_BYTES).get(0));
        pass.hash(KeygenSeeds { coins, public_keys, secret_keys, noise, ephemeral, set });
        let matrices = self.expand_matrices(pass, public_keys).get(0);
        let product = KeygenProduct { matrices, noise: noise.cast(), public_keys, secret_keys, ephemeral, set };
        launch_arithmetic(pass, Self::multiplication(method, S::Q_BITS), product);
        let key_hashes = secret_keys.field(if ephemeral { S::SECRET_BYTES } else { S::KEY_HASH_AT });
        pass.hash(HashPublicKey::new(public_keys, S::PUBLIC_KEY_BYTES, key_hashes));
    }

    pub(super) fn plan_decrypt(pass: &mut Pass, method: Method, decrypt: Decrypt<S>) {
        let fixed_small = decrypt.secret_keys.is_repeated();
        launch_arithmetic(pass, Multiplication { fixed_small, ..Self::multiplication(method, S::P_BITS) }, decrypt);
    }

    pub(super) fn plan_encrypt(
        &self,
        pass: &mut Pass,
        method: Method,
        ChunkKeys { records: public_keys, expansion }: ChunkKeys,
        ciphertexts: Ciphertexts<S>,
    ) {
        let matrices = match expansion {
            Some(tables) if method == Method::Fused => return pass.launch(EncryptFixed { tables, ciphertexts }),
            Some(expansion) => Records::repeat(expansion.at(Self::EXPANDED_MATRIX_AT)),
            None => self.expand_matrices(pass, public_keys),
        };
        let multiplication =
            Multiplication { fixed_wide: expansion.is_some(), ..Self::multiplication(method, S::Q_BITS) };
        launch_arithmetic(pass, multiplication, EncryptEach { public_keys, matrices, ciphertexts });
    }
}

impl<S: Params> Plans for Set<S> {
    fn methods(&self) -> &'static [Method] {
        listing::<S>().methods
    }

    fn plan_keygen(&self, pass: &mut Pass, method: Method, coins: Records, public_keys: Records, secret_keys: Records) {
        self.plan_key_pairs(pass, method, coins, [public_keys, secret_keys], false);
    }

    fn plan_encapsulate(
        &self,
        pass: &mut Pass,
        method: Method,
        public_keys: ChunkKeys,
        coins: Records,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let key_hashes = match public_keys.expansion {
            Some(expansion) => Records::repeat(expansion.at(Self::EXPANDED_HASH_AT)),
            None => Self::hash_public_keys(pass, public_keys.records),
        };
        let seeds = self.seeds(pass, key_hashes);
        pass.hash(EncapsSeeds { coins, seeds });
        self.plan_encrypt(
            pass,
            method,
            public_keys,
            Ciphertexts::written(seeds.messages, seeds.noise.cast(), ciphertexts),
        );
        pass.hash(FinishEncaps { pre_keys: seeds.pre_keys, ciphertexts, shared_secrets, set: self.0 });
    }

    fn plan_decapsulate(
        &self,
        pass: &mut Pass,
        method: Method,
        ChunkKeys { records: secret_keys, expansion }: ChunkKeys,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let (set, verdicts) = (self.0, pass.verdicts());
        let seeds = self.seeds(pass, secret_keys.field(S::KEY_HASH_AT));
        let differences = pass.secret_scratch(size_of::<u32>()).get(0);
        let public_keys = ChunkKeys { records: secret_keys.field(S::SECRET_BYTES), expansion };
        let decrypt = |pass: &mut Pass, verdicts: Global<u8>| {
            let kernel = Decrypt { secret_keys, ciphertexts, messages: seeds.messages, verdicts, set };
            Self::plan_decrypt(pass, method, kernel);
        };
        // A prepared key's hash was checked when it was prepared.
        if expansion.is_some() {
            decrypt(pass, verdicts);
        } else {
            let actual = Self::hash_public_keys(pass, public_keys.records);
            plan_key_hash_check(pass, [seeds.key_hashes, actual], SEED_BYTES, decrypt);
        }
        pass.hash(seeds);
        let expected = Ciphertexts::written(seeds.messages, seeds.noise.cast(), ciphertexts);
        self.plan_encrypt(pass, method, public_keys, Ciphertexts { differences, comparing: true, ..expected });
        let finish = FinishEncaps { pre_keys: seeds.pre_keys, ciphertexts, shared_secrets, set };
        pass.hash(FinishDecaps {
            differences,
            rejection_keys: secret_keys.field(S::REJECTION_KEY_AT),
            verdicts,
            finish,
        });
    }

    fn expansion_bytes(&self) -> usize {
        Self::EXPANDED_MATRIX_AT + S::MATRIX_BYTES
    }

    fn plan_expansion(&self, pass: &mut Pass, public_key: Global<u8>, expansion: Global<u8>) {
        let (set, public_keys) = (self.0, Records::repeat(public_key));
        let [key_hashes, matrix] =
            [Self::EXPANDED_HASH_AT, Self::EXPANDED_MATRIX_AT].map(|at| Records::repeat(expansion.at(at)));
        pass.hash(ExpandMatrix { public_keys, matrices: matrix.get(0), set });
        pass.launch_over(
            PrepareTables::<S>::TABLES,
            PrepareTables { public_key, matrix: matrix.get(0), tables: expansion, set },
        );
        pass.hash(HashPublicKey::new(public_keys, S::PUBLIC_KEY_BYTES, key_hashes));
    }

    fn defect(&self, verdict: u8) -> Option<KeyDefect> {
        match verdict {
            SECRET_OUT_OF_RANGE => Some(KeyDefect::SecretOutOfRange),
            WRONG_HASH => Some(KeyDefect::HashMismatch),
            _ => None,
        }
    }
}
