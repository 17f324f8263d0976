//! What befalls a whole process: a fork, a hidden or full GPU, a kernel that faults. Each test runs in one of its own.

use std::process::Command;
use std::time::Duration;

use tensorkem_device::probes::canaries::{CANARY_WORDS, SpillCanary, StackCanary, StrayCanary};

use crate::batcher::Routing;
use crate::memory::{Device, Host, Pinned, Place};
use crate::tests::cases::{Case, Step};
use crate::tests::support::random;
use crate::tests::{probe, transform};
use crate::{Backend, Batcher, Engine, Error, MlKem768, PublicKeys, Scheme, SecretKeys, Seeds, runtime};

const ALONE: &str = "TENSORKEM_TEST_ALONE";

/// Runs the present test again in a new process with these variables, and `test` there.
pub fn alone(variables: &[(&str, &str)], test: impl FnOnce()) {
    if std::env::var_os(ALONE).is_some() {
        return test();
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args([std::thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"])
        .envs(variables.iter().copied().chain([(ALONE, "1")]))
        .output()
        .unwrap();
    let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && printed.contains("ok. 1 passed"), "{}: {printed}{errors}", output.status);
}

/// Runs `child` in a fork, which must end by itself, and within a minute.
#[allow(unsafe_code, reason = "it forks")]
fn in_a_fork(child: impl FnOnce()) {
    // SAFETY: the process runs one test, so no other thread holds a lock that the child takes.
    unsafe {
        let (process, mut status) = (libc::fork(), 0);
        if process == 0 {
            libc::alarm(60);
            libc::_exit(std::panic::catch_unwind(std::panic::AssertUnwindSafe(child)).is_err().into());
        }
        assert_eq!((libc::waitpid(process, &mut status, 0), status), (process, 0));
    }
}

pub fn round_trip(engine: &Engine) -> crate::Result {
    let (public, secret) = engine.keygen::<MlKem768>(3)?;
    let sent = engine.encapsulate(&public)?;
    assert_eq!(engine.decapsulate(&secret, sent.ciphertexts()?)?.shared_secrets()?, sent.shared_secrets()?);
    Ok(())
}

/// The GPU must be refused with `cause`, and `Auto` must take the CPU for that reason.
fn assert_falls_back(ordinal: usize, cause: &str) {
    let [cuda, auto] = [Backend::Cuda, Backend::Auto].map(|backend| Engine::builder(backend).device(ordinal).build());
    let (error, auto) = (cuda.unwrap_err().to_string(), auto.unwrap());
    assert!(error.contains(cause) && auto.fallback_reason().unwrap().contains(cause), "{error}");
    assert_eq!((auto.backend(), round_trip(&auto)), (Backend::Cpu, Ok(())));
}

on_backends! {
    [cpu, emulator, cuda]

    fn a_forked_child_gets_errors_and_harms_nothing(backend) {
        alone(&[], || {
            let engine = Engine::new(backend).unwrap();
            let (public, secret) = engine.keygen::<MlKem768>(2).unwrap();
            let batcher = Batcher::builder(&engine, MlKem768).max_batch(2).max_wait(Duration::MAX).trickle(0).build().unwrap();
            let pinned: SecretKeys<_, Pinned> = engine.copy(&secret).unwrap();
            let resident: SecretKeys<_, Device> = engine.copy(&secret).unwrap();
            let (key, waiting) = (engine.prepare(secret.get(0).unwrap()).unwrap(), batcher.keygen());
            let borrowed: PublicKeys<_, Pinned> = engine.copy(&public).unwrap();
            let record = borrowed.get(1).unwrap();
            // Of these results in reused memory, the child inherits one, and the other is idle in the cache.
            let many = SecretKeys::from_bytes(MlKem768, secret.as_bytes().repeat(500)).unwrap();
            let two_results = || [(); 2].map(|()| engine.copy::<_, _, Host>(&many).unwrap());
            drop(two_results());
            let cached = two_results().into_iter().next().unwrap();
            let (table, sent) = (engine.prepare_table(&secret).unwrap(), engine.encapsulate(&public).unwrap());
            let mut stored = Some((cached, table));
            let mut inherited = Some((engine, key, batcher, waiting, pinned, resident));
            in_a_fork(|| {
                let (engine, key, batcher, waiting, mut pinned, _resident) = inherited.take().unwrap();
                assert!(pinned == secret && record == public.get(1).unwrap());
                in_a_fork(|| assert!(pinned == secret));
                pinned.as_bytes_mut().fill(1);
                let (cached, table) = stored.take().unwrap();
                assert!(cached == many && engine.copy::<_, _, Host>(&many).unwrap_err() == Error::Forked);
                // None of these may lie in the spare end of the result's mapping, which dropping it unmaps.
                let mappings = Vec::from_iter((0..200).map(|_| memmap2::MmapMut::map_anon(1 << 20).unwrap()));
                drop(cached);
                assert!(mappings.iter().all(|mapping| mapping[0] == 0));
                assert_eq!(table.decapsulate(&[0, 1], sent.ciphertexts().unwrap()).unwrap_err(), Error::Forked);
                assert_eq!((table.add(&secret).unwrap_err(), table.remove(&[0])), (Error::Forked, Err(Error::Forked)));
                assert_eq!(engine.encapsulate(&public).unwrap_err(), Error::Forked);
                assert_eq!(key.public().encapsulate(1).unwrap_err(), Error::Forked);
                assert_eq!([batcher.keygen(), waiting].map(|request| request.wait().unwrap_err()), [Error::Forked, Error::Forked]);
                assert_eq!(Batcher::new(&engine, MlKem768).unwrap_err(), Error::Forked);
                batcher.shutdown();
                match backend {
                    Backend::Cuda => assert_falls_back(0, "fork"),
                    _ => round_trip(&Engine::new(backend).unwrap()).unwrap(),
                }
            });
            let (engine, _, batcher, waiting, pinned, resident) = inherited.unwrap();
            assert!(pinned == secret && engine.copy::<_, _, Host>(&resident).unwrap() == secret);
            let (cached, table) = stored.unwrap();
            let received = table.decapsulate(&[0, 1], sent.ciphertexts().unwrap()).unwrap();
            assert!(cached == many && received.shared_secrets() == sent.shared_secrets());
            assert!(batcher.keygen().wait().is_ok() && waiting.wait().is_ok());
            round_trip(&engine).unwrap();
        });
    }
}

on_backends! {
    [cuda]

    fn a_hidden_gpu_is_named(_backend) {
        alone(&[("CUDA_VISIBLE_DEVICES", "")], || assert_falls_back(0, "CUDA_VISIBLE_DEVICES"));
    }

    fn a_kernel_that_spills_is_compiled_again_with_more_registers(backend) {
        let words = random("spilled", CANARY_WORDS * size_of::<u32>());
        let [on_gpu, expected] = [backend, Backend::Emulator].map(|backend| probe(backend, SpillCanary, (&words, words.len()), 128));
        assert_eq!(on_gpu, expected);
    }

    fn a_kernel_that_needs_local_memory_is_never_run(backend) {
        let (engine, words) = (Engine::new(backend).unwrap(), random("stacked", 128));
        for _ in 0..2 {
            let outcome = transform(engine.runtime().unwrap(), (&words, 128), 128, |commands, from, to| commands.launch(StackCanary(from, to)));
            let Err(Error::Unavailable { reason, .. }) = outcome else { panic!("it ran: {outcome:?}") };
            assert!(reason.contains("StackCanary") && reason.contains("bytes of local memory"), "{reason}");
        }
    }

    fn a_bad_ordinal_is_named(_backend) {
        assert_falls_back(99, "there is no GPU 99");
    }

    fn a_faulty_kernel_fails_every_later_call_and_the_cpu_can_take_over(backend) {
        alone(&[], || {
            let engine = Engine::new(backend).unwrap();
            let batcher = Batcher::builder(&engine, MlKem768).routing(Routing::Failover).trickle(0).build().unwrap();
            let table = engine.prepare_table(&Seeds::random(MlKem768, 1).unwrap()).unwrap();
            let stray = transform(engine.runtime().unwrap(), (&[0; 4], 4), 128, |commands, from, to| commands.launch(StrayCanary(from, to)));
            for error in [stray.unwrap_err(), round_trip(&engine).unwrap_err()] {
                assert!(error.to_string().contains("CUDA_ERROR_ILLEGAL_ADDRESS"), "{error}");
            }
            let (public, secret) = batcher.keygen().wait().unwrap();
            let (ciphertext, shared) = batcher.encapsulate(&public).wait().unwrap();
            assert_eq!((batcher.decapsulate(&secret, &ciphertext).wait(), batcher.counters().gpu_failures), (Ok(shared), 3));
            batcher.decapsulate_indexed(&table, 0, &ciphertext).wait().unwrap();
        });
    }
}

#[test]
#[ignore = "takes all of a GPU's memory"]
fn a_nearly_full_gpu_gives_smaller_chunks_and_then_a_clear_error() {
    let (driver, case) = (runtime::open_cuda(0).unwrap(), Case::new(MlKem768.any(), 20_000, "full"));
    let run = || case.run::<Host>(&Engine::new(Backend::Cuda)?, Step::Decaps);
    let (expected, engine, spare) =
        (run().unwrap(), Engine::new(Backend::Cuda).unwrap(), driver.allocate(32 << 20).unwrap());
    round_trip(&engine).unwrap();
    let fill = |bytes: usize| std::iter::from_fn(|| driver.allocate(bytes).ok()).collect::<Vec<_>>();
    let ballast = [1 << 30, 1 << 25, 1 << 21, 1 << 16, 1 << 10].map(fill);

    let too_large = engine.copy::<_, _, Device>(&SecretKeys::from_slice(MlKem768, &case.secret_keys).unwrap());
    assert_eq!(too_large.unwrap_err(), Error::OutOfMemory { memory: Place::Device, bytes: case.secret_keys.len() });
    driver.free(spare);
    assert!(case.run::<Host>(&engine, Step::Decaps).unwrap() == expected);
    assert!(engine.runtime().unwrap().held_bytes()[0] <= 34 << 20);
    ballast.concat().into_iter().for_each(|address| driver.free(address));
}
