//! Telling a process from its forked children, which inherit its memory but not its threads or its GPU.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::error::{Error, Result};

/// The forks between this process and the first that used the library. Reading it costs no system call.
static FORKS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
pub struct Process {
    forks: usize,
}

impl Process {
    pub fn current() -> Self {
        #[cfg(unix)]
        {
            static COUNTING: std::sync::Once = std::sync::Once::new();
            extern "C" fn count() {
                FORKS.fetch_add(1, Relaxed);
            }
            // SAFETY: an atomic addition is safe in the child of a threaded process.
            COUNTING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count)) });
        }
        Self { forks: FORKS.load(Relaxed) }
    }

    pub fn require_current(self) -> Result {
        if self.forks == FORKS.load(Relaxed) { Ok(()) } else { Err(Error::Forked) }
    }
}

/// Something that works only in the process that made it. A child never drops it, since that could wait for a thread
/// that is not there, or free what the parent still uses.
pub struct ProcessBound<T> {
    value: ManuallyDrop<T>,
    process: Process,
}

impl<T> ProcessBound<T> {
    pub fn new(value: T) -> Self {
        Self { value: ManuallyDrop::new(value), process: Process::current() }
    }

    pub fn usable(&self) -> Result<&T> {
        self.process.require_current().map(|()| &*self.value)
    }

    pub fn usable_mut(&mut self) -> Result<&mut T> {
        self.process.require_current().map(|()| &mut *self.value)
    }
}

/// For reading plain facts, such as a name or a length, and for use after a check.
impl<T> Deref for ProcessBound<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for ProcessBound<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T> Drop for ProcessBound<T> {
    fn drop(&mut self) {
        if self.process.require_current().is_ok() {
            // SAFETY: the value is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}
