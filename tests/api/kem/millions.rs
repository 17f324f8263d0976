//! A batch whose secret keys run past 2^32 bytes, so that a 32-bit offset anywhere would show.

use tensorkem::memory::{Device, Host, OwnedMemory};
use tensorkem::*;

use crate::open;
use crate::support::random;

const COUNT: usize = 3_000_000;

/// Runs of records at the ends, spread between them, and wherever a kind of record passes 2^31 or 2^32 bytes.
fn sample(scheme: AnyScheme) -> impl Iterator<Item = std::ops::Range<usize>> {
    let sizes = scheme.sizes();
    let crossings =
        [sizes.public_key, sizes.secret_key, sizes.ciphertext].map(|size| [(1 << 31) / size, (1 << 32) / size]);
    let centres = (0..=COUNT).step_by(COUNT / 100).chain(crossings.concat()).filter(|&centre| centre <= COUNT);
    centres.map(|centre| centre.saturating_sub(50)..COUNT.min(centre + 50))
}

/// Every record makes a round trip in memory `M`, and the sample is decapsulated on the CPU too.
fn round_trips<M: OwnedMemory>(
    engine: &Engine,
    public: &PublicKeys<AnyScheme, M>,
    secret: &SecretKeys<AnyScheme, M>,
) -> Result {
    let (scheme, cpu) = (public.scheme(), open(Backend::Cpu));
    let (mut sent, mut received) = (Encapsulated::<_, M>::empty(scheme), Decapsulated::<_, M>::empty(scheme));
    let last: SecretKeys<_> = engine.copy(&secret.slice(COUNT - 1..COUNT)?)?;
    for one_key in [false, true] {
        if one_key {
            let key = engine.prepare(last.get(0)?)?;
            key.public().encapsulate_into(COUNT, &mut sent)?;
            key.decapsulate_into(sent.ciphertexts()?, &mut received)?;
        } else {
            engine.encapsulate_into(public, &mut sent)?;
            engine.decapsulate_into(secret, sent.ciphertexts()?, &mut received)?;
        }
        let secrets: SharedSecrets<_> = engine.copy(sent.shared_secrets()?)?;
        assert_eq!(secrets.len(), COUNT);
        assert_eq!(received.copy_with::<Host>(engine)?.shared_secrets()?, &secrets);
        for range in sample(scheme) {
            let ciphertexts: Ciphertexts<_> = engine.copy(&sent.ciphertexts()?.slice(range.clone())?)?;
            let expected = if one_key {
                cpu.prepare(last.get(0)?)?.decapsulate(&ciphertexts)?
            } else {
                cpu.decapsulate(&engine.copy::<_, _, Host>(&secret.slice(range.clone())?)?, &ciphertexts)?
            };
            assert_eq!(expected.shared_secrets()?, &secrets.slice(range)?);
        }
    }
    Ok(())
}

fn three_million(engine: &Engine, scheme: AnyScheme) -> Result {
    let coin_bytes = scheme.sizes().keygen_coins;
    let coins = random("millions", COUNT * coin_bytes);
    let (public, secret) = derandomized::keygen(engine, scheme, &coins)?;
    assert!(secret.as_bytes().len() > 1 << 32);
    for range in sample(scheme) {
        let expected = derandomized::keygen(
            &open(Backend::Cpu),
            scheme,
            &coins[range.start * coin_bytes..range.end * coin_bytes],
        )?;
        assert!(expected.0 == public.slice(range.clone())? && expected.1 == secret.slice(range)?);
    }
    round_trips(engine, &public, &secret)?;

    let (mut public, mut secret) = (Batch::<_, _, Device>::empty(scheme), Batch::<_, _, Device>::empty(scheme));
    engine.keygen_into(COUNT, &mut public, &mut secret)?;
    round_trips(engine, &public, &secret)
}

on_backends! {
    [cuda]

    /// Takes up to 18 GB of host memory and as much on the device.
    fn three_million_records_are_right(backend) {
        for scheme in [LightSaber.any(), Saber.any(), FireSaber.any()] {
            three_million(&open(backend), scheme).unwrap();
        }
    }
}
