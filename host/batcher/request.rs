//! One request, as its caller holds it.

use std::fmt::{self, Debug};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use event_listener::EventListener;
use futures_channel::oneshot::Receiver;

use super::job::{Answer, Job, Operation, Ticket};
use super::service::Service;
use super::{Batcher, WhenFull};
use crate::runtime::Storage;
use crate::{Error, Result, Scheme};

/// The most work that one poll does on an executor's thread.
const LONGEST_POLL: Duration = Duration::from_micros(250);

/// A request that has been submitted. Await it, on any executor, or [`wait`](Self::wait) for it. Dropping it cancels it.
#[must_use = "dropping a request cancels it"]
pub struct Request<S, T> {
    scheme: S,
    service: Arc<Service>,
    stage: Stage,
    unpack: fn(S, [Storage; 2]) -> T,
}

enum Stage {
    Refused(Error),
    /// The queue was full.
    Outside(Ticket, Receiver<Answer>, Option<EventListener>),
    /// It is part of a trickle, for which no worker has been woken. It will serve that when it is awaited.
    Trickling(Receiver<Answer>),
    /// It has let other tasks run, to see whether they make the trickle a crowd.
    Yielded(Receiver<Answer>),
    Waiting(Receiver<Answer>),
    Done,
}

impl Stage {
    fn leave_to_workers(service: &Service, answer: Receiver<Answer>) -> Self {
        service.queue.alert();
        Self::Waiting(answer)
    }
}

impl<S: Scheme, T> Request<S, T> {
    pub(super) fn submit(batcher: &Batcher<S>, operation: Result<Operation>, unpack: fn(S, [Storage; 2]) -> T) -> Self {
        let service = batcher.workers.service.clone();
        let stage = operation.map_or_else(Stage::Refused, |operation| {
            let (ticket, answer) = Ticket::new(Job::new(service.scheme, operation));
            match (service.queue.push(ticket), batcher.when_full) {
                (Ok(()), _) if service.has_trickle() => Stage::Trickling(answer),
                (Ok(()), _) => Stage::leave_to_workers(&service, answer),
                (Err(ticket), WhenFull::Wait) => Stage::Outside(ticket, answer, None),
                (Err(_), WhenFull::Busy) => {
                    service.counters().busy += 1;
                    Stage::Refused(Error::Busy { queue: service.queue.capacity() })
                }
            }
        });
        Self { scheme: batcher.scheme, service, stage, unpack }
    }

    /// Blocks this thread until the answer comes.
    pub fn wait(mut self) -> Result<T> {
        if matches!(self.stage, Stage::Trickling(_)) {
            std::thread::yield_now();
        }
        pollster::block_on(std::future::poll_fn(|context| self.advance(context, Duration::MAX)))
    }

    /// `patience` is how long this thread may work on a trickle.
    fn advance(&mut self, context: &mut Context<'_>, patience: Duration) -> Poll<Result<T>> {
        loop {
            match &mut self.stage {
                Stage::Outside(.., Some(room)) => ready!(Pin::new(room).poll(context)),
                Stage::Waiting(answer) => {
                    let answer = ready!(Pin::new(answer).poll(context));
                    self.stage = Stage::Done;
                    let job = answer.unwrap_or_else(|_| Err(Error::device("the batch panicked".to_owned())));
                    return Poll::Ready(job.map(|job| (self.unpack)(self.scheme, job.outputs)));
                }
                _ => {}
            }
            self.stage = match std::mem::replace(&mut self.stage, Stage::Done) {
                Stage::Refused(error) => return Poll::Ready(Err(error)),
                Stage::Outside(ticket, answer, _) => {
                    let room = self.service.queue.room();
                    match self.service.queue.push(ticket) {
                        Ok(()) => Stage::leave_to_workers(&self.service, answer),
                        Err(ticket) => Stage::Outside(ticket, answer, Some(room)),
                    }
                }
                Stage::Trickling(answer) => {
                    self.stage = Stage::Yielded(answer);
                    context.waker().wake_by_ref();
                    return Poll::Pending;
                }
                Stage::Yielded(answer) => {
                    self.service.serve_trickle(patience);
                    Stage::leave_to_workers(&self.service, answer)
                }
                Stage::Waiting(_) | Stage::Done => panic!("a request was polled after it had been answered"),
            };
        }
    }
}

/// A trickle's keys must not stay in the queue until the next request comes.
impl<S, T> Drop for Request<S, T> {
    fn drop(&mut self) {
        if matches!(std::mem::replace(&mut self.stage, Stage::Done), Stage::Trickling(_) | Stage::Yielded(_)) {
            self.service.queue.alert();
        }
    }
}

impl<S, T> Unpin for Request<S, T> {}

impl<S: Scheme, T> Future for Request<S, T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        self.advance(context, LONGEST_POLL)
    }
}

impl<S: Scheme, T> Debug for Request<S, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Request({})", self.scheme.any())
    }
}
