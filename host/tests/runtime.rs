//! Chunking, the pools, the limit on working memory, and wiping.

use std::sync::Arc;

use shake::{ExtendableOutput, Shake256};
use zeroize::Zeroizing;

use super::support::{is_heavy, random};
use super::{engine_on, output};
use crate::memory::Device;
use crate::ring::{Coefficients, Operand, Product, Reduction, Ring, Values};
use crate::runtime::emulator::Emulator;
use crate::runtime::{self, Extent, Input};
use crate::{AnyScheme, Backend, Batch, Ciphertexts, Decapsulated, Encapsulated, Engine, Error, Saber, Scheme};
use crate::{NtruHps2048509, SecretKeys, derandomized};

fn emulated(working_memory: usize) -> (Arc<Emulator>, Engine) {
    let emulator = Arc::<Emulator>::default();
    (emulator.clone(), engine_on(vec![emulator], working_memory))
}

fn holds(emulator: &Emulator, secret: &[u8]) -> bool {
    emulator.allocations().iter().any(|memory| memory.windows(secret.len()).any(|window| window == secret))
}

on_backends! {
    [cpu, emulator, cuda]

    /// The limit makes many chunks, each of which must go on counting where the last stopped.
    fn coins_are_shake256_of_the_seed_and_the_index(backend) {
        let engine = Engine::builder(backend).working_memory(100_000).build().unwrap();
        let (count, record_bytes, seed) = (300, 144, [7; 32]);
        let mut coins = vec![0; count * record_bytes];
        let inputs = [Input::Coins { seed: Box::new(Zeroizing::new(seed)), record_bytes }];
        let outputs = [output(&mut coins, record_bytes)];
        match engine.runtime() {
            Some(device) => drop(device.run(Extent::of_operations(count), inputs, outputs, |pass, [from], [to]| pass.copy(from, to, record_bytes))),
            None => drop(runtime::cpu::run(count, inputs, outputs, |[from], [to]| {
                to.copy_from_slice(from);
                Ok::<(), ()>(())
            })),
        }
        for (index, actual) in (0u64..).zip(coins.chunks(record_bytes)) {
            let mut expected = vec![0; record_bytes];
            Shake256::digest_xof([&seed[..], &index.to_le_bytes()].concat(), &mut expected);
            assert_eq!(actual, expected, "record {index}");
        }
    }
}

on_backends! {
    [cuda]

    fn one_more_than_a_chunk_equals_the_cpu(backend) {
        let (engine, cpu) = (Engine::new(backend).unwrap(), Engine::new(Backend::Cpu).unwrap());
        let Extent { host_chunk, resident_chunk, .. } = Extent::of_operations(0);
        for scheme in AnyScheme::all().filter(|&scheme| !is_heavy(scheme)) {
            let coins = random("chunk", (host_chunk + 1) * scheme.sizes().keygen_coins);
            let (public, secret) = derandomized::keygen(&engine, scheme, &coins).unwrap();
            assert!(derandomized::keygen(&cpu, scheme, &coins).unwrap() == (engine.copy(&public).unwrap(), engine.copy(&secret).unwrap()));
            let sent = engine.encapsulate(&public).unwrap();
            for engine in [&engine, &cpu] {
                let received = engine.decapsulate(&secret, sent.ciphertexts().unwrap()).unwrap();
                assert_eq!(received.shared_secrets().unwrap(), sent.shared_secrets().unwrap());
            }

            let (mut public, mut secret) = (Batch::<_, _, Device>::empty(scheme), SecretKeys::<_, Device>::empty(scheme));
            let (mut sent, mut received) = (Encapsulated::<_, Device>::empty(scheme), Decapsulated::<_, Device>::empty(scheme));
            engine.keygen_into(resident_chunk + 1, &mut public, &mut secret).unwrap();
            engine.encapsulate_into(&public, &mut sent).unwrap();
            engine.decapsulate_into(&secret, sent.ciphertexts().unwrap(), &mut received).unwrap();
            let (sent, received): (Encapsulated<_>, Decapsulated<_>) = (sent.copy_with(&engine).unwrap(), received.copy_with(&engine).unwrap());
            let secret: SecretKeys<_> = engine.copy(&secret).unwrap();
            for received in [received, cpu.decapsulate(&secret, sent.ciphertexts().unwrap()).unwrap()] {
                assert_eq!(received.shared_secrets().unwrap(), sent.shared_secrets().unwrap());
            }
        }
    }
}

#[test]
fn working_memory_stays_under_its_limit_and_is_reused() {
    let limit = 200_000;
    let (emulator, engine) = emulated(limit);
    let sizes = || emulator.allocations().iter().map(Vec::len).collect::<Vec<_>>();
    assert!(sizes().is_empty());
    let (public, _) = engine.keygen::<Saber>(100).unwrap();
    assert!(100 * Saber.any().sizes().secret_key > limit);
    engine.encapsulate(&public).unwrap();
    assert_eq!(sizes().len(), 4, "every lane is used");
    assert!(sizes().iter().sum::<usize>() <= limit);
}

#[test]
fn a_limit_too_small_names_one_that_works() {
    let Err(Error::WorkingMemory { needed, limit: 1000 }) = emulated(1000).1.keygen::<Saber>(3) else {
        panic!("accepted")
    };
    assert_eq!(emulated(needed).1.keygen::<Saber>(3).unwrap().0.len(), 3);
    assert!(emulated(needed - 1).1.keygen::<Saber>(3).is_err());
}

#[test]
fn no_secret_stays_in_device_memory() {
    let (emulator, engine) = emulated(200_000);
    let coins = random("wiping", 20 * 96);
    let (public, secret) = derandomized::keygen(&engine, Saber, &coins).unwrap();
    assert!(holds(&emulator, public.get(19).unwrap().as_bytes()), "the search finds what is not wiped");
    assert!(!coins.chunks(32).any(|coin| holds(&emulator, coin)));

    let sent = engine.encapsulate(&public).unwrap();
    let leaked = || {
        let mut pieces =
            secret.iter().map(|key| &key.as_bytes()[..32]).chain(sent.shared_secrets().unwrap().as_bytes().chunks(32));
        pieces.any(|piece| holds(&emulator, piece))
    };
    assert!(!leaked());
    engine.decapsulate(&secret, sent.ciphertexts().unwrap()).unwrap();
    assert!(!leaked());
    let mut resident: SecretKeys<_, Device> = engine.copy(&secret).unwrap();
    assert!(leaked());
    resident.clear();
    assert!(!leaked());
}

/// NTRU has no public scratch space, so with its outputs dropped, nothing at all may be left.
#[test]
fn ntru_leaves_nothing_in_device_memory() {
    for &method in NtruHps2048509.any().methods() {
        let (emulator, engine) = emulated(1 << 24);
        let (engine, is_clean) =
            (engine.with_method(method), || emulator.allocations().concat().iter().all(|&byte| byte == 0));
        let (mut public, mut secret) =
            (Batch::<_, _, Device>::empty(NtruHps2048509), Batch::<_, _, Device>::empty(NtruHps2048509));
        let (mut sent, mut received) =
            (Encapsulated::<_, Device>::empty(NtruHps2048509), Decapsulated::<_, Device>::empty(NtruHps2048509));
        engine.keygen_into(1, &mut public, &mut secret).unwrap();
        engine.encapsulate_into(&public, &mut sent).unwrap();
        engine.decapsulate_into(&secret, sent.ciphertexts().unwrap(), &mut received).unwrap();
        assert!(!is_clean());
        drop((public, secret, sent, received));
        assert!(is_clean(), "{method}");
    }
}

/// What is left after an operation must follow from the public keys. So a key generation leaves at most the public
/// matrix, and two round trips under the same keys leave the same.
#[test]
fn only_what_is_public_stays_in_device_memory() -> crate::Result {
    for (name, public_bytes) in [("ml-kem-512", 4 * 512), ("ctru-768", 0), ("tensorfro", 0), ("lac128", 512)] {
        let (scheme, (emulator, engine)) = (name.parse::<AnyScheme>()?, emulated(1 << 24));
        let (mut public, mut secret) = (Batch::<_, _, Device>::empty(scheme), Batch::<_, _, Device>::empty(scheme));
        engine.keygen_into(2, &mut public, &mut secret)?;
        drop((public, secret));
        assert!(
            emulator.allocations().concat().iter().filter(|&&byte| byte != 0).count() <= 2 * public_bytes,
            "{name}"
        );

        let keys = Engine::new(Backend::Cpu)?.keygen_for(scheme, 2)?;
        let left_behind = || -> crate::Result<[Vec<u8>; 2]> {
            let (emulator, engine) = emulated(1 << 24);
            let (public, secret) = (engine.copy::<_, _, Device>(&keys.0)?, engine.copy::<_, _, Device>(&keys.1)?);
            let mut sent = Encapsulated::<_, Device>::empty(scheme);
            engine.encapsulate_into(&public, &mut sent)?;
            let without_outputs = |sent: &Encapsulated<_, Device>| {
                let outputs = [sent.ciphertexts.len() * scheme.sizes().ciphertext, 2 * scheme.sizes().shared_secret];
                emulator.allocations().into_iter().filter(|memory| !outputs.contains(&memory.len())).flatten().collect()
            };
            let after_sending = without_outputs(&sent);
            engine.decapsulate_into(&secret, sent.ciphertexts()?, &mut Decapsulated::<_, Device>::empty(scheme))?;
            Ok([after_sending, without_outputs(&sent)])
        };
        assert!(left_behind()? == left_behind()?, "{name}");
    }
    Ok(())
}

#[test]
fn no_method_leaves_anything_in_device_memory() {
    let (emulator, engine) = emulated(1 << 20);
    let is_clean = || emulator.allocations().iter().flatten().all(|&byte| byte == 0);
    let (ring, values) =
        (Ring::new(Reduction::Cyclic, 30, 2048).unwrap(), std::array::from_fn::<_, 30, _>(|i| i as u16));
    for (left, right) in
        [(Operand::wide(), Operand::small(1)), (Operand::wide().fixed(), Operand::product_form([5; 3]))]
    {
        let product = Product::new(ring, left, right).unwrap();
        for method in product.methods() {
            let right = if right.is_small() { Values::from(&[1i8; 30]) } else { Values::from(&values) };
            let mut results = Coefficients::<u16, Device>::empty();
            engine.with_method(method).multiply_into(&product, (&values, right), &mut results).unwrap();
            assert!(!is_clean(), "the search finds the results of {method}");
            results.clear();
            assert!(is_clean(), "{method}");
        }
    }
}

#[test]
fn the_kernels_have_few_bank_conflicts() {
    let (emulator, engine) = emulated(1 << 30);
    let counts = emulator.count_bank_conflicts(|| {
        let (public, secret) = engine.keygen::<Saber>(32).unwrap();
        let ciphertexts: Ciphertexts<_> = engine.encapsulate(&public).unwrap().into_parts().unwrap().0;
        engine.prepare(secret.get(0).unwrap()).unwrap().decapsulate(&ciphertexts).unwrap();
    });
    assert!(counts.iter().any(|(kernel, count)| *kernel == "EncryptFixed" && count.fewest > 0));
    // Packing's narrow stores conflict. The products and the sponges, which are nearly all the traffic, must not.
    for (kernel, count) in counts {
        let packs = ["KeygenProduct", "EncryptEach", "EncryptFixed"].contains(&kernel);
        assert!(count.actual <= count.fewest + if packs { count.fewest / 4 } else { 0 }, "{kernel}: {count:?}");
    }
}

#[test]
fn the_selftest_names_a_wrong_digest() {
    let mut answers = Saber.any().0.known_answers().unwrap();
    answers.digests[5] = answers.digests[4];
    let outcome = Engine::new(Backend::Cpu).unwrap().check_answers(Saber.any(), &answers);
    assert_eq!(outcome, Err(Error::Selftest { scheme: Saber.any(), digests: vec!["flipped_decapsulated"] }));
}
