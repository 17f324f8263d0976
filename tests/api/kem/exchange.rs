//! The ephemeral key exchange.

use std::collections::HashSet;

use sha3::{Digest, Sha3_256, Sha3_512};
use tensorkem::derandomized::{respond_to_exchange, start_exchange};
use tensorkem::exchange::*;
use tensorkem::memory::{Device, Host, OwnedMemory, Pinned};
use tensorkem::*;

use crate::open;
use crate::support::random;

fn schemes() -> impl Iterator<Item = AnyScheme> {
    AnyScheme::all().filter(|scheme| scheme.has_exchange())
}

/// Every output of `count` seeded exchanges, and the keys that random replies give.
fn outputs(engine: &Engine, scheme: AnyScheme, count: usize) -> Result<[Vec<u8>; 4]> {
    let started = || start_exchange(engine, scheme, &random("start", 64 * count));
    let (offers, pending) = started()?;
    let (replies, keys) = respond_to_exchange(engine, &offers, &random("respond", 64 * count))?;
    assert_eq!(finish(engine, pending, &replies)?, keys);
    let junk = Replies::from_bytes(scheme, random("junk", replies.as_bytes().len()))?;
    let unshared = finish(engine, started()?.1, &junk)?;
    Ok([offers.as_bytes(), replies.as_bytes(), keys.as_bytes(), unshared.as_bytes()].map(<[u8]>::to_vec))
}

/// Exchanges in memory `M`, through outputs that are reused. The CPU finishes the last `on_cpu` of each batch.
fn agree<M: OwnedMemory>(engine: &Engine, scheme: AnyScheme, batches: &[(usize, usize)]) -> Result {
    let (mut offers, mut pending) = (Offers::<_, M>::empty(scheme), Pending::<_, M>::empty(scheme));
    let (mut replies, mut theirs, mut ours) =
        (Replies::<_, M>::empty(scheme), SharedSecrets::<_, M>::empty(scheme), SharedSecrets::<_, M>::empty(scheme));
    for &(count, on_cpu) in batches {
        start_into(engine, count, &mut offers, &mut pending)?;
        respond_into(engine, &offers, &mut replies, &mut theirs)?;
        let (cut, expected) = (count - on_cpu, engine.copy::<_, _, Host>(&theirs)?);
        assert_eq!(expected.iter().map(|key| key.as_bytes()).collect::<HashSet<_>>().len(), count);

        let tail = pending.split_off::<Host>(engine, cut)?;
        assert_eq!([pending.len(), tail.len()], [cut, on_cpu]);
        let last_replies = engine.copy::<_, _, Host>(&replies.slice(cut..count)?)?;
        assert_eq!(finish(&open(Backend::Cpu), tail, &last_replies)?, expected.slice(cut..count)?);
        pending = finish_into(engine, pending, &replies.slice(0..cut)?, &mut ours)?;
        assert!(pending.is_empty());
        assert_eq!(engine.copy::<_, _, Host>(&ours)?, expected.slice(0..cut)?);
    }
    Ok(())
}

/// The KEM has known answers, and with these coins its inner encryption is the exchange's.
#[test]
fn the_bytes_are_those_of_the_documented_format() {
    let engine = open(Backend::Cpu);
    assert_eq!(schemes().count(), 8);
    for scheme in schemes() {
        let (keygen_coins, encaps_coins) = (random("keygen", 96), random("encaps", 32));
        let (public, _) = derandomized::keygen(&engine, scheme, &keygen_coins).unwrap();
        let sent = derandomized::encapsulate(&engine, &public, &encaps_coins).unwrap();
        let (message, offer_hash) = (Sha3_256::digest(&encaps_coins), Sha3_256::digest(public.as_bytes()));
        let coins = [&message[..], &Sha3_512::digest([message, offer_hash].concat())[32..]].concat();

        let (offers, _) = start_exchange(&engine, scheme, &keygen_coins[..64]).unwrap();
        let (replies, keys) = respond_to_exchange(&engine, &offers, &coins).unwrap();
        assert_eq!(
            [offers.as_bytes(), replies.as_bytes()],
            [public.as_bytes(), sent.ciphertexts().unwrap().as_bytes()]
        );
        let expected = Sha3_256::digest([message, offer_hash, Sha3_256::digest(replies.as_bytes())].concat());
        assert_eq!(keys.as_bytes(), &expected[..]);
    }
}

#[test]
fn a_scheme_without_an_exchange_names_those_that_have_one() {
    let (engine, offers) = (open(Backend::Cpu), Offers::<_>::empty(NtruHrss701));
    for error in [start(&engine, NtruHrss701, 1).unwrap_err(), respond(&engine, &offers).unwrap_err()] {
        assert!(error.to_string().starts_with("ntruhrss701 has no key exchange; these do: lightsaber, saber,"));
    }
}

on_backends! {
    [cpu, emulator, cuda]

    fn both_sides_agree_in_every_memory(backend) {
        // Small chunks, so that a batch has several.
        let engine = Engine::builder(backend).working_memory(200_000).build().unwrap();
        let batches = [(3, 1), (33, 2), (0, 0), (2, 2), (2, 0)];
        agree::<Host>(&engine, Sable.any(), &batches).unwrap();
        agree::<Pinned>(&engine, Florete.any(), &batches).unwrap();
        agree::<Device>(&engine, Espada.any(), &batches).unwrap();
    }

    fn exchanges_can_be_regrouped_and_each_is_finished_once(backend) {
        let (engine, scheme) = (open(backend), Florete.any());
        let (offers, pending) = start(&engine, scheme, 4).unwrap();
        let (replies, theirs) = respond(&engine, &offers).unwrap();
        let mut singles = pending.into_singles();
        let mixed = Pending::gather(scheme, [&mut singles[0], &mut Pending::empty(Sable.any())]);
        assert_eq!(mixed.unwrap_err(), Error::SchemeMismatch(scheme, Sable.any()));

        let backwards = Pending::gather(scheme, singles.iter_mut().rev()).unwrap();
        let replies: Vec<u8> = (0..4).rev().flat_map(|index| replies.get(index).unwrap().as_bytes()).copied().collect();
        let ours = finish(&engine, backwards, &Replies::from_bytes(scheme, replies).unwrap()).unwrap();
        assert!((0..4).all(|index| ours.get(index) == theirs.get(3 - index)));
        assert!(Pending::gather(scheme, &mut singles).unwrap().into_singles().is_empty());
    }

    /// The flipped bits are too low to change the message.
    fn the_key_depends_on_the_whole_transcript(backend) {
        let engine = open(backend);
        let (mut offers, pending) = start(&engine, Sable, 3).unwrap();
        offers.as_bytes_mut()[0] ^= 1;
        let (mut replies, theirs) = respond(&engine, &offers).unwrap();
        replies.as_bytes_mut()[Sable.any().sizes().ciphertext] ^= 1;
        let ours = finish(&engine, pending, &replies).unwrap();
        assert_eq!(ours.iter().zip(theirs.iter()).map(|(a, b)| a == b).collect::<Vec<_>>(), [false, false, true]);
    }

    fn a_failed_finish_gives_the_keys_back(backend) {
        let engine = open(backend);
        let (offers, mut pending) = start(&engine, Sable.any(), 3).unwrap();
        let (replies, theirs) = respond(&engine, &offers).unwrap();
        assert!(matches!(pending.split_off::<Host>(&engine, 4), Err(Error::OutOfRange { len: 3, .. })));

        let mut ours: SharedSecrets<_> = engine.copy(&theirs).unwrap();
        let failure = finish_into(&engine, pending, &replies.slice(0..2).unwrap(), &mut ours).unwrap_err();
        assert_eq!(failure.to_string(), "there are 2 replies for 3 exchanges");
        assert!(ours.is_empty());
        let failure = finish(&engine, failure.pending, &Replies::<_>::empty(Saber.any())).unwrap_err();
        assert_eq!(failure.error, Error::SchemeMismatch(Sable.any(), Saber.any()));
        let failure = finish(&engine.with_method(Method::Tmvp4), failure.pending, &replies).unwrap_err();
        assert!(matches!(failure.error, Error::UnsuitableMethod { .. }));
        assert_eq!(format!("{:?}", failure.pending), "Pending(3 × sable, redacted)");
        assert_eq!(finish(&engine, failure.pending, &replies).unwrap(), theirs);
    }
}

on_backends! {
    [emulator, cuda]

    fn every_method_gives_the_bytes_of_the_cpu(backend) {
        let (engine, cpu) = (open(backend), open(Backend::Cpu));
        for (scheme, &method) in schemes().flat_map(|scheme| scheme.methods().iter().map(move |method| (scheme, method))) {
            let count = if method == Method::Fused { 33 } else { 2 };
            let actual = outputs(&engine.with_method(method), scheme, count).unwrap();
            assert!(actual == outputs(&cpu, scheme, count).unwrap(), "{scheme} by {method}");
        }
    }
}

on_backends! {
    [cuda]

    fn a_million_exchanges_agree(backend) {
        for scheme in schemes() {
            agree::<Device>(&open(backend), scheme, &[(1_001_000, 1000)]).unwrap();
        }
    }
}
