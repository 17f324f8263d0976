//! Reading records from a file or a pipe, a batch at a time.

mod contents;
mod hex;
mod lines;
mod looks;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tensorkem::key_files::{Encoding, KeyPairs, Reader};
use tensorkem::{AnyScheme, Engine};
use zeroize::Zeroizing;

pub use self::contents::Contents;
use self::contents::Expected;
use self::hex::HexRecords;
use self::looks::{HEAD_BYTES, Looks};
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

/// How a file's records lie.
pub enum Layout {
    /// The file shows where each ends.
    Delimited,
    EndToEnd,
    /// Over lines of up to so many hex digits.
    Wrapped {
        width: usize,
    },
}

enum Decoder {
    Raw(Box<dyn Read>),
    Hex(Box<HexRecords>),
    Keys(Box<KeyFile>),
}

struct KeyFile {
    reader: Reader<AnyScheme, Box<dyn BufRead>>,
    engine: Engine,
    /// The batch, if it is of private keys.
    pairs: Option<KeyPairs<AnyScheme>>,
}

impl Input {
    /// Opens the file and reads its first batch. `engine` expands and checks private keys.
    pub fn open(path: &Path, contents: Contents, common: &Common, engine: &Engine) -> Result<Self> {
        let name = Standard::Input.name_of(path);
        let expected = Expected { scheme: common.scheme, contents };
        let (stream, size) = open_stream(path).with_context(|| format!("{name}: cannot open it"))?;
        let decoder = Decoder::new(stream, expected, common.format, engine).with_context(|| name.clone())?;
        // Raw and hex records never outgrow this, so no reallocation leaves a copy of a secret behind.
        let room = (batch_len(common.scheme) * expected.record_bytes()).min(size.unwrap_or(usize::MAX));
        let batch = Zeroizing::new(Vec::with_capacity(if matches!(decoder, Decoder::Keys(_)) { 0 } else { room }));
        let mut input = Self { name, total: None, expected, decoder, batch, earlier: 0 };
        input.advance()?;
        if let (Decoder::Raw(_), Some(size), None) = (&input.decoder, size, input.total) {
            input.total = Some(whole_records(size, expected).with_context(|| input.name.clone())?);
        }
        Ok(input)
    }

    /// That of the batches so far.
    pub fn layout(&self) -> Layout {
        match &self.decoder {
            Decoder::Raw(_) => Layout::EndToEnd,
            Decoder::Hex(records) => {
                records.widest_wrapping().map_or(Layout::Delimited, |width| Layout::Wrapped { width })
            }
            Decoder::Keys(_) => Layout::Delimited,
        }
    }

    /// The batch, if it is from a private-key file.
    pub fn key_pairs(&self) -> Option<&KeyPairs<AnyScheme>> {
        if let Decoder::Keys(file) = &self.decoder { file.pairs.as_ref() } else { None }
    }

    pub fn contents(&self) -> Contents {
        self.expected.contents
    }

    pub fn batch(&self) -> &[u8] {
        self.key_pairs().map_or(&self.batch, |pairs| pairs.secret_keys().as_bytes())
    }

    /// Records in the batch.
    pub fn len(&self) -> usize {
        self.batch().len() / self.expected.record_bytes()
    }

    /// Reads the next batch, which is empty at the end.
    pub fn advance(&mut self) -> Result<()> {
        self.earlier += self.len();
        self.batch.clear();
        if let Decoder::Keys(file) = &mut self.decoder {
            file.pairs = None;
        }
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
            Decoder::Raw(stream) => {
                stream.take((most * record_bytes) as u64).read_to_end(batch).context("cannot read it")?;
                whole_records(*earlier * record_bytes + batch.len(), *expected)?;
            }
            Decoder::Hex(records) => records.read(most, batch)?,
            Decoder::Keys(file) if expected.contents == Contents::SecretKeys => {
                file.pairs = Some(file.reader.key_pairs(&file.engine, most)?);
            }
            Decoder::Keys(file) => batch.extend_from_slice(file.reader.public_keys(most)?.as_bytes()),
        }
        if self.earlier == 0 && self.batch().is_empty() {
            bail!("it is empty, and should hold {}", self.expected);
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
        let mut head = Zeroizing::new(Vec::with_capacity(HEAD_BYTES));
        stream.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head).context("cannot read it")?;
        if !expected.contents.is_coins() {
            require_format(Looks::of(&head), expected.contents, flag)?;
        }
        let stream = Box::new(Cursor::new(head).chain(stream));
        let as_text = |stream| Box::new(BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(stream)));
        let keys = |encoding, stream: Box<dyn BufRead>| {
            let reader = Reader::new(expected.scheme, encoding, stream)?;
            Ok(Self::Keys(Box::new(KeyFile { reader, engine: engine.clone(), pairs: None })))
        };
        match flag.of_file(expected.contents.is_keys()) {
            Format::Raw => Ok(Self::Raw(stream)),
            Format::Hex => Ok(Self::Hex(Box::new(HexRecords::new(as_text(stream), expected, LONGEST_HEX_LINE)))),
            Format::Pem => keys(Encoding::Pem, as_text(stream)),
            Format::Der => keys(Encoding::Der, Box::new(BufReader::new(stream))),
        }
    }
}

/// Fails, and says what the file is, if it is plainly not in the format that `flag` gives it.
fn require_format(looks: Looks, contents: Contents, flag: Format) -> Result<()> {
    let (format, plural) = (flag.of_file(contents.is_keys()), contents.plural());
    let may_be_key_file = contents != Contents::Ciphertexts;
    match looks {
        Looks::Pem if may_be_key_file && format != Format::Pem => bail!("it is text in PEM; use `--format pem`"),
        Looks::Der if may_be_key_file && format != Format::Der => bail!("it is a key file in DER; use `--format der`"),
        Looks::Hex if format != flag => bail!("it holds text; beside keys in PEM or DER, it must be raw"),
        Looks::Hex if format == Format::Raw => bail!("it holds text, not raw {plural}; add `--format hex`"),
        Looks::Pem | Looks::OtherText if format == Format::Raw => {
            bail!("it holds text, not raw {plural}; Base64, JSON and the like must be converted to raw bytes or hex")
        }
        _ => Ok(()),
    }
}

fn whole_records(bytes: usize, expected: Expected) -> Result<usize> {
    let (whole, rest) = (bytes / expected.record_bytes(), bytes % expected.record_bytes());
    if rest == 0 {
        return Ok(whole);
    }
    let fitting = expected.fitting(|size| bytes.is_multiple_of(size));
    bail!(
        "record {} has only {rest} bytes, but expected {expected}; the whole {bytes} bytes would fit {fitting}",
        whole + 1
    )
}
