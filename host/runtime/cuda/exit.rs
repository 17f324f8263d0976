//! Keeping other threads out of the driver while the process exits.
//!
//! The driver frees its own state in an exit handler, and a thread that is inside it then can crash the process. No
//! program can join every such thread: a batcher may be a static, and Python's daemon threads are never joined.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Once, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::runtime::fork::Process;

/// A call may be waiting for a stream of the program's own that never ends, and the process must still exit.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

static DRIVER_CALLS: Gate = Gate::open();

thread_local! {
    /// The exiting thread may go on calling the driver, since a handler of the program's may run before the driver's.
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
}

/// Makes the exit of this process wait for the calls in the driver, and refuse later ones. Exit handlers run from the
/// last to the first, so this is done `once` after each step in which the driver may add one.
pub fn close_the_driver_at_exit(once: &Once) {
    static OWNER: OnceLock<Process> = OnceLock::new();
    extern "C" fn close() {
        // A forked child inherits the count of calls, but not the threads that would end them.
        if OWNER.get().is_some_and(|process| process.require_current().is_ok()) && !IS_EXITING.replace(true) {
            DRIVER_CALLS.close(LONGEST_WAIT);
        }
    }
    OWNER.get_or_init(Process::current);
    // SAFETY: the handler uses only statics that have no destructor.
    once.call_once(|| _ = unsafe { libc::atexit(close) });
}

/// Makes a `call` to the driver, unless another thread is ending the process.
pub fn unless_exiting<T>(call: impl FnOnce() -> T) -> Option<T> {
    if IS_EXITING.get() { Some(call()) } else { DRIVER_CALLS.pass(call) }
}

/// Each side writes its own flag before it reads the other's, so either a call is refused or `close` waits for it.
struct Gate {
    is_closed: AtomicBool,
    inside: AtomicUsize,
}

impl Gate {
    const fn open() -> Self {
        Self { is_closed: AtomicBool::new(false), inside: AtomicUsize::new(0) }
    }

    fn pass<T>(&self, call: impl FnOnce() -> T) -> Option<T> {
        self.inside.fetch_add(1, SeqCst);
        let outcome = (!self.is_closed.load(SeqCst)).then(call);
        self.inside.fetch_sub(1, SeqCst);
        outcome
    }

    fn close(&self, patience: Duration) {
        self.is_closed.store(true, SeqCst);
        let start = Instant::now();
        while self.inside.load(SeqCst) > 0 && start.elapsed() < patience {
            thread::sleep(Duration::from_micros(100));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closing_refuses_new_calls_and_waits_for_those_inside() {
        let gate = Gate::open();
        thread::scope(|scope| {
            let closing = gate.pass(|| {
                let closing = scope.spawn(|| gate.close(Duration::MAX));
                while gate.pass(thread::yield_now).is_some() {}
                thread::sleep(Duration::from_millis(20));
                assert!(!closing.is_finished());
                closing
            });
            closing.unwrap().join().unwrap();
        });
        assert_eq!(gate.pass(|| ()), None);
    }

    #[test]
    fn closing_gives_up_on_a_call_that_never_ends() {
        let gate = Gate::open();
        assert_eq!(gate.pass(|| gate.close(Duration::from_millis(1))), Some(()));
    }
}
