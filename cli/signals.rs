//! Leaving no secret behind, in a partial file or a core dump, when the command ends without returning from `main`.

use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::messages::note;
use crate::tail::Tail;

/// What an unfinished output has put on the disk.
pub enum Leftover {
    Temporary(PathBuf),
    Tail(Arc<Tail>),
}

impl Leftover {
    /// The command is failing already, so nothing more can be done if this fails too.
    pub fn remove(&self) {
        let _ = match self {
            Self::Temporary(path) => fs::remove_file(path),
            Self::Tail(tail) => tail.take_back(),
        };
    }
}

static LEFTOVERS: Mutex<Vec<Leftover>> = Mutex::new(Vec::new());

static STATUS_ON_SIGNAL: AtomicI32 = AtomicI32::new(130);

/// What a signal would remove. Holding the lock puts the signal off.
pub fn leftovers() -> MutexGuard<'static, Vec<Leftover>> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The outputs are in place, so a signal must neither remove them nor report that nothing has changed.
pub fn succeed_from_now_on(mut leftovers: MutexGuard<'_, Vec<Leftover>>) {
    leftovers.clear();
    STATUS_ON_SIGNAL.store(0, Ordering::SeqCst);
}

/// Takes over the signals that would end the command, unless that has been done.
pub fn remove_leftovers_on_signal() -> Result<()> {
    static HANDLER: OnceLock<Result<(), ctrlc::Error>> = OnceLock::new();
    let handler = HANDLER.get_or_init(|| keeping_ignored_signals(|| ctrlc::set_handler(remove_leftovers_and_exit)));
    handler.as_ref().copied().context("cannot handle signals")
}

/// Ends the command with status 1, from any thread and without allocating.
pub fn fail_now(message: impl Display) -> ! {
    const PAUSE: Duration = Duration::from_millis(10);
    static IS_FAILING: AtomicBool = AtomicBool::new(false);
    if IS_FAILING.swap(true, Ordering::SeqCst) {
        // Another thread got here first. It needs at most a second, and its message is enough.
        thread::sleep(200 * PAUSE);
    }
    // This thread may hold the lock itself, so it does not wait for ever.
    let leftovers = (0..100).find_map(|_| LEFTOVERS.try_lock().inspect_err(|_| thread::sleep(PAUSE)).ok());
    leftovers.iter().flat_map(|leftovers| leftovers.iter()).for_each(Leftover::remove);
    note(format_args!("error: {message}"));
    exit_at_once(1)
}

/// Rust's own exit cleans up under a lock, which a thread that ran out of memory as it started may hold for ever. It
/// would also wait for the driver, which may be compiling kernels.
#[cfg(unix)]
#[allow(unsafe_code)]
fn exit_at_once(status: i32) -> ! {
    // SAFETY: it runs no code of the process, and is safe in a signal handler.
    unsafe { libc::_exit(status) }
}

#[cfg(not(unix))]
fn exit_at_once(status: i32) -> ! {
    std::process::exit(status)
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

fn remove_leftovers_and_exit() {
    let leftovers = leftovers();
    leftovers.iter().for_each(Leftover::remove);
    exit_at_once(STATUS_ON_SIGNAL.load(Ordering::SeqCst));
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
