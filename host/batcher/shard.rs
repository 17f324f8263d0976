//! The part of the queue that one thread adds to, so that callers seldom share a lock or a cache line.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::group::{Group, Submission};
use super::replies::Ticket;
use crate::engine::Operation;

/// The most empty groups that a shard keeps. Reusing them saves the allocator from returning their pages to the system.
const MOST_SPARE: usize = 16;

/// A number for this thread. Threads that start using batchers one after another get consecutive ones.
pub fn thread_number() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static NUMBER: usize = THREADS.fetch_add(1, Relaxed));
    NUMBER.with(|&number| number)
}

#[derive(Default)]
pub struct Shard {
    groups: VecDeque<Group>,
    /// The records in those groups.
    pub records: usize,
    spare: Vec<Group>,
}

impl Shard {
    /// `number` is this shard's own.
    pub fn push(&mut self, number: usize, operation: &Operation, submission: &Submission<'_>) -> Ticket {
        self.records += submission.records;
        let latest = self.groups.iter_mut().rfind(|group| group.operation == submission.operation);
        if let Some(group) = latest.filter(|group| group.has_room_for(submission)) {
            return group.push(operation, submission);
        }
        let spare = self.spare.iter().rposition(|group| group.has_room_for(submission));
        let mut group =
            spare.map_or_else(|| Group::new(operation, number, submission), |place| self.spare.remove(place));
        let ticket = group.push(operation, submission);
        self.groups.push_back(group);
        ticket
    }

    pub fn push_group(&mut self, group: Group) {
        self.records += group.records();
        self.groups.push_back(group);
    }

    pub fn holds(&self, ticket: &Ticket) -> bool {
        self.groups.iter().any(|group| group.holds(ticket))
    }

    /// Moves the oldest requests to `batch`, as long as they have no more than `room` records, and returns their records.
    /// An empty batch takes one request of any size.
    pub fn take(&mut self, operations: &[Operation], room: usize, batch: &mut Vec<Group>) -> usize {
        let mut taken = 0;
        while let Some(group) = self.groups.front_mut() {
            let first = group.jobs[0].records.start;
            let fitting = group.jobs.partition_point(|job| taken + job.records.end - first <= room);
            let group = match fitting.max(batch.is_empty().into()) {
                0 => break,
                jobs if jobs < group.jobs.len() => group.split_front(&operations[group.operation], jobs),
                _ => self.groups.pop_front().expect("it was just seen"),
            };
            taken += group.records();
            batch.push(group);
        }
        self.records -= taken;
        taken
    }

    /// Keeps an empty group. If there are too many, it returns the oldest, to be freed once the lock is released.
    pub fn keep(&mut self, group: Group) -> Option<Group> {
        self.spare.push(group);
        (self.spare.len() > MOST_SPARE).then(|| self.spare.remove(0))
    }
}
