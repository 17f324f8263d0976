//! Telling a trickle of requests, which one core answers sooner, from a load that belongs on the GPU.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::job::{Input, Job};
use super::staging::StagingBuffers;
use crate::data::{Backend, Result};
use crate::engine::Operation;
use crate::runtime::Storage;

/// Under load the queue is short just after each batch leaves. So for this long after a batch that was too large
/// for a trickle, nothing is one.
const LOAD_MEMORY: Duration = Duration::from_millis(5);

/// Whoever asks for a longer wait wants large batches, and not a large trickle.
const LONGEST_WAIT_COUNTED: Duration = Duration::from_micros(100);

pub struct Trickle {
    pub most: usize,
    /// The CPU's time for the scheme's slowest operation.
    cpu_time: Duration,
    epoch: Instant,
    /// In microseconds from the epoch.
    loaded_until: AtomicU64,
}

impl Trickle {
    /// Times each operation on the CPU and on the engine of the `buffers`, after warming that up. Each of its inputs
    /// but coins must be an output of an earlier operation.
    pub fn measure(
        operations: &[Operation],
        buffers: &mut StagingBuffers,
        max_wait: Duration,
        given: Option<usize>,
    ) -> Result<Self> {
        let rounds = if given.is_some() { 1 } else { 4 };
        let (mut most, mut cpu_time) = (usize::MAX, Duration::ZERO);
        let mut samples: BTreeMap<&str, Storage> = BTreeMap::new();
        for (place, operation) in operations.iter().enumerate() {
            let inputs =
                operation.inputs.iter().map(|column| samples.remove(column.name).map_or(Input::Coins, Input::Own));
            let mut job = Job::new(operations, place, inputs.collect());
            let on_cpu = shortest(rounds, || job.run_here(operations))?;
            let on_gpu = match buffers.engine().backend() {
                Backend::Cpu => on_cpu,
                _ => {
                    buffers.warm_up(operation, &job)?;
                    shortest(rounds, || buffers.run(operation, &[&job]).map(drop))? + max_wait.min(LONGEST_WAIT_COUNTED)
                }
            };
            samples.extend(operation.outputs.iter().map(|column| column.name).zip(job.outputs));
            most = most.min(on_gpu.div_duration_f64(on_cpu) as usize);
            cpu_time = cpu_time.max(on_cpu);
        }
        Ok(Self { most: given.unwrap_or(most), cpu_time, epoch: Instant::now(), loaded_until: AtomicU64::new(0) })
    }

    /// Whether so many waiting requests are a trickle, and take the CPU no longer than `patience`.
    pub fn admits(&self, requests: usize, patience: Duration) -> bool {
        (1..=self.most).contains(&requests)
            && self.cpu_time.as_secs_f64() * requests as f64 <= patience.as_secs_f64()
            && !self.is_under_load()
    }

    pub fn is_under_load(&self) -> bool {
        self.loaded_until.load(Relaxed) > self.epoch.elapsed().as_micros() as u64
    }

    pub fn observe(&self, requests: usize) {
        if requests > self.most {
            self.loaded_until.store((self.epoch.elapsed() + LOAD_MEMORY).as_micros() as u64, Relaxed);
        }
    }
}

fn shortest(rounds: usize, mut work: impl FnMut() -> Result) -> Result<Duration> {
    (0..rounds).try_fold(Duration::MAX, |shortest, _| {
        let start = Instant::now();
        work().map(|()| shortest.min(start.elapsed()))
    })
}
