//! CTRU's hashes. X is SHAKE128, G is SHA3-512, and ID is the start of the public key.

use core::array::from_fn;

use super::{CIPHERTEXT_BYTES, ID_BYTES, MESSAGE_BYTES, Params, REJECTION_KEY_AT};
use crate::arch::{Global, Records, funnel_left};
use crate::hash::{Hashing, HashingWarp, KeccakWord, SEED_BYTES, SQUEEZE_BYTES, Sha3_512, Shake128, after_seed};

type Message = [KeccakWord; MESSAGE_BYTES / size_of::<KeccakWord>()];

/// Spends the coins d ‖ z: the noise is X(d), and z goes into the secret key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeygenSeeds<S> {
    /// The coins.
    pub coins: Records,
    /// Output: gets z.
    pub secret_keys: Records,
    /// Output: the bits of f and g, end to end.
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

/// What a message determines: K ‖ ρ = G(ID ‖ message), and the noise is X(ρ).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Seeds<S> {
    /// The public keys.
    pub public_keys: Records,
    /// The messages.
    pub messages: Records,
    /// Output: K.
    pub candidates: Records,
    /// Output: the bits of the noise, end to end.
    pub noise: Global<KeccakWord>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Seeds<S> {
    fn derive(self, warp: HashingWarp, message: Message) {
        let [key, noise_seed] = self.after_id(warp, MESSAGE_BYTES, |index| message[index]).seeds();
        warp.store(self.candidates, key);
        Shake128::of(warp, noise_seed, []).squeeze(self.noise, S::ENCRYPTION_NOISE_BYTES);
    }

    /// G(ID ‖ rest), given each whole lane of the `bytes` bytes of `rest`. ID's last byte moves them all along by one.
    fn after_id(self, warp: HashingWarp, bytes: usize, rest: impl Fn(usize) -> KeccakWord) -> Sha3_512 {
        const ID_LANES: usize = ID_BYTES / size_of::<KeccakWord>();
        let id = self.public_keys.get::<KeccakWord>(warp.record());
        let word_before = |index: usize| if index == 0 { id.at(ID_LANES).load()[0] << 24 } else { rest(index - 1)[1] };
        let lane = |index: usize| {
            let Some(index) = index.checked_sub(ID_LANES) else { return id.at(index).load() };
            let [low, high] = rest(index);
            [funnel_left(word_before(index), low, 8), funnel_left(low, high, 8)]
        };
        Sha3_512::of_parts(warp, ID_BYTES + bytes, lane, |_| (word_before(bytes / size_of::<KeccakWord>()) >> 24) as u8)
    }
}

/// The message is X(coins).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncapsSeeds<S> {
    /// The coins.
    pub coins: Records,
    /// The rest. Here its messages are an output.
    pub seeds: Seeds<S>,
}

impl<S: Params> Hashing for EncapsSeeds<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        let block = Shake128::of(warp, warp.load(self.coins), []).next_block();
        let message: Message = from_fn(|index| block[index]);
        warp.store(self.seeds.messages, message);
        self.seeds.derive(warp, message);
    }
}

/// After K comes the rejection secret, which is the first half of G(ID ‖ z ‖ ciphertext).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DecapsSeeds<S> {
    /// z.
    pub rejection_keys: Records,
    /// The ciphertexts.
    pub ciphertexts: Records,
    /// The rest.
    pub seeds: Seeds<S>,
}

impl<S: Params> Hashing for DecapsSeeds<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn hash(self, warp: HashingWarp) {
        let rest = after_seed([self.rejection_keys, self.ciphertexts].map(|part| part.get(warp.record())));
        let rejection = self.seeds.after_id(warp, SEED_BYTES + CIPHERTEXT_BYTES, rest).digest();
        warp.store(self.seeds.candidates.field(SEED_BYTES), rejection);
        self.seeds.derive(warp, self.seeds.messages.get(warp.record()).load_array());
    }
}
