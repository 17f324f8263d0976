//! Reading records from a file or a pipe, a batch at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tensorkem::{AnyScheme, Sizes};
use zeroize::Zeroizing;

use crate::arguments::{Common, Format};
use crate::paths::is_standard;

/// Longer than any record in hex, so that a wrong scheme is reported as such; a longer line is refused unread.
const LONGEST_LINE: usize = 1 << 20;

/// What a file holds.
#[derive(Clone, Copy)]
pub struct Contents {
    pub plural: &'static str,
    record_bytes: fn(Sizes) -> usize,
    /// Any bytes of the right length pass for these, so only a look at them keeps hex from being misread as raw.
    never_text: bool,
}

const fn contents(plural: &'static str, record_bytes: fn(Sizes) -> usize) -> Contents {
    Contents { plural, record_bytes, never_text: false }
}

pub const PUBLIC_KEYS: Contents = Contents { never_text: true, ..contents("public keys", |sizes| sizes.public_key) };
pub const CIPHERTEXTS: Contents = Contents { never_text: true, ..contents("ciphertexts", |sizes| sizes.ciphertext) };
pub const SECRET_KEYS: Contents = contents("secret keys", |sizes| sizes.secret_key);
pub const SEEDS: Contents = Contents { never_text: true, ..contents("seeds", |sizes| sizes.keygen_coins) };
pub const KEYGEN_COINS: Contents = contents("records of coins", |sizes| sizes.keygen_coins);
pub const ENCAPS_COINS: Contents = contents("records of coins", |sizes| sizes.encaps_coins);

/// Records in a batch: as many as keep the longest kind to 64 MiB, and at least two, so that a lone key is recognised.
pub fn batch_len(scheme: AnyScheme) -> usize {
    let sizes = scheme.sizes();
    ((64 << 20) / sizes.secret_key.max(sizes.ciphertext)).max(2)
}

/// A file, and the batch of it that was read last.
pub struct Input {
    pub name: String,
    pub contents: Contents,
    /// The number of records, once it is known.
    pub total: Option<usize>,
    scheme: AnyScheme,
    format: Format,
    reader: Box<dyn BufRead>,
    batch: Zeroizing<Vec<u8>>,
    /// Records before this batch.
    earlier: usize,
    lines_read: usize,
}

impl Input {
    /// Opens the file and reads its first batch.
    pub fn open(path: &Path, contents: Contents, common: &Common) -> Result<Self> {
        let (name, reader, size): (_, Box<dyn Read>, _) = if is_standard(path) {
            ("standard input".to_owned(), Box::new(io::stdin()), None)
        } else {
            let file = File::open(path).with_context(|| format!("{}: cannot open it", path.display()))?;
            let size =
                file.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len() as usize);
            (path.display().to_string(), Box::new(file), size)
        };
        let reader: Box<dyn BufRead> = match common.format {
            Format::Raw => Box::new(BufReader::with_capacity(0, reader)),
            Format::Hex => Box::new(BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(reader))),
        };
        let (scheme, format) = (common.scheme, common.format);
        // The batch never outgrows this, so no reallocation leaves a copy of a secret behind.
        let room = batch_len(scheme) * (contents.record_bytes)(scheme.sizes());
        let batch = Zeroizing::new(Vec::with_capacity(room));
        let mut input = Self { name, contents, total: None, scheme, format, reader, batch, earlier: 0, lines_read: 0 };
        input.advance()?;
        if let (Format::Raw, Some(size), None) = (format, size, input.total) {
            input.total = Some(input.whole_records(size).with_context(|| input.name.clone())?);
        }
        if input.batch.is_empty() {
            bail!("{}: it is empty, and should hold {}", input.name, input.expectation());
        }
        if contents.never_text && input.looks_like_hex() {
            bail!("{}: it holds text, not raw {}; add `--format hex`", input.name, contents.plural);
        }
        Ok(input)
    }

    pub fn batch(&self) -> &[u8] {
        &self.batch
    }

    /// Records in the batch.
    pub fn len(&self) -> usize {
        self.batch.len() / self.record_bytes()
    }

    /// Reads the next batch, which is empty at the end.
    pub fn advance(&mut self) -> Result<()> {
        let at_end = self.total == Some(self.earlier + self.len());
        self.earlier += self.len();
        self.batch.clear();
        if !at_end {
            let read = if self.format == Format::Raw { self.read_raw() } else { self.read_hex() };
            read.with_context(|| self.name.clone())?;
            if self.len() < batch_len(self.scheme) {
                self.total = Some(self.earlier + self.len());
            }
        }
        Ok(())
    }

    /// Names record `index` of the batch for a message.
    pub fn locate(&self, index: usize) -> String {
        format!("{}: record {}", self.name, self.earlier + index + 1)
    }

    fn read_raw(&mut self) -> Result<()> {
        let room = batch_len(self.scheme) * self.record_bytes();
        self.reader.by_ref().take(room as u64).read_to_end(&mut self.batch).context("cannot read it")?;
        self.whole_records(self.earlier * self.record_bytes() + self.batch.len()).map(drop)
    }

    fn whole_records(&self, bytes: usize) -> Result<usize> {
        let (whole, rest) = (bytes / self.record_bytes(), bytes % self.record_bytes());
        if rest == 0 {
            return Ok(whole);
        }
        let hint = if self.looks_like_hex() {
            "it looks like text: add `--format hex`".to_owned()
        } else {
            format!("the whole {bytes} bytes would fit {}", self.fitting(|size| bytes.is_multiple_of(size)))
        };
        bail!("record {} has only {rest} bytes, but expected {}; {hint}", whole + 1, self.expectation())
    }

    fn read_hex(&mut self) -> Result<()> {
        let mut line = Zeroizing::new(Vec::with_capacity(LONGEST_LINE + 1));
        while self.len() < batch_len(self.scheme) {
            line.clear();
            let mut limited = self.reader.by_ref().take(LONGEST_LINE as u64 + 1);
            if limited.read_until(b'\n', &mut line).context("cannot read it")? == 0 {
                break;
            }
            self.lines_read += 1;
            let record = self.earlier + self.len() + 1;
            self.decode(&line).with_context(|| format!("record {record}, on line {}", self.lines_read))?;
        }
        Ok(())
    }

    /// Adds a line's record to the batch, unless the line is blank. Sound digits are decoded in constant time.
    fn decode(&mut self, line: &[u8]) -> Result<()> {
        if line.len() > LONGEST_LINE {
            bail!("the line is longer than {LONGEST_LINE} bytes; put one record on each line");
        }
        let (digits, start) = (line.trim_ascii(), self.batch.len());
        if digits.len() == 2 * self.record_bytes() {
            self.batch.resize(start + digits.len() / 2, 0);
            if base16ct::mixed::decode(digits, &mut self.batch[start..]).is_ok() {
                return Ok(());
            }
        }
        match digits.iter().position(|digit| !digit.is_ascii_hexdigit()) {
            _ if digits.is_empty() => Ok(()),
            Some(position) => {
                let column = line.len() - line.trim_ascii_start().len() + position + 1;
                Err(match digits[position] {
                    b'\r' => anyhow!("a lone carriage return at column {column}; end lines with LF or CRLF"),
                    byte @ (b' '..=b'~' | b'\t') => {
                        anyhow!("`{}` at column {column} is not a hex digit", byte.escape_ascii())
                    }
                    _ => anyhow!(
                        "column {column} is not a hex digit; if the file is raw bytes, leave out `--format hex`"
                    ),
                })
            }
            None => bail!(
                "it has {} hex digits, but expected {} for {}; that would fit {}",
                digits.len(),
                2 * self.record_bytes(),
                self.expectation(),
                self.fitting(|size| 2 * size == digits.len()),
            ),
        }
    }

    fn looks_like_hex(&self) -> bool {
        let text = self.batch.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.batch);
        // Seeds are secret, so this looks at every byte, and at each in the same way.
        let (is_text, varies) = text.iter().fold((true, false), |(is_text, varies), &byte| {
            let among = |byte: u8, first: u8, count: u8| byte.wrapping_sub(first) < count;
            let is_fit = among(byte, b'0', 10) | among(byte | 0x20, b'a', 6) | among(byte, b'\t', 5) | (byte == b' ');
            (is_text & is_fit, varies | (byte != text[0]))
        });
        // One repeated byte is more likely a filler that a test chose.
        self.format == Format::Raw && (is_text & varies)
    }

    fn record_bytes(&self) -> usize {
        (self.contents.record_bytes)(self.scheme.sizes())
    }

    fn expectation(&self) -> String {
        format!("{} {} of {} bytes each", self.scheme, self.contents.plural, self.record_bytes())
    }

    /// What else the file could be: other contents for this scheme, or these contents for another.
    fn fitting(&self, fits: impl Fn(usize) -> bool) -> String {
        let other_contents = [PUBLIC_KEYS, SECRET_KEYS, CIPHERTEXTS].map(|contents| (self.scheme, contents));
        let names: Vec<String> = other_contents
            .into_iter()
            .chain(AnyScheme::all().map(|scheme| (scheme, self.contents)))
            .filter(|(scheme, contents)| fits((contents.record_bytes)(scheme.sizes())))
            .map(|(scheme, contents)| format!("{scheme} {}", contents.plural))
            .collect();
        if names.is_empty() { "no scheme".to_owned() } else { names.join(" or ") }
    }
}
