//! Cuts DER documents, which lie end to end, out of a stream.

use std::io::{BufRead, Read};

use zeroize::Zeroizing;

use super::Reason;
use super::document::LONGEST;

const SEQUENCE: u8 = 0x30;

/// The next document, or `None` at the end. Line ends that an editor or a shell added between them are skipped.
pub fn next_document(stream: &mut impl BufRead) -> Result<Option<Zeroizing<Vec<u8>>>, Reason> {
    let mut bytes = stream.by_ref().bytes().map(|byte| byte.map_err(|error| format!("cannot read it: {error}")));
    let Some(tag) = bytes.find(|byte| !byte.as_ref().is_ok_and(u8::is_ascii_whitespace)).transpose()? else {
        return Ok(None);
    };
    if tag != SEQUENCE {
        return Err("it does not start as a key in DER does".to_owned());
    }
    let mut next = || bytes.next().unwrap_or_else(|| Err(CUT_SHORT.to_owned()));
    let mut header = vec![tag, next()?];
    let length = match header[1] {
        short @ ..=0x7f => Some(short.into()),
        long @ 0x81..=0x83 => {
            (0x80..long).try_for_each(|_| next().map(|byte| header.push(byte)))?;
            Some(header[2..].iter().fold(0, |length, &byte| length << 8 | usize::from(byte)))
        }
        _ => None,
    };
    let length = length.filter(|&length| length <= LONGEST).ok_or("its length is not that of a key in DER")?;
    let mut document = Zeroizing::new(vec![0; header.len() + length]);
    let (start, rest) = document.split_at_mut(header.len());
    start.copy_from_slice(&header);
    stream.read_exact(rest).map_err(|error| match error.kind() {
        std::io::ErrorKind::UnexpectedEof => CUT_SHORT.to_owned(),
        _ => format!("cannot read it: {error}"),
    })?;
    Ok(Some(document))
}

const CUT_SHORT: &str = "the file ends in the middle of it";
