//! Taking batches from the queue, and the choice of where each runs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rayon::ThreadPool;
use rayon::prelude::*;
use tracing::span::EnteredSpan;

use super::counters::Counters;
use super::job::{Job, QueuedJob, panicked};
use super::queue::Queue;
use super::staging::StagingBuffers;
use super::trickle::Trickle;
use crate::data::{Error, Result};
use crate::engine::{Engine, Executor, Operation};
use crate::runtime::{Purpose, lock};

const COPIES_IN_A_RUN: usize = 32;

/// What callers and workers share.
pub struct Service {
    pub operations: Vec<Operation>,
    pub engine: Engine,
    /// An engine on the CPU, for batches that fail on the GPU.
    pub failover: Option<Engine>,
    pub queue: Queue,
    pub trickle: Trickle,
    pub counters: Mutex<Counters>,
}

impl Service {
    pub fn counters(&self) -> MutexGuard<'_, Counters> {
        lock(&self.counters)
    }

    pub fn has_trickle(&self) -> bool {
        !self.trickle.is_under_load() && self.trickle.admits(self.queue.len(), Duration::MAX)
    }

    /// Serves the queue on a caller's thread, if it is a trickle. That saves waking a worker and being woken by it.
    pub fn serve_trickle(&self, patience: Duration) {
        let waiting = self.queue.len();
        if self.trickle.admits(waiting, patience) {
            self.sort(self.queue.take(waiting)).for_each(|jobs| self.serve_here(jobs));
        }
    }

    pub fn work(&self, mut buffers: StagingBuffers) {
        while let Some(batch) = self.queue.next_batch() {
            self.trickle.observe(batch.len());
            let is_trickle = self.trickle.admits(batch.len(), Duration::MAX);
            for jobs in self.sort(batch) {
                let serve =
                    || if is_trickle { self.serve_here(jobs) } else { self.serve_on_engine(&mut buffers, jobs) };
                // A panic drops the jobs, which fails their requests and no others.
                let _ = catch_unwind(AssertUnwindSafe(serve));
            }
        }
    }

    /// The requests that are still wanted, in a list for each operation that has any.
    fn sort(&self, batch: Vec<QueuedJob>) -> impl Iterator<Item = Vec<QueuedJob>> {
        let mut lists: Vec<Vec<QueuedJob>> = self.operations.iter().map(|_| Vec::new()).collect();
        let (mut seen, now) = (Counters::default(), Instant::now());
        for queued in batch {
            if queued.is_abandoned() {
                seen.cancelled += 1;
            } else {
                seen.wait_microseconds.record(now.duration_since(queued.job.submitted).as_micros() as u64);
                lists[queued.job.operation].push(queued);
            }
        }
        let mut counters = self.counters();
        counters.cancelled += seen.cancelled;
        counters.wait_microseconds.merge(&seen.wait_microseconds);
        lists.into_iter().filter(|list| !list.is_empty())
    }

    fn serve_here(&self, jobs: Vec<QueuedJob>) {
        let _span = self.span("cpu", &jobs);
        self.counters().count(jobs.len(), |counters| &mut counters.on_cpu);
        jobs.into_iter().for_each(|queued| queued.answer(|job| job.run_here(&self.operations)));
    }

    fn serve_on_every_core(&self, pool: &ThreadPool, mut jobs: Vec<QueuedJob>) {
        let _span = self.span("cpu", &jobs);
        self.counters().count(jobs.len(), |counters| &mut counters.on_cpu);
        let run = |queued: &mut QueuedJob| queued.job.run_here(&self.operations);
        let outcomes: Vec<Result> = pool.install(|| jobs.par_iter_mut().map(run).collect());
        // Callers are woken on this thread, which `Workers::stop` knows not to wait for.
        jobs.into_iter().zip(outcomes).for_each(|(queued, outcome)| queued.answer(|_| outcome));
    }

    fn serve_on_engine(&self, buffers: &mut StagingBuffers, jobs: Vec<QueuedJob>) {
        if let Executor::Cpu(pool) = self.engine.executor() {
            return self.serve_on_every_core(pool, jobs);
        }
        let _span = self.span("gpu", &jobs);
        let batch: Vec<&Job> = jobs.iter().map(|queued| &*queued.job).collect();
        let run = || { buffers }.run(&self.operations[batch[0].operation], &batch);
        match catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(panicked())) {
            Ok(results) => {
                self.counters().count(jobs.len(), |counters| &mut counters.on_gpu);
                // Waking a caller waits for every write before it, so a run of copies goes first.
                let (mut outcomes, mut waiting) = (Vec::with_capacity(COPIES_IN_A_RUN), jobs.into_iter());
                for first in (0..waiting.len()).step_by(COPIES_IN_A_RUN) {
                    let run = (first..first + COPIES_IN_A_RUN).zip(waiting.as_mut_slice());
                    outcomes.extend(run.map(|(index, queued)| results.deliver(index, &mut queued.job)));
                    outcomes.drain(..).zip(&mut waiting).for_each(|(outcome, queued)| queued.answer(|_| outcome));
                }
            }
            Err(error) => self.recover(&error, jobs),
        }
    }

    fn recover(&self, error: &Error, jobs: Vec<QueuedJob>) {
        tracing::warn!(%error, failover = self.failover.is_some(), "a batch failed on the GPU");
        self.counters().gpu_failures += 1;
        match self.failover.as_ref().map(Engine::executor) {
            Some(Executor::Cpu(pool)) => self.serve_on_every_core(pool, jobs),
            _ => {
                self.counters().count(jobs.len(), |counters| &mut counters.failed);
                jobs.into_iter().for_each(|queued| queued.fail(error.clone()));
            }
        }
    }

    fn span(&self, on: &str, jobs: &[QueuedJob]) -> EnteredSpan {
        let Purpose { scheme, operation } = self.operations[jobs[0].job.operation].purpose;
        let span = tracing::debug_span!("batch", scheme, operation, requests = jobs.len(), on);
        if !span.is_disabled() {
            jobs.iter().for_each(|queued| _ = span.follows_from(&queued.job.span));
        }
        span.entered()
    }
}
