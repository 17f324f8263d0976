//! Files that get their names only when all of them are whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{Builder, TempPath};

#[cfg(target_os = "linux")]
use super::unnamed;
use crate::signals::{Leftover, leftovers, remove_leftovers_on_signal, succeed_from_now_on};

const PREFIX: &str = ".tensorkem-";

/// A file on its way to `path`. Dropped before it is [published](publish), it leaves nothing.
pub struct Staged {
    file: File,
    /// Its name meanwhile, beside `path`. Where it can, it has none.
    temporary: Option<TempPath>,
    path: PathBuf,
    replace: bool,
}

impl Staged {
    pub fn create(path: PathBuf, secret: bool, replace: bool) -> Result<Self> {
        remove_leftovers_on_signal()?;
        let mode = if secret { 0o600 } else { 0o666 };
        #[cfg(target_os = "linux")]
        if let Some(file) = unnamed::create(folder_of(&path), mode)? {
            return Ok(Self { file, temporary: None, path, replace });
        }
        Self::create_named(path, mode, replace)
    }

    fn create_named(path: PathBuf, mode: u32, replace: bool) -> Result<Self> {
        let (mut builder, mut leftovers) = (Builder::new(), leftovers());
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
        let (file, temporary) = builder.prefix(PREFIX).tempfile_in(folder_of(&path))?.into_parts();
        leftovers.push(Leftover::Temporary(temporary.to_path_buf()));
        Ok(Self { file, temporary: Some(temporary), path, replace })
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_all()
    }

    /// Takes its name, which must be free.
    fn link(&mut self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if self.temporary.is_none() {
            return unnamed::link(&self.file, &self.path);
        }
        Ok(self.link_beside()?.persist_noclobber(&self.path)?)
    }

    /// A link cannot replace a file, so that takes a temporary name and a rename.
    fn link_beside(&mut self) -> io::Result<TempPath> {
        #[cfg(target_os = "linux")]
        if self.temporary.is_none() {
            let link = |beside: &Path| unnamed::link(&self.file, beside);
            return Ok(Builder::new().prefix(PREFIX).make_in(folder_of(&self.path), link)?.into_temp_path());
        }
        Ok(self.temporary.take().expect("a file is linked once"))
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Gives the files, each with what messages call it, their names. A link may need room on the disk and can be undone,
/// so all the links come before the first rename.
pub fn publish(files: Vec<(String, Staged)>) -> Result<()> {
    let uninterrupted = leftovers();
    // This is settled before any link, so that where letter case is ignored one output cannot replace another.
    let (mut replacing, mut new): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|(_, file)| file.replace && file.path.symlink_metadata().is_ok());
    // To free a large file takes seconds, in which `kill -9` would leave the next under its temporary name.
    #[cfg(target_os = "linux")]
    let _replaced: Vec<_> = replacing.iter().map(|(_, file)| unnamed::hold(&file.path)).collect();

    let mut created = Vec::new();
    let mut link_and_rename = || -> Result<()> {
        for (name, file) in &mut new {
            file.link().with_context(|| format!("{name}: cannot create it"))?;
            created.push(file.path.clone());
        }
        let beside = (replacing.iter_mut())
            .map(|(name, file)| file.link_beside().with_context(|| format!("{name}: cannot replace it")))
            .collect::<Result<Vec<_>>>()?;
        let mut replaced = String::new();
        for (temporary, (name, file)) in beside.into_iter().zip(&replacing) {
            let renamed = temporary.persist(&file.path).map_err(io::Error::from);
            renamed.with_context(|| format!("{name}: cannot replace it{replaced}"))?;
            replaced += &format!(", though {name} was replaced");
        }
        Ok(())
    };
    link_and_rename().inspect_err(|_| created.iter().for_each(|path| drop(fs::remove_file(path))))?;
    succeed_from_now_on(uninterrupted);
    Ok(())
}

/// The command's own tests run where files can be unnamed, so these cover the other way.
#[cfg(test)]
mod tests {
    use super::*;

    fn named(folder: &Path, name: &str, replace: bool) -> (String, Staged) {
        let mut file = Staged::create_named(folder.join(name), 0o600, replace).unwrap();
        file.write(b"new").unwrap();
        let is_ours =
            |left: &Leftover| matches!(left, Leftover::Temporary(path) if Some(&**path) == file.temporary.as_deref());
        assert!(leftovers().iter().any(is_ours));
        (name.to_owned(), file)
    }

    fn contents(folder: &Path) -> Vec<String> {
        let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        let describe =
            |path: &PathBuf| format!("{} {}", path.file_name().unwrap().display(), fs::read_to_string(path).unwrap());
        paths.iter().map(describe).collect()
    }

    #[test]
    fn named_temporaries_are_published_all_or_none() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        ["b", "c"].iter().for_each(|name| fs::write(folder.join(name), "old").unwrap());
        let files =
            |replace_c| vec![named(folder, "a", false), named(folder, "b", true), named(folder, "c", replace_c)];
        assert_eq!(publish(files(false)).unwrap_err().to_string(), "c: cannot create it");
        assert_eq!(contents(folder), ["b old", "c old"]);
        publish(files(true)).unwrap();
        assert_eq!(contents(folder), ["a new", "b new", "c new"]);
    }
}
