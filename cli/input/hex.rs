//! Records in hexadecimal, one on each line.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, anyhow, bail};
use zeroize::Zeroizing;

use super::contents::Expected;

/// Longer than any record in hex, so that a wrong scheme is reported as such; a longer line is refused unread.
const LONGEST_LINE: usize = 1 << 20;

pub struct HexLines {
    text: Box<dyn BufRead>,
    expected: Expected,
    lines_read: usize,
    records_read: usize,
}

impl HexLines {
    pub fn new(text: Box<dyn BufRead>, expected: Expected) -> Self {
        Self { text, expected, lines_read: 0, records_read: 0 }
    }

    /// Adds up to `most` records to `batch`.
    pub fn read(&mut self, most: usize, batch: &mut Vec<u8>) -> Result<()> {
        let (mut line, end) = (Zeroizing::new(Vec::with_capacity(LONGEST_LINE + 1)), self.records_read + most);
        while self.records_read < end {
            line.clear();
            let mut limited = self.text.by_ref().take(LONGEST_LINE as u64 + 1);
            if limited.read_until(b'\n', &mut line).context("cannot read it")? == 0 {
                break;
            }
            self.lines_read += 1;
            if line.len() > LONGEST_LINE || !line.trim_ascii().is_empty() {
                self.records_read += 1;
                let place = || format!("record {}, on line {}", self.records_read, self.lines_read);
                decode(&line, self.expected, batch).with_context(place)?;
            }
        }
        Ok(())
    }
}

/// Adds a line's record to the batch. Sound digits are decoded in constant time.
fn decode(line: &[u8], expected: Expected, batch: &mut Vec<u8>) -> Result<()> {
    if line.len() > LONGEST_LINE {
        bail!("the line is longer than {LONGEST_LINE} bytes; put one record on each line");
    }
    let (digits, start, wanted) = (line.trim_ascii(), batch.len(), 2 * expected.record_bytes());
    if digits.len() == wanted {
        batch.resize(start + wanted / 2, 0);
        if base16ct::mixed::decode(digits, &mut batch[start..]).is_ok() {
            return Ok(());
        }
    }
    let Some(position) = digits.iter().position(|digit| !digit.is_ascii_hexdigit()) else {
        let fitting = expected.fitting(|size| 2 * size == digits.len());
        bail!("it has {} hex digits, but expected {wanted} for {expected}; that would fit {fitting}", digits.len());
    };
    let column = line.len() - line.trim_ascii_start().len() + position + 1;
    Err(match digits[position] {
        b'\r' => anyhow!("a lone carriage return at column {column}; end lines with LF or CRLF"),
        byte @ (b' '..=b'~' | b'\t') => anyhow!("`{}` at column {column} is not a hex digit", byte.escape_ascii()),
        _ => anyhow!("column {column} is not a hex digit; if the file is raw bytes, leave out `--format hex`"),
    })
}
