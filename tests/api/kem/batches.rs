//! Batches of every size, in every memory.

use std::collections::HashSet;

use tensorkem::memory::{Device, Host, OwnedMemory, Pinned};
use tensorkem::*;

use crate::open;
use crate::support::{is_heavy, random};

/// Every output of every operation on `count` seeded records.
fn outputs(engine: &Engine, scheme: AnyScheme, count: usize) -> Result<Vec<Vec<u8>>> {
    let coins = random("encaps", count * scheme.sizes().encaps_coins);
    let (public, secret) =
        derandomized::keygen(engine, scheme, &random("keygen", count * scheme.sizes().keygen_coins))?;
    let (_, lone) = derandomized::keygen(engine, scheme, &random("lone", scheme.sizes().keygen_coins))?;
    let key = engine.prepare(lone.get(0)?)?;
    let (each, each_secrets) = derandomized::encapsulate(engine, &public, &coins)?.into_parts()?;
    let (one, one_secrets) = derandomized::encapsulate_prepared(key.public(), &coins)?.into_parts()?;
    assert_eq!(engine.decapsulate(&secret, &each)?.shared_secrets()?, &each_secrets);
    assert_eq!(key.decapsulate(&one)?.shared_secrets()?, &one_secrets);
    assert_eq!([public.len(), secret.len(), each.len(), one.len(), one_secrets.len()], [count; 5]);
    let all = [
        public.as_bytes(),
        secret.as_bytes(),
        each.as_bytes(),
        each_secrets.as_bytes(),
        one.as_bytes(),
        one_secrets.as_bytes(),
    ];
    Ok(all.map(<[u8]>::to_vec).into())
}

/// Round trips with keys in memory `K` and the rest in `M`, through outputs that are reused as they grow and shrink.
fn round_trips<K: OwnedMemory, M: OwnedMemory>(engine: &Engine, scheme: impl Scheme) -> Result {
    let (mut public, mut secret) = (PublicKeys::<_, K>::empty(scheme), SecretKeys::<_, K>::empty(scheme));
    let (mut sent, mut received) = (Encapsulated::<_, M>::empty(scheme), Decapsulated::<_, M>::empty(scheme));
    for count in [3, 33, 0, 2] {
        engine.keygen_into(count, &mut public, &mut secret)?;
        engine.encapsulate_into(&public, &mut sent)?;
        engine.decapsulate_into(&secret, sent.ciphertexts()?, &mut received)?;
        let (ciphertexts, secrets) = sent.copy_with::<Host>(engine)?.into_parts()?;
        assert_eq!(secrets.len(), count);
        assert_eq!(received.copy_with::<Host>(engine)?.shared_secrets()?, &secrets);
        let on_cpu = open(Backend::Cpu).decapsulate(&engine.copy::<_, _, Host>(&secret)?, &ciphertexts)?;
        assert_eq!(on_cpu.shared_secrets()?, &secrets);

        let tail = count.min(1)..count;
        let part = engine.decapsulate(&secret.slice(tail.clone())?, &sent.ciphertexts()?.slice(tail.clone())?)?;
        assert_eq!(part.shared_secrets()?, &secrets.slice(tail)?);
    }
    Ok(())
}

on_backends! {
    [emulator, cuda]

    fn awkward_sizes_equal_the_cpu(backend) {
        let (engine, cpu) = (open(backend), open(Backend::Cpu));
        let counts = |scheme| if backend == Backend::Emulator && is_heavy(scheme) { &[0, 2][..] } else { &[0, 1, 31, 33, 129] };
        for (scheme, &count) in AnyScheme::all().flat_map(|scheme| counts(scheme).iter().map(move |count| (scheme, count))) {
            assert!(outputs(&engine, scheme, count).unwrap() == outputs(&cpu, scheme, count).unwrap(), "{count} of {scheme}");
        }
    }

    /// This limit makes chunks of five to twenty-odd records, so the sizes pass one more than a chunk for each operation.
    fn chunked_batches_equal_the_cpu(backend) {
        let (engine, cpu) = (Engine::builder(backend).working_memory(120_000).build().unwrap(), open(Backend::Cpu));
        for count in (1..=22).chain([100]) {
            assert!(outputs(&engine, LightSaber.any(), count).unwrap() == outputs(&cpu, LightSaber.any(), count).unwrap(), "{count}");
        }
    }

    /// Here the sums of a chunk take turns at their space.
    fn a_frodo_chunk_of_several_slices_equals_the_cpu(backend) {
        let count = if backend == Backend::Cuda { 2000 } else { 65 };
        assert!(outputs(&open(backend), TensorFro.any(), count).unwrap() == outputs(&open(Backend::Cpu), TensorFro.any(), count).unwrap());
    }

    fn another_engines_device_memory_is_refused(backend) {
        let owner = open(backend);
        let public: PublicKeys<_, Device> = owner.copy(&owner.keygen::<Saber>(1).unwrap().0).unwrap();
        assert!(owner.clone().encapsulate(&public).is_ok());
        for stranger in [open(backend), open(Backend::Cpu)] {
            assert_eq!(stranger.encapsulate(&public).unwrap_err(), Error::ForeignBatch);
            assert_eq!(stranger.copy::<_, _, Host>(&public).unwrap_err(), Error::ForeignBatch);
        }
    }

    fn an_emulators_pinned_memory_serves_any_engine(backend) {
        let owner = open(Backend::Emulator);
        let (public, secret) = owner.keygen::<Saber>(1).unwrap();
        let public: PublicKeys<_, Pinned> = owner.copy(&public).unwrap();
        let sent = open(backend).encapsulate(&public).unwrap();
        let received = owner.decapsulate(&secret, sent.ciphertexts().unwrap()).unwrap();
        assert_eq!(received.shared_secrets().unwrap(), sent.shared_secrets().unwrap());
    }
}

on_backends! {
    [cpu, emulator, cuda]

    fn every_memory_gives_the_same_secrets(backend) {
        let engine = Engine::builder(backend).working_memory(300_000).build().unwrap();
        round_trips::<Host, Pinned>(&engine, Saber).unwrap();
        round_trips::<Pinned, Device>(&engine, Saber).unwrap();
        round_trips::<Device, Host>(&engine, Saber).unwrap();
        round_trips::<Device, Device>(&engine, Saber).unwrap();
        // Chunks of these odd lengths start at any address.
        let engine = Engine::builder(backend).working_memory(60_000).build().unwrap();
        round_trips::<Device, Device>(&engine, NtruHps2048509).unwrap();
    }

    fn a_pinned_batch_can_be_filled_in_place(backend) {
        let engine = open(backend);
        let (public, secret) = engine.keygen::<Saber>(2).unwrap();
        let sent = engine.encapsulate(&public).unwrap();
        let mut pinned: Ciphertexts<_, Pinned> = engine.zeroed(Saber, 2).unwrap();
        assert_eq!(pinned.as_bytes(), [0; 2 * 1088]);
        pinned.as_bytes_mut().copy_from_slice(sent.ciphertexts().unwrap().as_bytes());
        assert_eq!(engine.decapsulate(&secret, &pinned).unwrap().shared_secrets().unwrap(), sent.shared_secrets().unwrap());
    }

    fn no_two_operations_share_their_coins(backend) {
        let engine = Engine::builder(backend).working_memory(300_000).build().unwrap();
        let key = engine.prepare_public(engine.keygen::<Saber>(1).unwrap().0.get(0).unwrap()).unwrap();
        let calls = [(); 2].map(|()| key.encapsulate(100).unwrap().into_parts().unwrap().1);
        assert_eq!(calls.iter().flat_map(|secrets| secrets.as_bytes().chunks(32)).collect::<HashSet<_>>().len(), 200);
    }

    fn a_failed_call_names_the_cause_and_leaves_its_output_empty(backend) {
        let engine = open(backend);
        let (mut public, mut secret) = engine.keygen_for(Saber.any(), 3).unwrap();
        let mut sent = engine.encapsulate(&public).unwrap();
        let mut received = engine.decapsulate(&secret, sent.ciphertexts().unwrap()).unwrap();

        let fewer = engine.decapsulate_into(&secret.slice(0..1).unwrap(), sent.ciphertexts().unwrap(), &mut received);
        assert!(matches!(fewer, Err(Error::CountMismatch { keys: 1, records: 3, .. })) && received.is_empty());
        assert!(matches!(derandomized::encapsulate(&engine, &public, &[0; 64]), Err(Error::CountMismatch { .. })));
        assert!(matches!(derandomized::keygen(&engine, Saber, &[0; 95]), Err(Error::Length { expected: 96, actual: 95, .. })));

        let other = engine.keygen_for(FireSaber.any(), 3).unwrap();
        let mismatch = Error::SchemeMismatch(FireSaber.any(), Saber.any());
        assert_eq!(engine.decapsulate(&other.1, sent.ciphertexts().unwrap()).unwrap_err(), mismatch);
        assert_eq!(engine.encapsulate_into(&other.0, &mut sent).unwrap_err(), mismatch);
        assert!(sent.is_empty());

        for count in [usize::MAX, 1 << 50] {
            assert!(matches!(engine.keygen_into(count, &mut public, &mut secret), Err(Error::OutOfMemory { .. })));
            assert!(public.is_empty() && secret.is_empty());
            let mut resident = (Batch::<_, _, Device>::empty(Saber), Batch::<_, _, Pinned>::empty(Saber));
            assert!(matches!(engine.keygen_into(count, &mut resident.0, &mut resident.1), Err(Error::OutOfMemory { .. })));
        }
        assert_eq!(engine.keygen::<Saber>(1).unwrap().0.len(), 1);
    }
}

#[test]
fn lengths_and_indices_are_checked() {
    let error = PublicKeys::from_bytes(Saber, vec![0; 1000]).unwrap_err();
    assert_eq!(error.to_string(), "1000 bytes do not fit: a saber public key has 992");
    assert!(Record::<_, kind::PublicKey>::from_slice(Saber, &[0; 2 * 992]).is_err());
    let keys = PublicKeys::from_bytes(Saber, vec![0; 2 * 992]).unwrap();
    let whole = keys.slice(0..2).unwrap();
    let [first, second] = [keys.slice(0..1).unwrap(), whole.slice(1..2).unwrap()];
    assert_eq!((keys.iter().len(), first.len(), second.len()), (2, 1, 1));
    for index in [2, usize::MAX] {
        assert!(matches!(keys.get(index), Err(Error::OutOfRange { len: 2, .. })));
    }
    assert!(keys.slice(1..3).is_err() && keys.slice(std::ops::Range { start: 2, end: 1 }).is_err());
}

#[test]
fn secrets_print_as_redacted() {
    let engine = open(Backend::Cpu);
    let (public, secret) = engine.keygen::<Saber>(2).unwrap();
    let sent = engine.encapsulate(&public).unwrap();
    assert_eq!(format!("{secret:?}"), "Batch(2 × saber secret key, redacted)");
    assert_eq!(format!("{:?}", sent.get(1).unwrap().1), "Record(saber shared secret, redacted)");
    assert_eq!(format!("{:?}", engine.prepare(secret.get(0).unwrap()).unwrap()), "PreparedSecretKey(saber, redacted)");
    assert!(format!("{sent:?}").contains("Batch(2 × saber shared secret, redacted)"));
}
