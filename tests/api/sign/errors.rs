//! What is refused, and what is then said.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tensorkem::sign::{Mu, MuHasher, Options};
use tensorkem::{
    AnyScheme, Backend, Batcher, Ciphertexts, Error, KeyDefect, MlDsa44, MlDsa65, MlKem512, Scheme, SecretKeyTable,
    Seeds, Signatures,
};

use super::{messages, seeded_keys, sets};
use crate::{assert_says, causes, open};

on_backends! {
    [cpu, emulator, cuda]

    fn a_damaged_secret_key_spoils_only_its_own_record(backend) {
        use KeyDefect::*;
        let engine = open(backend);
        for scheme in sets(backend) {
            let ((_, public, mut secret), size) = (seeded_keys(&engine, scheme, 9), scheme.sizes().secret_key);
            let mut keys = secret.as_bytes_mut().chunks_mut(size);
            let mut next = || keys.next().unwrap();
            // ρ, tr, s₁ within its range and beyond it, the end of t₀, all of it, and K.
            next()[0] ^= 1;
            next()[127] ^= 0x80;
            next()[128..140].fill(0);
            next()[200] = 0xff;
            next();
            next()[size - 1] ^= 1;
            next().fill(0);
            next();
            next()[32..64].fill(0);
            let expected = [(0, Inconsistent), (1, Inconsistent), (2, Inconsistent), (3, SecretOutOfRange), (5, Inconsistent), (6, AllZeros), (8, Inconsistent)];

            let messages = messages(0..9);
            let signed = engine.sign(&secret, &messages).unwrap();
            assert_eq!(causes(signed.invalid_keys()), expected, "{scheme}");
            assert!(signed.signatures().is_err() && signed.get(3).is_err());
            let valid = signed.copy_valid::<tensorkem::memory::Host>(&engine).unwrap().into_signatures().unwrap();
            engine.prepare_table(&public).unwrap().verify(&[4, 7], &[&messages[4], &messages[7]], &valid).unwrap();

            assert_eq!(causes(SecretKeyTable::new(&engine, scheme).add(&secret).unwrap().invalid_keys()), expected);
            for (index, defect) in expected {
                assert_says(engine.prepare(secret.get(index).unwrap()), &[&defect.to_string()]);
            }
        }
    }

    fn a_record_without_a_usable_key_is_never_valid(backend) {
        let (engine, scheme) = (open(backend), MlDsa44.any());
        let ((mut seeds, mut public, secret), messages) = (seeded_keys(&engine, scheme, 3), messages([1, 5000, 2]));
        let signatures = engine.sign(&secret, &messages).unwrap().into_signatures().unwrap();
        let failures = |outcome| match outcome {
            Err(Error::InvalidSignatures { failures, .. }) => Vec::from_iter(failures.iter().map(|failure| (failure.index, failure.key_defect))),
            outcome => panic!("{outcome:?}"),
        };

        let table = engine.prepare_table(&public).unwrap();
        let absent = Some(KeyDefect::NotInTable);
        assert_eq!(failures(table.verify(&[9, 9, 0], &messages, &signatures)), [(0, absent), (1, absent), (2, None)]);
        public.as_bytes_mut()[..scheme.sizes().public_key].fill(0);
        assert_eq!(failures(engine.verify(&public, &messages, &signatures)), [(0, Some(KeyDefect::AllZeros))]);

        let signed = engine.prepare_table(&secret).unwrap().sign(&[7, 8, 2], &messages).unwrap();
        assert_eq!(causes(signed.invalid_keys()), [(0, KeyDefect::NotInTable), (1, KeyDefect::NotInTable)]);
        seeds.as_bytes_mut()[32..64].fill(0);
        assert_eq!(causes(engine.sign(&seeds, &messages).unwrap().invalid_keys()), [(1, KeyDefect::AllZeros)]);
        assert_says(engine.keygen_from_seeds(&seeds), &["index 1", "all zeros"]);
    }

    fn a_mu_serves_only_the_key_that_it_was_made_for(backend) {
        let engine = open(backend);
        let (_, public, secret) = seeded_keys(&engine, MlDsa44.any(), 2);
        let mu = MuHasher::new(secret.get(0).unwrap(), b"context").unwrap().finish();
        assert_eq!(causes(engine.sign(&secret, &[mu; 2]).unwrap().invalid_keys()), [(1, KeyDefect::NotTheKeyOfMu)]);

        // Bare bytes cannot be checked, so the second key signs what was hashed for the first.
        let signatures = engine.sign(&secret, &[Mu::from_bytes(*mu.as_bytes()); 2]).unwrap().into_signatures().unwrap();
        assert_says(engine.verify(&public, &[mu; 2], &signatures), &["index 1", "hashed for another key"]);
        let with_context = Options::default().with_context(b"context").unwrap();
        assert!(with_context.verify_each((&engine, &public), &[""; 2], &signatures).unwrap().iter().eq([true, false]));
        assert_eq!(with_context.verify((&engine, &public), &[mu; 2], &signatures), Err(Error::ContextWithMu));
    }
}

#[test]
fn another_message_context_or_length_is_invalid() -> tensorkem::Result {
    let engine = open(Backend::Cpu);
    let key = engine.prepare(engine.keygen::<MlDsa65>(1)?.1.get(0)?)?;
    let options = Options::default().with_context(b"a")?;
    let signed = options.sign(&key, &["bc"])?.into_signatures()?;
    options.verify(key.public(), &["bc"], &signed)?;
    assert_says(key.public().verify(&["abc"], &signed), &["the signature at index 0 is invalid"]);
    assert!(Options::default().with_context(b"ab")?.verify(key.public(), &["c"], &signed).is_err());

    let whole = signed.as_bytes();
    let lengths = Signatures::gather(MlDsa65, &[&whole[1..], whole, &[], &[whole, &[0]].concat()])?;
    let verdicts = options.verify_each(key.public(), &["bc"; 4], &lengths)?;
    assert_eq!([0, 1, 2, 3, 4].map(|index| verdicts.is_valid(index)), [false, true, false, false, false]);
    assert_says(verdicts.require_all_valid(), &["index 0", "3 such records"]);
    Ok(())
}

#[test]
fn arguments_that_do_not_fit_are_named() -> tensorkem::Result {
    let engine = open(Backend::Cpu);
    let (_, public, secret) = seeded_keys(&engine, MlDsa44.any(), 2);
    let signatures = engine.sign(&secret, &["a", "b"])?.into_signatures()?;
    assert_says(engine.sign(&secret, &["a"]), &["2 keys for 1 records"]);
    assert_says(engine.prepare_table(&secret)?.sign(&[0], &["a", "b"]), &["1 indices for 2 records"]);
    assert_says(engine.verify(&public, &["a"], &signatures), &["2 signatures for 1 messages"]);
    assert_says(
        engine.verify(&public, &["a"; 2], &Signatures::gather(MlDsa65.any(), &[[0]; 2])?),
        &["ml-dsa-44 and ml-dsa-65"],
    );
    assert_says(Options::default().with_context(&[0; 256]), &["context is 256", "255"]);
    assert_says(Seeds::from_slice(MlDsa44, b"0123456789abcdef0123456789abcdef"), &["text"]);
    assert_says("Dilithium3".parse::<AnyScheme>(), &["not offered", "ml-dsa-65"]);
    assert_eq!("ML_DSA_65".parse(), Ok(MlDsa65.any()));
    Ok(())
}

#[test]
fn a_kem_does_not_sign_and_a_signature_scheme_does_not_encapsulate() -> tensorkem::Result {
    let (engine, not_a_kem) = (open(Backend::Cpu), ["ml-dsa-44 is a signature scheme"]);
    let (public, secret) = engine.keygen::<MlDsa44>(1)?;
    assert_says(engine.encapsulate(&public), &not_a_kem);
    assert_says(engine.decapsulate(&secret, &Ciphertexts::<_>::empty(MlDsa44)), &not_a_kem);
    assert_says(engine.prepare(secret.get(0)?)?.public().encapsulate(1), &not_a_kem);
    assert_says(Ciphertexts::from_slice(MlDsa44, &[]), &not_a_kem);
    assert_says(Batcher::new(&engine, MlDsa44)?.encapsulate(public.get(0)?).wait(), &not_a_kem);

    let ((_, secret), a_kem) = (engine.keygen_for(MlKem512.any(), 1)?, ["ml-kem-512 is a KEM"]);
    assert_says(engine.sign(&secret, &[vec![0; 5000]]), &a_kem);
    assert_says(Signatures::gather(MlKem512.any(), &[[0]]), &a_kem);
    assert_says(MuHasher::new(secret.get(0)?, &[]), &a_kem);
    assert_says(Batcher::new(&engine, MlKem512.any())?.sign(secret.get(0)?, "a").wait(), &a_kem);
    assert!(AnyScheme::all().all(|scheme| !scheme.is_signature_scheme()));
    Ok(())
}

/// A call reads each message several times, and a kernel that trusted the wrong reading would hash its neighbours.
#[test]
fn a_message_that_changes_its_length_is_signed_as_one_of_its_forms_or_not_at_all() {
    struct Changing {
        forms: [&'static [u8]; 2],
        first_readings: usize,
        readings: AtomicUsize,
    }
    impl AsRef<[u8]> for Changing {
        fn as_ref(&self) -> &[u8] {
            self.forms[usize::from(self.readings.fetch_add(1, Relaxed) >= self.first_readings)]
        }
    }
    let [engine, cpu] = [Backend::Emulator, Backend::Cpu].map(open);
    let (_, public, secret) = seeded_keys(&cpu, MlDsa44.any(), 1);
    for forms in [[&[7; 1][..], &[7; 99]], [&[7; 99], &[7; 1]]] {
        for first_readings in 1.. {
            let message = [Changing { forms, first_readings, readings: AtomicUsize::new(0) }];
            if let Ok(signed) = catch_unwind(AssertUnwindSafe(|| engine.sign(&secret, &message))) {
                let signatures = signed.unwrap().into_signatures().unwrap();
                assert!(forms.iter().any(|form| cpu.verify(&public, &[form], &signatures).is_ok()), "{first_readings}");
            }
            if message[0].readings.load(Relaxed) <= first_readings {
                break;
            }
        }
    }
}
