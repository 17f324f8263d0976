//! A batcher's settings.

use std::time::Duration;

use super::calibration::calibrate;
use super::handle::Batcher;
use super::queue::Queue;
use super::service::Service;
use super::siblings::Siblings;
use super::staging::StagingBuffers;
use super::trickle::Trickle;
use super::workers::Workers;
use super::{kem, sign};
use crate::data::{AnyScheme, Backend, Error, Method, Result, Scheme};
use crate::engine::{Engine, Executor};

/// Enough that threads seldom share a shard of the queue, and few enough for a worker to visit them all for each batch.
const SHARDS_FOR_A_CORE: usize = 4;

/// Whoever lets a request wait so long will not miss the time that a worker takes to wake. Workers then sleep while the GPU
/// runs their batches, and leave their cores to the caller.
const LEAST_WAIT_FOR_SLEEPING: Duration = Duration::from_micros(500);

/// What the CPU may serve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Routing {
    /// A [trickle](BatcherBuilder::trickle). A batch that fails on the GPU fails its requests.
    #[default]
    Soonest,
    /// Nothing. An engine on the CPU back end is refused.
    GpuOnly,
    /// A trickle, and each batch that fails on the GPU. The next batch tries the GPU again.
    Failover,
}

/// The settings of a [`Batcher`]. In all of them, a request of several records counts as that many requests.
#[derive(Clone, Debug)]
#[must_use]
pub struct BatcherBuilder<S> {
    engine: Engine,
    scheme: S,
    max_batch: usize,
    /// `None` is the scheme's default.
    max_wait: Option<Duration>,
    in_flight: usize,
    queue: usize,
    routing: Routing,
    trickle: Option<usize>,
}

impl<S: Scheme> Batcher<S> {
    /// A batcher with the default settings.
    pub fn new(engine: &Engine, scheme: S) -> Result<Self> {
        Self::builder(engine, scheme).build()
    }

    /// A batcher's settings, to be changed before it is built.
    pub fn builder(engine: &Engine, scheme: S) -> BatcherBuilder<S> {
        BatcherBuilder::new(engine, scheme)
    }
}

impl<S: Scheme> BatcherBuilder<S> {
    fn new(engine: &Engine, scheme: S) -> Self {
        let sizes = scheme.any().sizes();
        Self {
            engine: engine.clone(),
            scheme,
            max_batch: ((8 << 20) / sizes.secret_key.max(sizes.ciphertext)).min(1024),
            max_wait: None,
            in_flight: 6,
            queue: 1 << 16,
            routing: Routing::default(),
            trickle: None,
        }
    }

    /// A batch leaves as soon as it has this many requests, from 1 to 2^20. The default is 1,024, or as many as have
    /// 8 MiB of secret keys or of ciphertexts.
    pub fn max_batch(self, requests: usize) -> Self {
        Self { max_batch: requests, ..self }
    }

    /// How long a request waits for others to join its batch. The default is 100 µs, and 1 ms for the hybrids.
    ///
    /// From 500 µs on, the batcher's threads sleep while the GPU works. Below that they spin, which answers sooner.
    pub fn max_wait(self, wait: Duration) -> Self {
        Self { max_wait: Some(wait), ..self }
    }

    /// The most batches that are being filled, run or answered at once, from 1 to 256. Each has a thread, and pinned
    /// memory for [`max_batch`](Self::max_batch) requests of each operation. The default is 6.
    pub fn in_flight(self, batches: usize) -> Self {
        Self { in_flight: batches, ..self }
    }

    /// The most requests that wait for a batch, from 1 to 2^24. The default is 65,536.
    pub fn queue(self, requests: usize) -> Self {
        Self { queue: requests, ..self }
    }

    /// What the CPU may serve.
    pub fn routing(self, routing: Routing) -> Self {
        Self { routing, ..self }
    }

    /// The most waiting requests that one caller's thread serves. By default [`build`](Self::build) measures how many
    /// one core answers in the time that one takes through the GPU. Under [`Routing::GpuOnly`] it is zero.
    ///
    /// Such a *trickle* wakes no worker, and runs when one of its requests is waited for. A future first yields once,
    /// so that other tasks can add their requests. While requests arrive one at a time, only every sixteenth future
    /// yields. A future leaves the trickle to a worker if that would take over 250 µs, or if the batcher has been under
    /// load in the last 5 ms. If more callers are serving themselves than there are cores, the trickle shrinks to match.
    pub fn trickle(self, requests: usize) -> Self {
        Self { trickle: Some(requests), ..self }
    }

    /// Loads the scheme's kernels, pins the batches' memory and starts the threads.
    pub fn build(self) -> Result<Batcher<S>> {
        self.check()?;
        let siblings = Siblings::new(self.for_scheme(self.scheme.any()));
        let Self { mut engine, scheme, max_batch, max_wait, in_flight, queue, routing, trickle } = self;
        let max_wait = max_wait.unwrap_or(scheme.any().0.wait_for_a_batch());
        engine.sleeps = max_wait >= LEAST_WAIT_FOR_SLEEPING;
        let operations = if scheme.any().is_signature_scheme() { &sign::OPERATIONS[..] } else { &kem::OPERATIONS };
        let operations = operations.iter().map(|describe| describe(scheme.any(), engine.method()));
        let operations = operations.collect::<Result<Vec<_>>>()?;
        let buffers = || StagingBuffers::new(&engine, &operations, max_batch);
        let mut staging = std::iter::repeat_with(buffers).take(in_flight).collect::<Result<Vec<_>>>()?;
        let given = if routing == Routing::GpuOnly { Some(0) } else { trickle };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let measured = calibrate(&operations, &mut staging[0], max_wait, if given.is_some() { 1 } else { 4 })?;
        let serving_cores = if engine.backend() == Backend::Cpu { usize::MAX } else { cores };
        let trickle = Trickle::new(given.unwrap_or(measured.trickle), measured.cpu_time, serving_cores);
        let can_fail_over = routing == Routing::Failover && engine.backend() != Backend::Cpu;
        let failover = can_fail_over.then(|| Engine::new(Backend::Cpu)).transpose()?;
        let shards = SHARDS_FOR_A_CORE * cores;
        let queue = Queue::new(operations, shards, queue, max_batch, max_wait);
        let service =
            Service { engine, failover, queue, trickle, counters: (0..shards).map(|_| Default::default()).collect() };
        Ok(Batcher::on(scheme, Workers::start(service, staging)?, siblings))
    }

    /// The same settings, and the engine's method if `scheme` has it.
    pub(super) fn for_scheme(&self, scheme: AnyScheme) -> BatcherBuilder<AnyScheme> {
        let engine = self
            .engine
            .with_method(scheme.resolve(self.engine.method()).map_or(Method::Auto, |_| self.engine.method()));
        let Self { max_batch, max_wait, in_flight, queue, routing, trickle, .. } = *self;
        BatcherBuilder { engine, scheme, max_batch, max_wait, in_flight, queue, routing, trickle }
    }

    fn check(&self) -> Result {
        if let Executor::Cpu(pool) = self.engine.executor() {
            pool.usable()?;
        }
        let limits = [
            ("max_batch", self.max_batch, 1 << 20),
            ("in_flight", self.in_flight, 256),
            ("queue", self.queue, 1 << 24),
        ];
        if let Some((name, value, most)) = limits.into_iter().find(|&(_, value, most)| !(1..=most).contains(&value)) {
            return Err(Error::Setting { name, value, allowed: 1..=most });
        }
        if self.routing == Routing::GpuOnly && self.engine.backend() == Backend::Cpu {
            let reason = self.engine.fallback_reason().unwrap_or("the engine was built for the CPU").to_owned();
            return Err(Error::Unavailable { backend: Backend::Cuda, reason });
        }
        Ok(())
    }
}

#[test]
fn a_default_batch_has_at_most_8_mib_of_any_kind_of_record() -> Result {
    let engine = Engine::new(Backend::Cpu)?;
    for scheme in AnyScheme::all() {
        let (sizes, requests) = (scheme.sizes(), BatcherBuilder::new(&engine, scheme).max_batch);
        let kinds = [sizes.public_key, sizes.secret_key, sizes.ciphertext];
        assert!(kinds.iter().all(|bytes| (1..=8 << 20).contains(&(requests * bytes))), "{scheme}");
    }
    Ok(())
}
