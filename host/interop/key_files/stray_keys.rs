//! Finding keys in what would otherwise be passed over as text between PEM blocks, as after `cat` of unlike files.

use zeroize::Zeroizing;

use super::Reason;
use super::document::Container;
use crate::data::looks_like;

/// The digits of a 64-byte seed in Base64. Every other key has more, and a SHA-256 fingerprint has fewer.
const SHORTEST_KEY: usize = 86;

/// The fewest digits on a line of a wrapped key. No word of prose is so long.
const NARROWEST_WRAPPING: usize = 32;

/// Where `text` may hold a key, or the damaged boundary of one in a `wanted` container, and why.
pub fn find_stray_key(text: &[u8], wanted: &[Container]) -> Option<(usize, Reason)> {
    let in_lines = lines(text).find_map(|(start, line)| {
        Some((start, damaged_boundary(line, wanted).or_else(|| foreign_bytes(line).map(str::to_owned))?))
    });
    let in_digits = || Some((encoded_key_at(text)?, "it may be in hex or Base64, and has no BEGIN or END".to_owned()));
    in_lines.or_else(in_digits)
}

fn damaged_boundary(line: &[u8], wanted: &[Container]) -> Option<Reason> {
    let words = ["BEGIN", "END"].into_iter().filter(|word| contains(line, word.as_bytes()));
    let mut boundaries = words.flat_map(|word| wanted.iter().map(move |kind| format!("{word} {}", kind.label())));
    let boundary = boundaries.find(|boundary| contains(line, boundary.as_bytes()))?;
    Some(format!("{boundary} needs five hyphens on each side"))
}

fn foreign_bytes(line: &[u8]) -> Option<&'static str> {
    // Some programs end a text with a zero or with Ctrl-Z, and terminals colour it with escapes.
    let is_binary = |&byte: &u8| byte < b' ' && !matches!(byte, 0 | b'\t'..=b'\r' | 0x1a | 0x1b);
    // A tenth of random bytes, read as UTF-16, fall among the characters for private use.
    let is_private_use = |letter: &char| ('\u{e000}'..='\u{f8ff}').contains(letter);
    let holds_der = |bytes: &[u8]| (0..bytes.len()).any(|at| bytes[at] == 0x30 && looks_like::der(&bytes[at..]));
    let holds_text =
        |bytes: &[u8]| contains(bytes, b"----") || has_wide_hyphens(bytes) || encoded_key_at(bytes).is_some();
    if has_wide_hyphens(line) {
        Some("it is in UTF-16 or UTF-32; save the whole file as UTF-8")
    } else if before_decoding(line, holds_text) {
        Some("it is not in the UTF-16 of the text before it; save each part of the file as UTF-8")
    } else if line.iter().any(is_binary)
        || before_decoding(line, holds_der)
        || str::from_utf8(line).is_ok_and(|text| text.chars().filter(is_private_use).count() > 1)
    {
        Some("the file holds bytes that are not text, as a raw key or one in DER does")
    } else {
        None
    }
}

fn has_wide_hyphens(bytes: &[u8]) -> bool {
    contains(bytes, b"-\0-\0-") || contains(bytes, b"-\0\0\0-")
}

/// Whether `test` holds for the bytes that `line` had, if it was decoded from UTF-16 in either byte order.
fn before_decoding(line: &[u8], test: impl Fn(&[u8]) -> bool) -> bool {
    let encoded = |to_bytes: fn(u16) -> [u8; 2]| {
        let (text, mut bytes) = (String::from_utf8_lossy(line), Zeroizing::new(Vec::with_capacity(2 * line.len())));
        // ASCII was text all along, and would give the hyphens of any ruled line.
        bytes.extend(text.encode_utf16().filter(|&unit| unit > 0x7f).flat_map(to_bytes));
        bytes
    };
    !line.is_ascii() && [u16::to_le_bytes, u16::to_be_bytes].into_iter().any(|order| test(&encoded(order)))
}

/// Where consecutive lines first have a key's worth of hex or Base64, in characters of any width.
///
/// The listing that `openssl pkey -text` adds to a block has colons between its bytes, and so is none.
fn encoded_key_at(text: &[u8]) -> Option<usize> {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() | b"+/-_=\0".contains(byte);
    let width = |word: &[u8]| word.iter().filter(|&&byte| byte != 0).count();
    let is_key_like = |word: &&[u8]| width(word) >= NARROWEST_WRAPPING && word.iter().any(u8::is_ascii_digit);
    let (mut first, mut digits) = (0, 0);
    for (start, line) in lines(text).map(|(start, line)| (start, line.trim_ascii())) {
        let continues = digits > 0 && line.iter().all(is_digit);
        match line.split(|byte| !is_digit(byte)).filter(|word| continues || is_key_like(word)).map(width).max() {
            Some(more) if digits == 0 => (first, digits) = (start, more),
            Some(more) => digits += more,
            None => digits = 0,
        }
        if digits >= SHORTEST_KEY {
            return Some(first);
        }
    }
    None
}

/// Each line, and where it starts. A CRLF has an empty line within it.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    text.split(|&byte| (byte == b'\n') | (byte == b'\r'))
        .scan(0, |next, line| Some((std::mem::replace(next, *next + line.len() + 1), line)))
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}
