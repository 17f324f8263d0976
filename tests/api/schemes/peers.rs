//! Each scheme against another implementation of it.

use pqcrypto_traits::kem::{Ciphertext as _, PublicKey as _, SecretKey as _, SharedSecret as _};
use rayon::prelude::*;
use tensorkem::*;

use crate::open;
use crate::support::random;

/// Keys come from each side in turn. Each side must open the other's ciphertexts, and reject damaged ones alike.
macro_rules! interoperate {
    ($engine:ident, $scheme:ident, $peer:path) => {{
        use $peer as peer;
        let (ours, theirs) = ($engine.keygen::<$scheme>(1).unwrap(), peer::keypair());
        for (public, secret) in [(ours.0.as_bytes(), ours.1.as_bytes()), (theirs.0.as_bytes(), theirs.1.as_bytes())] {
            let (keys, their_key) =
                (Batch::from_slice($scheme, public).unwrap(), peer::SecretKey::from_bytes(secret).unwrap());
            let they_open = |bytes: &[u8]| peer::decapsulate(&peer::Ciphertext::from_bytes(bytes).unwrap(), &their_key);
            let prepared = $engine.prepare(Record::from_slice($scheme, secret).unwrap()).unwrap();
            for sent in [$engine.encapsulate(&keys).unwrap(), prepared.public().encapsulate(1).unwrap()] {
                let (ciphertext, shared) = sent.get(0).unwrap();
                assert_eq!(they_open(ciphertext.as_bytes()).as_bytes(), shared.as_bytes());
            }

            let (shared, whole) = peer::encapsulate(&peer::PublicKey::from_bytes(public).unwrap());
            let ciphertexts = with_damaged_copies(whole.as_bytes());
            let expected: Vec<u8> = ciphertexts.iter().flat_map(|bytes| they_open(bytes).as_bytes().to_vec()).collect();
            assert_eq!(expected.chunks(32).filter(|secret| *secret == shared.as_bytes()).count(), 1);
            let keys = Batch::from_bytes($scheme, secret.repeat(ciphertexts.len())).unwrap();
            let ciphertexts = Batch::from_bytes($scheme, ciphertexts.concat()).unwrap();
            for received in [$engine.decapsulate(&keys, &ciphertexts), prepared.decapsulate(&ciphertexts)] {
                assert_eq!(received.unwrap().shared_secrets().unwrap().as_bytes(), expected);
            }
        }
    }};
}

/// The ciphertext, with a bit flipped at its start, in its middle and at each place of its last byte, and junk.
fn with_damaged_copies(whole: &[u8]) -> Vec<Vec<u8>> {
    let bits = 8 * whole.len();
    let flipped = |bit: usize| (0..whole.len()).map(|i| whole[i] ^ u8::from(i == bit / 8) << (bit % 8)).collect();
    let others = [whole.to_vec(), random("junk", whole.len()), vec![0; whole.len()], vec![0xff; whole.len()]];
    others.into_iter().chain([0, bits / 2].into_iter().chain(bits - 8..bits).map(flipped)).collect()
}

/// A batch of two keys, one from each side. Each side must open the other's ciphertexts, and reject a damaged one alike.
fn interoperate_with_frodo_kem(engine: &Engine, scheme: AnyScheme, peer: frodo_kem::Algorithm) -> anyhow::Result<()> {
    let mut rng = getrandom::rand_core::UnwrapErr(getrandom::SysRng);
    let (ours, theirs) = (engine.keygen_for(scheme, 1)?, peer.generate_keypair(&mut rng));
    let public = PublicKeys::from_bytes(scheme, [ours.0.as_bytes(), theirs.0.value()].concat())?;
    let secret = SecretKeys::from_bytes(scheme, [ours.1.as_bytes(), theirs.1.value()].concat())?;
    let sent = engine.encapsulate(&public)?;
    for index in 0..2 {
        let their_key = peer.decryption_key_from_bytes(secret.get(index)?.as_bytes())?;
        let they_open = |bytes: &[u8]| {
            anyhow::Ok(peer.decapsulate(&their_key, &peer.ciphertext_from_bytes(bytes)?)?.0.value().to_vec())
        };
        assert_eq!(they_open(sent.get(index)?.0.as_bytes())?, sent.get(index)?.1.as_bytes());

        let (whole, shared) =
            peer.encapsulate_with_rng(&peer.encryption_key_from_bytes(public.get(index)?.as_bytes())?, &mut rng)?;
        let damaged = &with_damaged_copies(whole.value())[5];
        let keys = Batch::from_bytes(scheme, secret.get(index)?.as_bytes().repeat(2))?;
        let received = engine.decapsulate(&keys, &Batch::from_bytes(scheme, [whole.value(), damaged].concat())?)?;
        assert_eq!(received.shared_secrets()?.as_bytes(), [shared.value(), &they_open(damaged)?].concat());
    }
    Ok(())
}

/// Every byte of `$count` seeded operations of each kind, with a key each and under the first key. Every other
/// ciphertext is damaged before it is decapsulated.
macro_rules! equal_the_ml_kem_crate {
    ($engine:expr, $scheme:ident, $count:expr) => {{
        #[allow(deprecated, reason = "the crate prefers seeds, and the expanded key is what is compared")]
        use ml_kem::{Decapsulate, ExpandedKeyEncoding, KeyExport};
        let (engine, sizes, count) = ($engine, $scheme.any().sizes(), $count);
        let (seeds, coins) =
            (Seeds::from_bytes($scheme, random("seeds", 64 * count)).unwrap(), random("coins", 32 * count));
        let (public, secret) = engine.keygen_from_seeds(&seeds).unwrap();
        let prepared = engine.prepare(secret.get(0).unwrap()).unwrap();
        let sent = [
            derandomized::encapsulate(&engine, &public, &coins),
            derandomized::encapsulate_prepared(prepared.public(), &coins),
        ];
        let sent = sent.map(|sent| sent.unwrap().into_parts().unwrap());
        let damaged = sent.each_ref().map(|(ciphertexts, _)| {
            let mut bytes = ciphertexts.as_bytes().to_vec();
            (1..count)
                .step_by(2)
                .for_each(|index| bytes[index * sizes.ciphertext + index / 2 % sizes.ciphertext] ^= 1 << (index % 7));
            Batch::from_bytes($scheme, bytes).unwrap()
        });
        let received = [engine.decapsulate(&secret, &damaged[0]).unwrap(), prepared.decapsulate(&damaged[1]).unwrap()];

        let their_key = |index: usize| {
            ml_kem::DecapsulationKey::<ml_kem::$scheme>::from_seed(
                seeds.get(index).unwrap().as_bytes().try_into().unwrap(),
            )
        };
        let first = their_key(0);
        (0..count).into_par_iter().for_each(|index| {
            let own = their_key(index);
            #[allow(deprecated, reason = "as above")]
            let expanded = own.to_expanded_bytes();
            assert!(
                own.encapsulation_key().to_bytes()[..] == *public.get(index).unwrap().as_bytes(),
                "public key {index}"
            );
            assert!(expanded[..] == *secret.get(index).unwrap().as_bytes(), "secret key {index}");
            for (mode, key) in [&own, &first].into_iter().enumerate() {
                let (ciphertext, shared) =
                    key.encapsulation_key().encapsulate_deterministic(coins[32 * index..][..32].try_into().unwrap());
                let opened = key.decapsulate(damaged[mode].get(index).unwrap().as_bytes().try_into().unwrap());
                let ours = [
                    sent[mode].0.get(index).unwrap().as_bytes(),
                    sent[mode].1.get(index).unwrap().as_bytes(),
                    received[mode].get(index).unwrap().as_bytes(),
                ];
                assert!(
                    ours == [&ciphertext[..], &shared, &opened] && (opened == shared) == (index % 2 == 0),
                    "record {index}, mode {mode}"
                );
            }
        });
    }};
}

on_backends! {
    [cuda]

    /// Takes 9 GB of host memory.
    fn a_million_ml_kem_768_operations_equal_the_ml_kem_crate(backend) {
        equal_the_ml_kem_crate!(open(backend), MlKem768, 1_000_000);
    }
}

on_backends! {
    [cpu, emulator, cuda]

    fn ml_kem_equals_the_ml_kem_crate(backend) {
        let count = if backend == Backend::Emulator { 50 } else { 3000 };
        equal_the_ml_kem_crate!(open(backend), MlKem512, count);
        equal_the_ml_kem_crate!(open(backend), MlKem768, count);
        equal_the_ml_kem_crate!(open(backend), MlKem1024, count);
    }

    fn frodokem_agrees_with_the_frodo_kem_crate(backend) {
        use frodo_kem::Algorithm as Theirs;
        let pairs = [
            (FrodoKem640Shake.any(), Theirs::FrodoKem640Shake),
            (FrodoKem976Shake.any(), Theirs::FrodoKem976Shake),
            (FrodoKem1344Shake.any(), Theirs::FrodoKem1344Shake),
            (EFrodoKem640Shake.any(), Theirs::EphemeralFrodoKem640Shake),
            (EFrodoKem976Shake.any(), Theirs::EphemeralFrodoKem976Shake),
            (EFrodoKem1344Shake.any(), Theirs::EphemeralFrodoKem1344Shake),
        ];
        for (scheme, peer) in pairs {
            interoperate_with_frodo_kem(&open(backend), scheme, peer).unwrap();
        }
    }

    fn saber_agrees_with_pqcrypto(backend) {
        let engine = open(backend);
        interoperate!(engine, LightSaber, pqcrypto_saber::lightsaber);
        interoperate!(engine, Saber, pqcrypto_saber::saber);
        interoperate!(engine, FireSaber, pqcrypto_saber::firesaber);
    }

    fn ntru_agrees_with_pqcrypto(backend) {
        let engine = open(backend);
        interoperate!(engine, NtruHps2048509, pqcrypto_ntru::ntruhps2048509);
        interoperate!(engine, NtruHps2048677, pqcrypto_ntru::ntruhps2048677);
        interoperate!(engine, NtruHps4096821, pqcrypto_ntru::ntruhps4096821);
        interoperate!(engine, NtruHrss701, pqcrypto_ntru::ntruhrss701);
    }
}
