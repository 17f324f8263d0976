//! FrodoKEM's launch plans.

use tensorkem_device::kem::frodo::*;
use tensorkem_device::kem::key_checks::WRONG_HASH;
use tensorkem_device::math::modular::Radices;

use super::Set;
use crate::runtime::{Global, Pass, Records};
use crate::schemes::key_checks::plan_key_hash_check;
use crate::schemes::{ChunkKeys, Plans};
use crate::{KeyDefect, Method};

/// The long hashes need thousands of records at a time, and the products do not. So a chunk's records take turns at
/// this much space for their sums, and leave the rest of the working memory to the noise.
const SUMS_BYTES: usize = 64 << 20;

/// Calls `plan(pass, first, count, sums)` for each slice of the chunk, with room for `entries` sums a record.
fn in_slices(pass: &mut Pass, entries: usize, plan: impl Fn(&mut Pass, usize, usize, Records)) {
    let record_bytes = entries * size_of::<u32>();
    // An eighth of a small chunk, so that the sums do not crowd out the noise under a low limit either.
    let most = (SUMS_BYTES / record_bytes).min(pass.capacity()).min((pass.capacity() / 8).max(64));
    let sums = Records::new(pass.secret_space(most * record_bytes), record_bytes);
    for first in (0..pass.count()).step_by(most) {
        plan(pass, first, most.min(pass.count() - first), sums);
    }
}

/// What the inner encryption reads and writes.
#[derive(Clone, Copy)]
struct Encryption {
    public_keys: ChunkKeys,
    key_hashes: Records,
    messages: Records,
    ciphertexts: Records,
    /// Where differences go, if the ciphertexts are to be compared with.
    differences: Option<Records>,
}

impl<S: Params> Set<S> {
    /// A key's expansion is A, and then the key's hash.
    const EXPANDED_HASH_AT: usize = PrepareMatrix::<S>::BYTES;

    fn hash_public_keys(&self, pass: &mut Pass, public_keys: Records) -> Records {
        let key_hashes = pass.public_scratch(S::SECRET_BYTES);
        pass.hash(HashKey { public_keys, key_hashes, set: self.0 });
        key_hashes
    }

    fn plan_pack(
        &self,
        pass: &mut Pass,
        count: usize,
        entries: usize,
        [sums, errors, packed]: [Records; 3],
        differences: Option<Records>,
    ) {
        let (pieces, comparing) = (Radices::new([entries.div_ceil(Pack::<S>::PIECE)]), differences.is_some());
        let (differences, entries) = (differences.unwrap_or(packed), entries as u32);
        pass.launch_over(
            count * pieces.units(),
            Pack { sums, errors, packed, differences, pieces, entries, comparing, set: self.0 },
        );
    }

    /// A hash that starts while another lane's kernel fills the GPU gets its blocks piled onto the first
    /// multiprocessors to come free. With as few and as long sponges as frodo-ii has, that makes it several times
    /// slower. So where a record takes many warps, each launch here leaves room.
    fn plan_decrypt(pass: &mut Pass, all: Decrypt<S>) {
        let warps = S::ROWS.div_ceil(8);
        let most = if warps > 8 { 1024 / warps } else { pass.capacity() };
        for first in (0..pass.count()).step_by(most) {
            let [secret_keys, ciphertexts, messages] =
                [all.secret_keys, all.ciphertexts, all.messages].map(|records| records.skip(first));
            let slice = Decrypt { secret_keys, ciphertexts, messages, verdicts: all.verdicts.at(first), ..all };
            pass.launch_over(most.min(pass.count() - first) * warps, slice);
        }
    }

    /// Returns k.
    fn plan_encrypt(&self, pass: &mut Pass, encryption: Encryption, [salts, copied_salts]: [Records; 2]) -> Records {
        let Encryption { public_keys, key_hashes, messages, ciphertexts, differences } = encryption;
        let ChunkKeys { records: public_keys, expansion } = public_keys;
        let (set, [keys, noise]) =
            (self.0, [S::SECRET_BYTES, S::ENCRYPTION_NOISE_BYTES].map(|bytes| pass.secret_scratch(bytes)));
        pass.hash(EncryptionSeeds { key_hashes, messages, salts, copied_salts, keys, noise: noise.get(0), set });
        in_slices(pass, S::CIPHERTEXT_ENTRIES, |pass, first, count, sums| {
            let [public_keys, noise, messages, packed] =
                [public_keys, noise, messages, ciphertexts].map(|all| all.skip(first));
            if let Some(matrix) = expansion {
                let product = EncryptFixed { matrix, noise, sums, records: count as u32, set };
                pass.launch_over(product.blocks(), product);
            } else {
                pass.zero(sums.get(0), count * S::CIPHERTEXT_ENTRIES * size_of::<u32>());
                pass.launch_over(count * EncryptEach::<S>::GROUPS, EncryptEach { public_keys, noise, sums, set });
            }
            pass.launch_over(count * S::ROWS.div_ceil(8), MaskMessage { public_keys, noise, messages, sums, set });
            let differences = differences.map(|all| all.skip(first));
            self.plan_pack(
                pass,
                count,
                S::CIPHERTEXT_ENTRIES,
                [sums, noise.field(noise::bytes::<S>(S::WIDE_ENTRIES)), packed],
                differences,
            );
        });
        keys
    }
}

impl<S: Params> Plans for Set<S> {
    fn methods(&self) -> &'static [Method] {
        &[Method::Fused]
    }

    fn plan_keygen(&self, pass: &mut Pass, _: Method, coins: Records, public_keys: Records, secret_keys: Records) {
        let (set, noise) = (self.0, pass.secret_scratch(S::KEYGEN_NOISE_BYTES));
        pass.hash(KeygenSeeds { coins, public_keys, secret_keys, noise: noise.get(0), set });
        in_slices(pass, S::KEY_ENTRIES, |pass, first, count, sums| {
            let [public_keys, secret_keys, noise] = [public_keys, secret_keys, noise].map(|all| all.skip(first));
            pass.launch_over(count * KeygenProduct::<S>::GROUPS, KeygenProduct { public_keys, noise, sums, set });
            for copy in [public_keys, secret_keys.field(S::SECRET_BYTES)] {
                self.plan_pack(
                    pass,
                    count,
                    S::KEY_ENTRIES,
                    [sums, noise.field(noise::bytes::<S>(S::KEY_ENTRIES)), copy.field(MATRIX_SEED_BYTES)],
                    None,
                );
            }
            pass.launch_over(count * S::KEY_ENTRIES, StoreSecret { noise, secret_keys, set });
        });
        pass.hash(HashKey { public_keys, key_hashes: secret_keys.field(S::KEY_HASH_AT), set });
    }

    fn plan_encapsulate(
        &self,
        pass: &mut Pass,
        _: Method,
        public_keys: ChunkKeys,
        coins: Records,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let key_hashes = match public_keys.expansion {
            Some(expansion) => Records::repeat(expansion.at(Self::EXPANDED_HASH_AT)),
            None => self.hash_public_keys(pass, public_keys.records),
        };
        let encryption = Encryption { public_keys, key_hashes, messages: coins, ciphertexts, differences: None };
        let keys = self.plan_encrypt(pass, encryption, [coins.field(S::MESSAGE_BYTES), ciphertexts.field(S::SALT_AT)]);
        pass.hash(Finish::<S>::encapsulating(ciphertexts, keys, shared_secrets));
    }

    fn plan_decapsulate(
        &self,
        pass: &mut Pass,
        _: Method,
        ChunkKeys { records: secret_keys, expansion }: ChunkKeys,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let (set, messages, verdicts) = (self.0, pass.secret_scratch(S::MESSAGE_BYTES), pass.verdicts());
        let differences = pass.secret_scratch(S::CIPHERTEXT_ENTRIES.div_ceil(Pack::<S>::PIECE) * size_of::<u32>());
        let public_keys = ChunkKeys { records: secret_keys.field(S::SECRET_BYTES), expansion };
        let key_hashes = secret_keys.field(S::KEY_HASH_AT);
        let decrypt = |pass: &mut Pass, verdicts: Global<u8>| {
            Self::plan_decrypt(pass, Decrypt { secret_keys, ciphertexts, messages, verdicts, set });
        };
        // A prepared key's hash was checked when it was prepared.
        if expansion.is_some() {
            decrypt(pass, verdicts);
        } else {
            let actual = self.hash_public_keys(pass, public_keys.records);
            plan_key_hash_check(pass, [key_hashes, actual], S::SECRET_BYTES, decrypt);
        }
        let encryption = Encryption { public_keys, key_hashes, messages, ciphertexts, differences: Some(differences) };
        let salts = [ciphertexts.field(S::SALT_AT), pass.secret_scratch(S::SALT_BYTES)];
        let finish = Finish::encapsulating(ciphertexts, self.plan_encrypt(pass, encryption, salts), shared_secrets);
        pass.hash(Finish::<S> { rejection_keys: secret_keys, differences, verdicts, decapsulating: true, ..finish });
    }

    fn expansion_bytes(&self) -> usize {
        Self::EXPANDED_HASH_AT + S::SECRET_BYTES
    }

    fn plan_expansion(&self, pass: &mut Pass, public_key: Global<u8>, expansion: Global<u8>) {
        let (set, public_keys) = (self.0, Records::repeat(public_key));
        let key_hashes = Records::repeat(expansion.at(Self::EXPANDED_HASH_AT));
        pass.hash(HashKey { public_keys, key_hashes, set });
        pass.launch_over(PrepareMatrix::<S>::ROWS, PrepareMatrix { public_key, matrix: expansion, set });
    }

    fn defect(&self, verdict: u8) -> Option<KeyDefect> {
        match verdict {
            SECRET_OUT_OF_RANGE => Some(KeyDefect::SecretOutOfRange),
            WRONG_HASH => Some(KeyDefect::HashMismatch),
            _ => None,
        }
    }
}
