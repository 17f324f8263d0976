//! A file that the shell has opened, as for `>` or `>>`. It cannot be replaced, so it is added to.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Result;

use crate::signals::{Leftover, leftovers, remove_leftovers_on_signal};
use crate::tail::Tail;

/// Dropped before it is [kept](Self::keep), it takes back what it added.
pub struct Redirected {
    tail: Arc<Tail>,
    is_kept: bool,
}

impl Redirected {
    pub fn new(file: File, secret: bool) -> Result<Self> {
        if secret {
            make_private(&file)?;
        }
        let tail = Arc::new(Tail::new(file));
        remove_leftovers_on_signal()?;
        leftovers().push(Leftover::Tail(tail.clone()));
        Ok(Self { tail, is_kept: false })
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let _uninterrupted = leftovers();
        (&*self.tail).write_all(bytes)
    }

    pub fn sync(&self) -> io::Result<()> {
        (&*self.tail).flush()
    }

    pub fn keep(mut self) {
        self.is_kept = true;
    }
}

impl Drop for Redirected {
    fn drop(&mut self) {
        if !self.is_kept {
            let _ = self.tail.take_back();
        }
    }
}

#[cfg(unix)]
fn make_private(file: &File) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;

    use anyhow::Context;
    let mode = file.metadata()?.permissions().mode();
    if mode & 0o077 != 0 {
        let private = PermissionsExt::from_mode(mode & 0o700);
        file.set_permissions(private).context("others can read it, and it cannot be made private")?;
    }
    Ok(())
}

/// Elsewhere a file takes its permissions from its folder.
#[cfg(not(unix))]
fn make_private(_: &File) -> Result<()> {
    Ok(())
}
