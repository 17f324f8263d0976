//! Cuts PEM blocks out of a stream.
//!
//! It goes by the rows of hyphens and not by lines, so it takes any wrapping, indentation and line ends. Base64 has
//! neither hyphens nor white space, so no branch here tells one of a secret's digits from another.
//!
//! To pass over a damaged key would give every later key the wrong number, so whatever may be one is an error.

use std::collections::BTreeSet;
use std::io::{BufRead, Read};

use base64ct::{Base64, Encoding};
use zeroize::Zeroizing;

use super::Reason;
use super::document::{Container, Contents, ENCRYPTED, LONGEST as LONGEST_BLOCK};
use super::stray_keys::find_stray_key;

/// The most text with neither a line end nor a mark, so that an endless stream of it is refused.
const LONGEST_LINE: usize = 1 << 20;

/// Shorter than the text of any key.
const LONGEST_BOUNDARY: usize = 64;

/// What stands on each side of a boundary.
const MARK: &[u8] = b"-----";

pub struct Blocks {
    /// What came between two marks.
    piece: Zeroizing<Vec<u8>>,
    follows_mark: bool,
    /// The lines on which the piece starts and ends, from 1.
    lines: (usize, usize),
    /// The bytes since the last line end or mark.
    line_bytes: usize,
    /// The line of the last BEGIN, or of a damaged boundary, or one that is too long.
    pub block_line: Option<usize>,
    /// The first few labels of blocks that hold no key.
    skipped: BTreeSet<String>,
}

enum Piece {
    Begin(String),
    End(String),
    Text,
    Finished,
}

impl Blocks {
    pub fn new() -> Self {
        let piece = Zeroizing::new(Vec::with_capacity(LONGEST_BLOCK + MARK.len()));
        Self { piece, follows_mark: false, lines: (1, 1), line_bytes: 0, block_line: None, skipped: BTreeSet::new() }
    }

    pub fn skipped(&self) -> impl Iterator<Item = &str> {
        self.skipped.iter().map(String::as_str)
    }

    /// The next block that may hold a key, or `None` at the end. Only those in the `wanted` containers are decoded.
    pub fn next_document(
        &mut self,
        stream: &mut impl BufRead,
        wanted: &[Container],
    ) -> Result<Option<(Container, Contents)>, Reason> {
        let is_wanted = |label: &str| container_of(label).is_some_and(|container| wanted.contains(&container));
        loop {
            let piece = self.next_piece(stream)?;
            self.block_line = Some(self.lines.0);
            match piece {
                Piece::Finished => return Ok(None),
                Piece::Text => self.refuse_keys_in_text(wanted)?,
                Piece::End(label) if is_wanted(&label) => return Err(format!("END {label} has no BEGIN")),
                Piece::End(_) => {}
                Piece::Begin(label) => match container_of(&label) {
                    Some(container) if wanted.contains(&container) && label == container.label() => {
                        return Ok(Some((container, self.decode_block(stream, &label)?)));
                    }
                    container => {
                        self.read_block(stream, &label, |_| Ok(()))?;
                        match container {
                            Some(container) => return Ok(Some((container, Err(why_unread(&label, container))))),
                            None => self.skipped.extend((self.skipped.len() < 4).then_some(label)),
                        }
                    }
                },
            }
        }
    }

    /// Fails if a line between the blocks is a damaged boundary, or may be a key in another form.
    fn refuse_keys_in_text(&mut self, wanted: &[Container]) -> Result<(), Reason> {
        let Some((start, reason)) = find_stray_key(&self.piece, wanted) else { return Ok(()) };
        self.block_line = Some(self.lines.0 + line_ends(&self.piece[..start]));
        Err(reason)
    }

    /// A piece is shorter than the limit, so only the line on which it starts can pass that.
    fn refuse_long_line(&mut self) -> Result<(), Reason> {
        let mut lengths = self.piece.split(|&byte| (byte == b'\n') | (byte == b'\r')).map(<[u8]>::len);
        let first = self.line_bytes + lengths.next().unwrap_or(0);
        if first > LONGEST_LINE {
            self.block_line = Some(self.lines.0);
            return Err(format!("the line is longer than {LONGEST_LINE} bytes"));
        }
        self.line_bytes = if self.follows_mark { 0 } else { lengths.next_back().unwrap_or(first) };
        Ok(())
    }

    fn decode_block(&mut self, stream: &mut impl BufRead, label: &str) -> Result<Contents, Reason> {
        let mut digits = Zeroizing::new(Vec::new());
        self.read_block(stream, label, |text| match text.len() {
            0 => Ok(()),
            LONGEST_BLOCK.. => Err(format!("its block is longer than {LONGEST_BLOCK} bytes")),
            _ if !digits.is_empty() => Err(format!("END {label} is missing or damaged")),
            _ => {
                digits.extend_from_slice(text);
                Ok(())
            }
        })?;
        digits.retain(|byte| !byte.is_ascii_whitespace());
        let Ok(length) = Base64::decode_in_place(&mut digits).map(<[u8]>::len) else {
            return Ok(Err("its text is not whole, valid Base64".to_owned()));
        };
        digits.truncate(length);
        Ok(Ok(digits))
    }

    /// Hands each piece of text to `take`, up to the block's END.
    fn read_block(
        &mut self,
        stream: &mut impl BufRead,
        label: &str,
        mut take: impl FnMut(&[u8]) -> Result<(), Reason>,
    ) -> Result<(), Reason> {
        loop {
            match self.next_piece(stream)? {
                Piece::Text => take(&self.piece)?,
                Piece::End(end) if end == label => return Ok(()),
                Piece::End(end) => return Err(format!("BEGIN {label} ends with END {end}")),
                Piece::Begin(_) | Piece::Finished => return Err(format!("BEGIN {label} has no END")),
            }
        }
    }

    fn next_piece(&mut self, stream: &mut impl BufRead) -> Result<Piece, Reason> {
        let follows_return = !self.follows_mark & self.piece.ends_with(b"\r");
        self.piece.clear();
        while !self.piece.ends_with(MARK) {
            // The limit must not cut a mark in two.
            let room = LONGEST_BLOCK.saturating_sub(self.piece.len()).max(self.piece.ends_with(b"-").into());
            let read = stream.take(room as u64).read_until(b'-', &mut self.piece);
            if read.map_err(|error| format!("cannot read it: {error}"))? == 0 {
                break;
            }
        }
        // A CRLF that the limit cut in two is counted in both pieces.
        let first_line = self.lines.1 - usize::from(follows_return & self.piece.starts_with(b"\n"));
        self.lines = (first_line, first_line + line_ends(&self.piece));
        if self.piece.is_empty() {
            return Ok(Piece::Finished);
        }
        let follows_mark = std::mem::replace(&mut self.follows_mark, self.piece.ends_with(MARK));
        let length = self.piece.len() - if self.follows_mark { MARK.len() } else { 0 };
        self.piece.truncate(length);
        self.refuse_long_line()?;
        if !follows_mark || length > LONGEST_BOUNDARY {
            return Ok(Piece::Text);
        }
        let text = String::from_utf8_lossy(&self.piece).to_ascii_uppercase();
        let (word, rest) =
            text.trim_matches('-').split_once(char::is_whitespace).unwrap_or((text.trim_matches('-'), ""));
        let label = rest.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(match word {
            "BEGIN" => Piece::Begin(label),
            "END" => Piece::End(label),
            _ => Piece::Text,
        })
    }
}

/// What a block holds if it has this label, or one like it such as RSA PRIVATE KEY.
fn container_of(label: &str) -> Option<Container> {
    match label {
        "PKCS7" => Some(Container::Certificate),
        _ if label.contains("SECRET KEY") => Some(Container::PrivateKey),
        _ if label.ends_with("CERTIFICATE REQUEST") => None,
        _ => Container::ALL.into_iter().find(|container| label.contains(container.label())),
    }
}

fn why_unread(label: &str, container: Container) -> Reason {
    if label.starts_with("ENCRYPTED ") {
        ENCRYPTED.to_owned()
    } else {
        format!("it is labelled {label}, not {}", container.label())
    }
}

/// LF, CR and CRLF each count once.
fn line_ends(text: &[u8]) -> usize {
    let ends_line = |(&byte, &previous): (&u8, &u8)| (byte == b'\r') | ((byte == b'\n') & (previous != b'\r'));
    text.iter().zip([0].iter().chain(text)).map(|pair| usize::from(ends_line(pair))).sum()
}
