//! What the command has added to the end of a file that other processes may add to as well.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

pub struct Tail {
    file: File,
    /// The file's length just before the first write.
    start: AtomicU64,
    written: AtomicU64,
}

impl Tail {
    pub fn new(file: File) -> Self {
        Self { file, start: AtomicU64::new(0), written: AtomicU64::new(0) }
    }

    /// Cuts the file back, unless that would lose what another process has written since.
    pub fn take_back(&self) -> io::Result<()> {
        let (start, written) = (self.start.load(SeqCst), self.written.swap(0, SeqCst));
        if written > 0 && self.file.metadata()?.len() == start + written {
            self.file.set_len(start)?;
            // Whoever shares the handle, as standard error may, would otherwise write beyond the end.
            (&self.file).seek(SeekFrom::Start(start))?;
        }
        Ok(())
    }
}

impl Write for &Tail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.written.load(SeqCst) == 0 {
            self.start.store((&self.file).seek(SeekFrom::End(0))?, SeqCst);
        }
        (&self.file).write(bytes).inspect(|&count| _ = self.written.fetch_add(count as u64, SeqCst))
    }

    /// To the disk.
    fn flush(&mut self) -> io::Result<()> {
        self.file.sync_all()
    }
}
