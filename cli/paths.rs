//! What the paths on a command line name.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

#[cfg(unix)]
use crate::descriptors;
#[cfg(unix)]
pub use crate::descriptors::is_standard_error;

/// Refuses two flags that name one file, where that would lose data or mix it. It must run before any file is opened,
/// since that file could take the number of a descriptor that a flag names and the shell has not opened.
pub fn require_distinct(inputs: &[(&str, Option<&Path>)], outputs: &[(&str, Option<&Path>)]) -> Result<()> {
    let inputs = inputs.iter().filter_map(|&(flag, path)| Some((flag, path?, Standard::Input)));
    let mut seen: Vec<(&str, String, Identity)> = Vec::new();
    for (flag, path, stream) in
        inputs.chain(outputs.iter().filter_map(|&(flag, path)| Some((flag, path?, Standard::Output))))
    {
        let name = stream.name_of(path);
        if stream.inherited(path).is_some_and(|file| file.is_err()) {
            bail!("{flag} names {name}, which is closed");
        }
        let Some(identity) = Identity::of(path, stream) else { continue };
        match seen.iter().find(|(_, _, other)| *other == identity) {
            Some((earlier, same, _)) if *same == name => bail!("{earlier} and {flag} both name {name}"),
            Some((earlier, other, _)) => bail!("{earlier} and {flag} both name one file, as {other} and as {name}"),
            None => seen.push((flag, name, identity)),
        }
    }
    Ok(())
}

#[derive(PartialEq)]
enum Identity {
    /// The same through any link, mount or redirection.
    Inode(Inode),
    /// A folder, and a name in it that need not exist yet.
    Entry(Inode, OsString),
    Path(PathBuf),
    Stream(Standard),
}

impl Identity {
    /// `/dev/null` has none. Nor has a path that leads nowhere: opening it will say what is wrong with it.
    fn of(path: &Path, stream: Standard) -> Option<Self> {
        if is_standard(path) {
            let inode = Inode::of(stream.open().and_then(|file| file.metadata()));
            return Some(inode.map_or(Self::Stream(stream), Self::Inode));
        }
        Inode::of(path.metadata()).map(Self::Inode).or_else(|| {
            let path = resolve(path).ok().filter(|path| !is_discarded(path))?;
            let entry = || Some(Self::Entry(Inode::of(path.parent()?.metadata())?, path.file_name()?.to_owned()));
            entry().or(Some(Self::Path(path)))
        })
    }
}

#[derive(PartialEq)]
struct Inode {
    device: u64,
    number: u64,
}

impl Inode {
    /// Not for a terminal or a socket, which may well be both standard input and standard output.
    #[cfg(unix)]
    fn of(metadata: io::Result<Metadata>) -> Option<Self> {
        use std::os::unix::fs::{FileTypeExt, MetadataExt};
        let metadata = metadata.ok()?;
        let is_two_way = metadata.file_type().is_char_device() || metadata.file_type().is_socket();
        (!is_two_way).then(|| Self { device: metadata.dev(), number: metadata.ino() })
    }

    #[cfg(not(unix))]
    fn of(_: io::Result<Metadata>) -> Option<Self> {
        None
    }
}

/// The stream that `-` stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Standard {
    Input,
    Output,
}

impl Standard {
    /// What messages call `path`.
    pub fn name_of(self, path: &Path) -> String {
        match self {
            _ if !is_standard(path) => path.display().to_string(),
            Self::Input => "standard input".to_owned(),
            Self::Output => "standard output".to_owned(),
        }
    }

    /// The file that the shell has opened, if `path` stands for one. It is an error if that is closed.
    pub fn inherited(self, path: &Path) -> Option<io::Result<File>> {
        #[cfg(unix)]
        let numbered = || descriptors::number_of(path).map(descriptors::duplicate);
        #[cfg(not(unix))]
        let numbered = || None;
        let file = if is_standard(path) { self.open() } else { numbered()? };
        // A folder marks a standard stream that was closed at the start.
        Some(file.and_then(
            |file| if file.metadata()?.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { Ok(file) },
        ))
    }

    /// A handle of its own, with no buffer.
    pub fn open(self) -> io::Result<File> {
        #[cfg(unix)]
        use std::os::fd::AsFd as Handle;
        #[cfg(windows)]
        use std::os::windows::io::AsHandle as Handle;
        let stream: &dyn Handle = if self == Self::Input { &io::stdin() } else { &io::stdout() };
        #[cfg(unix)]
        let handle = stream.as_fd();
        #[cfg(windows)]
        let handle = stream.as_handle();
        handle.try_clone_to_owned().map(File::from)
    }
}

/// Whether `path` is standard input or output.
pub fn is_standard(path: &Path) -> bool {
    ["-", "/dev/stdin", "/dev/stdout", "/dev/fd/0", "/dev/fd/1"].map(Path::new).contains(&path)
}

#[cfg(not(unix))]
pub fn is_standard_error(_: &File) -> bool {
    false
}

/// The path without links, of a file that need not exist yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|error| {
        let path = std::path::absolute(path)?;
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return Err(error) };
        Ok(folder.canonicalize()?.join(name))
    })
}

pub fn is_discarded(path: &Path) -> bool {
    path == Path::new("/dev/null")
}
