//! The files that the shell has opened for the command.
#![cfg(unix)]
#![allow(unsafe_code, reason = "descriptors are plain numbers until they are duplicated")]

use std::fs::File;
use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

/// Before `main`, Rust's runtime opens `/dev/null` in the place of a closed standard stream, and keys written there
/// would vanish with no error. This runs first, and fills the place with a folder, which takes no write by any path.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static MARK_CLOSED_STREAMS: extern "C" fn() = {
    extern "C" fn mark() {
        for number in [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO] {
            // SAFETY: the path ends in a zero. `open` takes the lowest free number, which is this one.
            unsafe {
                if libc::fcntl(number, libc::F_GETFD) < 0 {
                    libc::open(c"/".as_ptr(), libc::O_RDONLY);
                }
            }
        }
    }
    mark
};

/// The descriptor that a path such as `/dev/fd/3` stands for.
pub fn number_of(path: &Path) -> Option<RawFd> {
    let is_in = |folder: &str| path.parent() == Some(Path::new(folder));
    match path.file_name()?.to_str()? {
        "stderr" if is_in("/dev") => Some(libc::STDERR_FILENO),
        name if is_in("/dev/fd") || is_in("/proc/self/fd") => name.parse().ok().filter(|&number| number >= 0),
        _ => None,
    }
}

/// A handle of its own on an open descriptor, which shares the shell's position in the file.
pub fn duplicate(number: RawFd) -> io::Result<File> {
    // SAFETY: the number is borrowed only for this one system call, which fails if it is not open.
    unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned().map(File::from)
}

/// Whether a message would land among the records in `file`. On a terminal, that harms nothing.
pub fn is_standard_error(file: &File) -> bool {
    let Ok([ours, errors]) =
        duplicate(libc::STDERR_FILENO).and_then(|errors| Ok([file.metadata()?, errors.metadata()?]))
    else {
        return false;
    };
    (ours.dev(), ours.ino()) == (errors.dev(), errors.ino()) && !ours.file_type().is_char_device()
}
