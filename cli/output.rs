//! Writing records so that the outputs appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;
use tensorkem::kind::Kind;
use tensorkem::{AnyScheme, Batch};
use zeroize::Zeroizing;

use crate::arguments::{Common, Format};
use crate::paths::{is_discarded, is_standard, resolve};
use crate::signals::{remove_temporaries_on_signal, temporaries};

/// Output for a stream stays in memory up to this size, so that a few secrets never touch the disk.
const HELD_BYTES: usize = 16 << 20;

/// Records on their way to one output. Dropped without [`commit`], it leaves nothing.
pub struct Output {
    name: String,
    is_hex: bool,
    pending: Pending,
}

enum Pending {
    /// Beside its destination, to be renamed.
    File {
        temporary: NamedTempFile,
        path: PathBuf,
        replace: bool,
    },
    /// What a pipe or a device has been sent cannot be taken back, so it waits in memory, and then in a file with no name.
    Stream {
        held: Zeroizing<Vec<u8>>,
        spool: Option<File>,
        sink: Box<dyn Write>,
    },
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
        let name = if is_standard(path) { "standard output".to_owned() } else { path.display().to_string() };
        let pending = Pending::new(path, secret, force).with_context(|| name.clone())?;
        Ok(Self { name, is_hex, pending })
    }

    pub fn write<K: Kind>(&mut self, batch: &Batch<AnyScheme, K>) -> Result<()> {
        if self.is_hex { self.write_bytes(&hex_lines(batch)?) } else { self.write_bytes(batch.as_bytes()) }
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.pending.write(bytes).with_context(|| format!("{}: cannot write it", self.name))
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
        let stream =
            |sink| Ok(Self::Stream { held: Zeroizing::new(Vec::with_capacity(HELD_BYTES)), spool: None, sink });
        match fs::metadata(path) {
            _ if is_standard(path) => return stream(Box::new(io::stdout())),
            _ if is_discarded(path) => return Ok(Self::Discarded),
            _ if path.to_string_lossy().ends_with(std::path::is_separator) => bail!("it names a folder, not a file"),
            Ok(metadata) if metadata.is_dir() => bail!("it is a folder, not a file"),
            Ok(metadata) if !metadata.is_file() => {
                return stream(Box::new(File::options().write(true).open(path).context("cannot open it")?));
            }
            _ if path.symlink_metadata().is_ok() && !force => bail!("it exists; add `--force` to replace it"),
            _ => {}
        }
        let path = resolve(path).context("cannot create it")?;
        let mut temporaries = temporaries();
        if temporaries.is_empty() {
            remove_temporaries_on_signal()?;
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if secret { 0o600 } else { 0o666 }));
        let temporary =
            builder.prefix(".tensorkem-").tempfile_in(path.parent().unwrap_or(&path)).context("cannot create it")?;
        temporaries.push(temporary.path().to_owned());
        Ok(Self::File { temporary, path, replace: force })
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::File { temporary, .. } => temporary.as_file().write_all(bytes),
            Self::Stream { spool: Some(spool), .. } => spool.write_all(bytes),
            Self::Stream { held, .. } if held.len() + bytes.len() <= HELD_BYTES => held.write_all(bytes),
            Self::Stream { spool, .. } => spool.insert(tempfile::tempfile()?).write_all(bytes),
            Self::Discarded => Ok(()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::File { temporary, .. } => temporary.as_file().sync_all(),
            Self::Stream { held, spool, sink } => {
                sink.write_all(held)?;
                if let Some(spool) = spool {
                    spool.rewind()?;
                    io::copy(spool, sink)?;
                }
                sink.flush()
            }
            Self::Discarded => Ok(()),
        }
    }
}

/// Makes the outputs appear. What is most likely to fail comes first: flushing the files to disk, then feeding the
/// streams. Only renames are left after that.
pub fn commit(outputs: impl IntoIterator<Item = Output>) -> Result<()> {
    let mut outputs: Vec<Output> = outputs.into_iter().collect();
    outputs.sort_by_key(|output| matches!(output.pending, Pending::Stream { .. }));
    for Output { name, pending, .. } in &mut outputs {
        pending.flush().with_context(|| format!("{name}: cannot write it"))?;
    }
    let (mut created, _uninterrupted) = (Vec::new(), temporaries());
    for Output { name, pending, .. } in outputs {
        let Pending::File { temporary, path, replace } = pending else { continue };
        let is_new = !path.exists();
        if let Err(failure) = if replace { temporary.persist(&path) } else { temporary.persist_noclobber(&path) } {
            created.iter().for_each(|path| drop(fs::remove_file(path)));
            return Err(failure.error).with_context(|| format!("{name}: cannot create it"));
        }
        created.extend(is_new.then_some(path));
    }
    Ok(())
}
