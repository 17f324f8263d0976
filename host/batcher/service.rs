//! Taking batches from the queue, and the choice of where each runs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use rayon::prelude::*;
use tracing::span::EnteredSpan;

use super::counters::Counters;
use super::group::{Group, Job, panicked};
use super::queue::Queue;
use super::replies::Ticket;
use super::shard::thread_number;
use super::staging::StagingBuffers;
use super::trickle::Trickle;
use crate::data::{Error, Result};
use crate::engine::{Engine, Executor, Operation};
use crate::runtime::{Purpose, lock};

/// What callers and workers share.
pub struct Service {
    pub engine: Engine,
    /// An engine on the CPU, for batches that fail on the GPU.
    pub failover: Option<Engine>,
    pub queue: Queue,
    pub trickle: Trickle,
    /// Parts of the totals, so that callers who serve themselves share no lock.
    pub counters: Box<[CachePadded<Mutex<Counters>>]>,
}

impl Service {
    /// This thread's part of the totals.
    pub fn counters(&self) -> MutexGuard<'_, Counters> {
        lock(&self.counters[thread_number() % self.counters.len()])
    }

    pub fn totals(&self) -> Counters {
        self.counters.iter().fold(Counters::default(), |totals, part| totals.plus(&lock(part)))
    }

    /// Serves a shard on its caller's thread, if it is a trickle that still holds the request of `ticket`. That saves
    /// waking a worker and being woken by it. Returns whether it did.
    pub fn serve_trickle(&self, shard: usize, ticket: &Ticket, patience: Duration) -> bool {
        let taken = self.queue.take_shard(shard, ticket, |records| self.trickle.admits(records, patience));
        taken
            .map(|groups| self.trickle.serve(|| self.sort(groups).for_each(|groups| self.serve_here(groups))))
            .is_some()
    }

    pub fn work(&self, mut buffers: StagingBuffers) {
        while let Some(batch) = self.queue.next_batch() {
            self.trickle.observe(batch.most_from_one_shard);
            let is_trickle =
                self.trickle.admits(batch.records, Duration::MAX) && !self.trickle.is_under_load(Instant::now());
            for groups in self.sort(batch.groups) {
                let serve =
                    || if is_trickle { self.serve_here(groups) } else { self.serve_on_engine(&mut buffers, groups) };
                // A panic drops the groups, which fails their requests and no others.
                let _ = catch_unwind(AssertUnwindSafe(serve));
            }
        }
    }

    /// The requests that are still wanted, in a list for each operation that has any.
    fn sort(&self, mut batch: Vec<Group>) -> impl Iterator<Item = Vec<Group>> {
        let cancelled: usize = batch.iter_mut().map(Group::drop_cancelled).sum();
        let (mut counters, now) = (self.counters(), Instant::now());
        counters.cancelled += cancelled as u64;
        jobs(&batch).for_each(|job| counters.wait_microseconds.record((now - job.submitted).as_micros() as u64));
        drop(counters);
        batch.retain(|group| !group.jobs.is_empty());
        std::iter::from_fn(move || {
            let operation = batch.first()?.operation;
            Some(batch.extract_if(.., |group| group.operation == operation).collect())
        })
    }

    fn serve_here(&self, groups: Vec<Group>) {
        let (operation, _span) = (self.operation(&groups), self.span("cpu", &groups));
        self.count(&groups, |counters| &mut counters.on_cpu);
        for mut group in groups {
            let outcome = group.jobs.iter_mut().try_for_each(|job| group.inputs.run_here(operation, job));
            self.finish(group, outcome.as_ref().copied());
        }
    }

    fn serve_on_engine(&self, buffers: &mut StagingBuffers, mut groups: Vec<Group>) {
        if self.engine.runtime().is_none() {
            return self.serve_on_every_core(&self.engine, groups);
        }
        let (operation, _span) = (self.operation(&groups), self.span("gpu", &groups));
        let run = || match &mut groups[..] {
            // Only a request that is alone in its batch can be larger than the buffers.
            [group] if group.records() > buffers.max_batch => {
                group.inputs.run_alone(&self.engine, operation, &mut group.jobs[0]).map(|()| None)
            }
            groups => { buffers }.run(operation, groups).map(Some),
        };
        match catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(panicked())) {
            Ok(mut results) => {
                self.count(&groups, |counters| &mut counters.on_gpu);
                for mut group in groups {
                    results.iter_mut().for_each(|results| results.deliver(&mut group));
                    self.finish(group, Ok(()));
                }
            }
            Err(error) => self.recover(&error, groups),
        }
    }

    fn serve_on_every_core(&self, engine: &Engine, mut groups: Vec<Group>) {
        let Executor::Cpu(pool) = engine.executor() else { unreachable!("the engine is on the CPU") };
        let (operation, _span) = (self.operation(&groups), self.span("cpu", &groups));
        self.count(&groups, |counters| &mut counters.on_cpu);
        let run = |Group { jobs, inputs, .. }: &mut Group| {
            jobs.par_iter_mut().try_for_each(|job| match job.records.len() {
                1 => inputs.run_here(operation, job),
                _ => inputs.run_alone(engine, operation, job),
            })
        };
        let outcomes: Vec<Result> = pool.install(|| groups.par_iter_mut().map(run).collect());
        // Callers are woken on this thread, which `Workers::stop` knows not to wait for.
        groups.into_iter().zip(outcomes).for_each(|(group, outcome)| self.finish(group, outcome.as_ref().copied()));
    }

    fn recover(&self, error: &Error, groups: Vec<Group>) {
        tracing::warn!(%error, failover = self.failover.is_some(), "a batch failed on the GPU");
        self.counters().gpu_failures += 1;
        if let Some(engine) = &self.failover {
            return self.serve_on_every_core(engine, groups);
        }
        self.count(&groups, |counters| &mut counters.failed);
        groups.into_iter().for_each(|group| self.finish(group, Err(error)));
    }

    fn finish(&self, mut group: Group, outcome: Result<(), &Error>) {
        group.answer(outcome);
        self.queue.recycle(group);
    }

    fn operation(&self, groups: &[Group]) -> &Operation {
        &self.queue.operations[groups[0].operation]
    }

    fn count(&self, groups: &[Group], total: fn(&mut Counters) -> &mut u64) {
        self.counters().count(groups.iter().map(Group::records).sum(), total);
    }

    fn span(&self, on: &str, groups: &[Group]) -> EnteredSpan {
        let Purpose { scheme, operation } = self.operation(groups).purpose;
        let span = tracing::debug_span!("batch", scheme, operation, requests = jobs(groups).count(), on);
        if !span.is_disabled() {
            jobs(groups).for_each(|job| _ = span.follows_from(&job.span));
        }
        span.entered()
    }
}

fn jobs(groups: &[Group]) -> impl Iterator<Item = &Job> {
    groups.iter().flat_map(|group| &group.jobs)
}
