//! Known-answer tests: ten digests, over a hundred operations of each kind, or twenty of the slowest.

use std::slice;

use sha3::{Digest, Sha3_256};
use shake::{ExtendableOutput, Shake128};

use crate::{Backend, Ciphertexts, Engine, Error, Result, Scheme, derandomized};

/// The outputs that are hashed, in the order of [`KnownAnswers::digests`].
const OUTPUTS: [&str; 10] = [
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

/// What a scheme's reference code gives.
pub(crate) struct KnownAnswers {
    /// Operations of each kind.
    pub count: usize,
    /// SHA3-256 of each output, in hex.
    pub digests: [&'static str; OUTPUTS.len()],
}

/// A parameter set with known answers.
pub(crate) trait Answered {
    const DIGESTS: [&'static str; OUTPUTS.len()];
}

impl Engine {
    /// Checks this engine against answers from an independent implementation: all three operations, with a key each and
    /// under one key, and the rejection secrets of damaged and of random ciphertexts.
    pub fn selftest(&self, scheme: impl Scheme) -> Result {
        let scheme = scheme.any();
        // A GPU hashes small batches and large ones by different code.
        let engines =
            if self.backend() == Backend::Cuda { &self.with_each_keccak()[..] } else { slice::from_ref(self) };
        engines.iter().try_for_each(|engine| engine.check_answers(scheme, &scheme.0.known_answers()))
    }

    pub(crate) fn check_answers(&self, scheme: crate::AnyScheme, expected: &KnownAnswers) -> Result {
        let sizes = scheme.sizes();
        let stream = |purpose: &str, record_bytes: usize| {
            let mut bytes = vec![0; expected.count * record_bytes];
            Shake128::digest_xof(format!("public/{purpose}"), &mut bytes);
            bytes
        };
        let coins = stream("encaps", sizes.encaps_coins);
        let (public, secret) = derandomized::keygen(self, scheme, &stream("keygen", sizes.keygen_coins))?;
        let sent = derandomized::encapsulate(self, &public, &coins)?;
        let one_key_sent = derandomized::encapsulate_prepared(&self.prepare_public(public.get(0)?)?, &coins)?;
        let decapsulate = |bytes: &[u8]| self.decapsulate(&secret, &Ciphertexts::from_slice(scheme, bytes)?);
        let ciphertexts = sent.ciphertexts()?.as_bytes();

        let digests = [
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
        .map(|output| base16ct::lower::encode_string(&Sha3_256::digest(output)));

        let wrong: Vec<_> =
            (0..OUTPUTS.len()).filter(|&i| digests[i] != expected.digests[i]).map(|i| OUTPUTS[i]).collect();
        if wrong.is_empty() { Ok(()) } else { Err(Error::Selftest { scheme, digests: wrong }) }
    }
}

/// Record i gets bit i mod 8 of byte (size − 1 − 37i) mod size flipped.
fn flip_one_bit_each(ciphertexts: &[u8], size: usize) -> Vec<u8> {
    let mut flipped = ciphertexts.to_vec();
    for (index, record) in flipped.chunks_mut(size).enumerate() {
        record[size - 1 - 37 * index % size] ^= 1 << (index % 8);
    }
    flipped
}
