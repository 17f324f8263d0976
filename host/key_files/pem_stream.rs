//! Cuts PEM blocks out of a stream.
//!
//! It goes by the hyphens and not by lines, so it takes any wrapping, indentation and line ends. Base64 has neither
//! hyphens nor white space, so no branch here tells one of a secret's digits from another.

use std::collections::BTreeSet;
use std::io::{BufRead, Read};

use base64ct::{Base64, Encoding};
use zeroize::Zeroizing;

use super::Reason;

/// The most text in a key's block, and the most that is held of any other. The longest key takes 4.4 kB.
const LONGEST_BLOCK: usize = 1 << 16;

/// Hyphens on each side of a boundary.
const HYPHENS: usize = 5;

pub struct Blocks {
    /// What came between two hyphens.
    piece: Zeroizing<Vec<u8>>,
    /// The hyphens in a row before the next piece.
    hyphens: usize,
    /// The line of the next piece, from 1.
    line: usize,
    /// The line of the last BEGIN, or of an END that had none.
    pub block_line: Option<usize>,
    /// The first few labels that were passed over.
    pub skipped: BTreeSet<String>,
}

enum Piece {
    Begin(String),
    End(String),
    Text,
    Finished,
}

impl Blocks {
    pub fn new() -> Self {
        let piece = Zeroizing::new(Vec::with_capacity(LONGEST_BLOCK));
        Self { piece, hyphens: 0, line: 1, block_line: None, skipped: BTreeSet::new() }
    }

    /// The bytes of the next block with this label, or `None` at the end.
    pub fn next_document(
        &mut self,
        stream: &mut impl BufRead,
        wanted: &str,
    ) -> Result<Option<Zeroizing<Vec<u8>>>, Reason> {
        loop {
            let (line, piece) = (self.line, self.next_piece(stream)?);
            if matches!(piece, Piece::Begin(_) | Piece::End(_)) {
                self.block_line = Some(line);
            }
            match piece {
                Piece::Finished => return Ok(None),
                Piece::Begin(label) if label == wanted => return self.read_block(stream, wanted).map(Some),
                Piece::Begin(label) if label == "ENCRYPTED PRIVATE KEY" && label.ends_with(wanted) => {
                    return Err("it is encrypted; decrypt it first, as `openssl pkey` does".to_owned());
                }
                // To pass over a key of another kind would give every later key the wrong number.
                Piece::Begin(label) if label.ends_with(wanted) => {
                    return Err(format!("it is labelled {label}, not {wanted}"));
                }
                Piece::End(label) if label.ends_with(wanted) => return Err(format!("END {label} has no BEGIN")),
                Piece::Begin(label) if self.skipped.len() < 4 => _ = self.skipped.insert(label),
                _ => {}
            }
        }
    }

    fn read_block(&mut self, stream: &mut impl BufRead, label: &str) -> Result<Zeroizing<Vec<u8>>, Reason> {
        let mut digits = Zeroizing::new(Vec::new());
        loop {
            match self.next_piece(stream)? {
                Piece::End(end) if end == label => break,
                Piece::End(end) => return Err(format!("BEGIN {label} ends with END {end}")),
                Piece::Begin(_) | Piece::Finished => return Err(format!("BEGIN {label} has no END")),
                Piece::Text if self.piece.is_empty() => {}
                Piece::Text if self.piece.len() == LONGEST_BLOCK => {
                    return Err(format!("its block is longer than {LONGEST_BLOCK} bytes"));
                }
                Piece::Text if digits.is_empty() => digits = self.piece.clone(),
                Piece::Text => {
                    return Err(format!("it has a stray hyphen, or END {label} is damaged, on line {}", self.line));
                }
            }
        }
        digits.retain(|byte| !byte.is_ascii_whitespace());
        let length = Base64::decode_in_place(&mut digits).map_err(|_| "its text is not whole, valid Base64")?.len();
        digits.truncate(length);
        Ok(digits)
    }

    fn next_piece(&mut self, stream: &mut impl BufRead) -> Result<Piece, Reason> {
        self.piece.clear();
        let read = stream.take(LONGEST_BLOCK as u64).read_until(b'-', &mut self.piece);
        if read.map_err(|error| format!("cannot read it: {error}"))? == 0 {
            return Ok(Piece::Finished);
        }
        self.line += self.piece.iter().map(|&byte| usize::from(byte == b'\n')).sum::<usize>();
        let hyphen = usize::from(self.piece.pop_if(|last| *last == b'-').is_some());
        let before = self.hyphens;
        self.hyphens = if self.piece.is_empty() { before + hyphen } else { hyphen };
        // A boundary is short, and no key is.
        if before < HYPHENS || self.piece.len() > 64 {
            return Ok(Piece::Text);
        }
        let text = String::from_utf8_lossy(&self.piece).to_ascii_uppercase();
        Ok(match text.split_once(' ') {
            Some(("BEGIN", label)) => Piece::Begin(label.trim().to_owned()),
            Some(("END", label)) => Piece::End(label.trim().to_owned()),
            _ => Piece::Text,
        })
    }
}
