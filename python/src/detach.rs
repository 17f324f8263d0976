//! Working without the GIL, in such a way that Ctrl-C ends a long call.
//!
//! A long call runs on a thread of its own, while the caller's thread runs Python's signal handlers. A handler may call
//! the library, so running them from within the call, which holds streams and a table's lock, could deadlock.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use std::{panic, thread};

use pyo3::prelude::*;
use tensorkem::{Backend, Interrupt};

use crate::engine::Engine;
use crate::errors::Result;

/// How often signals are looked for.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Below these sizes, a call takes about a quarter of a second at most, and is not interrupted. Starting a thread adds some
/// 0.3 ms, which on a GPU is the time of tens of megabytes.
const LONG_ON_GPU: usize = 1 << 31;
const LONG_ON_CPU: usize = 64 << 10;

impl Engine {
    /// Runs `work`, whose records have about so many `bytes`, without the GIL.
    pub fn run<T: Send>(&self, py: Python<'_>, bytes: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let long = if self.engine.backend() == Backend::Cuda { LONG_ON_GPU } else { LONG_ON_CPU };
        py.detach(|| if bytes < long { work() } else { interruptibly(work) })
    }
}

fn interruptibly<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let (interrupt, (running, ended)) = (Interrupt::default(), channel::<()>());
    let watched = || {
        let _running = running;
        interrupt.watch(work)
    };
    thread::scope(|scope| {
        let worker = thread::Builder::new().spawn_scoped(scope, watched).map_err(PyErr::from)?;
        let mut signals = Ok(());
        while signals.is_ok() && ended.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            signals = Python::attach(|py| py.check_signals()).inspect_err(|_| interrupt.raise());
        }
        // PyO3 turns a panic into an exception.
        let outcome = worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        signals?;
        outcome
    })
}
