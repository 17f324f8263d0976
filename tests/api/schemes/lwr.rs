//! Saber and Scabbard against their specifications.

use sha3::{Digest, Sha3_256};
use tensorkem::*;

use crate::open;
use crate::schemes::shared::{assert_flipped_bits_give, outputs};
use crate::support::random;

/// A secret vector: its coefficients, the bits of each, and their bound.
#[derive(Clone, Copy)]
struct Secret {
    length: usize,
    width: usize,
    eta: i16,
}

impl Secret {
    fn set(self, secret_key: &mut [u8], index: usize, value: i16) {
        for (bit, place) in (self.width * index..self.width * (index + 1)).enumerate() {
            let byte = &mut secret_key[place / 8];
            *byte = *byte & !(1 << (place % 8)) | ((value >> bit & 1) as u8) << (place % 8);
        }
    }

    /// Values that fit a field but not the bound. The last four equal a valid one in their low byte, or modulo p.
    fn invalid_values(self) -> Vec<i16> {
        let (eta, limit) = (self.eta, 1 << (self.width - 1));
        let values = [eta + 1, -eta - 1, limit - 1, -limit, 256, -255, 1024, 2048 + eta];
        values.into_iter().filter(|value| value.abs() > eta && (-limit..limit).contains(value)).collect()
    }
}

fn sets() -> [(AnyScheme, Secret); 8] {
    [
        (LightSaber.any(), 512, 13, 5),
        (Saber.any(), 768, 13, 4),
        (FireSaber.any(), 1024, 13, 3),
        (LightSable.any(), 512, 2, 1),
        (Sable.any(), 768, 2, 1),
        (FireSable.any(), 1024, 2, 1),
        (Florete.any(), 768, 2, 1),
        (Espada.any(), 768, 4, 3),
    ]
    .map(|(scheme, length, width, eta)| (scheme, Secret { length, width, eta }))
}

#[test]
fn sizes_are_the_specifications() {
    let sizes =
        sets().map(|(scheme, _)| scheme.sizes()).map(|sizes| [sizes.public_key, sizes.secret_key, sizes.ciphertext]);
    assert_eq!(sizes[..3], [[672, 1568, 736], [992, 2304, 1088], [1312, 3040, 1472]]);
    assert_eq!(sizes[3..6], [[608, 800, 672], [896, 1152, 1024], [1312, 1632, 1376]]);
    assert_eq!(sizes[6..], [[896, 1152, 1248], [1280, 1728, 1304]]);
}

#[test]
fn each_set_has_the_methods_of_its_papers() {
    use Method::*;
    assert_eq!(Saber.any().methods(), [Fused, Schoolbook, Tmvp2, Tmvp2Integer]);
    assert_eq!(Sable.any().methods(), [Fused, Schoolbook, Restructured, Tmvp2, Tmvp2Integer]);
    assert_eq!(Florete.any().methods(), [Fused, Schoolbook, MultiplyThenReduce]);
}

on_backends! {
    [cpu, emulator, cuda]

    fn all_ten_digests_match(backend) {
        for (scheme, _) in sets() {
            open(backend).selftest(scheme).unwrap();
        }
    }

    fn a_bit_flipped_in_any_byte_gives_the_rejection_secret(backend) {
        let engine = open(backend);
        for (scheme, _) in sets() {
            // The emulator is slow, so in Scabbard it takes every seventh byte, which reaches every word that is compared.
            let step = if backend == Backend::Emulator && scheme.standing() == Standing::Research { 7 } else { 1 };
            assert_flipped_bits_give(&engine, scheme, step, |secret_key, ciphertext| {
                Sha3_256::digest([&secret_key.last_chunk::<32>().unwrap()[..], &Sha3_256::digest(ciphertext)].concat()).to_vec()
            });
        }
    }

    fn a_key_beyond_the_noise_bound_is_refused_alone(backend) {
        // Small chunks, so that indices must be carried across them.
        let engine = Engine::builder(backend).working_memory(300_000).build().unwrap();
        for (scheme, vector) in sets() {
            let (public, mut secret) = engine.keygen_for(scheme, 32).unwrap();
            let sent = engine.encapsulate(&public).unwrap();
            let values = vector.invalid_values();
            let spoiled: Vec<usize> = (0..16).map(|case| 2 * case + 1).collect();
            for (case, &index) in spoiled.iter().enumerate() {
                let key = &mut secret.as_bytes_mut()[index * scheme.sizes().secret_key..];
                vector.set(key, case * (vector.length - 1) / 15, values[case % values.len()]);
            }

            let received = engine.decapsulate(&secret, sent.ciphertexts().unwrap()).unwrap();
            assert_eq!(received.invalid_keys().iter().map(|key| key.index).collect::<Vec<_>>(), spoiled);
            assert!(matches!(received.shared_secrets(), Err(Error::InvalidKey(InvalidKey { index: 1, .. }))));
            for index in 0..32 {
                let prepared = engine.prepare(secret.get(index).unwrap()).map(drop);
                match received.get(index) {
                    Ok(shared) => assert!(index % 2 == 0 && shared == sent.get(index).unwrap().1 && prepared.is_ok()),
                    Err(Error::InvalidKey(key)) => {
                        assert_eq!((key.index, key.defect), (index, KeyDefect::SecretOutOfRange));
                        assert!(matches!(prepared, Err(Error::InvalidKey(_))));
                    }
                    Err(error) => panic!("{error}"),
                }
            }
        }
    }
}

on_backends! {
    [emulator, cuda]

    fn every_method_gives_the_same_bytes_and_refuses_the_same_keys(backend) {
        for (scheme, vector) in sets() {
            let [keygen, encaps] = [scheme.sizes().keygen_coins, scheme.sizes().encaps_coins].map(|bytes| random("methods", 5 * bytes));
            let outputs = |engine: Engine| {
                let (public, mut secret) = derandomized::keygen(&engine, scheme, &keygen).unwrap();
                let prepared = engine.prepare(secret.get(0).unwrap()).unwrap();
                let sent = derandomized::encapsulate(&engine, &public, &encaps).unwrap().into_parts().unwrap();
                let to_one = derandomized::encapsulate_prepared(prepared.public(), &encaps).unwrap().into_parts().unwrap();
                // Under one key, all of the first batch but its first record is rejected.
                let under_one = [&sent.0, &to_one.0].map(|batch| prepared.decapsulate(batch).unwrap().into_shared_secrets().unwrap());
                vector.set(&mut secret.as_bytes_mut()[3 * scheme.sizes().secret_key..], 300, -vector.eta - 1);
                let received = engine.decapsulate(&secret, &sent.0).unwrap();
                let received: Vec<_> = (0..5).map(|index| received.get(index).map(|shared| shared.as_bytes().to_vec())).collect();
                assert_eq!(received.iter().position(Result::is_err), Some(3));
                (public, secret, sent, to_one, under_one, received)
            };
            for &method in scheme.methods() {
                assert_eq!(outputs(open(backend).with_method(method)), outputs(open(Backend::Cpu)), "{scheme} by {method}");
            }
        }
    }

    fn all_ten_digests_match_by_the_papers_methods(backend) {
        // The emulator takes seconds for each, so it checks one set here and all of them above.
        for scheme in if backend == Backend::Cuda { sets().map(|set| set.0).to_vec() } else { vec![Saber.any()] } {
            for &method in &scheme.methods()[1..] {
                open(backend).with_method(method).selftest(scheme).unwrap();
            }
        }
    }

    /// A secret key that lies wholly at the bound is valid, and so is any public key.
    fn extreme_keys_and_ciphertexts_equal_the_cpu(backend) {
        for (scheme, vector) in sets() {
            let sizes = scheme.sizes();
            let mut keys = vec![0xff; 2 * sizes.secret_key];
            for (key, value) in keys.chunks_mut(sizes.secret_key).zip([vector.eta, -vector.eta]) {
                (0..vector.length).for_each(|index| vector.set(key, index, value));
                key[sizes.secret_key - 64..][..32].copy_from_slice(&Sha3_256::digest(vec![0xff; sizes.public_key]));
            }
            let public = [vec![0xff; sizes.public_key], vec![0; sizes.public_key - 1], vec![1]].concat();
            let inputs = [&public[..], &keys, &random("extreme", 2 * sizes.encaps_coins), &vec![0xff; 2 * sizes.ciphertext]];
            let [actual, expected] = [backend, Backend::Cpu].map(|backend| outputs(&open(backend), scheme, inputs).unwrap());
            assert_eq!(actual, expected);
        }
    }
}
