//! What a file looks like, so that a message can name the flag that was left out. It is never read by its looks.
//!
//! The bytes may be secret, so each test looks at all of them, and at each in the same way.

use subtle::{Choice, ConstantTimeEq};

/// How much of a file is looked at.
pub const HEAD_BYTES: usize = 1 << 16;

pub fn like_hex(head: &[u8]) -> bool {
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    let (is_text, varies) = text.iter().fold((true, false), |(is_text, varies), &byte| {
        let among = |byte: u8, first: u8, count: u8| byte.wrapping_sub(first) < count;
        let is_fit = among(byte, b'0', 10) | among(byte | 0x20, b'a', 6) | among(byte, b'\t', 5) | (byte == b' ');
        (is_text & is_fit, varies | (byte != text[0]))
    });
    // One repeated byte is more likely a filler that a test chose.
    is_text & varies
}

pub fn like_pem(head: &[u8]) -> bool {
    holds(head, b"-----BEGIN ")
}

/// A key names its algorithm near its start, and ML-KEM's three identifiers differ only in a last byte.
pub fn like_der(head: &[u8]) -> bool {
    holds(&head[..head.len().min(20)], b"\x06\x09\x60\x86\x48\x01\x65\x03\x04\x04")
}

fn holds(bytes: &[u8], mark: &[u8]) -> bool {
    bytes.windows(mark.len()).fold(Choice::from(0), |found, window| found | window.ct_eq(mark)).into()
}
