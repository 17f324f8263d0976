//! Removing temporary files, which may hold secrets, when a signal ends the command.

use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};

static TEMPORARIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The files for a signal to remove. Holding the lock puts the signal off.
pub fn temporaries() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes over the signals that would end the command. Call it once.
pub fn remove_temporaries_on_signal() -> Result<()> {
    keeping_ignored_signals(|| ctrlc::set_handler(remove_temporaries_and_exit)).context("cannot handle signals")
}

fn remove_temporaries_and_exit() {
    let temporaries = temporaries();
    temporaries.iter().for_each(|path| drop(fs::remove_file(path)));
    std::process::exit(130);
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
    for signal in ignored {
        // SAFETY: an ignored signal runs no code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    installed
}

#[cfg(not(unix))]
fn keeping_ignored_signals<T>(install: impl FnOnce() -> T) -> T {
    install()
}
