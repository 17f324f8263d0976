//! ML-KEM's launch plans.

use tensorkem_device::delivery::Delivery;
use tensorkem_device::hash::SEED_BYTES;
use tensorkem_device::key_hash::HashPublicKey;
use tensorkem_device::ml_kem::*;
use tensorkem_device::modular::Divisor;

use super::Set;
use crate::runtime::{Global, Pass, Records};
use crate::schemes::{ChunkKeys, Plans, hash_public_keys};
use crate::{KeyDefect, Method};

impl<S: Params> Set<S> {
    /// A prepared key is its tables, its matrix, its hash and the key itself.
    const PREPARED_MATRIX_AT: usize = PrepareTables::<S>::BYTES;
    const PREPARED_HASH_AT: usize = Self::PREPARED_MATRIX_AT + S::MATRIX_BYTES;
    const PREPARED_KEY_AT: usize = Self::PREPARED_HASH_AT + SEED_BYTES;

    fn sample_matrices(&self, pass: &mut Pass, public_keys: Records, matrices: Records) {
        pass.hash_over(
            pass.count() * S::K * S::K,
            SampleMatrix { public_keys, matrices: matrices.get(0), set: self.0 },
        );
    }

    fn new_matrices(&self, pass: &mut Pass, public_keys: Records) -> Records {
        let matrices = pass.public_scratch(S::MATRIX_BYTES);
        self.sample_matrices(pass, public_keys, matrices);
        matrices
    }

    /// The bits of `count` polynomials for each seed, from number `first` on.
    fn noise(&self, pass: &mut Pass, seeds: Records, eta: usize, first: usize, count: usize) -> Records {
        let (bytes, polynomials) = (packed_bytes(1, 2 * eta), Divisor::new(count));
        let noise = pass.secret_scratch(count * bytes);
        let kernel = ExpandNoise {
            seeds,
            noise: noise.get(0),
            polynomials,
            first_nonce: first as u32,
            bytes: bytes as u32,
            set: self.0,
        };
        pass.hash_over(pass.count() * count, kernel);
        noise
    }

    /// Scratch space for what the message determines, with room for so many `candidates` for the shared secret.
    fn seeds(&self, pass: &mut Pass, messages: Records, key_hashes: Records, candidates: usize) -> EncapsSeeds<S> {
        let [candidates, noise_seeds] = [candidates, 1].map(|seeds| pass.secret_scratch(seeds * SEED_BYTES));
        EncapsSeeds { messages, key_hashes, candidates, noise_seeds, set: self.0 }
    }

    fn plan_encrypt(
        &self,
        pass: &mut Pass,
        method: Method,
        keys: ChunkKeys,
        seeds: EncapsSeeds<S>,
        delivery: Delivery,
    ) {
        let [secrets, errors] = if S::ETA_1 == ETA_2 {
            let all = self.noise(pass, seeds.noise_seeds, ETA_2, 0, 2 * S::K + 1);
            [all, all.field(packed_bytes(S::K, 2 * ETA_2))]
        } else {
            [(S::ETA_1, 0, S::K), (ETA_2, S::K, S::K + 1)]
                .map(|(eta, first, count)| self.noise(pass, seeds.noise_seeds, eta, first, count))
        };
        let ciphertexts = Ciphertexts { messages: seeds.messages, secrets, errors, delivery, set: self.0 };
        let [public_keys, matrices] = match keys.prepared {
            Some(tables) if method == Method::Fused => return pass.launch(EncryptFixed { tables, ciphertexts }),
            Some(key) => [Self::PREPARED_KEY_AT, Self::PREPARED_MATRIX_AT].map(|at| Records::repeat(key.at(at))),
            None => [keys.records, self.new_matrices(pass, keys.records)],
        };
        let verdicts = pass.verdicts();
        pass.launch(EncryptEach { public_keys, matrices, verdicts, ciphertexts });
    }
}

impl<S: Params> Plans for Set<S> {
    /// They differ only in encryption under one key.
    fn methods(&self) -> &'static [Method] {
        &[Method::Ntt, Method::Fused]
    }

    fn keygen_methods(&self) -> &'static [Method] {
        &[Method::Ntt]
    }

    fn plan_keygen(&self, pass: &mut Pass, _: Method, coins: Records, public_keys: Records, secret_keys: Records) {
        let (set, noise_seeds) = (self.0, pass.secret_scratch(SEED_BYTES));
        pass.hash(KeygenSeeds { coins, public_keys, secret_keys, noise_seeds, set });
        let matrices = self.new_matrices(pass, public_keys);
        let noise = self.noise(pass, noise_seeds, S::ETA_1, 0, 2 * S::K);
        pass.launch(KeygenProduct { matrices, noise, public_keys, secret_keys, set });
        pass.hash(HashPublicKey::new(public_keys, S::PUBLIC_KEY_BYTES, secret_keys.field(S::KEY_HASH_AT)));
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
        let key_hashes = match public_keys.prepared {
            Some(key) => Records::repeat(key.at(Self::PREPARED_HASH_AT)),
            None => hash_public_keys(pass, public_keys.records, S::PUBLIC_KEY_BYTES),
        };
        let seeds = self.seeds(pass, coins, key_hashes, 1);
        pass.hash(seeds);
        let delivery = Delivery { ciphertexts, candidates: seeds.candidates, shared_secrets, comparing: false };
        self.plan_encrypt(pass, method, public_keys, seeds, delivery);
    }

    fn plan_decapsulate(
        &self,
        pass: &mut Pass,
        method: Method,
        ChunkKeys { records: secret_keys, prepared }: ChunkKeys,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let (messages, verdicts) = (pass.secret_scratch(SEED_BYTES), pass.verdicts());
        let seeds = self.seeds(pass, messages, secret_keys.field(S::KEY_HASH_AT), 2);
        pass.launch(Decrypt { secret_keys, ciphertexts, messages, set: self.0 });
        pass.hash(DecapsSeeds { secret_keys, ciphertexts, verdicts, seeds });
        let delivery = Delivery { ciphertexts, candidates: seeds.candidates, shared_secrets, comparing: true };
        self.plan_encrypt(
            pass,
            method,
            ChunkKeys { records: secret_keys.field(S::VECTOR_BYTES), prepared },
            seeds,
            delivery,
        );
    }

    fn prepared_bytes(&self) -> usize {
        Self::PREPARED_KEY_AT + S::PUBLIC_KEY_BYTES
    }

    fn plan_prepare(&self, pass: &mut Pass, public_key: Global<u8>, prepared: Global<u8>) {
        let public_keys = Records::repeat(public_key);
        let [matrix, key_hash, copy] = [Self::PREPARED_MATRIX_AT, Self::PREPARED_HASH_AT, Self::PREPARED_KEY_AT]
            .map(|at| Records::repeat(prepared.at(at)));
        pass.copy(public_keys, copy, S::PUBLIC_KEY_BYTES);
        pass.hash(HashPublicKey::new(public_keys, S::PUBLIC_KEY_BYTES, key_hash));
        self.sample_matrices(pass, public_keys, matrix);
        let tables = PrepareTables { public_key, matrix: matrix.get(0), tables: prepared, set: self.0 };
        pass.launch_over(PrepareTables::<S>::TABLES, tables);
    }

    fn defect(&self, verdict: u8) -> Option<KeyDefect> {
        match verdict {
            NOT_REDUCED => Some(KeyDefect::CoefficientNotReduced),
            WRONG_HASH => Some(KeyDefect::HashMismatch),
            _ => None,
        }
    }
}
