//! Writing records. A file appears whole or not at all, and a pipe gets each batch as it is done.

mod redirected;
mod staged;
#[cfg(target_os = "linux")]
mod unnamed;
mod writers;

use std::fs::{self, File};
use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tensorkem::kind::Kind;
use tensorkem::{AnyScheme, Batch};
use zeroize::Zeroizing;

use self::redirected::Redirected;
use self::staged::Staged;
pub use self::writers::{Payload, bytes, messages, records, with_writers};
use crate::arguments::Format;
use crate::paths::{Standard, is_discarded, is_standard_error, resolve};

/// Records on their way to one output. Dropped without [`commit`], it leaves nothing in a file.
pub struct Output {
    name: String,
    format: Format,
    sink: Sink,
    /// Whether a message would land among the records.
    pub is_standard_error: bool,
    pub is_terminal: bool,
}

enum Sink {
    File(Staged),
    Redirected(Redirected),
    /// A pipe, a socket or a device.
    Stream(File),
    Discarded,
}

impl Output {
    /// An output for records of kind `K`, in this file's own `format`.
    pub fn create<K: Kind>(path: &Path, format: Format, force: bool) -> Result<Self> {
        Self::open(path, format, K::SECRET, force)
    }

    /// An output for [`write_bytes`](Self::write_bytes), which holds no secret.
    pub fn create_plain(path: &Path, force: bool) -> Result<Self> {
        Self::open(path, Format::Raw, false, force)
    }

    /// An output for [`write_messages`](Self::write_messages).
    pub fn create_for_messages(path: &Path, secret: bool, force: bool) -> Result<Self> {
        Self::open(path, Format::Hex, secret, force)
    }

    fn open(path: &Path, format: Format, secret: bool, force: bool) -> Result<Self> {
        let name = Standard::Output.name_of(path);
        let open = || {
            let file = open_in_place(path)?;
            let [is_standard_error, is_terminal] =
                [is_standard_error, File::is_terminal].map(|test| file.as_ref().is_some_and(test));
            ensure!(
                !(is_terminal && secret && matches!(format, Format::Raw | Format::Der)),
                "it is a terminal, where raw secrets would be garbled and left on show; name a file or use a pipe"
            );
            let sink = match file {
                Some(file) if file.metadata()?.is_file() => Sink::Redirected(Redirected::new(file, secret)?),
                Some(file) => Sink::Stream(file),
                None if is_discarded(path) => Sink::Discarded,
                None => Sink::File(stage(path, secret, force)?),
            };
            Ok(Self { name: name.clone(), format, sink, is_standard_error, is_terminal })
        };
        open().with_context(|| name.clone())
    }

    pub fn write<K: Kind>(&mut self, batch: &Batch<AnyScheme, K>) -> Result<()> {
        if self.format == Format::Hex {
            self.write_messages(&batch.iter().map(|record| record.as_bytes()).collect::<Vec<_>>())
        } else {
            self.write_bytes(batch.as_bytes())
        }
    }

    /// Writes each record in hex on a line of its own, with `-` for an empty one.
    pub fn write_messages(&mut self, records: &[&[u8]]) -> Result<()> {
        let line_bytes = |record: &&[u8]| (2 * record.len()).max(1) + 1;
        let mut text = Zeroizing::new(vec![b'\n'; records.iter().map(line_bytes).sum()]);
        let mut room = &mut text[..];
        for record in records {
            let line = room.split_off_mut(..line_bytes(record)).expect("the text was sized for them");
            line[0] = b'-';
            base16ct::lower::encode(record, line)?;
        }
        self.write_bytes(&text)
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.sink {
            Sink::File(file) => file.write(bytes),
            Sink::Redirected(file) => file.write(bytes),
            Sink::Stream(stream) => stream.write_all(bytes),
            Sink::Discarded => Ok(()),
        };
        written.with_context(|| cannot_write(&self.name))
    }
}

/// What `path` stands for, if that cannot be replaced by a new file: one that the shell has opened, a pipe or a device.
fn open_in_place(path: &Path) -> Result<Option<File>> {
    if let Some(file) = Standard::Output.inherited(path) {
        return file.map(Some).context("cannot write it");
    }
    match fs::metadata(path) {
        _ if is_discarded(path) => Ok(None),
        _ if path.to_string_lossy().ends_with(std::path::is_separator) => bail!("it names a folder, not a file"),
        Ok(metadata) if metadata.is_dir() => bail!("it is a folder, not a file"),
        Ok(metadata) if !metadata.is_file() => {
            File::options().write(true).open(path).map(Some).context("cannot open it")
        }
        // The name is first used when all the work is done, which is too late to learn that it is too long.
        Err(error) if error.kind() == ErrorKind::InvalidFilename => Err(error).context("cannot create it"),
        _ => Ok(None),
    }
}

fn stage(path: &Path, secret: bool, force: bool) -> Result<Staged> {
    ensure!(force || path.symlink_metadata().is_err(), "it exists; add `--force` to replace it");
    resolve(path).map_err(Into::into).and_then(|path| Staged::create(path, secret, force)).context("cannot create it")
}

/// Makes the files appear. Flushing them to disk is most likely to fail, so it comes before any gets its name.
pub fn commit(outputs: impl IntoIterator<Item = Output>) -> Result<()> {
    let (mut files, mut redirected) = (Vec::new(), Vec::new());
    for Output { name, sink, .. } in outputs {
        match sink {
            Sink::File(file) => {
                file.sync().with_context(|| cannot_write(&name))?;
                files.push((name, file));
            }
            Sink::Redirected(file) => {
                file.sync().with_context(|| cannot_write(&name))?;
                redirected.push(file);
            }
            Sink::Stream(_) | Sink::Discarded => {}
        }
    }
    staged::publish(files).map(|()| redirected.into_iter().for_each(Redirected::keep))
}

fn cannot_write(name: &str) -> String {
    format!("{name}: cannot write it")
}
