//! Taking batches from the queue, and the choice of where each runs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rayon::ThreadPool;
use rayon::prelude::*;
use tracing::span::EnteredSpan;

use super::Counters;
use super::desk::Desk;
use super::job::{Operation, Ticket, panicked};
use super::queue::Queue;
use super::trickle::Trickle;
use crate::runtime::{Executor, lock};
use crate::{AnyScheme, Engine, Error, Result};

const COPIES_IN_A_RUN: usize = 32;

/// What callers and workers share.
pub struct Service {
    pub scheme: AnyScheme,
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
        !self.trickle.is_crowded() && self.trickle.admits(self.queue.len(), Duration::MAX)
    }

    /// Serves the queue on a caller's thread, if it is a trickle. That saves waking a worker and being woken by it.
    pub fn serve_trickle(&self, patience: Duration) {
        let waiting = self.queue.len();
        if self.trickle.admits(waiting, patience) {
            self.sort(self.queue.take(waiting)).for_each(|tickets| self.serve_here(tickets));
        }
    }

    pub fn work(&self, mut desk: Desk) {
        while let Some(batch) = self.queue.next_batch() {
            self.trickle.observe(batch.len());
            let is_trickle = self.trickle.admits(batch.len(), Duration::MAX);
            for tickets in self.sort(batch) {
                let serve = || if is_trickle { self.serve_here(tickets) } else { self.serve_crowd(&mut desk, tickets) };
                // A panic drops the tickets, which fails their requests and no others.
                let _ = catch_unwind(AssertUnwindSafe(serve));
            }
        }
    }

    /// The requests that are still wanted, in a list for each operation that has any.
    fn sort(&self, batch: Vec<Ticket>) -> impl Iterator<Item = Vec<Ticket>> {
        let (mut lists, mut seen, now) = (Operation::NAMES.map(|_| Vec::new()), Counters::default(), Instant::now());
        for ticket in batch {
            if ticket.is_abandoned() {
                seen.cancelled += 1;
            } else {
                seen.wait_microseconds.record(now.duration_since(ticket.job.submitted).as_micros() as u64);
                lists[ticket.job.operation.index()].push(ticket);
            }
        }
        let mut counters = self.counters();
        counters.cancelled += seen.cancelled;
        counters.wait_microseconds.merge(&seen.wait_microseconds);
        lists.into_iter().filter(|list| !list.is_empty())
    }

    fn serve_here(&self, tickets: Vec<Ticket>) {
        let _span = self.span("cpu", &tickets);
        self.counters().count(tickets.len(), |counters| &mut counters.on_cpu);
        tickets.into_iter().for_each(|ticket| ticket.answer(|job| job.run_here(self.scheme)));
    }

    fn serve_on_every_core(&self, pool: &ThreadPool, mut tickets: Vec<Ticket>) {
        let _span = self.span("cpu", &tickets);
        self.counters().count(tickets.len(), |counters| &mut counters.on_cpu);
        let run = |ticket: &mut Ticket| ticket.job.run_here(self.scheme);
        let outcomes: Vec<Result> = pool.install(|| tickets.par_iter_mut().map(run).collect());
        // Callers are woken on this thread, which `Workers::stop` knows not to wait for.
        tickets.into_iter().zip(outcomes).for_each(|(ticket, outcome)| ticket.answer(|_| outcome));
    }

    fn serve_crowd(&self, desk: &mut Desk, tickets: Vec<Ticket>) {
        if let Executor::Cpu(pool) = self.engine.executor() {
            return self.serve_on_every_core(pool, tickets);
        }
        let _span = self.span("gpu", &tickets);
        let operations: Vec<&Operation> = tickets.iter().map(|ticket| &ticket.job.operation).collect();
        let run = || { desk }.run(&operations);
        match catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(panicked())) {
            Ok(results) => {
                self.counters().count(tickets.len(), |counters| &mut counters.on_gpu);
                // Waking a caller waits for every write before it, so a run of copies goes first.
                let (mut outcomes, mut waiting) = (Vec::with_capacity(COPIES_IN_A_RUN), tickets.into_iter());
                for first in (0..waiting.len()).step_by(COPIES_IN_A_RUN) {
                    let run = (first..first + COPIES_IN_A_RUN).zip(waiting.as_mut_slice());
                    outcomes.extend(run.map(|(index, ticket)| results.deliver(index, &mut ticket.job)));
                    outcomes.drain(..).zip(&mut waiting).for_each(|(outcome, ticket)| ticket.answer(|_| outcome));
                }
            }
            Err(error) => self.recover(&error, tickets),
        }
    }

    fn recover(&self, error: &Error, tickets: Vec<Ticket>) {
        tracing::warn!(%error, failover = self.failover.is_some(), "a batch failed on the GPU");
        self.counters().gpu_failures += 1;
        match self.failover.as_ref().map(Engine::executor) {
            Some(Executor::Cpu(pool)) => self.serve_on_every_core(pool, tickets),
            _ => {
                self.counters().count(tickets.len(), |counters| &mut counters.failed);
                tickets.into_iter().for_each(|ticket| ticket.fail(error.clone()));
            }
        }
    }

    fn span(&self, on: &str, tickets: &[Ticket]) -> EnteredSpan {
        let (scheme, operation) = (self.scheme.name(), Operation::NAMES[tickets[0].job.operation.index()]);
        let span = tracing::debug_span!("batch", scheme, operation, requests = tickets.len(), on);
        if !span.is_disabled() {
            tickets.iter().for_each(|ticket| _ = span.follows_from(&ticket.job.span));
        }
        span.entered()
    }
}
