//! What a family of schemes supplies for each of its parameter sets.

use std::fmt::{self, Display};
use std::time::Duration;

use super::chunk_keys::{Expansion, KeySource};
use super::key_defect::KeyDefect;
use super::method::Method;
use crate::runtime::{CommandList, Global, Records};

/// A parameter set of some family.
pub(crate) trait Family: CpuCode + Plans + Sync {
    fn name(&self) -> &'static str;
    fn sizes(&self) -> Sizes;
    fn standing(&self) -> Standing;
    fn vectors(&self) -> Option<Vectors>;
    /// Where a secret key holds its public key or, in NTRU, that key's inverse. `None` if it is only its seed.
    fn public_part_at(&self) -> Option<usize>;
    /// For a set whose specification limits the ciphertexts under one key, the set that has no such limit.
    fn salted_set(&self) -> Option<&'static str> {
        None
    }
    fn exchange(&self) -> Option<&dyn Exchange> {
        None
    }
    /// How long a batcher gathers requests by default. It is a few times what a small batch takes on a GPU, because a
    /// thread spins for that long, however few requests the batch has.
    fn wait_for_a_batch(&self) -> Duration {
        Duration::from_micros(100)
    }
}

/// The scheme on the CPU, one record at a time and in constant time. It shares no code with the kernels, so that each
/// checks the other. Every slice has its record's exact length, and every key has passed its check.
pub(crate) trait CpuCode {
    fn keygen(&self, coins: &[u8], public_key: &mut [u8], secret_key: &mut [u8]);
    fn encapsulate(&self, key: &[u8], coins: &[u8], ciphertext: &mut [u8], secret: &mut [u8]);
    fn decapsulate(&self, key: &[u8], ciphertext: &[u8], secret: &mut [u8]);
    /// The scheme's own checks of a public key, if it has any. The engine refuses a key of zeros in every scheme.
    fn check_public_key(&self, _public_key: &[u8]) -> Result<(), KeyDefect> {
        Ok(())
    }
    /// The same for a secret key.
    fn check_secret_key(&self, _secret_key: &[u8]) -> Result<(), KeyDefect> {
        Ok(())
    }
    /// The same for a ciphertext. Most schemes take any, and reject a wrong one implicitly.
    fn check_ciphertext(&self, _ciphertext: &[u8]) -> Result<(), KeyDefect> {
        Ok(())
    }
    fn public_key_of(&self, secret_key: &[u8]) -> Vec<u8>;
}

/// The scheme on the GPU: which kernels to launch on one chunk, and the scratch space between them.
///
/// A plan is given one of the scheme's `methods`. It writes a [verdict](tensorkem_device::kem::verdict) on every key that
/// it refuses, and zeroes that record's outputs.
pub(crate) trait Plans {
    fn methods(&self) -> &'static [Method];
    /// Those that change key generation too.
    fn keygen_methods(&self) -> &'static [Method] {
        self.methods()
    }
    /// Returns where it has left the expansion of the new keys.
    fn plan_keygen(
        &self,
        commands: &mut CommandList,
        method: Method,
        coins: Records,
        public_keys: Records,
        secret_keys: Records,
    ) -> Expansion;
    fn plan_encapsulate(
        &self,
        commands: &mut CommandList,
        method: Method,
        public_keys: KeySource,
        coins: Records,
        ciphertexts: Records,
        shared_secrets: Records,
    );
    fn plan_decapsulate(
        &self,
        commands: &mut CommandList,
        method: Method,
        secret_keys: KeySource,
        ciphertexts: Records,
        shared_secrets: Records,
    );
    /// Gives secret keys their verdicts by using them on `ciphertexts` of zeros, which must not be refused themselves.
    fn plan_trial_decapsulation(
        &self,
        commands: &mut CommandList,
        secret_keys: KeySource,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        self.plan_decapsulate(commands, self.methods()[0], secret_keys, ciphertexts, shared_secrets);
    }
    /// The length of each part of a key's expansion.
    fn expansion_bytes(&self) -> Expansion<usize> {
        Expansion::default()
    }
    /// Expands the keys into scratch space.
    fn plan_expansion(&self, _commands: &mut CommandList, _public_keys: Records) -> Expansion {
        Expansion::default()
    }
    /// The length of the tables from which the kernels multiply by a prepared key.
    fn tables_bytes(&self) -> usize {
        0
    }
    /// Whether decapsulation needs them too, as it does where they serve to encrypt again.
    fn decapsulates_with_tables(&self) -> bool {
        true
    }
    fn plan_tables(
        &self,
        _commands: &mut CommandList,
        _public_key: Global<u8>,
        _matrix: Global<u8>,
        _tables: Global<u8>,
    ) {
    }
}

/// The three steps of an [`exchange`](crate::exchange), as in [`CpuCode`] and in [`Plans`].
pub(crate) trait Exchange: Sync {
    fn secret_bytes(&self) -> usize;
    fn start(&self, coins: &[u8], offer_and_secret: [&mut [u8]; 2]);
    fn respond(&self, offer_and_coins: [&[u8]; 2], reply_and_key: [&mut [u8]; 2]);
    fn finish(&self, secret_and_reply: [&[u8]; 2], key: &mut [u8]);
    fn plan_start(&self, commands: &mut CommandList, method: Method, coins: Records, offers_and_secrets: [Records; 2]);
    fn plan_respond(
        &self,
        commands: &mut CommandList,
        method: Method,
        offers_and_coins: [Records; 2],
        replies_and_keys: [Records; 2],
    );
    fn plan_finish(&self, commands: &mut CommandList, method: Method, secrets_and_replies: [Records; 2], keys: Records);
}

/// SHA3-256, in hex, of each of the ten outputs of the self-test.
pub(crate) type Digests<Text = &'static str> = [Text; 10];

/// What a scheme's reference code gives in the self-test.
pub(crate) struct Vectors<Text = &'static str> {
    /// Operations of each kind.
    pub count: usize,
    pub digests: Digests<Text>,
}

/// A parameter set with test vectors.
pub(crate) trait HasVectors {
    const DIGESTS: Digests;
}

/// The lengths of a scheme's records, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sizes {
    /// A public key.
    pub public_key: usize,
    /// A secret key.
    pub secret_key: usize,
    /// A ciphertext.
    pub ciphertext: usize,
    /// A shared secret.
    pub shared_secret: usize,
    /// The randomness that one key generation takes.
    pub keygen_coins: usize,
    /// The randomness that one encapsulation takes.
    pub encaps_coins: usize,
}

/// How far a scheme has been vetted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Standing {
    /// Published as a standard.
    Standard,
    /// A finalist of NIST's third round that was not standardised.
    NistFinalist,
    /// Published and studied, but not put forward for deployment.
    Research,
    /// For measurements only, and compatible with nothing else.
    Experimental,
    /// An alternate candidate of NIST's third round, kept in reserve and not standardised by NIST.
    NistAlternate,
    /// Such an alternate that ISO has standardised, in ISO/IEC 18033-2:2006/Amd 2:2026.
    IsoStandard,
    /// Specified in an Internet-Draft, from parts that are standards, and widely deployed.
    InternetDraft,
}

impl Display for Standing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Standard => "standard",
            Self::NistFinalist => "NIST finalist",
            Self::NistAlternate => "NIST alternate",
            Self::IsoStandard => "ISO standard",
            Self::InternetDraft => "Internet-Draft",
            Self::Research => "research",
            Self::Experimental => "experimental",
        })
    }
}
