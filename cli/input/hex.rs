//! Records in hexadecimal, one on each line.

use std::io::{self, BufRead};

use anyhow::{Context, Result, anyhow, bail};
use zeroize::Zeroizing;

use super::contents::Expected;

pub struct HexLines {
    text: Box<dyn BufRead>,
    expected: Expected,
    /// A longer line is refused unread.
    longest_line: usize,
    /// The last line, without its end. It never outgrows its first allocation, so it leaves no copy behind.
    line: Zeroizing<Vec<u8>>,
    /// Whether that line ended in a CR, to which an LF would still belong.
    follows_return: bool,
    lines_read: usize,
    records_read: usize,
}

impl HexLines {
    pub fn new(text: Box<dyn BufRead>, expected: Expected, longest_line: usize) -> Self {
        let line = Zeroizing::new(Vec::with_capacity(longest_line + 1));
        Self { text, expected, longest_line, line, follows_return: false, lines_read: 0, records_read: 0 }
    }

    /// Adds up to `most` records to `batch`.
    pub fn read(&mut self, most: usize, batch: &mut Vec<u8>) -> Result<()> {
        let end = self.records_read + most;
        while self.records_read < end && self.next_line().context("cannot read it")? {
            self.lines_read += 1;
            let decoded = if self.line.len() > self.longest_line {
                Err(anyhow!("the line is longer than {} bytes; put one record on each line", self.longest_line))
            } else if self.line.trim_ascii().is_empty() {
                continue;
            } else {
                decode(&self.line, self.expected, batch)
            };
            self.records_read += 1;
            decoded.with_context(|| format!("record {}, on line {}", self.records_read, self.lines_read))?;
        }
        Ok(())
    }

    /// Reads up to an LF, a CRLF or a CR, or to one byte beyond the limit. Returns whether there was a line.
    fn next_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        while self.line.len() <= self.longest_line {
            let ready = match self.text.fill_buf() {
                Ok([]) => return Ok(!self.line.is_empty()),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                ready => ready?,
            };
            if std::mem::take(&mut self.follows_return) && ready[0] == b'\n' {
                self.text.consume(1);
                continue;
            }
            let ready = &ready[..ready.len().min(self.longest_line + 1 - self.line.len())];
            let length = memchr::memchr2(b'\n', b'\r', ready).unwrap_or(ready.len());
            let line_end = ready.get(length).copied();
            self.line.extend_from_slice(&ready[..length]);
            self.text.consume(length + usize::from(line_end.is_some()));
            if let Some(line_end) = line_end {
                self.follows_return = line_end == b'\r';
                break;
            }
        }
        Ok(true)
    }
}

/// Adds a line's record to the batch. Sound digits are decoded in constant time.
fn decode(line: &[u8], expected: Expected, batch: &mut Vec<u8>) -> Result<()> {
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
        byte @ (b' '..=b'~' | b'\t') => anyhow!("`{}` at column {column} is not a hex digit", byte.escape_ascii()),
        _ => anyhow!("column {column} is not a hex digit; if the file is raw bytes, leave out `--format hex`"),
    })
}
