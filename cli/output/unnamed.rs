//! Linux's files with no name, which vanish however the process ends.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};
use rustix::io::Errno;

/// A file on the file system of `folder`, or `None` if it could not be made there or linked later.
pub fn create(folder: &Path, mode: u32) -> io::Result<Option<File>> {
    match open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from(mode)) {
        Ok(file) => Ok(Some(File::from(file)).filter(|file| in_proc(file).exists())),
        // A kernel that lacks the flag takes this for opening the folder itself.
        Err(Errno::OPNOTSUPP | Errno::ISDIR) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Gives `file` a name, which must be free.
pub fn link(file: &File, path: &Path) -> io::Result<()> {
    Ok(linkat(CWD, in_proc(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

/// Keeps the file at `path` from being freed when it loses its name. This needs no right to read it.
pub fn hold(path: &Path) -> Option<File> {
    open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok().map(File::from)
}

/// To link a file by its descriptor alone needs a privilege.
fn in_proc(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
