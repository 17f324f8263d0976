//! What a file looks like, so that a message can say what it is. It is never read by its looks.
//!
//! The bytes may be secret, so each test looks at all of them, and at each in the same way.

use tensorkem::looks_like;

/// How much of a file is looked at.
pub const HEAD_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Looks {
    Raw,
    Der,
    Pem,
    Hex,
    /// Such as Base64, JSON or a file of test vectors.
    OtherText,
}

impl Looks {
    pub fn of(head: &[u8]) -> Self {
        // One repeated byte is more likely a filler that a test chose.
        let varies = head.iter().fold(false, |varies, &byte| varies | (byte != head[0]));
        match () {
            () if looks_like::der(head) => Self::Der,
            () if has_pem_boundary(head) => Self::Pem,
            () if !(looks_like::text(head) & varies) => Self::Raw,
            () if is_hex(head) => Self::Hex,
            () => Self::OtherText,
        }
    }
}

pub fn is_hex_digit(byte: u8) -> bool {
    is_among(byte, b'0', 10) | is_among(byte | 0x20, b'a', 6)
}

/// Of a text in any encoding, so zeros and the bytes of a byte-order mark are passed over.
fn is_hex(text: &[u8]) -> bool {
    let is_layout = |byte: u8| is_among(byte, b'\t', 5) | (byte == b' ') | (byte == b':') | (byte as i8 <= 0);
    text.iter().fold(true, |is_hex, &byte| is_hex & (is_hex_digit(byte) | is_layout(byte)))
}

fn is_among(byte: u8, first: u8, count: u8) -> bool {
    byte.wrapping_sub(first) < count
}

/// In either letter case, and in UTF-8 or UTF-16.
fn has_pem_boundary(head: &[u8]) -> bool {
    let lower_case = |(first, step)| head.iter().skip(first).step_by(step).map(|byte| byte | 0x20);
    [(0, 1), (0, 2), (1, 2)].into_iter().fold(false, |found, units| found | holds(lower_case(units), b"-----begin "))
}

/// `mark` has fewer than 16 bytes.
fn holds(bytes: impl Iterator<Item = u8>, mark: &[u8]) -> bool {
    let slide = |window: u128, byte: u8| (window << 8 | u128::from(byte)) & ((1 << (8 * mark.len())) - 1);
    let wanted = mark.iter().copied().fold(0, slide);
    bytes.fold((0, false), |(window, found), byte| (slide(window, byte), found | (slide(window, byte) == wanted))).1
}
