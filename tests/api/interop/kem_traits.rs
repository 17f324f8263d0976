//! RustCrypto's traits.

use ::kem::common::typenum::Unsigned;
use ::kem::{Decapsulate, Encapsulate, FromSeed, Kem as _, KeyExport, TryKeyInit};
use tensorkem::kem_traits::{ArraySizes, EncapsulationKey, Kem};
use tensorkem::*;

use crate::open;

fn agrees_with_the_engine<S: ArraySizes>(scheme: S) {
    let sizes = scheme.any().sizes();
    assert_eq!(
        [S::PublicKey::USIZE, S::Ciphertext::USIZE, S::SharedSecret::USIZE, S::Seed::USIZE],
        [sizes.public_key, sizes.ciphertext, sizes.shared_secret, sizes.keygen_coins]
    );
    let (engine, (secret, public)) = (open(Backend::Cpu), Kem::<S>::generate_keypair());
    let (_, keys) = engine.keygen_from_seeds(&Seeds::from_slice(scheme, &secret.to_bytes()).unwrap()).unwrap();
    assert_eq!(keys.get(0).unwrap(), secret.as_record());
    let (ciphertext, sent) = EncapsulationKey::<S>::new(&public.to_bytes()).unwrap().encapsulate();
    assert_eq!(secret.decapsulate(&ciphertext), sent);
    let received = engine.decapsulate(&keys, &Ciphertexts::from_slice(scheme, &ciphertext).unwrap()).unwrap();
    assert_eq!(received.get(0).unwrap().as_bytes(), &sent[..]);
}

#[test]
fn every_set_with_array_sizes_agrees_with_the_engine() {
    macro_rules! each {
        ($($set:ident)*) => {$(agrees_with_the_engine($set);)*};
    }
    each!(MlKem512 MlKem768 MlKem1024 LightSaber Saber FireSaber LightSable Sable FireSable Florete Ctru768 Cntr768);
    each!(FrodoKem640Shake FrodoKem976Shake FrodoKem1344Shake EFrodoKem640Shake EFrodoKem976Shake EFrodoKem1344Shake);
    each!(Lac128 XWing);
}

#[test]
fn ml_kem_is_interchangeable_with_rustcryptos() {
    let seed = [7; 64].into();
    let ((ours, our_public), (theirs, their_public)) =
        (Kem::<MlKem768>::from_seed(&seed), ::ml_kem::MlKem768::from_seed(&seed));
    assert_eq!(our_public.to_bytes(), their_public.to_bytes());
    let (ciphertext, sent) = our_public.encapsulate();
    assert_eq!(theirs.decapsulate(&ciphertext), sent);
    let (ciphertext, sent) = their_public.encapsulate();
    assert_eq!(ours.decapsulate(&ciphertext), sent);

    assert!(EncapsulationKey::<MlKem768>::new(&[0xff; 1184].into()).is_err());
    assert_eq!(format!("{ours:?}"), "DecapsulationKey(ml-kem-768, redacted)");
}

#[test]
fn zeros_are_neither_a_public_key_nor_a_seed() {
    use tensorkem::kem_traits::DecapsulationKey;
    assert!(EncapsulationKey::<Saber>::new(&[0; 992].into()).is_err());
    let is_seed = |byte: u8| <DecapsulationKey<MlKem768> as ::kem::KeyInit>::new_from_slice(&[byte; 64]).is_ok();
    assert_eq!([0, b'a', 0x91].map(is_seed), [false, false, true]);
    assert!(std::panic::catch_unwind(|| Kem::<MlKem768>::from_seed(&[0; 64].into())).is_err());
}
