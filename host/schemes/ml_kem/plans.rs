//! ML-KEM's launch plans.

use std::ops::Range;

use tensorkem_device::hash::coins::ShortCoins;
use tensorkem_device::hash::{BlockRange, Hashing, SEED_BYTES, ThreadsPerSponge};
use tensorkem_device::kem::ml_kem::*;
use tensorkem_device::kem::output::KemOutput;
use tensorkem_device::math::modular::Divisor;

use super::Set;
use crate::data::{ChunkKeys, Expansion, KemPlans, KeyPlans, KeySource, Method};
use crate::runtime::{CommandList, Global, Records, Rows};

/// What encryption needs of a chunk's public keys. Its kernels read the rows of a table where they are, because
/// gathering them would take almost half as long as the operation.
#[derive(Clone, Copy)]
struct ExpandedKeys {
    public_keys: Rows,
    matrices: Rows,
    /// Those of a prepared key.
    tables: Option<Global<u8>>,
}

/// The hashes of one launch.
#[derive(Default)]
struct SideBySide<S> {
    key_hashes: Option<HashKey<S>>,
    rejections: Option<RejectionSecret<S>>,
    matrices: Option<SampleMatrix<S>>,
    /// With the polynomials of each record.
    noise: Option<(ExpandNoise<S>, usize)>,
}

impl<S: Params> Set<S> {
    /// The long hashes, of keys and of ciphertexts, get as many threads for each sponge as ends them soonest, and the
    /// short ones share what is left.
    fn hash_side_by_side(
        &self,
        commands: &mut CommandList,
        SideBySide { key_hashes, rejections, matrices, noise }: SideBySide<S>,
    ) {
        fn part<K: Hashing + Default, const WARPS: usize>(
            kernel: Option<K>,
            count: usize,
            threads: ThreadsPerSponge,
        ) -> BlockRange<K, WARPS> {
            kernel.map_or_else(BlockRange::default, |kernel| BlockRange::new(kernel, count, threads))
        }
        let (count, (noise, polynomials)) = (commands.count(), noise.unzip());
        let long = count * (usize::from(key_hashes.is_some()) + usize::from(rejections.is_some()));
        let [entries, polynomials] = [matrices.map(|_| S::K * S::K), polynomials].map(|each| count * each.unwrap_or(0));
        let all = long + entries + polynomials;
        let for_short = match commands.threads_per_sponge(all) {
            // Unless the GPU is nearly empty, whole warps would compete with the long hashes for issue slots.
            ThreadsPerSponge::Warp if long > 0 && commands.threads_per_sponge(4 * all) != ThreadsPerSponge::Warp => {
                ThreadsPerSponge::Two
            }
            threads => threads,
        };
        let for_long = match commands.threads_per_sponge(long) {
            // Beside the matrices' shared memory, an H100 has room for six threads for each sponge that may get a pair.
            // Lone threads end sooner than a block that has had to wait for room.
            ThreadsPerSponge::Two if commands.threads_per_sponge((2 * long + entries) / 6) == ThreadsPerSponge::One => {
                ThreadsPerSponge::One
            }
            threads => threads,
        };
        let hashes = IndependentHashes {
            key_hashes: part(key_hashes, count, for_long),
            rejections: part(rejections, count, for_long),
            matrices: part(matrices, entries, for_short),
            noise: part(noise, polynomials, for_short),
        };
        commands.launch_over(hashes.blocks(), hashes);
    }

    /// The hash that writes the `matrices` of `public_keys`.
    fn sample(&self, public_keys: Records, matrices: Records) -> SampleMatrix<S> {
        SampleMatrix { public_keys, matrices: matrices.get(0), set: self.0 }
    }

    /// The bits of the polynomials with these `numbers` for each seed. Any `matrices` are sampled meanwhile.
    fn noise(
        &self,
        commands: &mut CommandList,
        seeds: Records,
        eta: usize,
        numbers: Range<usize>,
        matrices: Option<SampleMatrix<S>>,
    ) -> Records {
        let (bytes, count) = (packed_bytes(1, 2 * eta), numbers.len());
        let noise = commands.secret_scratch(count * bytes);
        let kernel = ExpandNoise {
            seeds,
            noise: noise.get(0),
            polynomials: Divisor::new(count),
            first_nonce: numbers.start as u32,
            bytes: bytes as u32,
            set: self.0,
        };
        self.hash_side_by_side(commands, SideBySide { matrices, noise: Some((kernel, count)), ..Default::default() });
        noise
    }

    /// Scratch space for the expansion of `public_keys`, and the hashes that write it.
    fn expanding(&self, commands: &mut CommandList, public_keys: Records) -> (Expansion, SideBySide<S>) {
        let [hashes, matrices] = [SEED_BYTES, S::MATRIX_BYTES].map(|bytes| commands.public_scratch(bytes));
        let writers = SideBySide {
            key_hashes: Some(HashKey::alone(public_keys, hashes)),
            matrices: Some(self.sample(public_keys, matrices)),
            ..Default::default()
        };
        (Expansion { hashes, matrices, ..Default::default() }, writers)
    }

    /// The public keys at `offset` in these keys, where their hashes are, and the hashing that must come first.
    fn expand(
        &self,
        commands: &mut CommandList,
        keys: KeySource,
        offset: usize,
    ) -> (ExpandedKeys, Rows, SideBySide<S>) {
        let ChunkKeys { records, expansion, tables } = keys.in_place();
        let (Expansion { hashes, matrices, .. }, writers) = match expansion {
            Some(expansion) => (expansion, SideBySide::default()),
            None => {
                let public_keys = keys.gather(commands).records.field(offset);
                let (expansion, writers) = self.expanding(commands, public_keys);
                (expansion.map(Rows::from), writers)
            }
        };
        (ExpandedKeys { public_keys: records.field(offset), matrices, tables }, hashes, writers)
    }

    /// Scratch space for what the message determines, with room for so many `candidates` for the shared secret.
    fn seeds(
        &self,
        commands: &mut CommandList,
        messages: ShortCoins,
        key_hashes: Records,
        candidates: usize,
    ) -> EncapsSeeds<S> {
        let [candidates, noise_seeds] = [candidates, 1].map(|seeds| commands.secret_scratch(seeds * SEED_BYTES));
        EncapsSeeds { messages, key_hashes, candidates, noise_seeds, set: self.0 }
    }

    /// Expands the noise that the `seeds` stand for.
    fn encryption_args(
        &self,
        commands: &mut CommandList,
        seeds: EncapsSeeds<S>,
        output: KemOutput,
    ) -> EncryptionArgs<S> {
        let [secrets, errors] = if S::ETA_1 == ETA_2 {
            let all = self.noise(commands, seeds.noise_seeds, ETA_2, 0..2 * S::K + 1, None);
            [all, all.field(packed_bytes(S::K, 2 * ETA_2))]
        } else {
            [(S::ETA_1, 0..S::K), (ETA_2, S::K..2 * S::K + 1)]
                .map(|(eta, numbers)| self.noise(commands, seeds.noise_seeds, eta, numbers, None))
        };
        EncryptionArgs { messages: seeds.messages.records, secrets, errors, output, set: self.0 }
    }

    /// Only a prepared key has tables, and it has been checked.
    fn plan_encrypt(
        &self,
        commands: &mut CommandList,
        method: Method,
        ExpandedKeys { public_keys, matrices, tables }: ExpandedKeys,
        key_hashes: [Records; 2],
        args: EncryptionArgs<S>,
    ) {
        if let Some(tables) = tables.filter(|_| method == Method::Fused) {
            return commands.launch(EncryptFixed { tables, args });
        }
        let verdicts = commands.verdicts();
        commands.launch(EncryptEach { public_keys, matrices, key_hashes, verdicts, args });
    }
}

impl<S: Params> KeyPlans for Set<S> {
    /// They differ only in encryption under one key.
    fn methods(&self) -> &'static [Method] {
        &[Method::Ntt, Method::Fused]
    }

    fn keygen_methods(&self) -> &'static [Method] {
        &[Method::Ntt]
    }

    fn plan_keygen(
        &self,
        commands: &mut CommandList,
        _: Method,
        coins: Records,
        public_keys: Records,
        secret_keys: Records,
    ) -> Expansion {
        let (set, noise_seeds) = (self.0, commands.secret_scratch(SEED_BYTES));
        let coins = commands.take_over(coins);
        commands.hash(KeygenSeeds { coins, public_keys, secret_keys, noise_seeds, set });
        let matrices = commands.public_scratch(S::MATRIX_BYTES);
        let noise = self.noise(commands, noise_seeds, S::ETA_1, 0..2 * S::K, Some(self.sample(public_keys, matrices)));
        commands.launch(KeygenProduct { matrices, noise, public_keys, secret_keys, set });
        let hash = HashKey::alone(public_keys, secret_keys.field(S::KEY_HASH_AT));
        self.hash_side_by_side(commands, SideBySide { key_hashes: Some(hash), ..Default::default() });
        Expansion { hashes: hash.hashes, matrices, ..Default::default() }
    }

    fn expansion_bytes(&self) -> Expansion<usize> {
        Expansion { hashes: SEED_BYTES, matrices: S::MATRIX_BYTES, secrets: 0 }
    }
}

impl<S: Params> KemPlans for Set<S> {
    fn plan_encapsulate(
        &self,
        commands: &mut CommandList,
        method: Method,
        public_keys: KeySource,
        coins: Records,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let (messages, (public_keys, key_hashes, hashes)) =
            (commands.take_over(coins), self.expand(commands, public_keys, 0));
        let key_hashes = commands.gather(key_hashes, SEED_BYTES, false);
        let seeds = self.seeds(commands, messages, key_hashes, 1);
        if let Some(hash) = hashes.key_hashes {
            let key_hashes = Some(HashKey { seeds, encapsulating: true, ..hash });
            self.hash_side_by_side(commands, SideBySide { key_hashes, ..hashes });
        } else {
            commands.hash(seeds);
        }
        let output = KemOutput { ciphertexts, candidates: seeds.candidates, shared_secrets, comparing: false };
        let args = self.encryption_args(commands, seeds, output);
        self.plan_encrypt(commands, method, public_keys, Default::default(), args);
    }

    fn plan_decapsulate(
        &self,
        commands: &mut CommandList,
        method: Method,
        keys: KeySource,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let (set, messages) = (self.0, commands.secret_scratch(SEED_BYTES));
        let (public_keys, actual_hashes, hashes) = self.expand(commands, keys, S::VECTOR_BYTES);
        let secret_keys = keys.in_place().records;
        // dk ends with h ‖ z. The h of a key that has been checked is the actual hash.
        let stored_hashes = commands.gather(secret_keys.field(S::KEY_HASH_AT), 2 * SEED_BYTES, true);
        let (rejection_keys, actual_hashes) =
            (stored_hashes.field(SEED_BYTES), actual_hashes.as_records().unwrap_or(stored_hashes));
        let seeds = self.seeds(commands, ShortCoins::given(messages), stored_hashes, 2);
        let rejection =
            RejectionSecret { rejection_keys, ciphertexts, secrets: seeds.candidates.field(SEED_BYTES), set };
        self.hash_side_by_side(commands, SideBySide { rejections: Some(rejection), ..hashes });
        let output = KemOutput { ciphertexts, candidates: seeds.candidates, shared_secrets, comparing: true };
        let args = commands.beside_last_launch(|commands| {
            commands.launch(Decrypt { secret_keys, ciphertexts, messages, set });
            commands.hash(seeds);
            self.encryption_args(commands, seeds, output)
        });
        self.plan_encrypt(commands, method, public_keys, [stored_hashes, actual_hashes], args);
    }

    fn plan_expansion(&self, commands: &mut CommandList, public_keys: Records) -> Expansion {
        let (expansion, writers) = self.expanding(commands, public_keys);
        self.hash_side_by_side(commands, writers);
        expansion
    }

    fn tables_bytes(&self) -> usize {
        PrepareTables::<S>::BYTES
    }

    fn plan_tables(&self, commands: &mut CommandList, public_key: Global<u8>, matrix: Global<u8>, tables: Global<u8>) {
        commands.launch_over(PrepareTables::<S>::TABLES, PrepareTables { public_key, matrix, tables, set: self.0 });
    }
}
