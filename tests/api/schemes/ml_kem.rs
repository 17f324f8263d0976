//! ML-KEM against FIPS 203.

use sha3::{Digest, Sha3_256};
use shake::{ExtendableOutput, Shake256};
use tensorkem::memory::{Device, Host};
use tensorkem::*;

use crate::open;
use crate::schemes::shared::{assert_flipped_bits_give, outputs};
use crate::support::random;

const Q: u16 = 3329;

/// Each set, and the length of its packed vectors.
fn sets() -> [(AnyScheme, usize); 3] {
    [(MlKem512.any(), 768), (MlKem768.any(), 1152), (MlKem1024.any(), 1536)]
}

fn set_field(vector: &mut [u8], index: usize, value: u16) {
    let (pair, shift) = (vector[3 * index / 2..].first_chunk_mut().unwrap(), 4 * (index % 2));
    *pair = (u16::from_le_bytes(*pair) & !(0xfff << shift) | value << shift).to_le_bytes();
}

/// Adds q to every field that has room for it.
fn unreduce(vector: &mut [u8]) {
    for index in 0..vector.len() * 2 / 3 {
        let value = u16::from_le_bytes(*vector[3 * index / 2..].first_chunk().unwrap()) >> (4 * (index % 2)) & 0xfff;
        set_field(vector, index, if value + Q < 4096 { value + Q } else { value });
    }
}

/// Makes a secret key valid, whatever else it holds.
fn rehash(secret_key: &mut [u8], vector: usize) {
    let (public_key, rest) = secret_key[vector..].split_at_mut(vector + 32);
    rest[..32].copy_from_slice(&Sha3_256::digest(public_key));
}

fn defect<T>(outcome: Result<T>) -> Option<KeyDefect> {
    outcome.err().map(|error| if let Error::InvalidKey(key) = error { key.defect } else { panic!("{error}") })
}

#[test]
fn sizes_are_the_standards() {
    let sizes = sets().map(|(scheme, _)| scheme.sizes());
    let sizes = sizes.map(|sizes| [sizes.public_key, sizes.secret_key, sizes.ciphertext, sizes.keygen_coins]);
    assert_eq!(sizes, [[800, 1632, 768, 64], [1184, 2400, 1088, 64], [1568, 3168, 1568, 64]]);
}

#[test]
fn seeds_are_random_secret_and_of_one_scheme() {
    let seeds = Seeds::random(MlKem768.any(), 2).unwrap();
    assert_eq!(seeds.as_bytes().len(), 128);
    assert_ne!(seeds.get(0).unwrap(), seeds.get(1).unwrap());
    assert!(format!("{seeds:?}").contains("redacted"));
    assert!(matches!(Seeds::from_slice(MlKem768, &[0; 32]), Err(Error::Length { expected: 64, .. })));

    let (mut public, mut secret) = open(Backend::Cpu).keygen_for(MlKem512.any(), 1).unwrap();
    let outcome = open(Backend::Cpu).keygen_from_seeds_into(&seeds, &mut public, &mut secret);
    assert!(matches!(outcome, Err(Error::SchemeMismatch(..))) && public.is_empty() && secret.is_empty());
}

on_backends! {
    [cpu, emulator, cuda]

    fn all_ten_digests_match_by_every_method(backend) {
        for (scheme, _) in sets() {
            for &method in scheme.methods() {
                open(backend).with_method(method).selftest(scheme).unwrap();
            }
        }
    }

    fn seeds_in_any_memory_give_their_keys(backend) {
        let (engine, seeds) = (open(backend), Seeds::random(MlKem768, 5).unwrap());
        let expected = derandomized::keygen(&open(Backend::Cpu), MlKem768, seeds.as_bytes()).unwrap();
        assert_eq!(engine.keygen_from_seeds(&seeds).unwrap(), expected);

        let (mut public, mut secret) = (Batch::<_, _, Device>::empty(MlKem768), Batch::<_, _, Host>::empty(MlKem768));
        engine.keygen_from_seeds_into(&engine.copy::<_, _, Device>(&seeds).unwrap(), &mut public, &mut secret).unwrap();
        assert_eq!((engine.copy(&public).unwrap(), secret), expected);
    }

    fn a_bit_flipped_in_any_byte_gives_the_rejection_secret(backend) {
        for (scheme, _) in sets() {
            assert_flipped_bits_give(&open(backend), scheme, 1, |secret_key, ciphertext| {
                let mut rejection = vec![0; 32];
                Shake256::digest_xof([secret_key.last_chunk::<32>().unwrap(), ciphertext].concat(), &mut rejection);
                rejection
            });
        }
    }

    fn exactly_the_invalid_public_keys_are_refused(backend) {
        // Small chunks, so that indices must be carried across them.
        let (engine, cpu) = (Engine::builder(backend).working_memory(600_000).build().unwrap(), open(Backend::Cpu));
        for (scheme, vector) in sets() {
            let (mut public, coins) = (cpu.keygen_for(scheme, 99).unwrap().0, random("checked", 99 * 32));
            let values = [Q, Q - 1, 4095];
            for (index, key) in public.as_bytes_mut().chunks_mut(vector + 32).enumerate() {
                set_field(key, index / 3 * (vector * 2 / 3 - 1) / 32, values[index % 3]);
            }
            let [sent, expected] = [&engine, &cpu].map(|engine| derandomized::encapsulate(engine, &public, &coins).unwrap());
            assert_eq!(sent.invalid_keys().len(), 66);
            assert_eq!(defect(sent.ciphertexts()), Some(KeyDefect::CoefficientNotReduced));
            for index in 0..99 {
                assert_eq!(defect(sent.get(index)), (index % 3 != 1).then_some(KeyDefect::CoefficientNotReduced));
                assert_eq!(sent.get(index), expected.get(index));
            }
            for index in [0, 1, 98] {
                assert_eq!(defect(engine.prepare_public(public.get(index).unwrap())), defect(sent.get(index)));
            }
        }
    }

    fn exactly_the_invalid_secret_keys_are_refused(backend) {
        let (engine, cpu) = (Engine::builder(backend).working_memory(600_000).build().unwrap(), open(Backend::Cpu));
        for (scheme, vector) in sets() {
            let (public, mut secret) = cpu.keygen_for(scheme, 72).unwrap();
            let sent = cpu.encapsulate(&public).unwrap();
            // Each byte of the hash, and the ends of both parts of the public key.
            let hash_at = 2 * vector + 32;
            let places = (hash_at..hash_at + 32).chain([vector, 2 * vector - 1, 2 * vector, hash_at - 1]);
            for (key, place) in secret.as_bytes_mut().chunks_mut(scheme.sizes().secret_key).step_by(2).zip(places) {
                key[place] ^= 1 << (place % 8);
            }
            let received = engine.decapsulate(&secret, sent.ciphertexts().unwrap()).unwrap();
            assert_eq!(received.invalid_keys().len(), 36);
            for index in (0..72).step_by(2) {
                assert_eq!(defect(received.get(index)), Some(KeyDefect::HashMismatch));
                assert_eq!(defect(engine.prepare(secret.get(index).unwrap())), Some(KeyDefect::HashMismatch));
                assert_eq!(received.get(index + 1).unwrap(), sent.get(index + 1).unwrap().1);
            }
        }
    }

    /// The standard checks no field of a secret key, and reduces them all. So adding q to one changes nothing.
    fn a_secret_key_with_unreduced_fields_decapsulates(backend) {
        for (scheme, vector) in sets() {
            let (public, mut secret) = open(Backend::Cpu).keygen_for(scheme, 1).unwrap();
            let (ciphertexts, expected) = open(Backend::Cpu).encapsulate(&public).unwrap().into_parts().unwrap();
            let check = |secret: &SecretKeys<_>, expected: &SharedSecrets<_>| {
                let prepared = open(backend).prepare(secret.get(0).unwrap()).unwrap();
                for received in [open(backend).decapsulate(secret, &ciphertexts), prepared.decapsulate(&ciphertexts)] {
                    assert_eq!(received.unwrap().shared_secrets().unwrap(), expected);
                }
                prepared
            };
            unreduce(&mut secret.as_bytes_mut()[..vector]);
            assert_eq!(defect(check(&secret, &expected).public().encapsulate(1)), None);

            // The hash of the public key within changes too, so the old ciphertext is now rejected.
            unreduce(&mut secret.as_bytes_mut()[vector..2 * vector]);
            rehash(secret.as_bytes_mut(), vector);
            let prepared = check(&secret, open(Backend::Cpu).decapsulate(&secret, &ciphertexts).unwrap().shared_secrets().unwrap());
            assert_eq!(defect(prepared.public().encapsulate(1)), Some(KeyDefect::CoefficientNotReduced));
        }
    }
}

on_backends! {
    [emulator, cuda]

    fn extreme_keys_equal_the_cpu_by_every_method(backend) {
        for ((scheme, vector), value) in sets().into_iter().flat_map(|set| [0, Q / 2, Q - 1].map(|value| (set, value))) {
            let mut key = vec![0xff; scheme.sizes().secret_key];
            (0..vector * 2 / 3).for_each(|index| set_field(&mut key[vector..], index, value));
            rehash(&mut key, vector);
            let inputs = [&key[vector..2 * vector + 32], &key, &random("extreme", 32), &vec![0xff; scheme.sizes().ciphertext]];
            for &method in scheme.methods() {
                let engines = [open(backend).with_method(method), open(Backend::Cpu)];
                let [actual, expected] = engines.map(|engine| outputs(&engine, scheme, inputs).unwrap());
                assert_eq!(actual, expected);
            }
        }
    }
}
