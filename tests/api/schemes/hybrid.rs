//! X-Wing and X25519MLKEM768.

use tensorkem::KeyDefect::*;
use tensorkem::*;
use x_wing::kem::{Decapsulate, Decapsulator, KeyExport};

use crate::support::random;
use crate::{assert_says, open};

fn sets() -> [AnyScheme; 2] {
    [XWing.any(), X25519MlKem768.any()]
}

/// Puts the point u = `small`, which has small order if it is 0 or 1, at the end of record `index`.
fn set_point<K: kind::Kind>(batch: &mut Batch<AnyScheme, K>, index: usize, small: u8) {
    let end = (index + 1) * batch.as_bytes().len() / batch.len();
    batch.as_bytes_mut()[end - 32..end].copy_from_slice(&[&[small][..], &[0; 31]].concat());
}

fn defects(invalid: &[InvalidKey]) -> Vec<(usize, KeyDefect)> {
    invalid.iter().map(|key| (key.index, key.defect)).collect()
}

#[test]
fn sizes_are_the_drafts() {
    let sizes = sets().map(|scheme| scheme.sizes());
    let lengths = sizes.map(|sizes| [sizes.public_key, sizes.secret_key, sizes.ciphertext, sizes.shared_secret]);
    assert_eq!(lengths, [[1216, 32, 1120, 32], [1216, 2432, 1120, 64]]);
    assert_eq!(["X-Wing", "X25519MLKEM768"].map(|name| name.parse::<AnyScheme>().unwrap()), sets());
}

#[test]
fn text_is_no_secret_key_of_x_wing() {
    let digits = base16ct::lower::encode_string(&random("key", 32));
    assert_says(SecretKeys::from_slice(XWing, digits.as_bytes()), &["text"]);
    assert_says(Record::<_, kind::SecretKey>::from_slice(XWing, digits.as_bytes()), &["32", "64"]);
}

on_backends! {
    [cpu, emulator, cuda]

    fn all_ten_digests_match(backend) {
        sets().into_iter().for_each(|scheme| open(backend).selftest(scheme).unwrap());
    }

    /// It takes any point, so some have small order.
    fn x_wing_equals_the_x_wing_crate(backend) {
        let (engine, count) = (open(backend), if backend == Backend::Cuda { 10_001 } else { 9 });
        let (seeds, coins) = (random("x-wing", 32 * count), random("eseed", 64 * count));
        let (mut public, secret) = derandomized::keygen(&engine, XWing.any(), &seeds).unwrap();
        let theirs = Vec::from_iter(seeds.as_chunks::<32>().0.iter().map(|&seed| x_wing::DecapsulationKey::from(seed)));
        assert!(theirs.iter().flat_map(|key| key.encapsulation_key().to_bytes()).eq(public.as_bytes().iter().copied()));

        set_point(&mut public, 1, 0);
        let (mut ciphertexts, sent) = derandomized::encapsulate(&engine, &public, &coins).unwrap().into_parts().unwrap();
        for (index, (key, coins)) in public.iter().zip(coins.as_chunks::<64>().0).enumerate() {
            let (ciphertext, shared) = x_wing::EncapsulationKey::try_from(key.as_bytes()).unwrap().encapsulate_deterministic(coins.into());
            assert_eq!([ciphertexts.get(index).unwrap().as_bytes(), sent.get(index).unwrap().as_bytes()], [&ciphertext[..], &shared]);
        }

        set_point(&mut ciphertexts, 2, 1);
        ciphertexts.as_bytes_mut()[3 * 1120] ^= 1;
        let expected = theirs.iter().zip(ciphertexts.iter()).flat_map(|(key, sent)| key.decapsulate(sent.as_bytes().try_into().unwrap()));
        assert!(engine.decapsulate(&secret, &ciphertexts).unwrap().shared_secrets().unwrap().as_bytes() == Vec::from_iter(expected));
    }

    fn stored_keys_give_what_a_key_each_does(backend) {
        let engine = open(backend);
        for scheme in sets() {
            let seeds = Seeds::random(scheme, 3).unwrap();
            let (public, secret) = engine.keygen_from_seeds(&seeds).unwrap();
            let (ciphertexts, sent) = engine.prepare_table(&public).unwrap().encapsulate(&[0, 1, 2]).unwrap().into_parts().unwrap();
            let tables = [engine.prepare_table(&secret).unwrap(), engine.prepare_table(&seeds).unwrap()];
            let from_tables = tables.map(|table| table.decapsulate(&[0, 1, 2], &ciphertexts));
            for received in from_tables.into_iter().chain([engine.decapsulate_from_seeds(&seeds, &ciphertexts)]) {
                assert_eq!(received.unwrap().shared_secrets().unwrap(), &sent, "{scheme}");
            }
            assert_eq!(engine.prepare(secret.get(1).unwrap()).unwrap().public().as_record(), public.get(1).unwrap());
        }
    }

    /// Record 2 has both faults, of which ML-KEM's is reported.
    fn a_bad_public_key_spoils_only_its_record(backend) {
        let (engine, cpu) = (open(backend), open(Backend::Cpu));
        for (scheme, refused) in sets().into_iter().zip([vec![], vec![(1, SmallOrder)]]) {
            let ((mut public, _), coins) = (cpu.keygen_for(scheme, 4).unwrap(), random("bad keys", 4 * 64));
            (1..3).for_each(|index| set_point(&mut public, index, 1));
            public.as_bytes_mut()[2 * 1216..][..2].fill(0xff);
            let expected = [refused, vec![(2, CoefficientNotReduced)]].concat();
            let [sent, on_cpu] = [&engine, &cpu].map(|engine| derandomized::encapsulate(engine, &public, &coins).unwrap());
            assert_eq!(defects(sent.invalid_keys()), expected, "{scheme}");
            assert!((0..4).all(|index| sent.get(index) == on_cpu.get(index)));
            assert_says(engine.prepare_table(&public), &[&format!("index {}", expected[0].0)]);
            assert_eq!(engine.prepare_public(public.get(1).unwrap()).is_ok(), scheme == XWing.any());
        }
    }

    fn tls_refuses_a_ciphertext_whose_x25519_secret_is_zero(backend) {
        let (engine, scheme) = (open(backend), X25519MlKem768.any());
        let (public, secret) = engine.keygen_for(scheme, 1).unwrap();
        let (mut ciphertexts, sent) = engine.prepare_public(public.get(0).unwrap()).unwrap().encapsulate(4).unwrap().into_parts().unwrap();
        (1..3).for_each(|index| set_point(&mut ciphertexts, index, index as u8 - 1));
        let mut keys = SecretKeys::from_bytes(scheme, secret.as_bytes().repeat(4)).unwrap();
        keys.as_bytes_mut()[2 * 2432 + 2340] ^= 1;
        let outcomes = [engine.decapsulate(&keys, &ciphertexts), engine.prepare(secret.get(0).unwrap()).unwrap().decapsulate(&ciphertexts)];
        for (received, last) in outcomes.map(Result::unwrap).iter().zip([HashMismatch, SmallOrderInCiphertext]) {
            assert_eq!(defects(received.invalid_keys()), [(1, SmallOrderInCiphertext), (2, last)]);
            assert!([0, 3].into_iter().all(|index| received.get(index) == sent.get(index)));
        }
    }
}
