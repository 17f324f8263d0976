//! The five operations of a KEM, for any benchmark to time.

use anyhow::{Result, ensure};
use tensorkem::memory::{Host, OwnedMemory};
use tensorkem::{AnyScheme, Decapsulated, Encapsulated, Engine, PublicKeys, SecretKeys, SharedSecrets};

pub const OPERATIONS: [&str; 5] = ["keygen", "encaps", "decaps", "encaps, one key", "decaps, one key"];

/// Has `time` measure each of the [`OPERATIONS`] with every record in memory `M`, and checks the round trips.
///
/// Each operation's outputs are the next one's inputs, so `time` must call each at least once. eFrodoKEM has
/// no times under one key, which gets too few ciphertexts for a batch.
pub fn time_each<M: OwnedMemory, T>(
    engine: &Engine,
    scheme: AnyScheme,
    batch: usize,
    mut time: impl FnMut(&str, &mut dyn FnMut() -> tensorkem::Result) -> Result<T>,
) -> Result<Vec<T>> {
    let (mut public, mut secret) = (PublicKeys::<_, M>::empty(scheme), SecretKeys::<_, M>::empty(scheme));
    let (mut sent, mut received) = (Encapsulated::<_, M>::empty(scheme), Decapsulated::<_, M>::empty(scheme));
    let check = |sent: &Encapsulated<_, M>, received: &Decapsulated<_, M>| {
        let [sent, received]: [SharedSecrets<_>; 2] =
            [engine.copy(sent.shared_secrets()?)?, engine.copy(received.shared_secrets()?)?];
        ensure!(sent.as_bytes() == received.as_bytes(), "a round trip of {scheme} failed");
        Ok(())
    };
    let keygen = time(OPERATIONS[0], &mut || engine.keygen_into(batch, &mut public, &mut secret))?;
    let encaps = time(OPERATIONS[1], &mut || engine.encapsulate_into(&public, &mut sent))?;
    let decaps = time(OPERATIONS[2], &mut || engine.decapsulate_into(&secret, sent.ciphertexts()?, &mut received))?;
    check(&sent, &received)?;
    if scheme.most_ciphertexts().is_some() {
        return Ok(vec![keygen, encaps, decaps]);
    }
    let key = engine.prepare(engine.copy::<_, _, Host>(&secret.slice(0..1)?)?.get(0)?)?;
    let encaps_one = time(OPERATIONS[3], &mut || key.public().encapsulate_into(batch, &mut sent))?;
    let decaps_one = time(OPERATIONS[4], &mut || key.decapsulate_into(sent.ciphertexts()?, &mut received))?;
    check(&sent, &received)?;
    Ok(vec![keygen, encaps, decaps, encaps_one, decaps_one])
}
