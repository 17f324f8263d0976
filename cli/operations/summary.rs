//! What a command shows while it works, and says when it is done.

use anyhow::Result;
use tensorkem::Engine;

use crate::arguments::Common;
use crate::messages::note;
use crate::output::{Output, commit};

/// A progress bar would be mixed with records that go to the terminal.
pub fn allow_progress(outputs: &[Output]) -> bool {
    !outputs.iter().any(|output| output.is_terminal)
}

/// Commits the outputs and says how many of `what` were done, unless that line would land in one of them.
pub fn finish(
    outputs: Vec<Output>,
    common: &Common,
    engine: &Engine,
    what: &str,
    [records, skipped]: [usize; 2],
) -> Result<()> {
    let (count, is_silent) = (records - skipped, outputs.iter().any(|output| output.is_standard_error));
    let skipped = if skipped > 0 { format!("; {skipped} skipped") } else { String::new() };
    let summary = format!("{count} {} {what}{} on {engine}{skipped}", common.scheme, if count == 1 { "" } else { "s" });
    commit(outputs)?;
    if !is_silent {
        note(summary);
    }
    Ok(())
}
