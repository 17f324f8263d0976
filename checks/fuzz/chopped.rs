//! A stream that arrives in pieces, as from a pipe.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use crate::choices::Choices;

/// How a file is cut into reads, and its records into batches.
pub struct Cuts {
    /// The lengths of the reads, over and over. Zero is a read that a signal interrupts.
    reads: Vec<usize>,
    pub batch: usize,
}

impl Cuts {
    /// One read and one batch.
    pub fn none() -> Self {
        Self { reads: vec![usize::MAX], batch: 1 << 20 }
    }

    pub fn any(choices: &mut Choices) -> Self {
        let mut reads = choices.some(3, |choices| choices.below(80));
        reads.push(1 + choices.below(80));
        Self { reads, batch: 1 + choices.below(4) }
    }

    pub fn in_one_batch(&self) -> Self {
        Self { reads: self.reads.clone(), ..Self::none() }
    }

    pub fn stream(&self, file: &[u8]) -> Box<dyn BufRead + Send> {
        Box::new(BufReader::new(Chopped { file: Cursor::new(file.to_vec()), reads: self.reads.clone() }))
    }
}

struct Chopped {
    file: Cursor<Vec<u8>>,
    reads: Vec<usize>,
}

impl Read for Chopped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reads.rotate_left(1);
        match self.reads[0].min(buffer.len()) {
            0 => Err(io::ErrorKind::Interrupted.into()),
            length => self.file.read(&mut buffer[..length]),
        }
    }
}
