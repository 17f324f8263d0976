//! Telling a trickle, which one core answers sooner, from a crowd, which belongs on the GPU.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::desk::Desk;
use super::job::{Job, Key, Operation};
use crate::runtime::Storage;
use crate::{Backend, Result};

/// Under load the queue is short just after each batch leaves. So for this long after a crowd, nothing is a trickle.
const CROWD_MEMORY: Duration = Duration::from_millis(5);

/// Whoever asks for a longer wait wants large batches, and not a large trickle.
const LONGEST_WAIT_COUNTED: Duration = Duration::from_micros(100);

pub struct Trickle {
    pub most: usize,
    /// The CPU's time for the scheme's slowest operation.
    cpu_time: Duration,
    epoch: Instant,
    /// In microseconds from the epoch.
    crowded_until: AtomicU64,
}

impl Trickle {
    /// Times each operation on the CPU and on the desk's engine, after warming that up.
    pub fn measure(desk: &mut Desk, max_wait: Duration, given: Option<usize>) -> Result<Self> {
        let (scheme, rounds) = (desk.scheme(), if given.is_some() { 1 } else { 4 });
        let mut pair = Job::new(scheme, Operation::Keygen);
        pair.run_here(scheme)?;
        let [public, secret] = pair.outputs.map(Key::Own);
        let ciphertext = Storage::from_vec(vec![0; scheme.sizes().ciphertext], false);
        let (mut most, mut cpu_time) = (usize::MAX, Duration::ZERO);
        for operation in [Operation::Keygen, Operation::Encapsulate(public), Operation::Decapsulate(secret, ciphertext)]
        {
            let mut job = Job::new(scheme, operation);
            let on_cpu = shortest(rounds, || job.run_here(scheme))?;
            let on_gpu = match desk.engine().backend() {
                Backend::Cpu => on_cpu,
                _ => {
                    desk.warm_up(&job.operation)?;
                    shortest(rounds, || desk.run(&[&job.operation]).map(drop))? + max_wait.min(LONGEST_WAIT_COUNTED)
                }
            };
            most = most.min(on_gpu.div_duration_f64(on_cpu) as usize);
            cpu_time = cpu_time.max(on_cpu);
        }
        Ok(Self { most: given.unwrap_or(most), cpu_time, epoch: Instant::now(), crowded_until: AtomicU64::new(0) })
    }

    /// Whether so many waiting requests are a trickle, and take the CPU no longer than `patience`.
    pub fn admits(&self, requests: usize, patience: Duration) -> bool {
        (1..=self.most).contains(&requests)
            && self.cpu_time.as_secs_f64() * requests as f64 <= patience.as_secs_f64()
            && !self.is_crowded()
    }

    pub fn is_crowded(&self) -> bool {
        self.crowded_until.load(Relaxed) > self.epoch.elapsed().as_micros() as u64
    }

    pub fn observe(&self, requests: usize) {
        if requests > self.most {
            self.crowded_until.store((self.epoch.elapsed() + CROWD_MEMORY).as_micros() as u64, Relaxed);
        }
    }
}

fn shortest(rounds: usize, mut work: impl FnMut() -> Result) -> Result<Duration> {
    (0..rounds).try_fold(Duration::MAX, |shortest, _| {
        let start = Instant::now();
        work().map(|()| shortest.min(start.elapsed()))
    })
}
