//! Telling a trickle of requests, which their callers' own cores answer sooner, from a load that belongs on the GPU.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

/// Under load a shard is short just after each batch leaves. So for this long after a batch that took more than a
/// trickle from one shard, no future serves itself.
const LOAD_MEMORY: Duration = Duration::from_millis(5);

pub struct Trickle {
    /// The most records in one shard that are a trickle: as many as a core answers while one goes through the GPU.
    pub most: usize,
    /// The CPU's time for the scheme's slowest operation.
    cpu_time: Duration,
    /// How many callers can serve themselves without slowing each other.
    cores: usize,
    /// The callers that are serving themselves now.
    serving: CachePadded<AtomicUsize>,
    epoch: Instant,
    /// In microseconds from the epoch.
    loaded_until: CachePadded<AtomicU64>,
}

impl Trickle {
    /// With no GPU, no caller gains by queueing, so `cores` is then unlimited.
    pub fn new(most: usize, cpu_time: Duration, cores: usize) -> Self {
        let (serving, loaded_until) = Default::default();
        Self { most, cpu_time, cores, serving, epoch: Instant::now(), loaded_until }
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
