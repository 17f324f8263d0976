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

use super::job::Ticket;
use crate::Error;
use crate::runtime::lock;

/// A ticket that waits for room. Its caller owns it, and leaves the line by dropping it.
pub type Place = Mutex<Option<Ticket>>;

pub struct Queue {
    tickets: ArrayQueue<Ticket>,
    max_batch: usize,
    max_wait: Duration,
    /// Held by the leader. No ticket in the queue came before this time.
    leadership: Mutex<Instant>,
    /// The length at which the leader wants waking.
    wake_at: AtomicUsize,
    arrivals: Event,
    /// Those who wait for room, in order.
    line: Mutex<VecDeque<Weak<Place>>>,
    has_line: AtomicBool,
    /// No ticket is let in.
    closed: AtomicBool,
    /// The workers take no more.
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
            line: Mutex::default(),
            has_line: AtomicBool::new(false),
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
        let pushed = if self.has_line.load(SeqCst) { Err(ticket) } else { self.tickets.push(ticket) };
        self.fail_latecomers();
        pushed.inspect_err(|_| self.alert())
    }

    /// Has the ticket join the queue in its turn.
    pub fn line_up(&self, ticket: Ticket) -> Arc<Place> {
        let (place, mut line) = (Arc::new(Mutex::new(Some(ticket))), lock(&self.line));
        line.push_back(Arc::downgrade(&place));
        self.has_line.store(true, SeqCst);
        drop(line);
        self.advance_line();
        place
    }

    fn advance_line(&self) {
        if !self.has_line.load(SeqCst) {
            return;
        }
        let (mut line, mut refused) = (lock(&self.line), Vec::new());
        while let Some(first) = line.front() {
            if let Some(place) = first.upgrade() {
                let mut ticket = lock(&place);
                refused.extend(ticket.take_if(|_| self.closed.load(SeqCst)));
                *ticket = ticket.take().and_then(|ticket| self.tickets.push(ticket).err());
                if ticket.is_some() {
                    break;
                }
            }
            line.pop_front();
        }
        self.has_line.store(!line.is_empty(), SeqCst);
        drop(line);
        self.alert();
        self.fail_latecomers();
        refused.into_iter().for_each(|ticket| ticket.fail(Error::ShutDown));
    }

    /// Wakes the leader if the queue has the length that it waits for.
    pub fn alert(&self) {
        let wanted = self.wake_at.load(SeqCst);
        if wanted != NEVER && self.len() >= wanted && self.wake_at.swap(NEVER, SeqCst) != NEVER {
            self.arrivals.notify(1);
        }
    }

    /// Up to `most` tickets, oldest first.
    pub fn take(&self, most: usize) -> Vec<Ticket> {
        let taken = self.pop(most);
        self.advance_line();
        taken
    }

    fn pop(&self, most: usize) -> Vec<Ticket> {
        let mut taken = Vec::with_capacity(most.min(self.len()));
        taken.extend(std::iter::from_fn(|| self.tickets.pop()).take(most));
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
        let batch = self.pop(self.max_batch);
        if batch.len() < self.max_batch {
            *oldest = now;
        }
        drop(oldest);
        self.advance_line();
        if closed && batch.is_empty() {
            self.deserted.store(true, SeqCst);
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

    /// Refuses new tickets, and has the workers end when they have taken the rest.
    pub fn close(&self) {
        self.closed.store(true, SeqCst);
        self.arrivals.notify(usize::MAX);
        self.advance_line();
    }

    /// Fails the tickets that slipped in as the queue closed.
    fn fail_latecomers(&self) {
        if self.deserted.load(SeqCst) {
            self.pop(usize::MAX).into_iter().for_each(|ticket| ticket.fail(Error::ShutDown));
        }
    }
}
