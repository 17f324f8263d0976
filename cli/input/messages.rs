//! Records of varying length: hex, one on each line, with `-` for an empty one.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use indicatif::HumanBytes;
use tensorkem::hpke::LONGEST_MESSAGE;
use zeroize::Zeroizing;

use super::decoder::{as_text, open_file};
use super::hex_line::HexLine;
use super::lines::{Lines, reserve_and_wipe};
use crate::paths::Standard;

/// A batch ends with the record that takes it past so many bytes.
const BATCH_BYTES: usize = 32 << 20;

/// Room for the longest sealed record with a separator after each byte.
const LONGEST_LINE: usize = 3 * (LONGEST_MESSAGE + (1 << 12));

pub struct Messages {
    name: String,
    /// What the records are, in the plural.
    contents: &'static str,
    lines: Lines,
    /// The digits of one record.
    digits: Zeroizing<Vec<u8>>,
    records_read: usize,
    has_ended: bool,
}

pub struct MessageBatch {
    name: String,
    bytes: Zeroizing<Vec<u8>>,
    /// Where each record ends among the bytes, and its line in the file.
    ends_and_lines: Vec<(usize, usize)>,
    /// Records before this batch.
    pub earlier: usize,
}

impl Messages {
    pub fn open(path: &Path, contents: &'static str) -> Result<Self> {
        let name = Standard::Input.name_of(path);
        let (file, _) = open_file(path).with_context(|| format!("{name}: cannot open it"))?;
        let lines = Lines::new(as_text(file), LONGEST_LINE);
        Ok(Self { name, contents, lines, digits: Zeroizing::default(), records_read: 0, has_ended: false })
    }

    /// Reads up to `most` records. The batch is empty only at the end of the file.
    pub fn read(&mut self, most: usize) -> Result<MessageBatch> {
        let (name, earlier) = (self.name.clone(), self.records_read);
        let mut batch = MessageBatch { name, bytes: Zeroizing::default(), ends_and_lines: Vec::new(), earlier };
        while !self.has_ended && batch.len() < most && batch.bytes.len() < BATCH_BYTES {
            match self.lines.next().with_context(|| format!("{}: cannot read it", self.name))? {
                None => self.has_ended = true,
                Some(line) if line.len() <= LONGEST_LINE && line.trim_ascii().is_empty() => {}
                Some(line) => {
                    let outcome = decode(line, &mut self.digits, &mut batch.bytes);
                    batch.ends_and_lines.push((batch.bytes.len(), self.lines.number));
                    outcome.with_context(|| batch.locate(batch.len() - 1))?;
                }
            }
        }
        self.records_read += batch.len();
        ensure!(
            self.records_read > 0,
            "{}: it is empty, and should hold {}, one on each line",
            self.name,
            self.contents
        );
        Ok(batch)
    }

    /// The number of records in the file, once it is known.
    pub fn total(&self) -> Option<usize> {
        self.has_ended.then_some(self.records_read)
    }

    /// How many records the file holds, as far as that is known.
    pub fn describe_count(&self) -> String {
        let at_least = if self.has_ended { "" } else { "at least " };
        format!("{} holds {at_least}{} {}", self.name, self.records_read, self.contents)
    }
}

/// Adds the record on this `line` to `bytes`.
fn decode(line: &[u8], digits: &mut Zeroizing<Vec<u8>>, bytes: &mut Zeroizing<Vec<u8>>) -> Result<()> {
    ensure!(line.len() <= LONGEST_LINE, "it is too long; a message has at most {}", HumanBytes(LONGEST_MESSAGE as u64));
    if matches!(line.trim_ascii(), [b'-']) {
        return Ok(());
    }
    let line = HexLine::check(line, "these records are always hex, whatever `--format` says")?;
    ensure!(line.digits().is_multiple_of(2), "it has {} hex digits, which is not two for each byte", line.digits());
    digits.clear();
    reserve_and_wipe(digits, line.digits());
    line.append_digits_to(digits);

    let (start, length) = (bytes.len(), digits.len() / 2);
    reserve_and_wipe(bytes, length);
    bytes.resize(start + length, 0);
    Ok(base16ct::mixed::decode(digits, &mut bytes[start..]).map(drop)?)
}

impl MessageBatch {
    pub fn len(&self) -> usize {
        self.ends_and_lines.len()
    }

    pub fn records(&self) -> Vec<&[u8]> {
        let mut start = 0;
        self.ends_and_lines.iter().map(|&(end, _)| &self.bytes[std::mem::replace(&mut start, end)..end]).collect()
    }

    /// Names record `index` of the batch for a message.
    pub fn locate(&self, index: usize) -> String {
        format!("{}: record {}, on line {}", self.name, self.earlier + index + 1, self.ends_and_lines[index].1)
    }
}
