//! The bounded queue between callers and workers.
//!
//! While there is room a caller takes no lock, and wakes a worker only when it starts a batch or fills one. Workers take
//! turns to lead: the leader alone waits for the next batch. Wherever two sides must not miss each other, each writes
//! first and then reads what the other writes.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use crossbeam_queue::ArrayQueue;
use event_listener::{Event, Listener};

use super::job::QueuedJob;
use crate::data::Error;
use crate::runtime::lock;

/// A job that waits for room in the queue. Its caller owns it, and withdraws it by dropping it.
pub type Waiter = Mutex<Option<QueuedJob>>;

pub struct Queue {
    jobs: ArrayQueue<QueuedJob>,
    max_batch: usize,
    max_wait: Duration,
    /// Held by the leader. No job in the queue came before this time.
    leadership: Mutex<Instant>,
    /// The length at which the leader wants waking.
    wake_at: AtomicUsize,
    arrivals: Event,
    /// The jobs that wait for room, in order.
    waiters: Mutex<VecDeque<Weak<Waiter>>>,
    has_waiters: AtomicBool,
    /// No job is let in.
    closed: AtomicBool,
    /// The workers take no more.
    drained: AtomicBool,
}

/// The leader is not waiting.
const NEVER: usize = usize::MAX;

impl Queue {
    pub fn new(capacity: usize, max_batch: usize, max_wait: Duration) -> Self {
        Self {
            jobs: ArrayQueue::new(capacity),
            max_batch: max_batch.min(capacity),
            max_wait,
            leadership: Mutex::new(Instant::now()),
            wake_at: AtomicUsize::new(NEVER),
            arrivals: Event::new(),
            waiters: Mutex::default(),
            has_waiters: AtomicBool::new(false),
            closed: AtomicBool::new(false),
            drained: AtomicBool::new(false),
        }
    }

    pub fn len(&self) -> usize {
        self.jobs.len()
    }

    pub fn capacity(&self) -> usize {
        self.jobs.capacity()
    }

    /// Gives the job back if there is no room. Any other will be answered, after an [`alert`](Self::alert).
    pub fn push(&self, queued: QueuedJob) -> Result<(), QueuedJob> {
        if self.closed.load(SeqCst) {
            queued.fail(Error::ShutDown);
            return Ok(());
        }
        let pushed = if self.has_waiters.load(SeqCst) { Err(queued) } else { self.jobs.push(queued) };
        self.fail_latecomers();
        pushed.inspect_err(|_| self.alert())
    }

    /// Has the job join the queue in its turn.
    pub fn push_when_room(&self, queued: QueuedJob) -> Arc<Waiter> {
        let (waiter, mut waiters) = (Arc::new(Mutex::new(Some(queued))), lock(&self.waiters));
        waiters.push_back(Arc::downgrade(&waiter));
        self.has_waiters.store(true, SeqCst);
        drop(waiters);
        self.admit_waiters();
        waiter
    }

    fn admit_waiters(&self) {
        if !self.has_waiters.load(SeqCst) {
            return;
        }
        let (mut waiters, mut refused) = (lock(&self.waiters), Vec::new());
        while let Some(first) = waiters.front() {
            if let Some(waiter) = first.upgrade() {
                let mut queued = lock(&waiter);
                refused.extend(queued.take_if(|_| self.closed.load(SeqCst)));
                *queued = queued.take().and_then(|queued| self.jobs.push(queued).err());
                if queued.is_some() {
                    break;
                }
            }
            waiters.pop_front();
        }
        self.has_waiters.store(!waiters.is_empty(), SeqCst);
        drop(waiters);
        self.alert();
        self.fail_latecomers();
        refused.into_iter().for_each(|queued| queued.fail(Error::ShutDown));
    }

    /// Wakes the leader if the queue has the length that it waits for.
    pub fn alert(&self) {
        let wanted = self.wake_at.load(SeqCst);
        if wanted != NEVER && self.len() >= wanted && self.wake_at.swap(NEVER, SeqCst) != NEVER {
            self.arrivals.notify(1);
        }
    }

    /// Up to `most` jobs, oldest first.
    pub fn take(&self, most: usize) -> Vec<QueuedJob> {
        let taken = self.pop(most);
        self.admit_waiters();
        taken
    }

    fn pop(&self, most: usize) -> Vec<QueuedJob> {
        let mut taken = Vec::with_capacity(most.min(self.len()));
        taken.extend(std::iter::from_fn(|| self.jobs.pop()).take(most));
        taken
    }

    /// Waits for a batch to be full or due. It may be empty, if callers served themselves. `None` is the end.
    pub fn next_batch(&self) -> Option<Vec<QueuedJob>> {
        let mut oldest = lock(&self.leadership);
        if self.jobs.is_empty() {
            self.wait_for(1, None);
            *oldest = Instant::now();
        }
        self.wait_for(self.max_batch, oldest.checked_add(self.max_wait));
        let (now, closed) = (Instant::now(), self.closed.load(SeqCst));
        let batch = self.pop(self.max_batch);
        if batch.len() < self.max_batch {
            *oldest = now;
        }
        drop(oldest);
        self.admit_waiters();
        if closed && batch.is_empty() {
            self.drained.store(true, SeqCst);
            self.fail_latecomers();
            return None;
        }
        Some(batch)
    }

    /// It loops, since a late wake-up may have been meant for an earlier wait.
    fn wait_for(&self, length: usize, deadline: Option<Instant>) {
        loop {
            let arrival = self.arrivals.listen();
            self.wake_at.store(length, SeqCst);
            if self.len() >= length || self.closed.load(SeqCst) {
                break;
            }
            match deadline {
                Some(deadline) if deadline <= Instant::now() => break,
                Some(deadline) => _ = arrival.wait_deadline(deadline),
                None => arrival.wait(),
            }
        }
        self.wake_at.store(NEVER, SeqCst);
    }

    /// Refuses new jobs, and has the workers end when they have taken the rest.
    pub fn close(&self) {
        self.closed.store(true, SeqCst);
        self.arrivals.notify(usize::MAX);
        self.admit_waiters();
    }

    /// Fails the jobs that slipped in as the queue closed.
    fn fail_latecomers(&self) {
        if self.drained.load(SeqCst) {
            self.pop(usize::MAX).into_iter().for_each(|queued| queued.fail(Error::ShutDown));
        }
    }
}
