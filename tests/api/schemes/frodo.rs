//! FrodoKEM and its variants against their specification. The emulator is slow on these, so it takes few records.

use shake::{ExtendableOutput, Shake128, Shake256};
use tensorkem::*;

use crate::open;
use crate::schemes::shared::{assert_flipped_bits_give, outputs};
use crate::support::random;

/// Each set, and the greatest magnitude of its noise.
fn sets() -> [(AnyScheme, i16); 8] {
    [
        (FrodoKem640Shake.any(), 12),
        (FrodoKem976Shake.any(), 10),
        (FrodoKem1344Shake.any(), 6),
        (EFrodoKem640Shake.any(), 12),
        (EFrodoKem976Shake.any(), 10),
        (EFrodoKem1344Shake.any(), 6),
        (FrodoII.any(), 4),
        (TensorFro.any(), 4),
    ]
}

/// Every set on a GPU, and elsewhere one of each shape.
fn some_sets(backend: Backend) -> Vec<(AnyScheme, i16)> {
    if backend == Backend::Cuda { sets().to_vec() } else { [0, 6, 7].map(|index| sets()[index]).to_vec() }
}

/// The entries of S in a secret key.
fn entries(scheme: AnyScheme, key: &mut [u8]) -> &mut [[u8; 2]] {
    let sizes = scheme.sizes();
    key[sizes.shared_secret + sizes.public_key..sizes.secret_key - sizes.shared_secret].as_chunks_mut().0
}

/// The set's SHAKE function, at the length of a shared secret.
fn hash(scheme: AnyScheme, input: &[u8]) -> Vec<u8> {
    let mut digest = vec![0; scheme.sizes().shared_secret];
    if digest.len() == 16 {
        Shake128::digest_xof(input, &mut digest)
    } else {
        Shake256::digest_xof(input, &mut digest)
    }
    digest
}

fn rejection(scheme: AnyScheme, secret_key: &[u8], ciphertext: &[u8]) -> Vec<u8> {
    hash(scheme, &[ciphertext, &secret_key[..scheme.sizes().shared_secret]].concat())
}

#[test]
fn sizes_and_standings_are_the_specifications() {
    let sizes = sets().map(|(scheme, _)| scheme.sizes());
    let sizes = sizes
        .map(|sizes| [sizes.public_key, sizes.secret_key, sizes.ciphertext, sizes.keygen_coins, sizes.encaps_coins]);
    assert_eq!(
        sizes[..3],
        [[9616, 19888, 9752, 64, 48], [15632, 31296, 15792, 88, 72], [21520, 43088, 21696, 112, 96]]
    );
    assert_eq!(
        sizes[3..6],
        [[9616, 19888, 9720, 48, 16], [15632, 31296, 15744, 64, 24], [21520, 43088, 21632, 80, 32]]
    );
    assert_eq!(sizes[6..], [[800, 1972, 200992, 48, 32], [8486, 20838, 9422, 48, 17]]);
    let standings = sets().map(|(scheme, _)| scheme.standing());
    let authors = [Standing::NistAlternate, Standing::IsoStandard, Standing::IsoStandard];
    assert_eq!(standings[..], [&authors[..], &authors, &[Standing::Experimental; 2]].concat());
}

#[test]
#[ignore = "slow: `./dev test --slow` runs it"]
fn slow_digests_on_the_emulator() {
    all_ten_digests_match(Backend::Emulator);
}

on_backends! {
    [cpu, cuda]

    fn all_ten_digests_match(backend) {
        for (scheme, _) in sets() {
            open(backend).selftest(scheme).unwrap();
        }
    }
}

on_backends! {
    [cpu, emulator, cuda]

    fn a_flipped_bit_gives_the_rejection_secret(backend) {
        for (scheme, _) in some_sets(backend) {
            let step = (scheme.sizes().ciphertext / if backend == Backend::Cuda { 3000 } else { 2 }) - 1;
            assert_flipped_bits_give(&open(backend), scheme, step, |key, ciphertext| rejection(scheme, key, ciphertext));
        }
    }

    /// The last four bits of its ciphertext only fill the byte, and must still be compared.
    fn tensorfro_rejects_a_change_to_any_bit_of_the_last_byte(backend) {
        let (engine, scheme) = (open(backend), TensorFro.any());
        let (public, secret) = open(Backend::Cpu).keygen_for(scheme, 1).unwrap();
        let (sent, _) = open(Backend::Cpu).encapsulate(&public).unwrap().into_parts().unwrap();
        let (&last, rest) = sent.as_bytes().split_last().unwrap();
        let changed: Vec<Vec<u8>> = (0..8).map(|bit| [rest, &[last ^ 1 << bit]].concat()).collect();
        let received = engine.prepare(secret.get(0).unwrap()).unwrap().decapsulate(&Batch::from_bytes(scheme, changed.concat()).unwrap());
        let expected: Vec<u8> = changed.iter().flat_map(|bytes| rejection(scheme, secret.as_bytes(), bytes)).collect();
        assert_eq!(received.unwrap().shared_secrets().unwrap().as_bytes(), expected);
    }

    fn a_key_beyond_the_noise_bound_is_refused_alone(backend) {
        for (scheme, bound) in some_sets(backend) {
            let (engine, cpu) = (open(backend), open(Backend::Cpu));
            let (public, mut secret) = cpu.keygen_for(scheme, 5).unwrap();
            let sent = cpu.encapsulate(&public).unwrap();
            // The third of these equals a valid value in its low byte, and the fourth modulo 2^15.
            let cases = [(0, bound + 1), (1, -bound - 1), (3, 256), (4, i16::MIN)];
            for (record, value) in cases {
                let entries = entries(scheme, &mut secret.as_bytes_mut()[record * scheme.sizes().secret_key..]);
                entries[(entries.len() - 1) * record / 4] = value.to_le_bytes();
                assert!(matches!(engine.prepare(secret.get(record).unwrap()), Err(Error::InvalidKey(_))));
            }
            let received = engine.decapsulate(&secret, sent.ciphertexts().unwrap()).unwrap();
            let refused: Vec<_> = received.invalid_keys().iter().map(|key| (key.index, key.defect)).collect();
            assert_eq!(refused, cases.map(|(record, _)| (record, KeyDefect::SecretOutOfRange)), "{scheme}");
            assert_eq!(received.get(2).unwrap(), sent.get(2).unwrap().1);
        }
    }
}

on_backends! {
    [emulator, cuda]

    /// A secret key that lies wholly at the bound is valid, and so is any public key but zeros.
    fn extreme_keys_and_ciphertexts_equal_the_cpu(backend) {
        for (scheme, bound) in some_sets(backend) {
            let sizes = scheme.sizes();
            let mut keys = vec![0xff; 2 * sizes.secret_key];
            for (key, value) in keys.chunks_mut(sizes.secret_key).zip([bound, -bound]) {
                entries(scheme, key).fill(value.to_le_bytes());
                key[sizes.secret_key - sizes.shared_secret..].copy_from_slice(&hash(scheme, &vec![0xff; sizes.public_key]));
            }
            let (public, coins) = (vec![0xff; 2 * sizes.public_key], random("extreme", 2 * sizes.encaps_coins));
            let inputs = [&public[..], &keys, &coins, &vec![0xff; 2 * sizes.ciphertext]];
            assert!(outputs(&open(backend), scheme, inputs).unwrap() == outputs(&open(Backend::Cpu), scheme, inputs).unwrap(), "{scheme}");
        }
    }
}

#[test]
fn a_prepared_key_of_efrodokem_gets_fewer_than_256_ciphertexts() -> Result {
    let engine = open(Backend::Cpu);
    let secret = engine.keygen::<EFrodoKem640Shake>(1)?.1;
    let (key, batcher) = (engine.prepare(secret.get(0)?)?, Batcher::new(&engine, EFrodoKem640Shake)?);
    let limit = ["efrodokem-640-shake allows at most 255", "salted set frodokem-640-shake"];
    for count in [256, usize::MAX] {
        crate::assert_says(key.public().encapsulate(count), &limit);
    }
    let mut sent = key.public().encapsulate(253)?;
    crate::assert_says(key.public().encapsulate_into(3, &mut sent), &limit);
    assert!(sent.is_empty());

    batcher.encapsulate_prepared(key.public()).wait()?;
    key.public().clone().encapsulate(1)?;
    crate::assert_says(key.public().encapsulate(1), &limit);
    crate::assert_says(batcher.encapsulate_prepared(key.public()).wait(), &limit);

    let sent = derandomized::encapsulate_prepared(key.public(), &[1; 16])?;
    assert_eq!(key.decapsulate(sent.ciphertexts()?)?.shared_secrets()?, sent.shared_secrets()?);
    let limited = AnyScheme::all().filter(|scheme| scheme.most_ciphertexts().is_some()).map(AnyScheme::name);
    assert_eq!(Vec::from_iter(limited), ["efrodokem-640-shake", "efrodokem-976-shake", "efrodokem-1344-shake"]);
    Ok(())
}
