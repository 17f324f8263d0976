//! Telling text and key files from raw records, so that neither is taken for random bytes.
//!
//! The bytes may be secret. So each test looks at all of them in the same way, and only its answer is public.

use crate::runtime::reveal_whether_zero;

/// Whether `bytes` are text in 8-bit or 16-bit characters, as hex, Base64, PEM and JSON are.
///
/// They may start with a byte-order mark and, beyond the first 32 bytes, one in eight may be outside printable
/// ASCII. Random bytes pass for text once in 2^44 tries if there are 32 of them, and once in 2^66 if there are 64.
pub fn text(bytes: &[u8]) -> bool {
    !reveal_whether_zero(is_text(bytes).into())
}

/// Whether `bytes` start as a key or a certificate in DER does. Random bytes pass for one about once in 2^40 tries.
pub fn der(bytes: &[u8]) -> bool {
    const SEQUENCE: u8 = 0x30;
    /// Each kind of file has one of these in its first 24 bytes.
    const MARKS: [&[u8]; 11] = [
        // The identifiers of NIST, of PKCS, of X9.62, of ISO 18033-2, of private enterprises and of RFC 8410.
        b"\x60\x86\x48\x01\x65\x03",
        b"\x2a\x86\x48\x86\xf7\x0d",
        b"\x2a\x86\x48\xce\x3d\x02",
        b"\x28\x81\x8c\x71\x02\x02",
        b"\x2b\x06\x01\x04\x01",
        b"\x30\x05\x06\x03\x2b\x65",
        // The versions that start a certificate, an RSA key of PKCS#1 and a curve's key of SEC 1.
        b"\xa0\x03\x02\x01\x02\x02",
        b"\x02\x01\x00\x02\x82",
        b"\x02\x01\x01\x04\x20",
        b"\x02\x01\x01\x04\x30",
        b"\x02\x01\x01\x04\x42",
    ];
    let head = &bytes[..bytes.len().min(24)];
    let has = |mark: &[u8]| head.windows(mark.len()).fold(0, |found, window| found | starts_with(window, mark));
    let is_sequence = head.first().map_or(0, |tag| is_zero(tag ^ SEQUENCE));
    !reveal_whether_zero((is_sequence & MARKS.into_iter().fold(0, |found, mark| found | has(mark))).into())
}

/// Whether any of the `pieces` is [`text`].
pub(crate) fn any_text<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> bool {
    !reveal_whether_zero(pieces.fold(0, |found, piece| found | is_text(piece)).into())
}

/// One if it is, and else zero, like the functions below.
fn is_text(bytes: &[u8]) -> u8 {
    let is_printable = |byte: u8| is_below(byte.wrapping_sub(b' '), 95) | is_below(byte.wrapping_sub(b'\t'), 5);
    let (pairs, _) = bytes.as_chunks::<2>();
    // The bytes that suit 8-bit characters, little-endian ones and big-endian ones.
    let suiting = pairs.iter().fold([0usize; 3], |counts, &[first, second]| {
        let [even, odd] = [first, second].map(is_printable);
        let more = [even + odd, even + is_zero(second), is_zero(first) + odd];
        std::array::from_fn(|form| counts[form] + usize::from(more[form]))
    });
    let marks: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];
    let marked = marks.into_iter().fold(0, |length, mark| length + mark.len() * usize::from(starts_with(bytes, mark)));
    let needed = (2 * pairs.len() - bytes.len().saturating_sub(32) / 8).max(1);
    suiting
        .into_iter()
        .fold(0, |found, count| found | ((needed - 1).wrapping_sub(count + marked) >> (usize::BITS - 1)) as u8)
}

fn starts_with(bytes: &[u8], mark: &[u8]) -> u8 {
    bytes.get(..mark.len()).map_or(0, |start| is_zero(start.iter().zip(mark).fold(0, |bits, (a, b)| bits | (a ^ b))))
}

fn is_below(byte: u8, bound: u8) -> u8 {
    (u16::from(byte).wrapping_sub(bound.into()) >> 15) as u8
}

fn is_zero(byte: u8) -> u8 {
    is_below(byte, 1)
}
