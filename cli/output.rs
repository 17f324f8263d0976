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

/// Records on their way to one output. Dropped without [`commit`], it leaves nothing.
pub struct Output {
    name: String,
    format: Format,
    pending: Pending,
}

enum Pending {
    /// Beside its destination, to be renamed.
    File { temporary: NamedTempFile, path: PathBuf, replace: bool },
    /// What a pipe or a device has been sent cannot be taken back, so it waits in a file that has no name.
    Stream { spool: File, sink: Box<dyn Write> },
}

impl Output {
    pub fn create<K: Kind>(path: &Path, common: &Common) -> Result<Self> {
        let name = if is_standard(path) { "standard output".to_owned() } else { path.display().to_string() };
        let pending = Pending::new(path, K::SECRET, common.force).with_context(|| name.clone())?;
        Ok(Self { name, format: common.format, pending })
    }

    pub fn write<K: Kind>(&mut self, batch: &Batch<AnyScheme, K>) -> Result<()> {
        let file = match &mut self.pending {
            Pending::File { temporary, .. } => temporary.as_file_mut(),
            Pending::Stream { spool, .. } => spool,
        };
        let written = match self.format {
            Format::Raw => file.write_all(batch.as_bytes()),
            Format::Hex => file.write_all(&hex_lines(batch)?),
        };
        written.with_context(|| format!("{}: cannot write it", self.name))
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
            |sink| Ok(Self::Stream { spool: tempfile::tempfile().context("cannot make a temporary file")?, sink });
        match fs::metadata(path) {
            _ if is_standard(path) => return stream(Box::new(io::stdout())),
            Ok(metadata) if metadata.is_dir() => bail!("it is a folder, not a file"),
            Ok(metadata) if !metadata.is_file() => {
                return stream(Box::new(File::options().write(true).open(path).context("cannot open it")?));
            }
            _ if path.symlink_metadata().is_ok() && !force => bail!("it exists; add `--force` to replace it"),
            _ => {}
        }
        let path = resolve(path).context("cannot create it")?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if secret { 0o600 } else { 0o666 }));
        let temporary =
            builder.prefix(".tensorkem-").tempfile_in(path.parent().unwrap_or(&path)).context("cannot create it")?;
        Ok(Self::File { temporary, path, replace: force })
    }
}

/// Makes the outputs appear. What is most likely to fail comes first: flushing the files to disk, then feeding the
/// streams. Only renames are left after that.
pub fn commit(outputs: impl IntoIterator<Item = Output>) -> Result<()> {
    let mut outputs: Vec<Output> = outputs.into_iter().collect();
    outputs.sort_by_key(|output| matches!(output.pending, Pending::Stream { .. }));
    for Output { name, pending, .. } in &mut outputs {
        match pending {
            Pending::File { temporary, .. } => temporary.as_file().sync_all(),
            Pending::Stream { spool, sink } => {
                spool.rewind().and_then(|()| io::copy(spool, sink)).and_then(|_| sink.flush())
            }
        }
        .with_context(|| format!("{name}: cannot write it"))?;
    }
    let mut created = Vec::new();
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

/// Refuses two flags that name one file, where that would lose data or mix it.
pub fn require_distinct(inputs: &[(&str, Option<&Path>)], outputs: &[(&str, &Path)]) -> Result<()> {
    let inputs = inputs.iter().filter_map(|&(flag, path)| Some((flag, path?, "standard input")));
    let mut seen: Vec<(&str, PathBuf)> = Vec::new();
    for (flag, path, stream) in inputs.chain(outputs.iter().map(|&(flag, path)| (flag, path, "standard output"))) {
        let identity = match resolve(path) {
            _ if is_standard(path) => stream.into(),
            Ok(resolved) if resolved != Path::new("/dev/null") => resolved,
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

fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// The path without links, of a file that need not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|error| {
        let path = std::path::absolute(path)?;
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return Err(error) };
        Ok(folder.canonicalize()?.join(name))
    })
}
