//! One request, as its caller holds it.

use std::fmt::{self, Debug};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_channel::oneshot::Receiver;

use super::job::{Answer, Job, Operation, Ticket, panicked};
use super::queue::Place;
use super::service::Service;
use super::{Batcher, WhenFull};
use crate::runtime::{Process, ProcessBound, Storage};
use crate::{Error, Result, Scheme};

/// The most work that one poll does on an executor's thread.
const LONGEST_POLL: Duration = Duration::from_micros(250);

/// A request that has been submitted. Await it, on any executor, or [`wait`](Self::wait) for it. Dropping it cancels it.
#[must_use = "dropping a request cancels it"]
pub struct Request<S, T> {
    scheme: S,
    process: Process,
    answer: Result<Receiver<Answer>>,
    unpack: fn(S, [Storage; 2]) -> T,
    duty: Option<ProcessBound<Duty>>,
    /// Its place in the line, if the queue was full.
    _place: Option<Arc<Place>>,
}

/// A request that joins a trickle wakes no worker, so it must serve the trickle, or wake one after all.
struct Duty {
    service: Arc<Service>,
    /// Other tasks have had a turn, in which they may have made the trickle a crowd.
    has_yielded: bool,
}

impl Drop for Duty {
    fn drop(&mut self) {
        self.service.queue.alert();
    }
}

impl<S: Scheme, T> Request<S, T> {
    pub(super) fn submit(batcher: &Batcher<S>, operation: Result<Operation>, unpack: fn(S, [Storage; 2]) -> T) -> Self {
        let (service, mut duty, mut place) = (&batcher.workers.service, None, None);
        let answer = batcher.workers.usable().and(operation).and_then(|operation| {
            let (ticket, answer) = Ticket::new(Job::new(service.scheme, operation));
            match (service.queue.push(ticket), batcher.when_full) {
                (Ok(()), _) if service.has_trickle() => {
                    duty = Some(ProcessBound::new(Duty { service: service.clone(), has_yielded: false }))
                }
                (Ok(()), _) => service.queue.alert(),
                (Err(ticket), WhenFull::Wait) => place = Some(service.queue.line_up(ticket)),
                (Err(_), WhenFull::Busy) => {
                    service.counters().busy += 1;
                    return Err(Error::Busy { queue: service.queue.capacity() });
                }
            }
            Ok(answer)
        });
        Self { scheme: batcher.scheme, process: Process::current(), answer, unpack, duty, _place: place }
    }

    /// Whether it has failed without reaching the queue.
    pub(super) fn is_refused(&self) -> bool {
        self.answer.is_err()
    }

    /// Blocks this thread until the answer comes.
    pub fn wait(mut self) -> Result<T> {
        self.process.require_current()?;
        if let Some(duty) = self.duty.take() {
            std::thread::yield_now();
            duty.service.serve_trickle(Duration::MAX);
        }
        pollster::block_on(self)
    }
}

impl<S, T> Unpin for Request<S, T> {}

impl<S: Scheme, T> Future for Request<S, T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        self.process.require_current()?;
        if let Some(duty) = self.duty.as_mut().filter(|duty| !duty.has_yielded) {
            duty.has_yielded = true;
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        if let Some(duty) = self.duty.take() {
            duty.service.serve_trickle(LONGEST_POLL);
        }
        let answer = ready!(Pin::new(self.answer.as_mut().map_err(|error| error.clone())?).poll(context));
        let job = answer.unwrap_or_else(|_| Err(panicked()))?;
        Poll::Ready(Ok((self.unpack)(self.scheme, job.outputs)))
    }
}

impl<S: Scheme, T> Debug for Request<S, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Request({})", self.scheme.any())
    }
}
