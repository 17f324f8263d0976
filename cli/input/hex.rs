//! Records in hexadecimal: one on each line, or wrapped over lines of one width as `xxd -p` and OpenSSL print them.

use std::io::BufRead;

use anyhow::{Context, Result, anyhow, bail, ensure};
use zeroize::Zeroizing;

use super::contents::Expected;
use super::lines::Lines;
use super::looks::is_hex_digit;

/// The most digits on a line of wrapped text. Every key and ciphertext has more, so one of the wrong scheme is never
/// taken for a part of a record.
const WIDEST_WRAPPING: usize = 512;

pub struct HexRecords {
    lines: Lines,
    digits: Digits,
    records_read: usize,
    /// The last line that was not blank.
    last_line: usize,
}

/// Those of a record that is not yet whole.
struct Digits {
    expected: Expected,
    /// They never outgrow their first allocation, so they leave no copy behind.
    pending: Zeroizing<Vec<u8>>,
    /// The digits on each line since one last ended with a record.
    width: Option<usize>,
    widest_wrapping: Option<usize>,
}

impl HexRecords {
    pub fn new(text: Box<dyn BufRead + Send>, expected: Expected, longest_line: usize) -> Self {
        let pending = Zeroizing::new(Vec::with_capacity(2 * expected.record_bytes() + WIDEST_WRAPPING));
        let digits = Digits { expected, pending, width: None, widest_wrapping: None };
        Self { lines: Lines::new(text, longest_line), digits, records_read: 0, last_line: 0 }
    }

    /// The most digits on a line of any record so far that has taken several.
    pub fn widest_wrapping(&self) -> Option<usize> {
        self.digits.widest_wrapping
    }

    /// Adds up to `most` records to `batch`.
    pub fn read(&mut self, most: usize, batch: &mut Vec<u8>) -> Result<()> {
        let (end, longest) = (self.records_read + most, self.lines.longest);
        while self.records_read < end {
            let outcome = match self.lines.next().context("cannot read it")? {
                None if self.digits.pending.is_empty() => break,
                None => return Err(self.digits.wrong_length(self.digits.pending.len())).context(self.place()),
                Some(line) if line.len() > longest => {
                    Err(anyhow!("the line is longer than {longest} bytes; put one record on each line"))
                }
                Some(line) if line.trim_ascii().is_empty() => continue,
                Some(line) => self.digits.add(line, batch),
            };
            self.last_line = self.lines.number;
            self.records_read += usize::from(outcome.with_context(|| self.place())?);
        }
        Ok(())
    }

    fn place(&self) -> String {
        format!("record {}, on line {}", self.records_read + 1, self.last_line)
    }
}

impl Digits {
    /// Takes a line's digits, in constant time if they are sound. Returns whether that has added a record to `batch`.
    fn add(&mut self, line: &[u8], batch: &mut Vec<u8>) -> Result<bool> {
        let (text, wanted) = (line.trim_ascii(), 2 * self.expected.record_bytes());
        // Separators stand between single bytes. Longer groups could be words in either byte order, or offsets.
        let is_separated = memchr::memchr2(b':', b' ', text) == Some(2);
        require_digits(line, is_separated)?;
        let count = if is_separated { text.len() - text.len() / 3 } else { text.len() };
        match self.width {
            None if count == wanted => {}
            None if count < wanted && count <= WIDEST_WRAPPING => {
                (self.width, self.widest_wrapping) = (Some(count), self.widest_wrapping.max(Some(count)));
            }
            None => return Err(self.wrong_length(count)),
            Some(width) => ensure!(
                count == width || (count < width && self.pending.len() + count == wanted),
                "the line has {count} hex digits and the one before has {width}, but expected {wanted} in all for {}",
                self.expected
            ),
        }
        if is_separated {
            text.chunks(3).for_each(|group| self.pending.extend(group.iter().take(2)));
        } else {
            self.pending.extend_from_slice(text);
        }
        if self.pending.len() < wanted {
            return Ok(false);
        }
        let start = batch.len();
        batch.resize(start + wanted / 2, 0);
        base16ct::mixed::decode(&self.pending[..wanted], &mut batch[start..])?;
        self.pending.drain(..wanted);
        self.width = self.width.filter(|_| !self.pending.is_empty());
        Ok(true)
    }

    fn wrong_length(&self, count: usize) -> anyhow::Error {
        let (expected, fitting) = (self.expected, self.expected.fitting(|size| 2 * size == count));
        let wanted = 2 * expected.record_bytes();
        anyhow!("it has {count} hex digits, but expected {wanted} for {expected}; that would fit {fitting}")
    }
}

/// Fails unless the line has only digits or, if it `is_separated`, a colon or a space after every two.
fn require_digits(line: &[u8], is_separated: bool) -> Result<()> {
    let text = line.trim_ascii();
    if !is_separated && text.iter().fold(true, |all, &byte| all & is_hex_digit(byte)) {
        return Ok(());
    }
    let is_separator = |position: usize| is_separated && position % 3 == 2;
    let suits = |position: usize| {
        if is_separator(position) { b": ".contains(&text[position]) } else { is_hex_digit(text[position]) }
    };
    let Some(position) = (0..text.len()).find(|&position| !suits(position)) else { return Ok(()) };
    let column = line.len() - line.trim_ascii_start().len() + position + 1;
    match text[position] {
        _ if is_separator(position) => bail!("column {column} should be a colon or a space, as after the other bytes"),
        byte @ (b' '..=b'~' | b'\t') => bail!("`{}` at column {column} is not a hex digit", byte.escape_ascii()),
        _ => bail!("column {column} is not a hex digit; if the file is raw bytes, leave out `--format hex`"),
    }
}
