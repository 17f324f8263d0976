//! Single ML-KEM-768 encapsulations with a key each: through the batcher, and by the `ml-kem` crate on every core.

use std::cell::RefCell;
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use futures::StreamExt;
use futures::executor::block_on;
use futures::stream::FuturesUnordered;
use ml_kem::{Encapsulate, EncapsulationKey768, TryKeyInit};
use rayon::prelude::*;
use tensorkem::memory::Pinned;
use tensorkem::{Backend, Batcher, Ciphertexts, Encapsulated, Engine, MlKem768, PublicKeys, SecretKeys};

const KEYS: usize = 1 << 15;

/// One answer in this many is kept, and decapsulated afterwards.
const SAMPLING: usize = 257;

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = Backend::Auto)]
    backend: Backend,
    #[arg(long, default_value_t = 3072)]
    outstanding: usize,
    /// Threads that make requests; may be a list with commas [default: half the cores]
    #[arg(long, value_delimiter = ',')]
    threads: Vec<usize>,
    #[arg(long)]
    max_batch: Option<usize>,
    #[arg(long)]
    in_flight: Option<usize>,
    /// For each load
    #[arg(long, default_value_t = 2.0)]
    seconds: f64,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Keys {
    engine: Engine,
    public: PublicKeys<MlKem768>,
    secret: SecretKeys<MlKem768>,
}

#[derive(Default)]
struct Log {
    latencies: Vec<Duration>,
    /// A key's index, a ciphertext and its shared secret.
    samples: Vec<(usize, Vec<u8>, Vec<u8>)>,
}

impl Log {
    fn record(&mut self, start: Instant, key: usize, ciphertext: &[u8], secret: &[u8]) {
        self.latencies.push(start.elapsed());
        if self.latencies.len() % SAMPLING == 1 {
            self.samples.push((key, ciphertext.to_vec(), secret.to_vec()));
        }
    }
}

impl Keys {
    fn public(&self, index: usize) -> tensorkem::Record<'_, MlKem768, tensorkem::kind::PublicKey> {
        self.public.get(index).expect("an index below KEYS")
    }

    fn by_ml_kem(&self, index: usize) -> (ml_kem::ml_kem_768::Ciphertext, ml_kem::SharedKey) {
        EncapsulationKey768::new_from_slice(self.public(index).as_bytes()).expect("a valid key").encapsulate()
    }

    /// Checks the samples, and returns the median and the 99th percentile.
    fn check(&self, logs: Vec<Log>) -> Result<[Duration; 2]> {
        let samples: Vec<_> = logs.iter().flat_map(|log| &log.samples).collect();
        let [mut keys, mut ciphertexts, mut secrets] = [(); 3].map(|()| Vec::new());
        for (key, ciphertext, secret) in samples {
            keys.extend_from_slice(self.secret.get(*key)?.as_bytes());
            ciphertexts.extend_from_slice(ciphertext);
            secrets.extend_from_slice(secret);
        }
        let (keys, ciphertexts) =
            (SecretKeys::from_bytes(MlKem768, keys)?, Ciphertexts::from_bytes(MlKem768, ciphertexts)?);
        ensure!(
            self.engine.decapsulate(&keys, &ciphertexts)?.shared_secrets()?.as_bytes() == secrets,
            "a wrong answer"
        );
        let mut latencies: Vec<_> = logs.into_iter().flat_map(|log| log.latencies).collect();
        latencies.par_sort_unstable();
        Ok([50, 99].map(|percent| latencies[latencies.len() * percent / 100]))
    }

    /// Each thread runs its share of the tasks, and each task makes a new request as soon as it has an answer.
    fn load(
        &self,
        name: &str,
        threads: usize,
        &Arguments { outstanding, seconds, .. }: &Arguments,
        request: impl AsyncFn(usize, &RefCell<Log>) + Sync,
    ) -> Result<()> {
        let start = Instant::now();
        let work = |thread: usize| {
            let log = RefCell::default();
            let task = async |task: usize| {
                let keys = (task..).step_by(outstanding + 1).take_while(|_| start.elapsed().as_secs_f64() < seconds);
                for key in keys {
                    request(key % KEYS, &log).await;
                }
            };
            block_on((thread..outstanding).step_by(threads).map(task).collect::<FuturesUnordered<_>>().count());
            log.into_inner()
        };
        let logs: Vec<Log> = thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|thread| scope.spawn(move || work(thread))).collect();
            workers.into_iter().map(|worker| worker.join().expect("no request fails")).collect()
        });
        let rate = logs.iter().map(|log| log.latencies.len()).sum::<usize>() as f64 / start.elapsed().as_secs_f64();
        let [median, p99] = self.check(logs)?;
        println!(
            "{name:<8} {threads:>2} threads: {:.3} million a second; median {median:.2?}, p99 {p99:.2?}",
            rate / 1e6
        );
        Ok(())
    }

    /// Requests a millisecond apart. A core that has slept in between comes back with cold caches.
    fn lone_requests(&self, name: &str, request: impl Fn(usize, &mut Log)) -> Result<()> {
        const GAP: Duration = Duration::from_millis(1);
        fn stay_awake() {
            let start = Instant::now();
            while start.elapsed() < GAP {
                std::hint::spin_loop();
            }
        }
        for (core, pause) in [("awake", stay_awake as fn()), ("asleep", || thread::sleep(GAP))] {
            let mut log = Log::default();
            for key in 0..500 {
                pause();
                request(key, &mut log);
            }
            let [median, p99] = self.check(vec![log])?;
            println!("{name:<8} a lone request, on a core that was {core}: median {median:.1?}, p99 {p99:.1?}");
        }
        Ok(())
    }

    /// The time for a batch, from host memory to host memory, beside that of `ml-kem`.
    fn crossover(&self) -> Result<()> {
        let (public, mut sent) =
            (self.engine.copy::<_, _, Pinned>(&self.public)?, Encapsulated::<_, Pinned>::empty(MlKem768));
        println!("{:>6} {:>10} {:>17} {:>17}", "batch", "engine", "ml-kem, one core", "ml-kem, all");
        for count in [1, 2, 3, 4, 6, 8, 16, 24, 32, 48, 64, 128, 256] {
            let keys = public.slice(0..count)?;
            let engine = median_time(|| self.engine.encapsulate_into(&keys, &mut sent).expect("a batch"));
            let one = median_time(|| (0..count).for_each(|key| _ = std::hint::black_box(self.by_ml_kem(key))));
            let all = median_time(|| {
                (0..count).into_par_iter().for_each(|key| _ = std::hint::black_box(self.by_ml_kem(key)))
            });
            println!("{count:>6} {engine:>10.0?} {one:>17.0?} {all:>17.0?}");
        }
        Ok(())
    }
}

fn median_time(mut work: impl FnMut()) -> Duration {
    let mut times = [(); 31].map(|()| {
        let start = Instant::now();
        work();
        start.elapsed()
    });
    times.sort();
    times[times.len() / 2]
}

/// Goes to the back of the executor's queue, as a request does that waits its turn for a core.
async fn wait_turn() {
    let mut has_waited = false;
    std::future::poll_fn(|context| match std::mem::replace(&mut has_waited, true) {
        true => Poll::Ready(()),
        false => (context.waker().wake_by_ref(), Poll::Pending).1,
    })
    .await
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let (engine, cores) = (Engine::new(arguments.backend)?, rayon::current_num_threads());
    let (public, secret) = engine.keygen(KEYS)?;
    let builder = Batcher::builder(&engine, MlKem768);
    let builder = arguments.max_batch.into_iter().fold(builder, |builder, most| builder.max_batch(most));
    let builder = arguments.in_flight.into_iter().fold(builder, |builder, most| builder.in_flight(most));
    println!("{} outstanding, {}, {cores} cores", arguments.outstanding, engine.device_name());
    let keys = Keys { engine, public, secret };

    for threads in if arguments.threads.is_empty() { vec![cores.div_ceil(2)] } else { arguments.threads.clone() } {
        let batcher = builder.clone().build()?;
        keys.load("batcher", threads, &arguments, async |key, log| {
            let start = Instant::now();
            let (ciphertext, secret) = batcher.encapsulate(keys.public(key)).await.expect("an answer");
            log.borrow_mut().record(start, key, ciphertext.as_bytes(), secret.as_bytes());
        })?;
        println!("         {}", batcher.counters());
    }
    keys.load("ml-kem", cores, &arguments, async |key, log| {
        let start = Instant::now();
        wait_turn().await;
        let (ciphertext, secret) = keys.by_ml_kem(key);
        log.borrow_mut().record(start, key, &ciphertext, &secret);
    })?;
    let batcher = builder.build()?;
    println!("A trickle is up to {}.", batcher.trickle());
    keys.lone_requests("batcher", |key, log| {
        let start = Instant::now();
        let (ciphertext, secret) = block_on(batcher.encapsulate(keys.public(key))).expect("an answer");
        log.record(start, key, ciphertext.as_bytes(), secret.as_bytes());
    })?;
    keys.lone_requests("ml-kem", |key, log| {
        let start = Instant::now();
        let (ciphertext, secret) = keys.by_ml_kem(key);
        log.record(start, key, &ciphertext, &secret);
    })?;
    keys.crossover()
}
