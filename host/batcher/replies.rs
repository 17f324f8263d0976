//! The way back to the callers. The requests of a [`Group`](super::group::Group) share one allocation and one lock.

use std::mem::replace;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use arrayvec::ArrayVec;

use crate::data::Result;
use crate::engine::{MOST_OUTPUTS, Refusals};
use crate::runtime::{Storage, lock};

/// What a request gets back.
#[derive(Default)]
pub struct Answer {
    pub outputs: ArrayVec<Storage, MOST_OUTPUTS>,
    pub refusals: Refusals,
}

enum Reply {
    Awaited(Option<Waker>),
    Ready(Result<Answer>),
    /// The caller has taken it, or has gone.
    Closed,
}

#[derive(Clone)]
pub struct Replies(Arc<Mutex<Vec<Reply>>>);

impl Replies {
    pub fn with_capacity(requests: usize) -> Self {
        Self(Arc::new(Mutex::new(Vec::with_capacity(requests))))
    }

    /// Makes a place for one more reply.
    pub fn issue_ticket(&self) -> Ticket {
        let mut replies = lock(&self.0);
        replies.push(Reply::Awaited(None));
        Ticket { replies: self.clone(), place: replies.len() - 1, is_used: false }
    }

    /// Keeps those of the `requests` whose callers still wait. Each has its reply at the place that `place` gives.
    pub fn retain_awaited<T>(&self, requests: &mut Vec<T>, place: impl Fn(&T) -> usize) {
        let replies = lock(&self.0);
        requests.retain(|request| matches!(replies[place(request)], Reply::Awaited(_)));
    }

    /// Hands over each outcome, and then wakes the callers. An answer whose caller has gone is wiped.
    pub fn send(&self, outcomes: impl ExactSizeIterator<Item = (usize, Result<Answer>)>) {
        let (mut wakers, mut replies) = (Vec::<Waker>::with_capacity(outcomes.len()), lock(&self.0));
        for (place, outcome) in outcomes {
            if let Reply::Awaited(waker) = &mut replies[place] {
                wakers.extend(waker.take());
                replies[place] = Reply::Ready(outcome);
            }
        }
        // Waking or dropping a waker can run a caller's code, which may take this lock.
        drop(replies);
        // A task that awaits several requests needs waking only once.
        wakers.dedup_by(|next, earlier| next.will_wake(earlier));
        wakers.into_iter().for_each(Waker::wake);
    }
}

/// A caller's claim to one reply. Dropping it cancels the request, or wipes its answer.
pub struct Ticket {
    replies: Replies,
    pub place: usize,
    is_used: bool,
}

impl Ticket {
    pub fn is_among(&self, replies: &Replies) -> bool {
        Arc::ptr_eq(&self.replies.0, &replies.0)
    }

    pub fn poll(&mut self, waker: &Waker) -> Poll<Result<Answer>> {
        let mut replies = lock(&self.replies.0);
        let outdated = match replace(&mut replies[self.place], Reply::Closed) {
            Reply::Ready(outcome) => {
                self.is_used = true;
                return Poll::Ready(outcome);
            }
            Reply::Closed => return Poll::Pending,
            Reply::Awaited(earlier) => earlier,
        };
        replies[self.place] = Reply::Awaited(Some(waker.clone()));
        // As in `send`, no waker is dropped under the lock.
        drop((replies, outdated));
        Poll::Pending
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if !self.is_used {
            let reply = replace(&mut lock(&self.replies.0)[self.place], Reply::Closed);
            drop(reply);
        }
    }
}
