//! CTRU's hashes. X is SHAKE128, G is SHA3-512, and ID is the start of the public key.

use core::array::from_fn;

use super::{CIPHERTEXT_BYTES, ID_BYTES, MESSAGE_BYTES, Params, REJECTION_KEY_AT};
use crate::arch::{Global, Records, funnel_left};
use crate::hash::{Hashing, HashingWarp, KeccakWord, SEED_BYTES, SQUEEZE_BYTES, Sha3_512, Shake128, after_seed};

type Message = [KeccakWord; MESSAGE_BYTES / size_of::<KeccakWord>()];

/// The hash of KeyGen: X(d), from which f and g are sampled. It also copies z into sk.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct KeygenSeeds<S> {
    /// d ‖ z.
    pub coins: Records,
    /// Output: sk, of which this writes z.
    pub secret_keys: Records,
    /// Output: X(d) for each record, end to end.
    pub noise: Global<KeccakWord>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for KeygenSeeds<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        warp.store(self.secret_keys.field(REJECTION_KEY_AT), warp.load(self.coins.field(SEED_BYTES)));
        Shake128::of(warp, warp.load(self.coins), []).squeeze(self.noise, 2 * S::NOISE_BYTES);
    }
}

/// The hashes that Encaps and Decaps share: K ‖ ρ = G(ID ‖ m), and X(ρ), from which r and e are sampled.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Seeds<S> {
    /// pk, of which only ID is read.
    pub public_keys: Records,
    /// m.
    pub messages: Records,
    /// Output: K.
    pub candidates: Records,
    /// Output: X(ρ) for each record, end to end.
    pub noise: Global<KeccakWord>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Seeds<S> {
    fn derive(self, warp: HashingWarp, m: Message) {
        let [k, rho] = self.after_id(warp, MESSAGE_BYTES, |index| m[index]).seeds();
        warp.store(self.candidates, k);
        Shake128::of(warp, rho, []).squeeze(self.noise, S::ENCRYPTION_NOISE_BYTES);
    }

    /// G(ID ‖ x), where x has `bytes` bytes and `rest(i)` gives its word i. ID is one byte longer than four words, so
    /// every word of x is shifted by a byte.
    fn after_id(self, warp: HashingWarp, bytes: usize, rest: impl Fn(usize) -> KeccakWord) -> Sha3_512 {
        const ID_WORDS: usize = ID_BYTES / size_of::<KeccakWord>();
        let id = self.public_keys.get::<KeccakWord>(warp.record());
        let half_before = |index: usize| if index == 0 { id.at(ID_WORDS).load()[0] << 24 } else { rest(index - 1)[1] };
        let word = |index: usize| {
            let Some(index) = index.checked_sub(ID_WORDS) else { return id.at(index).load() };
            let [low, high] = rest(index);
            [funnel_left(half_before(index), low, 8), funnel_left(low, high, 8)]
        };
        Sha3_512::of_parts(warp, ID_BYTES + bytes, word, |_| (half_before(bytes / size_of::<KeccakWord>()) >> 24) as u8)
    }
}

/// The hashes of Encaps: m = X(coins), and then those of [`Seeds`].
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct EncapsSeeds<S> {
    /// The coins.
    pub coins: Records,
    /// pk, and where m, K and X(ρ) go.
    pub seeds: Seeds<S>,
}

impl<S: Params> Hashing for EncapsSeeds<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        let block = Shake128::of(warp, warp.load(self.coins), []).next_block();
        let m: Message = from_fn(|index| block[index]);
        warp.store(self.seeds.messages, m);
        self.seeds.derive(warp, m);
    }
}

/// The hashes of Decaps: those of [`Seeds`] for m′, and K̃, the shared secret if ct is rejected.
///
/// K̃ is the first half of G(ID ‖ z ‖ ct). It is stored after K′.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct DecapsSeeds<S> {
    /// z.
    pub rejection_keys: Records,
    /// ct.
    pub ciphertexts: Records,
    /// pk, m′, and where the candidates and X(ρ′) go.
    pub seeds: Seeds<S>,
}

impl<S: Params> Hashing for DecapsSeeds<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        let rest = after_seed([self.rejection_keys, self.ciphertexts].map(|part| part.get(warp.record())));
        let k_tilde = self.seeds.after_id(warp, SEED_BYTES + CIPHERTEXT_BYTES, rest).digest();
        warp.store(self.seeds.candidates.field(SEED_BYTES), k_tilde);
        self.seeds.derive(warp, self.seeds.messages.get(warp.record()).load_array());
    }
}
