//! Known-answer tests: ten digests, over a hundred operations of each kind, or twenty of the slowest.

use sha3::{Digest, Sha3_256};
use shake::{ExtendableOutput, Shake128};
use tensorkem_device::hash::ThreadsPerSponge;

use super::derandomized;
use crate::data::{AnyScheme, Backend, Ciphertexts, Digests, Error, Result, Scheme, Vectors};
use crate::engine::Engine;
use crate::runtime::SpongeLimits;

/// The outputs that are hashed, in the order of [`Vectors::digests`].
const OUTPUTS: Digests = [
    "public_keys",
    "secret_keys",
    "ciphertexts",
    "shared_secrets",
    "decapsulated",
    "flipped_decapsulated",
    "junk_decapsulated",
    "one_key_ciphertexts",
    "one_key_shared_secrets",
    "one_key_decapsulated",
];

impl Engine {
    /// Checks this engine against test vectors from an independent implementation: all three operations, with a key each and
    /// under one key, and the rejection secrets of damaged and of random ciphertexts.
    pub fn selftest(&self, scheme: impl Scheme) -> Result {
        let scheme = scheme.any();
        match scheme.0.vectors() {
            Some(vectors) => self.check_vectors(scheme, &vectors),
            None => self.check_vectors(scheme, &vectors_of_a_new_set(scheme)?),
        }
    }

    pub(crate) fn check_vectors(&self, scheme: AnyScheme, expected: &Vectors<impl AsRef<str>>) -> Result {
        // A GPU hashes small, middling and large batches by different code.
        let engines = if self.backend() == Backend::Cuda { self.with_each_keccak().into() } else { vec![self.clone()] };
        engines.iter().try_for_each(|engine| {
            let digests = engine.digests(scheme, expected.count)?;
            let wrong = (0..OUTPUTS.len()).filter(|&i| digests[i] != expected.digests[i].as_ref());
            let wrong: Vec<_> = wrong.map(|i| OUTPUTS[i]).collect();
            if wrong.is_empty() { Ok(()) } else { Err(Error::Selftest { scheme, digests: wrong }) }
        })
    }

    /// Clones of this engine that give every sponge a thread, two threads and a warp.
    pub(crate) fn with_each_keccak(&self) -> [Self; 3] {
        [ThreadsPerSponge::One, ThreadsPerSponge::Two, ThreadsPerSponge::Warp].map(|threads| {
            let mut engine = self.clone();
            engine.sponge_limits = Some(SpongeLimits::always(threads));
            engine
        })
    }

    fn digests(&self, scheme: AnyScheme, count: usize) -> Result<Digests<String>> {
        let sizes = scheme.sizes();
        let stream = |purpose: &str, record_bytes: usize| {
            let mut bytes = vec![0; count * record_bytes];
            Shake128::digest_xof(format!("public/{purpose}"), &mut bytes);
            bytes
        };
        let coins = stream("encaps", sizes.encaps_coins);
        let (public, secret) = derandomized::keygen(self, scheme, &stream("keygen", sizes.keygen_coins))?;
        let sent = derandomized::encapsulate(self, &public, &coins)?;
        let one_key_sent = derandomized::encapsulate_prepared(&self.prepare_public(public.get(0)?)?, &coins)?;
        let decapsulate = |bytes: &[u8]| self.decapsulate(&secret, &Ciphertexts::from_slice(scheme, bytes)?);
        let ciphertexts = sent.ciphertexts()?.as_bytes();

        let digest = |output: &[u8]| base16ct::lower::encode_string(&Sha3_256::digest(output));
        Ok([
            public.as_bytes(),
            secret.as_bytes(),
            ciphertexts,
            sent.shared_secrets()?.as_bytes(),
            decapsulate(ciphertexts)?.shared_secrets()?.as_bytes(),
            decapsulate(&flip_one_bit_each(ciphertexts, sizes.ciphertext))?.shared_secrets()?.as_bytes(),
            decapsulate(&stream("junk", sizes.ciphertext))?.shared_secrets()?.as_bytes(),
            one_key_sent.ciphertexts()?.as_bytes(),
            one_key_sent.shared_secrets()?.as_bytes(),
            self.prepare(secret.get(0)?)?.decapsulate(one_key_sent.ciphertexts()?)?.shared_secrets()?.as_bytes(),
        ]
        .map(digest))
    }
}

/// The CPU's digests, but with each decapsulation right by definition, so that a set too noisy to decrypt fails.
fn vectors_of_a_new_set(scheme: AnyScheme) -> Result<Vectors<String>> {
    const COUNT: usize = 100;
    let mut digests = Engine::new(Backend::Cpu)?.digests(scheme, COUNT)?;
    for (sent, received) in [(3, 4), (8, 9)] {
        digests[received] = digests[sent].clone();
    }
    Ok(Vectors { count: COUNT, digests })
}

/// Record i gets bit i mod 8 of byte (size − 1 − 37i) mod size flipped.
fn flip_one_bit_each(ciphertexts: &[u8], size: usize) -> Vec<u8> {
    let mut flipped = ciphertexts.to_vec();
    for (index, record) in flipped.chunks_mut(size).enumerate() {
        record[size - 1 - 37 * index % size] ^= 1 << (index % 8);
    }
    flipped
}

#[test]
#[cfg(feature = "saber")]
fn the_selftest_names_a_wrong_digest() {
    use crate::schemes::sets::Saber;
    let mut vectors = Saber.any().0.vectors().unwrap();
    vectors.digests[5] = vectors.digests[4];
    let outcome = Engine::new(Backend::Cpu).unwrap().check_vectors(Saber.any(), &vectors);
    assert_eq!(outcome, Err(Error::Selftest { scheme: Saber.any(), digests: vec!["flipped_decapsulated"] }));
}
