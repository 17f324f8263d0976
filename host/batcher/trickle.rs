//! Telling a trickle of requests, which their callers' own cores answer sooner, from a load that belongs on the GPU.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

/// Under load a shard is short just after each batch leaves. So for this long after a batch that took more than a
/// trickle from one shard, no future serves itself.
const LOAD_MEMORY: Duration = Duration::from_millis(5);

/// A yield can make an executor wake another thread and move the task to a cold core. So once this many futures in a row
/// have been alone, only one in this many yields to find out whether that is still so.
const ALONE_FOR_A_YIELD: usize = 16;

pub struct Trickle {
    /// The most records in one shard that are a trickle: as many as a core answers while one goes through the GPU.
    pub most: usize,
    /// The CPU's time for the scheme's slowest operation.
    cpu_time: Duration,
    /// How many callers can serve themselves without slowing each other.
    cores: usize,
    /// The callers that are serving themselves now.
    serving: CachePadded<AtomicUsize>,
    /// How many of the latest futures found no other request in the queue or being served.
    alone_in_a_row: CachePadded<AtomicUsize>,
    epoch: Instant,
    /// In microseconds from the epoch.
    loaded_until: CachePadded<AtomicU64>,
}

impl Trickle {
    /// With no GPU, no caller gains by queueing, so `cores` is then unlimited.
    pub fn new(most: usize, cpu_time: Duration, cores: usize) -> Self {
        let (serving, alone_in_a_row, loaded_until) = Default::default();
        Self { most, cpu_time, cores, serving, alone_in_a_row, epoch: Instant::now(), loaded_until }
    }

    /// Whether this thread would answer so many records sooner than the GPU, and within its `patience`. If more callers
    /// are serving themselves than there are cores, each takes that much longer.
    pub fn admits(&self, records: usize, patience: Duration) -> bool {
        let slowdown = (self.serving.load(Relaxed) + 1).div_ceil(self.cores);
        (1..=self.most).contains(&(records * slowdown))
            && self.cpu_time.as_secs_f64() * records as f64 <= patience.as_secs_f64()
    }

    /// Notes a future that is or is not `alone_in_queue`, and says whether it should give other tasks a turn to add their
    /// requests before it serves itself.
    pub fn calls_for_a_yield(&self, alone_in_queue: bool) -> bool {
        if !alone_in_queue || self.serving.load(Relaxed) > 0 {
            self.alone_in_a_row.store(0, Relaxed);
            return true;
        }
        let earlier = self.alone_in_a_row.fetch_add(1, Relaxed);
        earlier < ALONE_FOR_A_YIELD || earlier.is_multiple_of(ALONE_FOR_A_YIELD)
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

#[test]
fn any_sign_of_company_makes_every_future_yield_again() {
    let trickle = Trickle::new(2, Duration::ZERO, 1);
    let yields_of_lone = |requests| (0..requests).filter(|_| trickle.calls_for_a_yield(true)).count();
    assert_eq!(yields_of_lone(40), 18);
    assert!(trickle.calls_for_a_yield(false));
    assert_eq!(yields_of_lone(40), 18);
    trickle.serve(|| assert!(trickle.calls_for_a_yield(true)));
    assert_eq!(yields_of_lone(16), 16);
}
