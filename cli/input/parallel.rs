//! Reading a long file on several threads, since one copies from the page cache more slowly than the GPU works.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::thread::{self, Builder};

const THREADS: usize = 4;

pub struct ParallelReader {
    file: File,
    position: usize,
    size: usize,
}

impl ParallelReader {
    /// Reads the first `size` bytes of `file`.
    pub fn new(file: File, size: usize) -> Self {
        Self { file, position: 0, size }
    }

    /// Reads up to `most` bytes, in place of what `bytes` held.
    pub fn read(&mut self, most: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.resize(most.min(self.size - self.position), 0);
        let (file, share) = (&self.file, bytes.len().div_ceil(THREADS).max(1));
        let shares = (self.position..).step_by(share).zip(bytes.chunks_mut(share));
        thread::scope(|scope| {
            let start = |(offset, share): (usize, _)| {
                Builder::new().spawn_scoped(scope, move || file.read_exact_at(share, offset as u64))
            };
            let threads = shares.map(start).collect::<io::Result<Vec<_>>>()?;
            threads.into_iter().try_for_each(|thread| thread.join().expect("reading does not panic"))
        })?;
        self.position += bytes.len();
        Ok(())
    }
}
