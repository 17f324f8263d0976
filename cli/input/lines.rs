//! The lines of a text that may be secret, with any line ends and a limit on their length.

use std::io::{self, BufRead};

use zeroize::Zeroizing;

pub struct Lines {
    text: Box<dyn BufRead + Send>,
    /// A longer line is not read to its end.
    pub longest: usize,
    /// The last line, without its end.
    line: Zeroizing<Vec<u8>>,
    /// Whether that line ended in a CR, to which an LF would still belong.
    follows_return: bool,
    /// That line's number, from 1.
    pub number: usize,
}

impl Lines {
    pub fn new(text: Box<dyn BufRead + Send>, longest: usize) -> Self {
        Self { text, longest, line: Zeroizing::default(), follows_return: false, number: 0 }
    }

    /// Reads up to an LF, a CRLF or a CR, or to one byte beyond the limit. `None` is the end of the text.
    pub fn next(&mut self) -> io::Result<Option<&[u8]>> {
        self.line.clear();
        while self.line.len() <= self.longest {
            let ready = match self.text.fill_buf() {
                Ok([]) if self.line.is_empty() => return Ok(None),
                Ok([]) => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                ready => ready?,
            };
            if std::mem::take(&mut self.follows_return) && ready[0] == b'\n' {
                self.text.consume(1);
                continue;
            }
            let ready = &ready[..ready.len().min(self.longest + 1 - self.line.len())];
            let length = memchr::memchr2(b'\n', b'\r', ready).unwrap_or(ready.len());
            let line_end = ready.get(length).copied();
            reserve_and_wipe(&mut self.line, length);
            self.line.extend_from_slice(&ready[..length]);
            self.text.consume(length + usize::from(line_end.is_some()));
            if let Some(line_end) = line_end {
                self.follows_return = line_end == b'\r';
                break;
            }
        }
        self.number += 1;
        Ok(Some(&self.line))
    }
}

/// Makes room for `more` bytes. If `Vec` did that itself, it would leave a copy of the old ones behind.
pub fn reserve_and_wipe(bytes: &mut Zeroizing<Vec<u8>>, more: usize) {
    let needed = bytes.len() + more;
    if needed > bytes.capacity() {
        let mut larger = Vec::with_capacity(needed.max(2 * bytes.capacity()));
        larger.extend_from_slice(bytes);
        *bytes = Zeroizing::new(larger);
    }
}
