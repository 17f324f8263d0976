//! Ending a long call early, from another thread.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::error::{Error, Result};

/// Lets one thread end the calls that another is making. Clones share one flag, which stays raised.
///
/// A call notices the flag between two chunks on a GPU, and between two records on the CPU or in a key file. It then fails with
/// [`Error::Interrupted`](crate::Error::Interrupted), and leaves its outputs empty and its secrets wiped, as any
/// failed call does. It does not apply to a batcher's requests: drop those to cancel them.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

thread_local! {
    static WATCHED: RefCell<Option<Interrupt>> = const { RefCell::new(None) };
}

impl Interrupt {
    /// Runs `work`. Until it returns, every call that this thread makes watches the flag.
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Interrupt>);

        impl Drop for Restore {
            fn drop(&mut self) {
                WATCHED.set(self.0.take());
            }
        }

        let _restore = Restore(WATCHED.replace(Some(self.clone())));
        work()
    }

    /// Raises the flag.
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    /// A check, for any thread, that fails once the flag which this thread watches is raised.
    pub(crate) fn check() -> impl Fn() -> Result + Sync {
        // A thread that is ending has lost its variables, and watches nothing.
        let watched = WATCHED.try_with(|watched| watched.borrow().clone()).unwrap_or_default();
        move || if watched.as_ref().is_some_and(|flag| flag.0.load(Relaxed)) { Err(Error::Interrupted) } else { Ok(()) }
    }
}
