//! CTRU and CNTR against their reference code. The digests here are of what that code gives.

use sha3::{Digest, Sha3_256, Sha3_512};
use tensorkem::*;

use crate::open;
use crate::schemes::shared::{assert_flipped_bits_give, degenerate, degenerate_keys, outputs};
use crate::support::random;

fn sets() -> [AnyScheme; 2] {
    [Ctru768.any(), Cntr768.any()]
}

fn digest(bytes: &[u8]) -> String {
    base16ct::lower::encode_string(&Sha3_256::digest(bytes))
}

/// For each set, a d whose f has no inverse, and the digest of the secret key that it gives with a z of zeros.
const RETRIES: [(u16, &str); 2] = [
    (7602, "5ea579aa2973abb12a7e21d7283694ebc37e92c9931aaab855bf4350ab39819d"),
    (10161, "c6a8a4fd104b91447bb8563ce303c2cd22d9dc8d82adab6f3ea4e189422c0b45"),
];

/// Makes `count` keys, of which those at `places` need a second f.
fn check_retries(engine: &Engine, count: usize, places: &[usize]) {
    for (scheme, (seed, expected)) in sets().into_iter().zip(RETRIES) {
        let mut coins = random("retries", 64 * count);
        for place in places {
            coins[64 * place..][..64].fill(0);
            coins[64 * place..][..2].copy_from_slice(&seed.to_le_bytes());
        }
        let keys = derandomized::keygen(engine, scheme, &coins).unwrap();
        places.iter().for_each(|&place| assert_eq!(digest(keys.1.get(place).unwrap().as_bytes()), expected));
        assert!(keys == derandomized::keygen(&open(Backend::Cpu), scheme, &coins).unwrap(), "{scheme}");
    }
}

#[test]
fn sizes_are_the_specifications() {
    for sizes in sets().map(AnyScheme::sizes) {
        assert_eq!([sizes.public_key, sizes.secret_key, sizes.ciphertext, sizes.keygen_coins], [1152, 1568, 960, 64]);
    }
}

on_backends! {
    [cpu, emulator, cuda]

    fn all_ten_digests_match_by_every_method(backend) {
        for scheme in sets() {
            for &method in scheme.methods() {
                open(backend).with_method(method).selftest(scheme).unwrap();
            }
        }
    }

    fn an_f_without_an_inverse_is_replaced(backend) {
        check_retries(&open(backend), 1, &[0]);
        check_retries(&open(backend), 1001, &[0, 500, 501, 1000]);
    }

    fn a_public_key_of_all_ones_counts_modulo_q(backend) {
        let expected = [
            "2712ab6b08f9cf9b2c3d53562dfb0750e0b1626ad7898d73955236888db3189b",
            "84c0ce990162e8ae43eddf79ee0a0570b67c08502419b93d55222610140b8bd3",
        ];
        for (scheme, expected) in sets().into_iter().zip(expected) {
            let (engine, public) = (open(backend), PublicKeys::from_slice(scheme, &[0xff; 1152]).unwrap());
            let prepared = engine.prepare_public(public.get(0).unwrap()).unwrap();
            for sent in [derandomized::encapsulate(&engine, &public, &[0; 32]), derandomized::encapsulate_prepared(&prepared, &[0; 32])] {
                let (ciphertext, secret) = sent.unwrap().into_parts().unwrap();
                assert_eq!(digest(&[ciphertext.as_bytes(), secret.as_bytes()].concat()), expected);
            }
        }
    }

    fn a_bit_flipped_in_any_byte_gives_the_rejection_secret(backend) {
        for scheme in sets() {
            assert_flipped_bits_give(&open(backend), scheme, 1, |secret_key, ciphertext| {
                Sha3_512::digest([&secret_key[384..][..33], &secret_key[1536..], ciphertext].concat())[..32].to_vec()
            });
        }
    }
}

on_backends! {
    [emulator, cuda]

    fn any_bytes_but_zeros_are_keys_and_equal_the_cpu(backend) {
        let inputs = [degenerate_keys(1152), degenerate_keys(1568), degenerate(32), degenerate(960)];
        for scheme in sets() {
            let [actual, expected] = [backend, Backend::Cpu].map(|backend| outputs(&open(backend), scheme, inputs.each_ref().map(Vec::as_slice)));
            assert_eq!(actual.unwrap(), expected.unwrap());
        }
    }
}

on_backends! {
    [cuda]

    /// About six more of these seeds need a second f.
    fn an_f_is_replaced_in_large_batches(backend) {
        check_retries(&open(backend), 200_000, &[100_000]);
    }
}
