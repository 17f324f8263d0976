//! One request, as its caller holds it.

use std::fmt::{self, Debug};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_channel::oneshot::Receiver;

use super::job::{Answer, Inputs, Job, Outputs, QueuedJob, panicked};
use super::queue::Waiter;
use super::service::Service;
use super::workers::Workers;
use crate::data::{Error, Result, Scheme};
use crate::runtime::{Process, ProcessBound};

/// The most work that one poll does on an executor's thread.
const LONGEST_POLL: Duration = Duration::from_micros(250);

/// What a request does if the queue has no room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WhenFull {
    /// It stays with its caller, and joins the queue in its turn.
    #[default]
    Wait,
    /// It fails with [`Error::Busy`](crate::Error::Busy).
    Busy,
}

/// A request that has been submitted. Await it, on any executor, or [`wait`](Self::wait) for it. Dropping it cancels it.
#[must_use = "dropping a request cancels it"]
pub struct Request<S, T> {
    scheme: S,
    process: Process,
    answer: Result<Receiver<Answer>>,
    unpack: fn(S, Outputs) -> T,
    trickle: Option<ProcessBound<PendingTrickle>>,
    /// Its job, while that waits for room in the queue.
    _waiter: Option<Arc<Waiter>>,
}

/// A request that joins a trickle wakes no worker, so it must serve the trickle, or wake one after all.
struct PendingTrickle {
    service: Arc<Service>,
    /// Other tasks have had a turn, in which they may have added more requests than a trickle has.
    has_yielded: bool,
}

impl Drop for PendingTrickle {
    fn drop(&mut self) {
        self.service.queue.alert();
    }
}

impl<S: Scheme, T> Request<S, T> {
    /// Asks for the operation in this place among those of the `workers`' service.
    pub(super) fn submit(
        scheme: S,
        workers: &ProcessBound<Workers>,
        when_full: WhenFull,
        operation: usize,
        inputs: Result<Inputs>,
        unpack: fn(S, Outputs) -> T,
    ) -> Self {
        let (service, mut trickle, mut waiter) = (&workers.service, None, None);
        let answer = workers.usable().map_err(Error::from).and(inputs).and_then(|inputs| {
            let (queued, answer) = QueuedJob::new(Job::new(&service.operations, operation, inputs));
            match (service.queue.push(queued), when_full) {
                (Ok(()), _) if service.has_trickle() => {
                    trickle = Some(ProcessBound::new(PendingTrickle { service: service.clone(), has_yielded: false }))
                }
                (Ok(()), _) => service.queue.alert(),
                (Err(queued), WhenFull::Wait) => waiter = Some(service.queue.push_when_room(queued)),
                (Err(_), WhenFull::Busy) => {
                    service.counters().busy += 1;
                    return Err(Error::Busy { queue: service.queue.capacity() });
                }
            }
            Ok(answer)
        });
        Self { scheme, process: Process::current(), answer, unpack, trickle, _waiter: waiter }
    }

    /// Whether it has failed without reaching the queue.
    pub(super) fn is_refused(&self) -> bool {
        self.answer.is_err()
    }

    /// Blocks this thread until the answer comes.
    pub fn wait(mut self) -> Result<T> {
        self.process.require_current()?;
        if let Some(trickle) = self.trickle.take() {
            std::thread::yield_now();
            trickle.service.serve_trickle(Duration::MAX);
        }
        pollster::block_on(self)
    }
}

impl<S, T> Unpin for Request<S, T> {}

impl<S: Scheme, T> Future for Request<S, T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        self.process.require_current()?;
        if let Some(trickle) = self.trickle.as_mut().filter(|trickle| !trickle.has_yielded) {
            trickle.has_yielded = true;
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        if let Some(trickle) = self.trickle.take() {
            trickle.service.serve_trickle(LONGEST_POLL);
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
