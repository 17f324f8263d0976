//! The bounded queue between callers and workers.
//!
//! A caller locks only its own shard, and wakes a worker only when it starts a batch or fills one. Workers take turns to
//! lead: the leader alone waits for the next batch. Wherever two sides must not miss each other, each writes first and
//! then reads what the other writes.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use event_listener::{Event, Listener};

use super::group::{Group, Submission, USUAL_RECORDS};
use super::replies::Ticket;
use super::shard::{Shard, thread_number};
use crate::data::Error;
use crate::engine::Operation;
use crate::runtime::lock;

/// A request that waits for room in the queue. Its caller owns it, and withdraws it by dropping it.
pub type Waiter = Mutex<Option<Group>>;

/// The leader is not waiting.
const NEVER: usize = usize::MAX;

/// Its length and its limits count records, of which a request usually has one. The last request to be let in may take
/// it past its capacity.
pub struct Queue {
    pub operations: Vec<Operation>,
    shards: Box<[CachePadded<Mutex<Shard>>]>,
    /// It grows under a shard's lock, so whoever sees it and then takes that lock finds the request.
    len: CachePadded<AtomicUsize>,
    pub capacity: usize,
    pub max_batch: usize,
    max_wait: Duration,
    leadership: CachePadded<Mutex<Leader>>,
    /// The length at which the leader wants waking.
    wake_at: CachePadded<AtomicUsize>,
    arrivals: Event,
    /// The requests that wait for room, in order.
    waiters: Mutex<VecDeque<Weak<Waiter>>>,
    has_waiters: AtomicBool,
    /// It is read under a shard's lock. So once a worker has seen it and then found every shard empty, all stay empty.
    is_closed: AtomicBool,
}

struct Leader {
    /// No request in the queue came before this time.
    oldest: Instant,
    next_shard: usize,
}

/// A request that has joined the queue, and will be answered after an [`alert`](Queue::alert).
pub struct Queued {
    pub ticket: Ticket,
    pub shard: usize,
    /// The records in its shard and in the whole queue, with its own.
    pub in_shard: usize,
    pub in_queue: usize,
}

pub enum Refused {
    Full,
    Closed,
}

/// What a worker takes at a time.
#[derive(Default)]
pub struct Taken {
    pub groups: Vec<Group>,
    pub records: usize,
    pub most_from_one_shard: usize,
}

impl Queue {
    pub fn new(
        operations: Vec<Operation>,
        shards: usize,
        capacity: usize,
        max_batch: usize,
        max_wait: Duration,
    ) -> Self {
        Self {
            operations,
            shards: (0..shards).map(|_| CachePadded::default()).collect(),
            len: CachePadded::default(),
            capacity,
            max_batch: max_batch.min(capacity),
            max_wait,
            leadership: CachePadded::new(Mutex::new(Leader { oldest: Instant::now(), next_shard: 0 })),
            wake_at: CachePadded::new(AtomicUsize::new(NEVER)),
            arrivals: Event::new(),
            waiters: Mutex::default(),
            has_waiters: AtomicBool::new(false),
            is_closed: AtomicBool::new(false),
        }
    }

    pub fn len(&self) -> usize {
        self.len.load(SeqCst)
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(SeqCst)
    }

    pub fn push(&self, submission: &Submission<'_>) -> Result<Queued, Refused> {
        let number = thread_number() % self.shards.len();
        let operation = &self.operations[submission.operation];
        // The leader needs every shard's lock, so a long request is copied before that is taken.
        let own_group = (submission.records > USUAL_RECORDS).then(|| Group::holding(operation, number, submission));
        let mut shard = lock(&self.shards[number]);
        let is_behind_others = self.has_waiters.load(SeqCst) && !self.is_closed();
        match if is_behind_others { Err(Refused::Full) } else { self.make_room(submission.records) } {
            Ok(in_queue) => {
                let ticket = match own_group {
                    Some((group, ticket)) => {
                        shard.push_group(group);
                        ticket
                    }
                    None => shard.push(number, operation, submission),
                };
                Ok(Queued { ticket, shard: number, in_shard: shard.records, in_queue })
            }
            Err(refusal) => {
                drop(shard);
                // A waiter may have been turned away while this request was counted.
                self.admit_waiters();
                self.alert(self.len());
                Err(refusal)
            }
        }
    }

    /// Counts so many more records, and returns the new length. The caller holds the lock of the shard that gets them.
    fn make_room(&self, records: usize) -> Result<usize, Refused> {
        if self.is_closed() {
            return Err(Refused::Closed);
        }
        // An addition never has to be tried again, as a comparison and exchange would among many threads.
        let before = self.len.fetch_add(records, SeqCst);
        if before >= self.capacity {
            self.len.fetch_sub(records, SeqCst);
            return Err(Refused::Full);
        }
        Ok(before + records)
    }

    /// Has the request join the queue in its turn.
    pub fn push_when_room(&self, submission: &Submission<'_>) -> (Ticket, Arc<Waiter>) {
        let operation = &self.operations[submission.operation];
        let (group, ticket) = Group::holding(operation, thread_number() % self.shards.len(), submission);
        let (waiter, mut waiters) = (Arc::new(Mutex::new(Some(group))), lock(&self.waiters));
        waiters.push_back(Arc::downgrade(&waiter));
        self.has_waiters.store(true, SeqCst);
        drop(waiters);
        self.admit_waiters();
        (ticket, waiter)
    }

    fn admit_waiters(&self) {
        if !self.has_waiters.load(SeqCst) {
            return;
        }
        let (mut waiters, mut refused) = (lock(&self.waiters), Vec::new());
        while let Some(first) = waiters.front() {
            if let Some(waiter) = first.upgrade() {
                let mut waiting = lock(&waiter);
                let group = waiting.take().expect("a waiter leaves the line with its request");
                let mut shard = lock(&self.shards[group.shard]);
                match self.make_room(group.records()) {
                    Ok(_) => shard.push_group(group),
                    Err(Refused::Closed) => refused.push(group),
                    Err(Refused::Full) => {
                        *waiting = Some(group);
                        break;
                    }
                }
            }
            waiters.pop_front();
        }
        self.has_waiters.store(!waiters.is_empty(), SeqCst);
        drop(waiters);
        self.alert(self.len());
        refused.into_iter().for_each(|mut group| group.answer(Err(&Error::ShutDown)));
    }

    /// Wakes the leader if it waits for no more than `len` records.
    pub fn alert(&self, len: usize) {
        if len >= self.wake_at.load(SeqCst) && self.wake_at.swap(NEVER, SeqCst) != NEVER {
            self.arrivals.notify(1);
        }
    }

    /// All that one shard holds, if that includes the request of `ticket` and its records are `few_enough`.
    pub fn take_shard(
        &self,
        number: usize,
        ticket: &Ticket,
        few_enough: impl FnOnce(usize) -> bool,
    ) -> Option<Vec<Group>> {
        let (mut shard, mut groups) = (lock(&self.shards[number]), Vec::new());
        if !(few_enough(shard.records) && shard.holds(ticket)) {
            return None;
        }
        self.len.fetch_sub(shard.take(&self.operations, usize::MAX, &mut groups), SeqCst);
        drop(shard);
        self.admit_waiters();
        Some(groups)
    }

    /// Waits for a batch to be full or due. It may be empty, if callers served themselves. `None` is the end.
    pub fn next_batch(&self) -> Option<Taken> {
        let mut leader = lock(&self.leadership);
        if self.len() == 0 {
            self.wait_for(1, None);
            leader.oldest = Instant::now();
        }
        self.wait_for(self.max_batch, leader.oldest.checked_add(self.max_wait));
        let is_closed = self.is_closed();
        let batch = self.take_in_turn(&mut leader);
        drop(leader);
        self.admit_waiters();
        (!is_closed || batch.records > 0).then_some(batch)
    }

    /// Empties one shard after another until the batch is full. The next batch starts where this one stops.
    fn take_in_turn(&self, leader: &mut Leader) -> Taken {
        let (mut batch, now) = (Taken::default(), Instant::now());
        for number in (leader.next_shard..self.shards.len()).chain(0..leader.next_shard) {
            let mut shard = lock(&self.shards[number]);
            let taken = shard.take(&self.operations, self.max_batch - batch.records, &mut batch.groups);
            if taken > 0 {
                self.len.fetch_sub(taken, SeqCst);
            }
            (batch.records, batch.most_from_one_shard) = (batch.records + taken, batch.most_from_one_shard.max(taken));
            if shard.records > 0 || batch.records >= self.max_batch {
                // A shard whose first request did not fit goes first next time. Any other goes last.
                leader.next_shard = (number + usize::from(taken > 0)) % self.shards.len();
                return batch;
            }
        }
        leader.oldest = now;
        batch
    }

    /// It loops, since a late wake-up may have been meant for an earlier wait.
    fn wait_for(&self, length: usize, deadline: Option<Instant>) {
        loop {
            let arrival = self.arrivals.listen();
            self.wake_at.store(length, SeqCst);
            if self.len() >= length || self.is_closed() {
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

    /// Wipes a group that has answered its requests, and keeps it for its shard.
    pub fn recycle(&self, group: Group) {
        let surplus = group.emptied().and_then(|group| lock(&self.shards[group.shard]).keep(group));
        drop(surplus);
    }

    /// Refuses new requests, and has the workers end when they have taken the rest.
    pub fn close(&self) {
        self.is_closed.store(true, SeqCst);
        self.arrivals.notify(usize::MAX);
        self.admit_waiters();
    }
}
