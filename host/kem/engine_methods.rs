//! The calls of a KEM, as methods of the engine.

use super::call::Input;
use super::operations;
use super::outcome::{Decapsulated, Encapsulated};
use super::prepared::{PreparedPublicKey, PreparedSecretKey};
use crate::data::memory::{Memory, OwnedMemory};
use crate::data::{Batch, Ciphertexts, PublicKeys, Record, Result, Scheme, SecretKeys, Seeds, kind};
use crate::engine::Engine;

impl Engine {
    /// Makes `count` key pairs.
    pub fn keygen<S: Scheme + Default>(&self, count: usize) -> Result<(PublicKeys<S>, SecretKeys<S>)> {
        self.keygen_for(S::default(), count)
    }

    /// Makes `count` key pairs of a scheme given as a value, such as an [`AnyScheme`](crate::AnyScheme).
    pub fn keygen_for<S: Scheme>(&self, scheme: S, count: usize) -> Result<(PublicKeys<S>, SecretKeys<S>)> {
        let (mut public, mut secret) = (Batch::empty(scheme), Batch::empty(scheme));
        self.keygen_into(count, &mut public, &mut secret).map(|()| (public, secret))
    }

    /// Makes `count` key pairs, in place of what the batches held.
    pub fn keygen_into<S: Scheme>(
        &self,
        count: usize,
        public: &mut PublicKeys<S, impl OwnedMemory>,
        secret: &mut SecretKeys<S, impl OwnedMemory>,
    ) -> Result {
        self.keygen_with(Input::FreshCoins(count), public, secret)
    }

    /// Makes the key pair that each seed stands for. A seed is as secret as its key, and must be uniformly random.
    /// Seeds of zeros give [`Error::AllZeros`](crate::Error::AllZeros), which lists them.
    ///
    /// ML-KEM's is the 64 bytes d ‖ z that FIPS 203 allows to be stored in place of the secret key. Any scheme's is the
    /// [`keygen_coins`](crate::Sizes::keygen_coins) bytes that its reference code draws.
    pub fn keygen_from_seeds<S: Scheme>(
        &self,
        seeds: &Seeds<S, impl Memory>,
    ) -> Result<(PublicKeys<S>, SecretKeys<S>)> {
        let (mut public, mut secret) = (Batch::empty(seeds.scheme()), Batch::empty(seeds.scheme()));
        self.keygen_from_seeds_into(seeds, &mut public, &mut secret).map(|()| (public, secret))
    }

    /// Makes the key pair that each seed stands for, in place of what the batches held.
    pub fn keygen_from_seeds_into<S: Scheme>(
        &self,
        seeds: &Seeds<S, impl Memory>,
        public: &mut PublicKeys<S, impl OwnedMemory>,
        secret: &mut SecretKeys<S, impl OwnedMemory>,
    ) -> Result {
        let scheme = seeds.scheme().any();
        let (inputs, outputs) = ([Input::Seeds(scheme, seeds.source())], vec![public.output(), secret.output()]);
        self.call(operations::keygen_from_seeds, scheme, &inputs, outputs).map(drop)
    }

    /// Encapsulates once to each key.
    pub fn encapsulate<S: Scheme>(&self, public: &PublicKeys<S, impl Memory>) -> Result<Encapsulated<S>> {
        let mut sent = Encapsulated::empty(public.scheme());
        self.encapsulate_into(public, &mut sent).map(|()| sent)
    }

    /// Encapsulates once to each key, in place of what `sent` held.
    pub fn encapsulate_into<S: Scheme>(
        &self,
        public: &PublicKeys<S, impl Memory>,
        sent: &mut Encapsulated<S, impl OwnedMemory>,
    ) -> Result {
        sent.fill(self, public.scheme().any(), [public.input(), Input::FreshCoins(public.len())])
    }

    /// Decapsulates each ciphertext with the key in the same place.
    pub fn decapsulate<S: Scheme>(
        &self,
        secret: &SecretKeys<S, impl Memory>,
        ciphertexts: &Ciphertexts<S, impl Memory>,
    ) -> Result<Decapsulated<S>> {
        let mut received = Decapsulated::empty(secret.scheme());
        self.decapsulate_into(secret, ciphertexts, &mut received).map(|()| received)
    }

    /// Decapsulates each ciphertext with the key in the same place, in place of what `received` held.
    pub fn decapsulate_into<S: Scheme>(
        &self,
        secret: &SecretKeys<S, impl Memory>,
        ciphertexts: &Ciphertexts<S, impl Memory>,
        received: &mut Decapsulated<S, impl OwnedMemory>,
    ) -> Result {
        received.fill(self, secret.scheme().any(), [secret.input(), ciphertexts.input()])
    }

    /// Decapsulates each ciphertext with the key that the seed in the same place [stands for](Self::keygen_from_seeds).
    /// The keys exist only in the device's working memory. A seed of zeros spoils only its own record.
    pub fn decapsulate_from_seeds<S: Scheme>(
        &self,
        seeds: &Seeds<S, impl Memory>,
        ciphertexts: &Ciphertexts<S, impl Memory>,
    ) -> Result<Decapsulated<S>> {
        let mut received = Decapsulated::empty(seeds.scheme());
        self.decapsulate_from_seeds_into(seeds, ciphertexts, &mut received).map(|()| received)
    }

    /// Decapsulates each ciphertext from the seed in the same place, in place of what `received` held.
    pub fn decapsulate_from_seeds_into<S: Scheme>(
        &self,
        seeds: &Seeds<S, impl Memory>,
        ciphertexts: &Ciphertexts<S, impl Memory>,
        received: &mut Decapsulated<S, impl OwnedMemory>,
    ) -> Result {
        let scheme = seeds.scheme().any();
        received.fill(self, scheme, [Input::Seeds(scheme, seeds.source()), ciphertexts.input()])
    }

    /// Checks and expands a secret key once, to serve whole batches.
    pub fn prepare<S: Scheme>(&self, secret: Record<'_, S, kind::SecretKey>) -> Result<PreparedSecretKey<S>> {
        PreparedSecretKey::new(self, secret)
    }

    /// Checks and expands a public key once, to serve whole batches.
    pub fn prepare_public<S: Scheme>(&self, public: Record<'_, S, kind::PublicKey>) -> Result<PreparedPublicKey<S>> {
        PreparedPublicKey::new(self, public)
    }

    pub(crate) fn keygen_with<S: Scheme>(
        &self,
        coins: Input<'_>,
        public: &mut PublicKeys<S, impl OwnedMemory>,
        secret: &mut SecretKeys<S, impl OwnedMemory>,
    ) -> Result {
        self.call(operations::keygen, public.scheme().any(), &[coins], vec![public.output(), secret.output()]).map(drop)
    }
}
