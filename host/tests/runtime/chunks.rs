//! Chunking, the pools, and the limit on working memory.

use std::sync::Arc;

use shake::{ExtendableOutput, Shake256};
use tensorkem_device::codec::copy::{CopyBytes, ZeroBytes};

use crate::engine::{Column, Operation};
use crate::memory::Device;
use crate::runtime::emulator::Emulator;
use crate::runtime::{self, Argument, Chunking, CoinSeed, Place, Purpose, Storage};
use crate::tests::rigged::{Call, Rigged, fault};
use crate::tests::support::{is_heavy, random};
use crate::tests::{engine_on, transform};
use crate::{AnyScheme, Backend, Batch, Decapsulated, Encapsulated, Engine, Error, Saber, Scheme};
use crate::{SecretKeys, derandomized};

fn emulated(working_memory: usize) -> (Arc<Emulator>, Engine) {
    let emulator = Arc::<Emulator>::default();
    (emulator.clone(), engine_on(vec![emulator], working_memory))
}

on_backends! {
    [cpu, emulator, cuda]

    /// The limit makes many chunks, each of which must go on counting where the last stopped.
    fn coins_are_shake256_of_the_seed_the_purpose_and_the_index(backend) {
        let engine = Engine::builder(backend).working_memory(100_000).build().unwrap();
        let (count, record_bytes, seed) = (300, 144, std::array::from_fn(|index| index as u8));
        let purpose = Purpose { scheme: "efrodokem-1344-shake", operation: "encaps" };
        let operation = Operation::new(
            purpose,
            [Column::coins(record_bytes)],
            [Column::public("copy", record_bytes)],
            move |commands, [from], [to]| commands.copy(from, to, record_bytes),
            |[from], [to]| to.copy_from_slice(from),
        );
        let (arguments, mut coins) = ([Argument::Coins(CoinSeed::repeatable(seed, purpose))], Storage::empty(Place::Host, false));
        engine.run(&operation, count, &arguments, &mut [&mut coins]).unwrap().require_none().unwrap();
        for (index, actual) in (0u64..).zip(coins.host_bytes().chunks(record_bytes)) {
            let mut expected = vec![0; record_bytes];
            let label = format!("{:\0<40}{:\0<16}", purpose.scheme, purpose.operation);
            Shake256::digest_xof([&seed[..64], label.as_bytes(), &index.to_le_bytes()].concat(), &mut expected);
            assert_eq!(actual, expected, "record {index}");
        }
    }
}

on_backends! {
    [emulator, cuda]

    fn the_copying_kernel_reaches_every_byte_and_no_other(backend) {
        let (engine, bytes) = (Engine::new(backend).unwrap(), random("copied", 300));
        let copied = transform(engine.runtime().unwrap(), (&bytes, 300), 300, |commands, from, to| {
            commands.zero(to.get(0), 300);
            commands.launch_over(257, CopyBytes { from: from.field(1).get(0), to: to.field(3).get(0) });
        });
        assert_eq!(copied.unwrap(), [&[0; 3], &bytes[1..258], &[0; 40]].concat());
    }

    fn the_zeroing_kernel_reaches_every_byte_and_no_other(backend) {
        let (engine, bytes) = (Engine::new(backend).unwrap(), random("zeroed", 9000));
        for zeroed in [1, 15, 16, 17, 8191, 8192, 8193, 8984] {
            let left = transform(engine.runtime().unwrap(), (&bytes, 9000), 9000, |commands, from, to| {
                commands.copy(from, to, 9000);
                commands.launch_over(zeroed, ZeroBytes { at: to.field(16).get(0) });
            });
            assert_eq!(left.unwrap(), [&bytes[..16], &vec![0; zeroed], &bytes[16 + zeroed..]].concat());
        }
    }

    /// On a GPU, each length of chain is a graph. There are more of them than a stream keeps, and each is run again
    /// with the same arguments, with another address, and with another count.
    fn a_chain_of_kernels_runs_in_order_with_its_latest_arguments(backend) {
        let engine = Engine::new(backend).unwrap();
        for links in (1..70).chain([3]) {
            for (turn, (start, count)) in [(0, 2), (0, 2), (1, 2), (1, 3)].into_iter().enumerate() {
                let bytes = random(&format!("{links} {turn}"), 210);
                let copied = transform(engine.runtime().unwrap(), (&bytes, 210), 210, |commands, from, to| {
                    commands.zero(to.get(0), 210);
                    (0..links).fold(from.field(start).get(0), |from, link| {
                        let to = to.field(3 * link).get(0);
                        commands.launch_over(count, CopyBytes { from, to });
                        to
                    });
                });
                let link = [&bytes[start..start + count], &[0][count - 2..]].concat();
                assert_eq!(copied.unwrap(), [link.repeat(links), vec![0; 210 - 3 * links]].concat());
            }
        }
    }
}

on_backends! {
    [cuda]

    fn one_more_than_a_chunk_equals_the_cpu(backend) {
        let (engine, cpu) = (Engine::new(backend).unwrap(), Engine::new(Backend::Cpu).unwrap());
        let Chunking { over_bus, on_device, .. } = Chunking::FOR_HASHING;
        for scheme in AnyScheme::all().filter(|&scheme| !is_heavy(scheme)) {
            let coins = random("chunk", (over_bus + 1) * scheme.sizes().keygen_coins);
            let (public, secret) = derandomized::keygen(&engine, scheme, &coins).unwrap();
            assert!(derandomized::keygen(&cpu, scheme, &coins).unwrap() == (engine.copy(&public).unwrap(), engine.copy(&secret).unwrap()));
            let sent = engine.encapsulate(&public).unwrap();
            for engine in [&engine, &cpu] {
                let received = engine.decapsulate(&secret, sent.ciphertexts().unwrap()).unwrap();
                assert_eq!(received.shared_secrets().unwrap(), sent.shared_secrets().unwrap());
            }

            let (mut public, mut secret) = (Batch::<_, _, Device>::empty(scheme), SecretKeys::<_, Device>::empty(scheme));
            let (mut sent, mut received) = (Encapsulated::<_, Device>::empty(scheme), Decapsulated::<_, Device>::empty(scheme));
            engine.keygen_into(on_device + 1, &mut public, &mut secret).unwrap();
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
fn working_memory_stays_under_its_limit() {
    let limit = 200_000;
    let (emulator, engine) = emulated(limit);
    let sizes = || emulator.allocation_sizes();
    assert!(sizes().is_empty());
    let (public, _) = engine.keygen::<Saber>(100).unwrap();
    assert!(100 * Saber.any().sizes().secret_key > limit);
    engine.encapsulate(&public).unwrap();
    assert_eq!(sizes().len(), 4, "every stream is used");
    assert!(sizes().iter().sum::<usize>() <= limit);
}

#[test]
fn working_memory_is_reused() {
    let (device, engine) = Rigged::with_engine(200_000);
    engine.keygen::<Saber>(100).unwrap();
    device.on_call(|call| if matches!(call, Call::Allocate { .. }) { Err(fault()) } else { Ok(()) });
    engine.keygen::<Saber>(100).unwrap();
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
fn long_copies_and_wipes_on_the_host_reach_every_byte_and_no_other() {
    for length in [1, (1 << 18) - 1, (1 << 18) + 1, (9 << 20) + 77] {
        let (from, mut to) = (random("long", length), vec![7; length + 2]);
        runtime::copy_on_host(&from, &mut to[1..=length]);
        assert!(to == [&[7], &from[..], &[7]].concat());
        runtime::wipe_on_host(&mut to[1..=length]);
        assert!(to == [vec![7], vec![0; length], vec![7]].concat());
    }
}
