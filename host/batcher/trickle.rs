//! Telling a trickle of requests, which their callers' own cores answer sooner, from a load that belongs on the GPU.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::group::{Group, Input, Submission};
use super::staging::StagingBuffers;
use crate::data::{Backend, Result};
use crate::engine::{Form, Operation};
use crate::runtime::Storage;

/// Under load a shard is short just after each batch leaves. So for this long after a batch that took more than a
/// trickle from one shard, no future serves itself.
const LOAD_MEMORY: Duration = Duration::from_millis(5);

/// Whoever asks for a longer wait wants large batches, and not a large trickle.
const LONGEST_WAIT_COUNTED: Duration = Duration::from_micros(100);

/// The emulator would take minutes to warm up on a full batch.
const MOST_EMULATED: usize = 4;

pub struct Trickle {
    /// The records that one core answers in the time that one takes through the GPU.
    pub most: usize,
    /// The CPU's time for the scheme's slowest operation.
    cpu_time: Duration,
    /// How many callers can serve themselves without slowing each other. With no GPU, none gains by queueing instead.
    cores: usize,
    /// The callers that are serving themselves now.
    serving: CachePadded<AtomicUsize>,
    epoch: Instant,
    /// In microseconds from the epoch.
    loaded_until: CachePadded<AtomicU64>,
}

impl Trickle {
    /// Times each operation that needs no table, on the CPU and on the engine of the `buffers`, after warming that up.
    /// Each of its inputs but coins must be an output of an earlier operation.
    pub fn measure(
        operations: &[Operation],
        buffers: &mut StagingBuffers,
        cores: usize,
        max_wait: Duration,
        given: Option<usize>,
    ) -> Result<Self> {
        let (rounds, backend) = (if given.is_some() { 1 } else { 4 }, buffers.engine().backend());
        let full = if backend == Backend::Emulator { buffers.max_batch.min(MOST_EMULATED) } else { buffers.max_batch };
        let (mut most, mut cpu_time) = (usize::MAX, Duration::ZERO);
        let mut samples: BTreeMap<&str, Storage> = BTreeMap::new();
        for operation in
            operations.iter().filter(|operation| operation.inputs.iter().all(|column| column.form != Form::Rows))
        {
            let mut outputs = Default::default();
            let on_cpu = shortest(rounds, || {
                let mut group = repeated(operation, &samples, 1);
                group
                    .inputs
                    .run_here(operation, &mut group.jobs[0])
                    .map(|()| outputs = std::mem::take(&mut group.jobs[0].answer.outputs))
            })?;
            let mut on_gpu = on_cpu;
            if backend != Backend::Cpu {
                buffers.warm_up(operation, repeated(operation, &samples, full))?;
                let lone = [repeated(operation, &samples, 1)];
                on_gpu =
                    shortest(rounds, || buffers.run(operation, &lone).map(drop))? + max_wait.min(LONGEST_WAIT_COUNTED);
            }
            samples.extend(operation.outputs.iter().map(|column| column.name).zip(outputs));
            most = most.min(on_gpu.div_duration_f64(on_cpu) as usize);
            cpu_time = cpu_time.max(on_cpu);
        }
        let cores = if backend == Backend::Cpu { usize::MAX } else { cores };
        let (serving, loaded_until) = Default::default();
        Ok(Self { most: given.unwrap_or(most), cpu_time, cores, serving, epoch: Instant::now(), loaded_until })
    }

    /// Whether this thread would answer so many records sooner than the GPU, and within its `patience`. If more callers
    /// are serving themselves than there are cores, each takes that much longer.
    pub fn admits(&self, records: usize, patience: Duration) -> bool {
        let slowdown = (self.serving.load(Relaxed) + 1).div_ceil(self.cores);
        (1..=self.most).contains(&(records * slowdown))
            && self.cpu_time.as_secs_f64() * records as f64 <= patience.as_secs_f64()
    }

    /// Counts this thread among those that serve themselves, during `work`.
    pub fn serve(&self, work: impl FnOnce()) {
        struct Serving<'a>(&'a AtomicUsize);
        impl Drop for Serving<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Relaxed);
            }
        }
        self.serving.fetch_add(1, Relaxed);
        let _serving = Serving(&self.serving);
        work();
    }

    pub fn is_under_load(&self, now: Instant) -> bool {
        self.loaded_until.load(Relaxed) > (now - self.epoch).as_micros() as u64
    }

    /// Notes that a batch has taken so many records from one shard.
    pub fn observe(&self, records: usize) {
        if records > self.most {
            self.loaded_until.store((self.epoch.elapsed() + LOAD_MEMORY).as_micros() as u64, Relaxed);
        }
    }
}

/// A group of one job, whose `records` all have the same inputs.
fn repeated(operation: &Operation, samples: &BTreeMap<&str, Storage>, records: usize) -> Group {
    let columns = operation.inputs.iter().map(|column| Some(samples.get(column.name)?.host_bytes().repeat(records)));
    let columns: Vec<Option<Vec<u8>>> = columns.collect();
    let inputs: Vec<_> = columns.iter().map(|bytes| bytes.as_deref().map_or(Input::Coins, Input::Records)).collect();
    let submission = Submission { operation: 0, records, inputs: &inputs, submitted: Instant::now() };
    let mut group = Group::exactly(operation, 0, &submission);
    group.push(operation, &submission);
    group
}

fn shortest(rounds: usize, mut work: impl FnMut() -> Result) -> Result<Duration> {
    (0..rounds).try_fold(Duration::MAX, |shortest, _| {
        let start = Instant::now();
        work().map(|()| shortest.min(start.elapsed()))
    })
}
