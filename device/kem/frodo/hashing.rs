//! FrodoKEM's hashes. XOF is the set's SHAKE function.

use super::{ENCRYPTION_TAG, KEYGEN_TAG, MATRIX_SEED_BYTES, Pack, Params, noise};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Records, rolled};
use crate::codec::packing::low_bits;
use crate::codec::unaligned::Unaligned;
use crate::hash::{Hashing, HashingWarp, KeccakWord, SQUEEZE_BYTES, Shake};

/// Implements [`Hashing`] by the kernel's `with::<RATE>`, at the rate of the set's XOF.
macro_rules! by_the_sets_shake {
    ($kernel:ident, shared $bytes:expr) => {
        impl<S: Params> Hashing for $kernel<S> {
            const SHARED_BYTES: usize = $bytes;
            // Fewer would spill, and a chunk has too few records to fill more warps.
            const REGISTERS: usize = 168;

            fn hash(self, warp: HashingWarp) {
                if S::SECRET_BYTES == 16 { self.with::<21>(warp) } else { self.with::<17>(warp) }
            }
        }
    };
}

/// The bytes of this thread's record.
fn bytes(warp: HashingWarp, records: Records) -> impl Fn(usize) -> u8 {
    move |index| records.get::<u8>(warp.record()).at(index).load()
}

/// The bytes of a block of output.
fn bytes_of<const RATE: usize>(block: [KeccakWord; RATE]) -> impl Fn(usize) -> u8 + Copy {
    move |index| (block[index / 8][index / 4 % 2] >> (8 * (index % 4))) as u8
}

/// The words of this thread's record. They are aligned if each of the `offsets` that lead to it is a multiple of eight.
fn words<const N: usize>(warp: HashingWarp, records: Records, offsets: [usize; N]) -> impl Fn(usize) -> KeccakWord {
    let record = records.get::<u8>(warp.record());
    move |index| match offsets.into_iter().fold(0, |bits, offset| bits | offset) % size_of::<KeccakWord>() {
        0 => record.cast().at(index).load(),
        _ => Unaligned::new(record.at(index * size_of::<KeccakWord>()), size_of::<KeccakWord>()).words(0),
    }
}

fn store(warp: HashingWarp, records: Records, count: usize, byte: impl Fn(usize) -> u8) {
    if warp.stores() {
        (0..count).for_each(|index| records.get(warp.record()).at(index).store(byte(index)));
    }
}

/// Samples noise from XOF(`tag` ‖ `seed`), and writes `count` bytes of it to this thread's record of `output`.
fn sample_noise<S: Params, const RATE: usize>(
    warp: HashingWarp,
    tag: u8,
    seed: impl Fn(usize) -> u8,
    output: Global<u32>,
    count: usize,
) {
    let sponge =
        Shake::<RATE>::of_bytes(warp, 1 + S::NOISE_SEED_BYTES, |index| index.checked_sub(1).map_or(tag, &seed));
    if S::NIBBLES {
        sponge.squeeze_as(output.cast(), count / size_of::<u16>(), noise::sample_nibbles::<S>);
    } else {
        sponge.squeeze_as(output, count / size_of::<u32>(), noise::sample::<S>);
    }
}

/// The hashes of KeyGen: seed_A = XOF(z), and Sᵀ and E are sampled from seed_SE. It also copies s into sk.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct KeygenSeeds<S> {
    /// s ‖ seed_SE ‖ z.
    pub coins: Records,
    /// Output: pk, of which this writes seed_A.
    pub public_keys: Records,
    /// Output: sk, of which this writes s and seed_A.
    pub secret_keys: Records,
    /// Output: Sᵀ ‖ E for each record, end to end.
    pub noise: Global<u32>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> KeygenSeeds<S> {
    fn with<const RATE: usize>(self, warp: HashingWarp) {
        let coins = |offset: usize| bytes(warp, self.coins.field(offset));
        store(warp, self.secret_keys, S::SECRET_BYTES, coins(0));
        let z = coins(S::SECRET_BYTES + S::NOISE_SEED_BYTES);
        let seed_a = bytes_of(Shake::<RATE>::of_bytes(warp, MATRIX_SEED_BYTES, z).next_block());
        store(warp, self.public_keys, MATRIX_SEED_BYTES, seed_a);
        store(warp, self.secret_keys.field(S::SECRET_BYTES), MATRIX_SEED_BYTES, seed_a);
        sample_noise::<S, RATE>(warp, KEYGEN_TAG, coins(S::SECRET_BYTES), self.noise, S::KEYGEN_NOISE_BYTES);
    }
}

by_the_sets_shake!(KeygenSeeds, shared SQUEEZE_BYTES);

/// pkh = XOF(pk).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct HashKey<S> {
    /// The public keys, end to end or within their secret keys.
    pub public_keys: Records,
    /// Output: pkh.
    pub key_hashes: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> HashKey<S> {
    fn with<const RATE: usize>(self, warp: HashingWarp) {
        let (key, length) = (self.public_keys, S::PUBLIC_KEY_BYTES);
        let offsets = [length, S::SECRET_KEY_BYTES, S::SECRET_BYTES];
        let pkh = Shake::<RATE>::of_parts(warp, length, words(warp, key, offsets), bytes(warp, key)).next_block();
        store(warp, self.key_hashes, S::SECRET_BYTES, bytes_of(pkh));
    }
}

by_the_sets_shake!(HashKey, shared 0);

/// The first hashes of Encaps: seed_SE ‖ k = XOF(pkh ‖ μ ‖ salt), and S′, E′ and E″ are sampled from seed_SE.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct EncryptionSeeds<S> {
    /// pkh.
    pub key_hashes: Records,
    /// μ. The unused bits of its last byte are read as zeros.
    pub messages: Records,
    /// The salts.
    pub salts: Records,
    /// Output: a copy of the salts.
    pub copied_salts: Records,
    /// Output: k.
    pub keys: Records,
    /// Output: S′ ‖ E′ ‖ E″ for each record, end to end.
    pub noise: Global<u32>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> EncryptionSeeds<S> {
    fn with<const RATE: usize>(self, warp: HashingWarp) {
        let [pkh, mu, salt] = [self.key_hashes, self.messages, self.salts].map(|part| bytes(warp, part));
        store(warp, self.copied_salts, S::SALT_BYTES, &salt);
        let byte = |index: usize| match index.checked_sub(S::SECRET_BYTES) {
            None => pkh(index),
            Some(at) if at < S::MESSAGE_BYTES => mu(at) & low_bits((S::MESSAGE_LENGTH - 8 * at).min(8)) as u8,
            Some(at) => salt(at - S::MESSAGE_BYTES),
        };
        let length = S::SECRET_BYTES + S::MESSAGE_BYTES + S::SALT_BYTES;
        let seeds = bytes_of(Shake::<RATE>::of_bytes(warp, length, byte).next_block());
        store(warp, self.keys, S::SECRET_BYTES, |index| seeds(S::NOISE_SEED_BYTES + index));
        sample_noise::<S, RATE>(warp, ENCRYPTION_TAG, seeds, self.noise, S::ENCRYPTION_NOISE_BYTES);
    }
}

by_the_sets_shake!(EncryptionSeeds, shared SQUEEZE_BYTES);

/// The last step of Encaps and Decaps: the shared secret is XOF(c ‖ k). In Decaps it is XOF(c ‖ s) if re-encryption did
/// not give c, and all zeros if the key is invalid.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Finish<S> {
    /// c for each record, end to end.
    pub ciphertexts: Records,
    /// k.
    pub keys: Records,
    /// s.
    pub rejection_keys: Records,
    /// The outcome of comparing each piece of c, from [`Pack`]. Secret.
    pub differences: Records,
    /// Not zero where the secret key is invalid.
    pub verdicts: Global<u8>,
    /// Whether to read `rejection_keys`, `differences` and `verdicts`.
    pub decapsulating: bool,
    /// Output: the shared secrets.
    pub shared_secrets: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Finish<S> {
    /// The arguments for Encaps, which rejects nothing.
    pub fn encapsulating(ciphertexts: Records, keys: Records, shared_secrets: Records) -> Self {
        let (verdicts, set) = (Global::new(0), S::default());
        Self {
            ciphertexts,
            keys,
            rejection_keys: keys,
            differences: keys,
            verdicts,
            decapsulating: false,
            shared_secrets,
            set,
        }
    }

    fn with<const RATE: usize>(self, warp: HashingWarp) {
        let pieces = if self.decapsulating { S::CIPHERTEXT_ENTRIES.div_ceil(Pack::<S>::PIECE) } else { 0 };
        let differences = self.differences.get::<u32>(warp.record());
        let rejected = Mask::nonzero(rolled(pieces).fold(0, |bits, piece| bits | differences.at(piece).load()));
        let invalid = Mask::nonzero(if self.decapsulating { self.verdicts.at(warp.record()).load().into() } else { 0 });
        let [c, k, s] = [self.ciphertexts, self.keys, self.rejection_keys].map(|part| bytes(warp, part));
        let byte = |index: usize| match index.checked_sub(S::CIPHERTEXT_BYTES) {
            None => c(index),
            Some(at) => rejected.select(s(at).into(), k(at).into()) as u8,
        };
        let head =
            (S::CIPHERTEXT_BYTES / size_of::<KeccakWord>(), words(warp, self.ciphertexts, [S::CIPHERTEXT_BYTES]));
        let secret =
            bytes_of(Shake::<RATE>::of_mixed(warp, S::CIPHERTEXT_BYTES + S::SECRET_BYTES, head, byte).next_block());
        store(warp, self.shared_secrets, S::SECRET_BYTES, |index| invalid.select(0, secret(index).into()) as u8);
    }
}

by_the_sets_shake!(Finish, shared 0);
