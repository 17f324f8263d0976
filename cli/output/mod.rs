//! Writing records so that the outputs appear whole or not at all.

mod held;
mod staged;
#[cfg(target_os = "linux")]
mod unnamed;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail};
use tensorkem::kind::Kind;
use tensorkem::{AnyScheme, Batch};
use zeroize::Zeroizing;

use self::held::Held;
use self::staged::Staged;
use crate::arguments::{Common, Format};
use crate::paths::{Standard, is_descriptor, is_discarded, is_standard, resolve};

/// Records on their way to one output. Dropped without [`commit`], it leaves nothing.
pub struct Output {
    name: String,
    is_hex: bool,
    pending: Pending,
}

enum Pending {
    File(Staged),
    Stream(Held),
    Discarded,
}

impl Output {
    pub fn create<K: Kind>(path: &Path, common: &Common) -> Result<Self> {
        Self::open(path, common.format == Format::Hex, K::SECRET, common.force)
    }

    /// An output for [`write_bytes`](Self::write_bytes), which holds no secret.
    pub fn create_plain(path: &Path, force: bool) -> Result<Self> {
        Self::open(path, false, false, force)
    }

    fn open(path: &Path, is_hex: bool, secret: bool, force: bool) -> Result<Self> {
        let name = Standard::Output.name_of(path);
        let pending = Pending::new(path, secret, force).with_context(|| name.clone())?;
        Ok(Self { name, is_hex, pending })
    }

    pub fn write<K: Kind>(&mut self, batch: &Batch<AnyScheme, K>) -> Result<()> {
        if self.is_hex { self.write_bytes(&hex_lines(batch)?) } else { self.write_bytes(batch.as_bytes()) }
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.pending {
            Pending::File(file) => file.write(bytes),
            Pending::Stream(stream) => stream.write(bytes),
            Pending::Discarded => Ok(()),
        };
        written.with_context(|| cannot_write(&self.name))
    }
}

fn hex_lines<K: Kind>(batch: &Batch<AnyScheme, K>) -> Result<Zeroizing<Vec<u8>>> {
    let line_bytes = 2 * K::bytes(batch.scheme().sizes()) + 1;
    let mut text = Zeroizing::new(vec![b'\n'; batch.len() * line_bytes]);
    for (record, line) in batch.iter().zip(text.chunks_mut(line_bytes)) {
        base16ct::lower::encode(record.as_bytes(), line)?;
    }
    Ok(text)
}

impl Pending {
    fn new(path: &Path, secret: bool, force: bool) -> Result<Self> {
        let stream = |sink: std::io::Result<File>| Ok(Self::Stream(Held::new(sink.context("cannot open it")?)));
        match fs::metadata(path) {
            _ if is_standard(path) => stream(Standard::Output.open()),
            _ if is_discarded(path) => Ok(Self::Discarded),
            _ if path.to_string_lossy().ends_with(std::path::is_separator) => bail!("it names a folder, not a file"),
            Ok(metadata) if metadata.is_dir() => bail!("it is a folder, not a file"),
            Ok(metadata) if !metadata.is_file() => stream(File::options().write(true).open(path)),
            Ok(_) if is_descriptor(path) => stream(File::options().append(true).open(path)),
            // The name is first used when all the work is done, which is too late to learn that it is too long.
            Err(error) if error.kind() == ErrorKind::InvalidFilename => Err(error).context("cannot create it"),
            _ if path.symlink_metadata().is_ok() && !force => bail!("it exists; add `--force` to replace it"),
            _ => {
                let create = || Staged::create(resolve(path)?, secret, force);
                create().map(Self::File).context("cannot create it")
            }
        }
    }
}

/// Makes the outputs appear. What is most likely to fail comes first: flushing the files to disk, then feeding the
/// streams. Only naming the files is left after that.
pub fn commit(outputs: impl IntoIterator<Item = Output>) -> Result<()> {
    let (mut files, mut streams) = (Vec::new(), Vec::new());
    for Output { name, pending, .. } in outputs {
        match pending {
            Pending::File(file) => files.push((name, file)),
            Pending::Stream(stream) => streams.push((name, stream)),
            Pending::Discarded => {}
        }
    }
    files.iter().try_for_each(|(name, file)| file.sync().with_context(|| cannot_write(name)))?;
    let sent = streams.iter_mut().try_for_each(|(name, stream)| stream.send().with_context(|| cannot_write(name)));
    sent.and_then(|()| staged::publish(files))
        .inspect_err(|_| streams.iter_mut().for_each(|(_, stream)| drop(stream.take_back())))
}

fn cannot_write(name: &str) -> String {
    format!("{name}: cannot write it")
}
