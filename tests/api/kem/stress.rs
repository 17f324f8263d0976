//! Many threads at one batcher, with cancellations, invalid keys and a queue that is often full.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use futures::FutureExt;
use futures::executor::block_on;
use futures::future::{BoxFuture, join_all};
use rand::prelude::*;
use tensorkem::batcher::WhenFull;
use tensorkem::*;

use crate::open;

const THREADS: u64 = 12;
const KEYS: usize = 5;

/// What a caller can check its answers against.
struct Judge {
    public: PublicKeys<MlKem512>,
    secret: SecretKeys<MlKem512>,
    prepared: Vec<PreparedSecretKey<MlKem512>>,
    /// The same keys, on the CPU back end.
    oracles: Vec<PreparedSecretKey<MlKem512>>,
    cpu: Engine,
    /// Every new key and shared secret, none of which may come twice.
    seen: Mutex<HashSet<Vec<u8>>>,
}

impl Judge {
    fn new(engine: &Engine) -> Self {
        let cpu = open(Backend::Cpu);
        let (public, secret) = cpu.keygen(KEYS).unwrap();
        let [prepared, oracles] =
            [engine, &cpu].map(|engine| secret.iter().map(|key| engine.prepare(key).unwrap()).collect());
        Self { public, secret, prepared, oracles, cpu, seen: Mutex::default() }
    }

    fn require_new(&self, bytes: &[u8]) {
        assert!(self.seen.lock().unwrap().insert(bytes.to_vec()), "two requests got one answer");
    }

    /// Submits a request, and returns a future that checks its answer.
    fn submit(&self, batcher: &Batcher<MlKem512>, rng: &mut StdRng) -> BoxFuture<'_, Result> {
        let (key, is_prepared) = (rng.random_range(0..KEYS), rng.random());
        let (public, secret) = (self.public.get(key).unwrap(), self.secret.get(key).unwrap());
        let question = self.oracles[key].public().encapsulate(1).unwrap();
        let (ciphertext, expected) = question.get(0).map(|(sent, secret)| (sent, OwnedRecord::from(secret))).unwrap();
        let refusal = |outcome: Result, defect| match outcome {
            Err(Error::InvalidKey(key)) if (key.index, key.defect) == (0, defect) => Ok(()),
            Ok(()) => panic!("an invalid key was accepted"),
            other => other,
        };
        match rng.random_range(0..7) {
            0 => Box::pin(batcher.keygen().map(|answer| {
                let (public, secret) = answer?;
                assert_eq!(self.cpu.prepare(secret.as_record())?.public().as_record(), public.as_record());
                self.require_new(public.as_bytes());
                Ok(())
            })),
            1 | 2 => {
                let prepared = self.prepared[key].public();
                let request =
                    if is_prepared { batcher.encapsulate_prepared(prepared) } else { batcher.encapsulate(public) };
                Box::pin(request.map(move |answer| {
                    let (ciphertext, sent) = answer?;
                    let received =
                        self.oracles[key].decapsulate(&Batch::from_slice(MlKem512, ciphertext.as_bytes())?)?;
                    assert_eq!(received.get(0)?, sent.as_record());
                    self.require_new(sent.as_bytes());
                    Ok(())
                }))
            }
            3 | 4 => {
                let request = match is_prepared {
                    true => batcher.decapsulate_prepared(&self.prepared[key], ciphertext),
                    false => batcher.decapsulate(secret, ciphertext),
                };
                Box::pin(request.map(move |answer| answer.map(|received| assert_eq!(received, expected))))
            }
            5 => {
                let request = batcher.encapsulate(Record::from_slice(MlKem512, &[0xff; 800]).unwrap());
                Box::pin(request.map(move |answer| refusal(answer.map(drop), KeyDefect::CoefficientNotReduced)))
            }
            _ => {
                let request = batcher.decapsulate(Record::from_slice(MlKem512, &[1; 1632]).unwrap(), ciphertext);
                Box::pin(request.map(move |answer| refusal(answer.map(drop), KeyDefect::HashMismatch)))
            }
        }
    }

    /// The numbers of requests that were answered, dropped, and refused as busy.
    fn call(&self, batcher: &Batcher<MlKem512>, seed: u64, rounds: usize) -> [u64; 3] {
        let (mut rng, [mut answered, mut dropped, mut busy]) = (StdRng::seed_from_u64(seed), [0; 3]);
        for _ in 0..rounds {
            let mut kept = Vec::new();
            for _ in 0..rng.random_range(1..12) {
                let when_full = *[WhenFull::Wait, WhenFull::Wait, WhenFull::Busy].choose(&mut rng).unwrap();
                let request = self.submit(&batcher.when_full(when_full), &mut rng);
                match rng.random_range(0..8) {
                    0 => dropped += 1,
                    1 => request.now_or_never().map_or_else(|| dropped += 1, |done| kept.push(async { done }.boxed())),
                    _ => kept.push(request),
                }
            }
            for outcome in block_on(join_all(kept)) {
                match outcome {
                    Ok(()) => answered += 1,
                    Err(Error::Busy { .. }) => busy += 1,
                    Err(error) => panic!("seed {seed}: {error}"),
                }
            }
        }
        [answered, dropped, busy]
    }
}

on_backends! {
    [cpu, emulator, cuda]

    fn every_request_gets_its_own_answer_once(backend) {
        let (engine, rounds) = (open(backend), if backend == Backend::Emulator { 8 } else { 150 });
        let batcher = Batcher::builder(&engine, MlKem512).max_batch(16).queue(24).in_flight(3).trickle(2).build().unwrap();
        let (judge, batcher) = (&Judge::new(&engine), &batcher);
        let [answered, dropped, busy] = std::thread::scope(|scope| {
            let callers = Vec::from_iter((0..THREADS).map(|seed| scope.spawn(move || judge.call(batcher, seed, rounds))));
            let tallies = callers.into_iter().map(|caller| caller.join().unwrap());
            tallies.fold([0; 3], |sums, tally| std::array::from_fn(|i| sums[i] + tally[i]))
        });
        batcher.shutdown();

        // A dropped request may have run, been cancelled, been refused, or never have joined the queue.
        let counters = batcher.counters();
        let served = counters.on_gpu + counters.on_cpu;
        assert!(answered > 0 && dropped > 0 && served >= answered && counters.busy >= busy, "{counters}");
        assert!(served + counters.cancelled + counters.busy <= answered + dropped + busy, "{counters}");
        assert_eq!([counters.batch_sizes.sum(), counters.wait_microseconds.count(), counters.failed], [served, served, 0]);
    }

    fn no_request_is_lost_in_a_shutdown(backend) {
        let engine = open(backend);
        for round in 0..if backend == Backend::Emulator { 3 } else { 100 } {
            let batcher = Batcher::builder(&engine, MlKem512).queue(4).in_flight(2).trickle(round % 2).build().unwrap();
            let call = || std::iter::repeat_with(|| batcher.keygen().wait()).position(|answer| match answer {
                Ok(_) => false,
                Err(error) => error == Error::ShutDown || panic!("{error}"),
            });
            let answered: usize = std::thread::scope(|scope| {
                let callers = [(); 6].map(|()| scope.spawn(call));
                std::thread::sleep(Duration::from_micros(30 * round as u64));
                batcher.shutdown();
                callers.into_iter().map(|caller| caller.join().unwrap().unwrap()).sum()
            });
            let counters = batcher.counters();
            assert_eq!(counters.on_gpu + counters.on_cpu, answered as u64);
        }
    }
}
