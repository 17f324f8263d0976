//! What the paths on a command line name.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

/// Refuses two flags that name one file, where that would lose data or mix it.
pub fn require_distinct(inputs: &[(&str, Option<&Path>)], outputs: &[(&str, &Path)]) -> Result<()> {
    let inputs = inputs.iter().filter_map(|&(flag, path)| Some((flag, path?, "standard input")));
    let mut seen: Vec<(&str, PathBuf)> = Vec::new();
    for (flag, path, stream) in inputs.chain(outputs.iter().map(|&(flag, path)| (flag, path, "standard output"))) {
        let identity = match resolve(path) {
            _ if is_standard(path) => stream.into(),
            Ok(resolved) if !is_discarded(&resolved) => resolved,
            // Opening it will say what is wrong with it.
            _ => continue,
        };
        if let Some((earlier, _)) = seen.iter().find(|(_, other)| *other == identity) {
            bail!(
                "{earlier} and {flag} both name {}",
                if is_standard(path) { identity.display() } else { path.display() }
            );
        }
        seen.push((flag, identity));
    }
    Ok(())
}

/// Whether `path` is standard input or output.
pub fn is_standard(path: &Path) -> bool {
    ["-", "/dev/stdin", "/dev/stdout", "/dev/fd/0", "/dev/fd/1"].map(Path::new).contains(&path)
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
