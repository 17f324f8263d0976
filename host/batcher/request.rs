//! One request, as its caller holds it.

use std::fmt::{self, Debug};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::group::{Input, Submission};
use super::queue::{Queued, Refused, Waiter};
use super::replies::{Answer, Ticket};
use super::service::Service;
use super::workers::Workers;
use crate::data::{Error, Result, Scheme};
use crate::engine::{Form, Operation};
use crate::runtime::ProcessBound;

/// The most bytes of inputs and outputs in one request. The engine's own calls suit more, since they copy nothing.
const MOST_BYTES: usize = 64 << 20;

/// The most work that one poll of a request does on an executor's thread.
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
    /// A request for no records is never queued.
    pending: Result<Option<ProcessBound<Pending>>>,
    unpack: Unpack<S, T>,
}

pub type Unpack<S, T> = fn(S, Answer) -> Result<T>;

struct Pending {
    ticket: Ticket,
    trickle: Option<PendingTrickle>,
    /// Its request, while that waits for room in the queue. It is dropped after the ticket, so it answers nobody.
    _waiter: Option<Arc<Waiter>>,
}

/// A request that is part of a trickle, which its caller may serve.
struct PendingTrickle {
    service: Arc<Service>,
    shard: usize,
    /// Whether it has woken no worker, so that it must be served here or wake one after all.
    is_unannounced: bool,
    /// Other tasks have had a turn, in which they may have added more requests than a trickle has.
    has_yielded: bool,
}

impl Drop for PendingTrickle {
    fn drop(&mut self) {
        if self.is_unannounced {
            self.service.queue.alert(self.service.queue.len());
        }
    }
}

impl Pending {
    fn new(service: &Arc<Service>, when_full: WhenFull, submission: &Submission<'_>) -> Result<Self> {
        match (service.queue.push(submission), when_full) {
            (Ok(Queued { ticket, shard, in_shard, in_queue }), _) => {
                let is_trickle = in_shard <= service.trickle.most;
                let is_unannounced = is_trickle && !service.trickle.is_under_load(submission.submitted);
                if !is_unannounced {
                    service.queue.alert(in_queue);
                }
                let trickle = || PendingTrickle { service: service.clone(), shard, is_unannounced, has_yielded: false };
                Ok(Self { ticket, trickle: is_trickle.then(trickle), _waiter: None })
            }
            (Err(Refused::Full), WhenFull::Wait) => {
                let (ticket, waiter) = service.queue.push_when_room(submission);
                Ok(Self { ticket, trickle: None, _waiter: Some(waiter) })
            }
            (Err(Refused::Full), WhenFull::Busy) => {
                service.counters().busy += 1;
                Err(Error::Busy { queue: service.queue.capacity })
            }
            (Err(Refused::Closed), _) => Err(Error::ShutDown),
        }
    }

    fn serve_trickle(&mut self, patience: Duration) {
        if let Some(mut trickle) = self.trickle.take() {
            trickle.is_unannounced &= !trickle.service.serve_trickle(trickle.shard, &self.ticket, patience);
        }
    }

    fn poll(&mut self, context: &Context<'_>) -> Poll<Result<Answer>> {
        match &mut self.trickle {
            // Under load, this executor has other tasks to run while the GPU works.
            Some(trickle) if !trickle.is_unannounced => self.trickle = None,
            Some(PendingTrickle { service, has_yielded: has_yielded @ false, .. })
                if service.trickle.calls_for_a_yield(service.queue.len() == 1) =>
            {
                *has_yielded = true;
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            _ => self.serve_trickle(LONGEST_POLL),
        }
        self.ticket.poll(context.waker())
    }
}

impl<S: Scheme, T> Request<S, T> {
    /// Asks for so many `records` of the operation in this place among those of the `workers`' service.
    pub(super) fn submit(
        scheme: S,
        workers: &ProcessBound<Workers>,
        when_full: WhenFull,
        (operation, records): (usize, usize),
        inputs: &[Input<'_>],
        unpack: Unpack<S, T>,
    ) -> Self {
        let submission = Submission { operation, records, inputs, submitted: Instant::now() };
        let pending = workers.usable().map_err(Error::from).and_then(|Workers { service, .. }| {
            if records > 1 {
                require_within_limit(&service.queue.operations[operation], records)?;
            }
            (records > 0).then(|| Pending::new(service, when_full, &submission).map(ProcessBound::new)).transpose()
        });
        Self { scheme, pending, unpack }
    }

    /// A request that fails without reaching the queue.
    pub(super) fn refused(scheme: S, error: Error) -> Self {
        Self { scheme, pending: Err(error), unpack: |_, _| unreachable!("it gets no answer") }
    }

    /// Why it never reached the queue, if so: its arguments were wrong, or the queue was full or shut down. That is also
    /// the error that it gives.
    pub fn refusal(&self) -> Option<&Error> {
        self.pending.as_ref().err()
    }

    /// Blocks this thread until the answer comes. If this thread can work it out sooner than the GPU, it does.
    pub fn wait(self) -> Result<T> {
        self.wait_timeout(Duration::MAX).expect("no wait lasts that long")
    }

    /// [`wait`](Self::wait) for about `timeout` at most. If the answer has not come by then, the request goes on, and is
    /// given back as the error.
    pub fn wait_timeout(mut self, timeout: Duration) -> Result<Result<T>, Self> {
        if let Some(pending) = self.pending.iter_mut().flatten().find_map(|pending| pending.usable_mut().ok()) {
            pending.serve_trickle(Duration::MAX);
        }
        let (started, waker) = (Instant::now(), Waker::from(Arc::new(Unpark(thread::current()))));
        loop {
            match (Pin::new(&mut self).poll(&mut Context::from_waker(&waker)), timeout.checked_sub(started.elapsed())) {
                (Poll::Ready(answer), _) => return Ok(answer),
                (Poll::Pending, Some(left)) => thread::park_timeout(left),
                (Poll::Pending, None) => return Err(self),
            }
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn require_within_limit(operation: &Operation, count: usize) -> Result {
    let copied = operation.inputs.iter().chain(&operation.outputs).filter(|column| column.form == Form::Fixed);
    let most = MOST_BYTES / copied.map(|column| column.bytes).sum::<usize>();
    if count <= most { Ok(()) } else { Err(Error::RequestTooLarge { count, most }) }
}

impl<S, T> Unpin for Request<S, T> {}

impl<S: Scheme, T> Future for Request<S, T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let answer = match self.pending.as_mut().map_err(|error| error.clone())? {
            Some(pending) => ready!(pending.usable_mut()?.poll(context))?,
            None => Answer::default(),
        };
        Poll::Ready((self.unpack)(self.scheme, answer))
    }
}

impl<S: Scheme, T> Debug for Request<S, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Request({})", self.scheme.any())
    }
}
