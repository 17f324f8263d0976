//! The operations with their randomness supplied by the caller. **These are meant for tests.**
//!
//! Whoever knows or can guess the coins knows the secrets. A KEM's coins are the bytes that its reference code draws
//! from its random source, in order, one record after another; [`Sizes`](crate::Sizes) has their lengths. Those of the
//! [key exchange](exchange) are in its format's table.

use crate::exchange::{self, Offers, Pending, Replies};
use crate::memory::Memory;
use crate::operations::{Coins, Keys};
use crate::{Batch, Encapsulated, Engine, PreparedPublicKey, PublicKeys, Result, Scheme, SecretKeys, SharedSecrets};

/// Makes a key pair from each record of coins.
pub fn keygen<S: Scheme>(engine: &Engine, scheme: S, coins: &[u8]) -> Result<(PublicKeys<S>, SecretKeys<S>)> {
    let (mut public, mut secret) = (Batch::empty(scheme), Batch::empty(scheme));
    engine.run_keygen(Coins::Given(coins), &mut public, &mut secret).map(|()| (public, secret))
}

/// [`keygen`], with each record of coins kept as its key's seed, for a key file.
#[cfg(feature = "pkcs8")]
pub fn key_pairs<S: Scheme>(engine: &Engine, scheme: S, coins: &[u8]) -> Result<crate::key_files::KeyPairs<S>> {
    Ok(crate::key_files::KeyPairs::with_seeds(keygen(engine, scheme, coins)?, coins))
}

/// Encapsulates to each key with the record of coins in the same place.
pub fn encapsulate<S: Scheme>(
    engine: &Engine,
    public: &PublicKeys<S, impl Memory>,
    coins: &[u8],
) -> Result<Encapsulated<S>> {
    let mut sent = Encapsulated::empty(public.scheme());
    engine.run_encapsulate(Keys::each(public), Coins::Given(coins), &mut sent).map(|()| sent)
}

/// Encapsulates to one key with each record of coins. They do not count towards eFrodoKEM's
/// [limit](crate::AnyScheme::most_ciphertexts).
pub fn encapsulate_prepared<S: Scheme>(public: &PreparedPublicKey<S>, coins: &[u8]) -> Result<Encapsulated<S>> {
    let mut sent = Encapsulated::empty(public.scheme());
    public.key.encapsulate(Coins::Given(coins), &mut sent).map(|()| sent)
}

/// Starts a [key exchange](exchange) from each 64 bytes of coins. The same coins give the same secret key again.
pub fn start_exchange<S: Scheme>(engine: &Engine, scheme: S, coins: &[u8]) -> Result<(Offers<S>, Pending<S>)> {
    let (mut offers, mut pending) = (Batch::empty(scheme), Pending::empty(scheme));
    exchange::run_start(engine, Coins::Given(coins), &mut offers, &mut pending).map(|()| (offers, pending))
}

/// Answers each offer of a [key exchange](exchange) with the 64 bytes of coins in the same place.
pub fn respond_to_exchange<S: Scheme>(
    engine: &Engine,
    offers: &Offers<S, impl Memory>,
    coins: &[u8],
) -> Result<(Replies<S>, SharedSecrets<S>)> {
    let (mut replies, mut keys) = (Batch::empty(offers.scheme()), Batch::empty(offers.scheme()));
    exchange::run_respond(engine, offers, Coins::Given(coins), &mut replies, &mut keys).map(|()| (replies, keys))
}
