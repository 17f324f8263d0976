//! LAC against its specification.

use sha2::{Digest, Sha256};
use tensorkem::*;

use crate::open;
use crate::schemes::shared::{assert_flipped_bits_give, outputs};
use crate::support::random;

/// Each set, and its n.
fn sets() -> [(AnyScheme, usize); 3] {
    [(Lac128.any(), 512), (Lac192.any(), 1024), (Lac256.any(), 1024)]
}

/// The length of the positions that start a secret key.
fn positions(scheme: AnyScheme) -> usize {
    scheme.sizes().secret_key - scheme.sizes().public_key
}

fn refused(keys: &[InvalidKey]) -> Vec<(usize, KeyDefect)> {
    keys.iter().map(|key| (key.index, key.defect)).collect()
}

#[test]
fn sizes_and_standings_are_the_specifications() {
    let sizes = sets().map(|(scheme, _)| scheme.sizes());
    let sizes = sizes.map(|sizes| [sizes.public_key, sizes.secret_key, sizes.ciphertext, sizes.shared_secret]);
    assert_eq!(sizes, [[544, 1056, 704, 16], [1056, 1568, 1352, 32], [1056, 1824, 1464, 32]]);
    assert_eq!(sets().map(|(scheme, _)| scheme.standing()), [Standing::Research; 3]);
}

on_backends! {
    [cpu, emulator, cuda]

    fn all_ten_digests_match(backend) {
        for (scheme, _) in sets() {
            open(backend).selftest(scheme).unwrap();
        }
    }

    /// The code corrects the flip, so only the comparison can reject it.
    fn a_flipped_bit_gives_the_rejection_secret(backend) {
        for (scheme, _) in sets() {
            let hash = |parts: &[&[u8]]| Sha256::digest(parts.concat())[..scheme.sizes().shared_secret].to_vec();
            assert_flipped_bits_give(&open(backend), scheme, if backend == Backend::Cuda { 1 } else { 7 }, |key, ciphertext| {
                hash(&[&hash(&[&key[..positions(scheme)]]), ciphertext])
            });
        }
    }

    fn exactly_the_invalid_keys_are_refused(backend) {
        use KeyDefect::*;
        for (scheme, n) in sets() {
            let (engine, cpu, sizes) = (open(backend), open(Backend::Cpu), scheme.sizes());
            let (mut public, mut secret) = cpu.keygen_for(scheme, 8).unwrap();
            let (coins, ciphertexts) = (random("lac", 8 * sizes.encaps_coins), cpu.encapsulate(&public).unwrap().into_parts().unwrap().0);
            for (record, place, byte) in [(0, 0, 252), (1, n - 1, 255), (2, 300, 251), (3, 17, 252)] {
                public.as_bytes_mut()[record * sizes.public_key + 32 + place] = byte;
                secret.as_bytes_mut()[(record + 1) * sizes.secret_key - n + place] = byte;
            }
            let last = positions(scheme) / 2 - 1;
            for (record, place, position) in [(3, 0, n), (4, last, 1 << 15), (5, 33, n - 1), (6, last - 1, 2 * n)] {
                secret.as_bytes_mut()[record * sizes.secret_key + 2 * place..][..2].copy_from_slice(&(position as u16).to_le_bytes());
            }

            let sent = [&engine, &cpu].map(|engine| derandomized::encapsulate(engine, &public, &coins).unwrap());
            let received = [&engine, &cpu].map(|engine| engine.decapsulate(&secret, &ciphertexts).unwrap());
            assert_eq!(refused(sent[0].invalid_keys()), [0, 1, 3].map(|record| (record, CoefficientNotReduced)));
            let expected = [&[0, 1].map(|record| (record, CoefficientNotReduced))[..], &[3, 4, 6].map(|record| (record, PositionOutOfRange))];
            assert_eq!(refused(received[0].invalid_keys()), expected.concat());
            for record in 0..8 {
                assert_eq!((sent[0].get(record), received[0].get(record)), (sent[1].get(record), received[1].get(record)));
                assert_eq!(engine.prepare_public(public.get(record).unwrap()).is_ok(), sent[0].get(record).is_ok());
                assert_eq!(engine.prepare(secret.get(record).unwrap()).is_ok(), received[0].get(record).is_ok());
            }
        }
    }
}

on_backends! {
    [emulator, cuda]

    fn extreme_keys_and_ciphertexts_equal_the_cpu(backend) {
        for (scheme, _) in sets() {
            let sizes = scheme.sizes();
            let keys = [0, 250, 251].map(|byte| [vec![1], vec![byte; sizes.public_key - 1]].concat());
            let secret = keys.each_ref().map(|key| [&vec![1; positions(scheme)][..], key].concat()).concat();
            let ciphertexts = [0, 250, 255].map(|byte| vec![byte; sizes.ciphertext]).concat();
            let inputs = [&keys.concat()[..], &secret, &random("extreme", 3 * sizes.encaps_coins), &ciphertexts];
            assert_eq!(outputs(&open(backend), scheme, inputs).unwrap(), outputs(&open(Backend::Cpu), scheme, inputs).unwrap());
        }
    }
}
