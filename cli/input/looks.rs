//! What a file looks like, so that a message can name the flag that was left out. It is never read by its looks.
//!
//! The bytes may be secret, so each test looks at all of them, and at each in the same way.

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

/// In either letter case, and in UTF-8 or UTF-16.
pub fn like_pem(head: &[u8]) -> bool {
    let lower_case = |(first, step)| head.iter().skip(first).step_by(step).map(|byte| byte | 0x20);
    [(0, 1), (0, 2), (1, 2)].into_iter().fold(false, |found, units| found | holds(lower_case(units), b"-----begin "))
}

/// A key names its algorithm near its start, and ML-KEM's three identifiers differ only in a last byte.
pub fn like_der(head: &[u8]) -> bool {
    holds(head.iter().copied().take(20), b"\x06\x09\x60\x86\x48\x01\x65\x03\x04\x04")
}

/// `mark` has fewer than 16 bytes.
fn holds(bytes: impl Iterator<Item = u8>, mark: &[u8]) -> bool {
    let slide = |window: u128, byte: u8| (window << 8 | u128::from(byte)) & ((1 << (8 * mark.len())) - 1);
    let wanted = mark.iter().copied().fold(0, slide);
    bytes.fold((0, false), |(window, found), byte| (slide(window, byte), found | (slide(window, byte) == wanted))).1
}
