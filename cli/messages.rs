//! What the commands say on standard error.

use std::fmt::Display;
use std::io::{Write, stderr};

/// Like `eprintln!`, but a closed pipe is no reason to panic.
pub fn note(message: impl Display) {
    let _ = writeln!(stderr(), "{message}");
}
