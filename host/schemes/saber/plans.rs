//! Saber's launch plans.

use tensorkem_device::ring::fixed::Table;
use tensorkem_device::saber::*;

use super::Set;
use crate::KeyDefect;
use crate::runtime::{Global, Pass, Records};
use crate::schemes::Plans;

impl<S: Params> Set<S> {
    /// A prepared key is its tables, and then its hash.
    const TABLES_BYTES: usize = PrepareTables::<S>::TABLES * size_of::<Table>();

    fn expand_matrices(&self, pass: &mut Pass, public_keys: Records) -> Global<u8> {
        let matrices = pass.public_scratch(S::MATRIX_BYTES).get(0);
        pass.launch(ExpandMatrix { public_keys, matrices, set: self.0 });
        matrices.cast()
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

    /// Encrypts into `records` or, given `differences`, compares with them.
    fn plan_encrypt(
        &self,
        pass: &mut Pass,
        (public_keys, prepared): (Records, Option<Global<u8>>),
        seeds: DecapsSeeds<S>,
        records: Records,
        differences: Option<Global<u32>>,
    ) {
        let ciphertexts = Ciphertexts {
            messages: seeds.messages,
            noise: seeds.noise.cast(),
            records,
            differences: differences.unwrap_or(Global::new(0)),
            comparing: differences.is_some(),
            set: self.0,
        };
        if let Some(prepared) = prepared {
            pass.launch(EncryptFixed { tables: prepared.cast(), ciphertexts });
        } else {
            let matrices = self.expand_matrices(pass, public_keys);
            pass.launch(EncryptEach { public_keys, matrices, ciphertexts });
        }
    }
}

impl<S: Params> Plans for Set<S> {
    fn plan_keygen(&self, pass: &mut Pass, coins: Records, public_keys: Records, secret_keys: Records) {
        let (set, noise) = (self.0, pass.secret_scratch(S::NOISE_BYTES).get(0));
        pass.launch(KeygenSeeds { coins, public_keys, secret_keys, noise, set });
        let matrices = self.expand_matrices(pass, public_keys);
        pass.launch(KeygenProduct { matrices, noise: noise.cast(), public_keys, secret_keys, set });
        pass.launch(HashPublicKey { public_keys, key_hashes: secret_keys.field(S::KEY_HASH_AT), set });
    }

    fn plan_encapsulate(
        &self,
        pass: &mut Pass,
        public_keys: Records,
        prepared: Option<Global<u8>>,
        coins: Records,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let key_hashes = prepared.map(|key| Records::repeat(key.at(Self::TABLES_BYTES))).unwrap_or_else(|| {
            let key_hashes = pass.public_scratch(SEED_BYTES);
            pass.launch(HashPublicKey { public_keys, key_hashes, set: self.0 });
            key_hashes
        });
        let seeds = self.seeds(pass, key_hashes);
        pass.launch(EncapsSeeds { coins, seeds });
        self.plan_encrypt(pass, (public_keys, prepared), seeds, ciphertexts, None);
        pass.launch(FinishEncaps { pre_keys: seeds.pre_keys, ciphertexts, shared_secrets, set: self.0 });
    }

    fn plan_decapsulate(
        &self,
        pass: &mut Pass,
        secret_keys: Records,
        prepared: Option<Global<u8>>,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let (set, verdicts) = (self.0, pass.verdicts());
        let seeds = self.seeds(pass, secret_keys.field(S::KEY_HASH_AT));
        let differences = pass.secret_scratch(size_of::<u32>()).get(0);
        pass.launch(Decrypt { secret_keys, ciphertexts, messages: seeds.messages, verdicts, set });
        pass.launch(seeds);
        self.plan_encrypt(pass, (secret_keys.field(S::PUBLIC_KEY_AT), prepared), seeds, ciphertexts, Some(differences));
        let finish = FinishEncaps { pre_keys: seeds.pre_keys, ciphertexts, shared_secrets, set };
        pass.launch(FinishDecaps {
            differences,
            rejection_keys: secret_keys.field(S::REJECTION_KEY_AT),
            verdicts,
            finish,
        });
    }

    fn prepared_bytes(&self) -> usize {
        Self::TABLES_BYTES + SEED_BYTES
    }

    fn plan_prepare(&self, pass: &mut Pass, public_key: Global<u8>, prepared: Global<u8>) {
        let (set, public_keys) = (self.0, Records::repeat(public_key));
        let matrix = self.expand_matrices(pass, public_keys);
        pass.launch_over(
            PrepareTables::<S>::TABLES,
            PrepareTables { public_key, matrix, tables: prepared.cast(), set },
        );
        pass.launch(HashPublicKey { public_keys, key_hashes: Records::repeat(prepared.at(Self::TABLES_BYTES)), set });
    }

    fn defect(&self, verdict: u8) -> Option<KeyDefect> {
        (verdict == SECRET_OUT_OF_RANGE).then_some(KeyDefect::SecretOutOfRange)
    }
}
