//! The bounded queue between callers and workers.
//!
//! A caller takes no lock, and wakes a worker only when it starts a batch or fills one. Workers take turns to lead:
//! the leader alone waits for the next batch.

use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use crossbeam_queue::ArrayQueue;
use event_listener::{Event, EventListener, Listener};

use super::job::Ticket;
use crate::Error;
use crate::runtime::lock;

pub struct Queue {
    tickets: ArrayQueue<Ticket>,
    max_batch: usize,
    max_wait: Duration,
    /// Held by the leader. No ticket in the queue came before this time.
    leadership: Mutex<Instant>,
    /// The length at which the leader wants waking.
    wake_at: AtomicUsize,
    arrivals: Event,
    room: Event,
    /// No ticket is let in.
    closed: AtomicBool,
    /// No worker is left.
    deserted: AtomicBool,
}

/// The leader is not waiting.
const NEVER: usize = usize::MAX;

impl Queue {
    pub fn new(capacity: usize, max_batch: usize, max_wait: Duration) -> Self {
        Self {
            tickets: ArrayQueue::new(capacity),
            max_batch: max_batch.min(capacity),
            max_wait,
            leadership: Mutex::new(Instant::now()),
            wake_at: AtomicUsize::new(NEVER),
            arrivals: Event::new(),
            room: Event::new(),
            closed: AtomicBool::new(false),
            deserted: AtomicBool::new(false),
        }
    }

    pub fn len(&self) -> usize {
        self.tickets.len()
    }

    pub fn capacity(&self) -> usize {
        self.tickets.capacity()
    }

    /// Gives the ticket back if there is no room. Any other will be answered, after an [`alert`](Self::alert).
    pub fn push(&self, ticket: Ticket) -> Result<(), Ticket> {
        if self.closed.load(SeqCst) {
            ticket.fail(Error::ShutDown);
            return Ok(());
        }
        self.tickets.push(ticket).inspect_err(|_| self.alert())?;
        // `desert` writes its flag and then reads the queue, so one side always sees the other.
        if self.deserted.load(SeqCst) {
            self.fail_all();
        }
        Ok(())
    }

    /// Wakes the leader if the queue has the length that it waits for. It writes that and then reads the queue.
    pub fn alert(&self) {
        if self.len() >= self.wake_at.load(SeqCst) && self.wake_at.swap(NEVER, SeqCst) != NEVER {
            self.arrivals.notify(1);
        }
    }

    /// Fires when a [`push`](Self::push) that fails after this call is worth trying again.
    pub fn room(&self) -> EventListener {
        self.room.listen()
    }

    /// Up to `most` tickets, oldest first.
    pub fn take(&self, most: usize) -> Vec<Ticket> {
        let mut taken = Vec::with_capacity(most.min(self.len()));
        taken.extend(std::iter::from_fn(|| self.tickets.pop()).take(most));
        // All are woken, since one that is no longer polled would keep the news from the rest.
        self.room.notify(usize::MAX);
        taken
    }

    /// Waits for a batch to be full or due. It may be empty, if callers served themselves. `None` is the end.
    pub fn next_batch(&self) -> Option<Vec<Ticket>> {
        let mut oldest = lock(&self.leadership);
        if self.tickets.is_empty() {
            self.wait_for(1, None);
            *oldest = Instant::now();
        }
        self.wait_for(self.max_batch, oldest.checked_add(self.max_wait));
        let (now, closed) = (Instant::now(), self.closed.load(SeqCst));
        let batch = self.take(self.max_batch);
        if batch.len() < self.max_batch {
            *oldest = now;
        }
        (!(closed && batch.is_empty())).then_some(batch)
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

    /// Refuses new tickets, and has the workers end when they have taken the rest.
    pub fn close(&self) {
        self.closed.store(true, SeqCst);
        self.arrivals.notify(usize::MAX);
        self.room.notify(usize::MAX);
    }

    /// Fails the tickets that got in as the last worker left.
    pub fn desert(&self) {
        self.deserted.store(true, SeqCst);
        self.fail_all();
    }

    fn fail_all(&self) {
        self.take(usize::MAX).into_iter().for_each(|ticket| ticket.fail(Error::ShutDown));
    }
}
