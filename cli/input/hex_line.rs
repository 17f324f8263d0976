//! One line of hex digits, which may be secret. A sound one is read in constant time.

use anyhow::{Result, bail};

use super::looks::is_hex_digit;

pub struct HexLine<'a> {
    text: &'a [u8],
    /// Whether a colon or a space follows every two digits.
    is_separated: bool,
}

impl<'a> HexLine<'a> {
    /// Fails unless the line has only digits and separators. A byte that is no text also gets the advice `if_raw`.
    pub fn check(line: &'a [u8], if_raw: &str) -> Result<Self> {
        let text = line.trim_ascii();
        // Separators stand between single bytes. Longer groups could be words in either byte order, or offsets.
        let is_separated = memchr::memchr2(b':', b' ', text) == Some(2);
        let sound = Self { text, is_separated };
        if !is_separated && text.iter().fold(true, |all, &byte| all & is_hex_digit(byte)) {
            return Ok(sound);
        }
        let is_separator = |position: usize| is_separated && position % 3 == 2;
        let suits = |position: usize| {
            if is_separator(position) { b": ".contains(&text[position]) } else { is_hex_digit(text[position]) }
        };
        let Some(position) = (0..text.len()).find(|&position| !suits(position)) else { return Ok(sound) };
        let column = line.len() - line.trim_ascii_start().len() + position + 1;
        match text[position] {
            _ if is_separator(position) => {
                bail!("column {column} should be a colon or a space, as after the other bytes")
            }
            byte @ (b' '..=b'~' | b'\t') => bail!("`{}` at column {column} is not a hex digit", byte.escape_ascii()),
            _ => bail!("column {column} is not a hex digit; {if_raw}"),
        }
    }

    pub fn digits(&self) -> usize {
        if self.is_separated { self.text.len() - self.text.len() / 3 } else { self.text.len() }
    }

    pub fn append_digits_to(&self, digits: &mut Vec<u8>) {
        if self.is_separated {
            self.text.chunks(3).for_each(|group| digits.extend(group.iter().take(2)));
        } else {
            digits.extend_from_slice(self.text);
        }
    }
}
