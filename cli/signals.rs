//! Leaving no secret behind, in a temporary file or a core dump, when a signal ends the command.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context, Result};

static TEMPORARIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

static STATUS_ON_SIGNAL: AtomicI32 = AtomicI32::new(130);

/// The outputs are in place, so a signal must no longer report that nothing has changed.
pub fn succeed_from_now_on() {
    STATUS_ON_SIGNAL.store(0, Ordering::SeqCst);
}

/// The files for a signal to remove. Holding the lock puts the signal off.
pub fn temporaries() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes over the signals that would end the command, unless that has been done.
pub fn remove_temporaries_on_signal() -> Result<()> {
    static HANDLER: OnceLock<Result<(), ctrlc::Error>> = OnceLock::new();
    let handler = HANDLER.get_or_init(|| keeping_ignored_signals(|| ctrlc::set_handler(remove_temporaries_and_exit)));
    handler.as_ref().copied().context("cannot handle signals")
}

/// A core dump would hold the secrets in memory. A write beyond `ulimit -f` becomes an error, as on a full disk.
#[cfg(unix)]
pub fn leave_no_core_dump() {
    use rustix::process::{Resource, Rlimit, setrlimit};
    // One byte is too little for a file. Linux also takes it as a ban on piping the dump to a program, which it does
    // under a limit of zero. A refusal, where that is already the limit or in a sandbox, is no reason to stop.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(1), maximum: Some(1) });
    ignore(libc::SIGXFSZ);
}

fn remove_temporaries_and_exit() {
    let temporaries = temporaries();
    temporaries.iter().for_each(|path| drop(fs::remove_file(path)));
    std::process::exit(STATUS_ON_SIGNAL.load(Ordering::SeqCst));
}

/// `ctrlc` takes its three signals all or none, but `nohup` and a shell's `&` ignore only some of them.
#[cfg(unix)]
#[allow(unsafe_code)]
fn keeping_ignored_signals<T>(install: impl FnOnce() -> T) -> T {
    // SAFETY: all zeros is a valid `sigaction`, and a call with no new action only fills it in.
    let is_ignored = |signal: &libc::c_int| unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(*signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    };
    let ignored: Vec<_> = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM].into_iter().filter(is_ignored).collect();
    let installed = install();
    ignored.into_iter().for_each(ignore);
    installed
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn ignore(signal: libc::c_int) {
    // SAFETY: an ignored signal runs no code.
    unsafe { libc::signal(signal, libc::SIG_IGN) };
}

#[cfg(not(unix))]
fn keeping_ignored_signals<T>(install: impl FnOnce() -> T) -> T {
    install()
}
