//! The thread on which a batcher's callbacks run.
//!
//! Polling a request on its caller's thread would serve each as a trickle, and an event loop would never fill a batch.

use std::process;
use std::thread::{self, Builder, JoinHandle};

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::executor::block_on;
use futures::future::BoxFuture;

use crate::outcome::{Failure, Outcome, Result};

/// Dropping it waits until every task has ended.
pub struct Dispatcher {
    running: Option<(UnboundedSender<BoxFuture<'static, ()>>, JoinHandle<()>)>,
    /// A forked child does not have the thread.
    process: u32,
}

impl Dispatcher {
    pub fn start() -> Result<Self> {
        let (sender, tasks) = unbounded();
        let run = || block_on(tasks.for_each_concurrent(None, |task| task));
        let thread = Builder::new().name("tensorkem-call".to_owned()).spawn(run);
        let thread = thread
            .map_err(|error| Failure(Outcome::TensorkemUnavailable, format!("a thread cannot start: {error}")))?;
        Ok(Self { running: Some((sender, thread)), process: process::id() })
    }

    pub fn spawn(&self, task: BoxFuture<'static, ()>) -> Result {
        let sender = self.running.as_ref().map(|(sender, _)| sender);
        let sent = sender.is_some_and(|sender| sender.unbounded_send(task).is_ok());
        sent.then_some(())
            .ok_or_else(|| Failure(Outcome::TensorkemInternalError, "the thread for callbacks has ended".to_owned()))
    }
}

impl Drop for Dispatcher {
    fn drop(&mut self) {
        match self.running.take() {
            running if self.process != process::id() => std::mem::forget(running),
            // A callback that frees its own batcher cannot wait for itself.
            Some((sender, thread)) if thread.thread().id() != thread::current().id() => {
                drop(sender);
                let _ = thread.join();
            }
            _ => {}
        }
    }
}
