//! Cuts DER documents, which lie end to end, out of a stream.

use std::io::{BufRead, Read};

use zeroize::Zeroizing;

use super::Reason;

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
    let (header, length) = match next()? {
        short @ ..=0x7f => (vec![tag, short], short.into()),
        0x81 => next().map(|low| (vec![tag, 0x81, low], low.into()))?,
        0x82 => {
            next().and_then(|high| next().map(|low| (vec![tag, 0x82, high, low], u16::from_be_bytes([high, low]))))?
        }
        _ => return Err("its length is not that of a key in DER".to_owned()),
    };
    let mut document = Zeroizing::new(vec![0; header.len() + usize::from(length)]);
    let (start, rest) = document.split_at_mut(header.len());
    start.copy_from_slice(&header);
    stream.read_exact(rest).map_err(|error| match error.kind() {
        std::io::ErrorKind::UnexpectedEof => CUT_SHORT.to_owned(),
        _ => format!("cannot read it: {error}"),
    })?;
    Ok(Some(document))
}

const CUT_SHORT: &str = "the file ends in the middle of it";
