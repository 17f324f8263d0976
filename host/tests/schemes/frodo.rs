//! FrodoKEM's noise, and its largest records under a limit on memory.

use tensorkem_device::kem::frodo::*;

use crate::memory::{Device, Host};
use crate::schemes::frodo::Set;
use crate::schemes::plain::pack;
use crate::tests::support::random;
use crate::tests::transform;
use crate::{Backend, Batch, Encapsulated, Engine};

#[test]
fn every_word_gives_the_noise_of_the_table() {
    fn check<S: Params>() {
        let plain = |word: u16| {
            let magnitude = S::TABLE.iter().filter(|&&entry| entry < word / 2).count() as i8;
            (if word % 2 == 1 { -magnitude } else { magnitude }) as u8
        };
        for word in 0..=u16::MAX {
            // Each word meets each place, beside the extremes that could carry into it.
            for turn in 0..4 {
                let mut words = [word, u16::MAX, 1, !word];
                words.rotate_right(turn);
                assert_eq!(noise::sample::<S>(bytemuck::cast(words)).to_le_bytes(), words.map(plain));
            }
        }
    }
    check::<FrodoKem640Shake>();
    check::<FrodoKem976Shake>();
    check::<FrodoKem1344Shake>();
    check::<FrodoII>();
}

/// Round trips in both key modes, with a sample of them decapsulated on the CPU too.
fn check_within(backend: Backend, limit: usize, count: usize) -> crate::Result {
    let (engine, cpu) = (Engine::builder(backend).working_memory(limit).build()?, Engine::new(Backend::Cpu)?);
    let (public, secret) = engine.keygen::<FrodoII>(count)?;
    let prepared = engine.prepare(secret.get(count - 1)?)?;
    let sent = [engine.encapsulate(&public)?, prepared.public().encapsulate(count)?];
    let received =
        [engine.decapsulate(&secret, sent[0].ciphertexts()?)?, prepared.decapsulate(sent[1].ciphertexts()?)?];
    for (sent, received) in sent.iter().zip(received) {
        assert_eq!(received.shared_secrets()?, sent.shared_secrets()?);
        let on_cpu =
            cpu.decapsulate(&secret.slice(count - 1..count)?, &sent.ciphertexts()?.slice(count - 1..count)?)?;
        assert_eq!(on_cpu.get(0)?, sent.get(count - 1)?.1);
    }
    let held = engine.runtime().unwrap().held_bytes();
    assert!(held.iter().all(|&bytes| bytes > 0 && bytes <= limit), "{held:?} of {limit}");
    Ok(())
}

#[test]
fn frodo_ii_runs_a_record_at_a_time() {
    check_within(Backend::Emulator, 5 << 20, 2).unwrap();
}

/// Secrets at the bound meet ciphertexts of all ones and of junk. The KEM rejects those, whatever they decrypt to.
fn check_decryption<S: Params>(backend: Backend) {
    let (bound, mut records, mut expected) = (S::BOUND as u16, Vec::new(), Vec::new());
    for ciphertext in [vec![0xff; S::CIPHERTEXT_BYTES], random("junk", S::CIPHERTEXT_BYTES)] {
        for secret in [bound, bound.wrapping_neg()].map(|value| vec![value; S::KEY_ENTRIES]) {
            records.extend([&vec![0; S::SECRET_AT][..], &pack(&secret, 16), &ciphertext].concat());
            expected.extend_from_slice(&pack(&Set::<S>::decrypt(&secret, &ciphertext[..S::SALT_AT]), S::MESSAGE_BITS));
        }
    }
    let engine = Engine::new(backend).unwrap();
    let messages = transform(
        engine.runtime().unwrap(),
        (&records, records.len() / 4),
        S::MESSAGE_BYTES,
        |commands, secret_keys, messages| {
            let (ciphertexts, verdicts, set) = (secret_keys.field(S::KEY_HASH_AT), commands.verdicts(), S::default());
            commands.launch_over(
                commands.count() * S::M_BAR.div_ceil(8),
                Decrypt { secret_keys, ciphertexts, messages, verdicts, set },
            );
        },
    );
    assert_eq!(messages.unwrap(), expected, "{}", S::NAME);
}

/// The limit makes a chunk of each record, and these records start in the middle of words.
fn check_chunks_in_device_memory(backend: Backend) -> crate::Result {
    let (engine, cpu) = (Engine::builder(backend).working_memory(240_000).build()?, Engine::new(Backend::Cpu)?);
    let (mut public, mut secret) = (Batch::<_, _, Device>::empty(TensorFro), Batch::<_, _, Device>::empty(TensorFro));
    let mut sent = Encapsulated::<_, Device>::empty(TensorFro);
    engine.keygen_into(3, &mut public, &mut secret)?;
    engine.encapsulate_into(&public, &mut sent)?;
    let (ciphertexts, secrets) = sent.copy_with::<Host>(&engine)?.into_parts()?;
    assert_eq!(engine.decapsulate(&secret, sent.ciphertexts()?)?.shared_secrets()?, &secrets);
    assert_eq!(cpu.decapsulate(&engine.copy::<_, _, Host>(&secret)?, &ciphertexts)?.shared_secrets()?, &secrets);
    Ok(())
}

on_backends! {
    [emulator, cuda]

    fn extreme_sums_decrypt_as_on_the_cpu(backend) {
        check_decryption::<FrodoKem640Shake>(backend);
        check_decryption::<FrodoKem976Shake>(backend);
        check_decryption::<FrodoKem1344Shake>(backend);
        check_decryption::<FrodoII>(backend);
        check_decryption::<TensorFro>(backend);
    }

    fn tensorfro_runs_in_chunks_in_device_memory(backend) {
        check_chunks_in_device_memory(backend).unwrap();
    }
}

on_backends! {
    [cuda]

    fn frodo_ii_runs_in_large_batches_within_a_tenth_of_their_size(backend) {
        let limit = 256 << 20;
        check_within(backend, limit, (10 * limit).div_ceil(FrodoII::CIPHERTEXT_BYTES)).unwrap();
    }
}
