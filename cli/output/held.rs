//! Output for a pipe or a device. What they have been sent cannot be taken back, so it waits until it is whole.

use std::env;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use anyhow::{Context, Result};
use zeroize::Zeroizing;

/// So much waits in memory, so that a few secrets never touch the disk.
const IN_MEMORY_BYTES: usize = 16 << 20;

pub struct Held {
    in_memory: Zeroizing<Vec<u8>>,
    /// The rest, in a file with no name.
    spool: Option<File>,
    sink: File,
    /// Where the sink is in truth a file, as after a shell's `>` or `>>`: its length before anything was sent.
    earlier_length: Option<u64>,
}

impl Held {
    pub fn new(sink: File) -> Self {
        // Unlike zeros, ones take every page now, so that memory does not grow with the records that follow.
        let mut in_memory = Zeroizing::new(vec![1; IN_MEMORY_BYTES]);
        in_memory.clear();
        Self { in_memory, spool: None, sink, earlier_length: None }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let spooled = match &mut self.spool {
            None if self.in_memory.len() + bytes.len() <= IN_MEMORY_BYTES => {
                return Ok(self.in_memory.write_all(bytes)?);
            }
            None => tempfile::tempfile().and_then(|spool| self.spool.insert(spool).write_all(bytes)),
            Some(spool) => spool.write_all(bytes),
        };
        spooled.with_context(|| format!("it cannot wait in {}, which TMPDIR sets", env::temp_dir().display()))
    }

    pub fn send(&mut self) -> io::Result<()> {
        self.earlier_length = self.sink.metadata().ok().filter(|sink| sink.is_file()).map(|sink| sink.len());
        self.sink.write_all(&self.in_memory)?;
        if let Some(spool) = &mut self.spool {
            spool.rewind()?;
            io::copy(spool, &mut self.sink)?;
        }
        Ok(())
    }

    /// Undoes [`send`](Self::send), where the sink is a file.
    pub fn take_back(&mut self) -> io::Result<()> {
        let Some(length) = self.earlier_length else { return Ok(()) };
        self.sink.set_len(length)?;
        // Whoever shares the handle, as standard error may, would otherwise write beyond the end.
        self.sink.seek(SeekFrom::Start(length)).map(drop)
    }
}
