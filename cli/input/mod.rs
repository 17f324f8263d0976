//! Reading records from a file or a pipe, a batch at a time.

mod contents;
mod hex;
mod looks;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tensorkem::key_files::{Encoding, Reader};
use tensorkem::{AnyScheme, Engine};
use zeroize::Zeroizing;

pub use self::contents::Contents;
use self::contents::Expected;
use self::hex::HexLines;
use crate::arguments::{Common, Format};
use crate::paths::{Standard, is_standard};

/// Longer than any record in hex, so that a wrong scheme is reported as such.
const LONGEST_HEX_LINE: usize = 1 << 20;

/// Records in a batch: as many as keep the longest kind to 64 MiB, and at least two, so that a lone key is recognised.
pub fn batch_len(scheme: AnyScheme) -> usize {
    let sizes = scheme.sizes();
    ((64 << 20) / sizes.secret_key.max(sizes.ciphertext)).max(2)
}

/// A file, and the batch of it that was read last.
pub struct Input {
    pub name: String,
    /// The number of records, once it is known.
    pub total: Option<usize>,
    expected: Expected,
    decoder: Decoder,
    batch: Zeroizing<Vec<u8>>,
    /// Records before this batch.
    earlier: usize,
}

enum Decoder {
    /// With what to say if it is in truth hex.
    Raw(Box<dyn Read>, Option<&'static str>),
    Hex(HexLines),
    Keys(Box<Reader<AnyScheme, Box<dyn BufRead>>>, Engine),
}

impl Input {
    /// Opens the file and reads its first batch. `engine` expands keys that are stored as seeds.
    pub fn open(path: &Path, contents: Contents, common: &Common, engine: &Engine) -> Result<Self> {
        let name = Standard::Input.name_of(path);
        let expected = Expected { scheme: common.scheme, contents };
        let (stream, size) = open_stream(path).with_context(|| format!("{name}: cannot open it"))?;
        let decoder = Decoder::new(stream, expected, common.format, engine).with_context(|| name.clone())?;
        // The batch never outgrows this, so no reallocation leaves a copy of a secret behind.
        let batch = Zeroizing::new(Vec::with_capacity(batch_len(common.scheme) * expected.record_bytes()));
        let mut input = Self { name, total: None, expected, decoder, batch, earlier: 0 };
        input.advance()?;
        if let Decoder::Raw(_, hex_hint) = input.decoder {
            if let (Some(size), None) = (size, input.total) {
                input.total = Some(whole_records(size, expected, hex_hint).with_context(|| input.name.clone())?);
            }
            if let Some(hint) = hex_hint.filter(|_| contents.is_never_text()) {
                bail!("{}: it holds text, not raw {}; {hint}", input.name, contents.plural());
            }
        }
        Ok(input)
    }

    pub fn contents(&self) -> Contents {
        self.expected.contents
    }

    pub fn batch(&self) -> &[u8] {
        &self.batch
    }

    /// Records in the batch.
    pub fn len(&self) -> usize {
        self.batch.len() / self.expected.record_bytes()
    }

    /// Reads the next batch, which is empty at the end.
    pub fn advance(&mut self) -> Result<()> {
        self.earlier += self.len();
        self.batch.clear();
        if self.total != Some(self.earlier) {
            self.read().with_context(|| self.name.clone())?;
            if self.len() < batch_len(self.expected.scheme) {
                self.total = Some(self.earlier + self.len());
            }
        }
        Ok(())
    }

    /// Names record `index` of the batch for a message.
    pub fn locate(&self, index: usize) -> String {
        format!("{}: record {}", self.name, self.earlier + index + 1)
    }

    fn read(&mut self) -> Result<()> {
        let Self { expected, batch, earlier, .. } = self;
        let (most, record_bytes) = (batch_len(expected.scheme), expected.record_bytes());
        match &mut self.decoder {
            Decoder::Raw(stream, hex_hint) => {
                stream.take((most * record_bytes) as u64).read_to_end(batch).context("cannot read it")?;
                whole_records(*earlier * record_bytes + batch.len(), *expected, *hex_hint)?;
            }
            Decoder::Hex(lines) => lines.read(most, batch)?,
            Decoder::Keys(reader, engine) if expected.contents == Contents::SecretKeys => {
                batch.extend_from_slice(reader.secret_keys(engine, most)?.as_bytes());
            }
            Decoder::Keys(reader, _) => batch.extend_from_slice(reader.public_keys(most)?.as_bytes()),
        }
        if *earlier == 0 && batch.is_empty() {
            bail!("it is empty, and should hold {expected}");
        }
        Ok(())
    }
}

/// The stream, and its size if it is a plain file.
fn open_stream(path: &Path) -> io::Result<(Box<dyn Read>, Option<usize>)> {
    if is_standard(path) {
        return Ok((Box::new(Standard::Input.open()?), None));
    }
    let file = File::open(path)?;
    let size = file.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len() as usize);
    Ok((Box::new(file), size))
}

impl Decoder {
    fn new(mut stream: Box<dyn Read>, expected: Expected, flag: Format, engine: &Engine) -> Result<Self> {
        let mut head = Zeroizing::new(Vec::with_capacity(looks::HEAD_BYTES));
        stream.by_ref().take(looks::HEAD_BYTES as u64).read_to_end(&mut head).context("cannot read it")?;
        let (is_keys, is_hex) = (expected.contents.is_keys(), looks::like_hex(&head));
        let format = flag.of_file(is_keys);
        if is_keys && format != Format::Pem && looks::like_pem(&head) {
            bail!("it is in PEM; use `--format pem`");
        } else if is_keys && format != Format::Der && looks::like_der(&head) {
            bail!("it is in DER; use `--format der`");
        }
        let stream = Box::new(Cursor::new(head).chain(stream));
        let as_text = |stream| Box::new(BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(stream)));
        let keys = |encoding, stream: Box<dyn BufRead>| {
            Ok(Self::Keys(Box::new(Reader::new(expected.scheme, encoding, stream)?), engine.clone()))
        };
        match format {
            Format::Raw if flag == Format::Raw => Ok(Self::Raw(stream, is_hex.then_some("add `--format hex`"))),
            Format::Raw => Ok(Self::Raw(stream, is_hex.then_some("beside keys in PEM or DER, it must be raw"))),
            Format::Hex => Ok(Self::Hex(HexLines::new(as_text(stream), expected, LONGEST_HEX_LINE))),
            Format::Pem => keys(Encoding::Pem, as_text(stream)),
            Format::Der => keys(Encoding::Der, Box::new(BufReader::new(stream))),
        }
    }
}

fn whole_records(bytes: usize, expected: Expected, hex_hint: Option<&str>) -> Result<usize> {
    let (whole, rest) = (bytes / expected.record_bytes(), bytes % expected.record_bytes());
    if rest == 0 {
        return Ok(whole);
    }
    let hint = match hex_hint {
        Some(hint) => format!("it looks like text: {hint}"),
        None => format!("the whole {bytes} bytes would fit {}", expected.fitting(|size| bytes.is_multiple_of(size))),
    };
    bail!("record {} has only {rest} bytes, but expected {expected}; {hint}", whole + 1)
}
