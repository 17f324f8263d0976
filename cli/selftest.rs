//! `tensorkem selftest`.

use std::io::{self, Write};

use anyhow::{Result, ensure};

use crate::arguments::Selftest;

pub fn run(arguments: &Selftest) -> Result<()> {
    let (engine, schemes) = arguments.open()?;
    let (mut out, mut failed) = (io::stdout().lock(), 0);
    writeln!(out, "Testing {engine}")?;
    for &scheme in &schemes {
        match engine.selftest(scheme) {
            Ok(()) => writeln!(out, "{scheme:<20} ok")?,
            Err(error) => {
                failed += 1;
                writeln!(out, "{scheme:<20} FAILED: {error}")?;
            }
        }
    }
    ensure!(failed == 0, "{failed} of {} schemes failed", schemes.len());
    Ok(())
}
