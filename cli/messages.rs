//! What the commands say on standard error.

use std::fmt::Display;
use std::io::{Write, stderr};

use tensorkem::Engine;

/// Like `eprintln!`, but a closed pipe is no reason to panic.
pub fn note(message: impl Display) {
    let _ = writeln!(stderr(), "{message}");
}

/// Which back end is in use, and why if it is not the first choice.
pub fn describe(engine: &Engine) -> String {
    let reason = engine.fallback_reason().map(|reason| format!(", because {reason}")).unwrap_or_default();
    format!("the {} back end ({}){reason}", engine.backend(), engine.device_name())
}
