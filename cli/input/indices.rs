//! Key indices: a decimal number on each line.

use std::io::BufRead;

use anyhow::{Context, Result, bail};

use super::lines::Lines;

/// Room for any index with spaces around it.
const LONGEST_LINE: usize = 80;

pub struct Indices(Lines);

impl Indices {
    pub fn new(text: Box<dyn BufRead + Send>) -> Self {
        Self(Lines::new(text, LONGEST_LINE))
    }

    /// Adds up to `most` indices to `batch`, as eight little-endian bytes each.
    pub fn read(&mut self, most: usize, batch: &mut Vec<u8>) -> Result<()> {
        let end = batch.len() + most * size_of::<u64>();
        while batch.len() < end {
            let Some(line) = self.0.next().context("cannot read it")? else { break };
            let index = parse(line);
            batch.extend(
                index.with_context(|| format!("line {}", self.0.number))?.into_iter().flat_map(u64::to_le_bytes),
            );
        }
        Ok(())
    }
}

/// `None` for a blank line. The message does not quote a line, since the file may be a secret one given by mistake.
fn parse(line: &[u8]) -> Result<Option<u64>> {
    let digits = line.trim_ascii();
    if line.len() > LONGEST_LINE {
        bail!("it is longer than {LONGEST_LINE} bytes; put one decimal index on each line");
    }
    if let Some(position) = digits.iter().position(|byte| !byte.is_ascii_digit()) {
        let column = line.len() - line.trim_ascii_start().len() + position + 1;
        bail!("column {column} is not a decimal digit; put one index on each line, counted from 0");
    }
    let index = (!digits.is_empty()).then(|| str::from_utf8(digits)?.parse().context("the index is too large"));
    index.transpose()
}
