//! One request, as the batcher holds it.

use std::sync::Arc;
use std::time::Instant;

use arrayvec::ArrayVec;
use futures_channel::oneshot;
use tracing::Span;

use crate::data::{Error, Result};
use crate::engine::{MOST_INPUTS, MOST_OUTPUTS, Operation, PreparedKey};
use crate::runtime::{Argument, Source, Storage};

/// What a request brings for one input column.
pub enum Input {
    /// A copy of the caller's record.
    Own(Storage),
    Prepared(Arc<PreparedKey>),
    /// Coins are drawn when the request runs.
    Coins,
}

impl Input {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Own(record) => record.host_bytes(),
            Self::Prepared(key) => key.bytes(),
            Self::Coins => &[],
        }
    }
}

pub type Inputs = ArrayVec<Input, MOST_INPUTS>;
pub type Outputs = ArrayVec<Storage, MOST_OUTPUTS>;

/// The caller allocates all of a job and gets all of it back, since freeing on another thread contends for the
/// allocator's locks.
pub struct Job {
    /// Its place among the operations of its service.
    pub operation: usize,
    pub inputs: Inputs,
    /// Room for them, which the caller does not touch: that would only move it to the wrong core's cache.
    pub outputs: Outputs,
    pub submitted: Instant,
    pub span: Span,
}

impl Job {
    pub fn new(operations: &[Operation], operation: usize, inputs: Inputs) -> Self {
        let columns = operations[operation].outputs.iter();
        let outputs = columns.map(|column| Storage::with_room(column.bytes, column.secret)).collect();
        Self { operation, inputs, outputs, submitted: Instant::now(), span: Span::current() }
    }

    /// Fills the outputs on this thread.
    pub fn run_here(&mut self, operations: &[Operation]) -> Result {
        let operation = &operations[self.operation];
        let arguments = self.inputs.iter().map(|input| match input {
            Input::Own(record) => Ok(Argument::Repeated(Source::Ordinary(record.host_bytes()))),
            Input::Prepared(key) => Ok(key.argument()),
            Input::Coins => operation.fresh_coins(),
        });
        let arguments: ArrayVec<_, MOST_INPUTS> = arguments.collect::<Result<_>>()?;
        let outputs = self.outputs.iter_mut().zip(&operation.outputs);
        let mut outputs: ArrayVec<_, MOST_OUTPUTS> =
            outputs.map(|(output, column)| output.fill_with_zeros(column.bytes)).collect();
        operation.run_record(&arguments, 0, &mut outputs).map_err(|refusal| refusal.at(0))
    }
}

pub fn panicked() -> Error {
    Error::device("the batch panicked".to_owned())
}

pub type Answer = Result<Box<Job>>;

/// A job, and the way back to its caller. Answering uses it up, so no request is answered twice.
pub struct QueuedJob {
    pub job: Box<Job>,
    reply: oneshot::Sender<Answer>,
}

impl QueuedJob {
    pub fn new(job: Job) -> (Self, oneshot::Receiver<Answer>) {
        let (reply, answer) = oneshot::channel();
        (Self { job: Box::new(job), reply }, answer)
    }

    pub fn is_abandoned(&self) -> bool {
        self.reply.is_canceled()
    }

    /// Has `fill` write the outputs. If the caller has gone, they are wiped.
    pub fn answer(mut self, fill: impl FnOnce(&mut Job) -> Result) {
        let outcome = fill(&mut self.job);
        let _ = self.reply.send(outcome.map(|()| self.job));
    }

    pub fn fail(self, error: Error) {
        self.answer(|_| Err(error));
    }
}
