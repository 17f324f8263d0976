//! The guesses at what a file is, by which text is refused as raw records and a message names the `--format`.

use tensorkem::key_files::Encoding;
use tensorkem::looks_like;

use crate::choices::Choices;
use crate::keys::Wanted;
use crate::private::looks::Looks;

/// Each kind of file is known for what it is, and the branch-free test for text agrees with a plain one.
pub fn check(bytes: &[u8]) {
    let choices = &mut Choices(bytes);
    let wanted = Wanted::any(choices);
    let [pem, der] = [Encoding::Pem, Encoding::Der].map(|encoding| wanted.any_key(encoding, choices));
    let pem = String::from_utf8(pem.file).unwrap();
    let (separator, digits) = (choices.one_of(["", ":", " "]), der.file.iter().map(|byte| format!("{byte:02X}")));
    let texts = [
        (digits.collect::<Vec<_>>().join(separator) + "\r\n", Looks::Hex),
        (pem.lines().filter(|line| !line.starts_with('-')).collect(), Looks::OtherText),
        (pem, Looks::Pem),
    ];
    let (text, kind) = choices.one_of(texts);
    let text = choices.one_of(["", "\u{feff}"]).to_owned() + &text;
    let in_utf16 = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    let saved = choices.one_of([in_utf16(u16::to_le_bytes), in_utf16(u16::to_be_bytes), text.clone().into_bytes()]);
    let (file, kind) = choices.one_of([(saved, kind), (der.file, Looks::Der), (der.bytes, Looks::Raw)]);
    assert_eq!(Looks::of(&file), kind);

    for file in [&choices.damage(&file, &[b"-", b"\0", b"\x0b", b"g", b"\x7f"]), bytes] {
        assert_eq!(looks_like::text(file), is_text(file));
        assert!(Looks::of(file) != Looks::Der || file[0] == 0x30);
    }
}

fn is_text(file: &[u8]) -> bool {
    let is_printable = |byte: u8| byte.is_ascii_graphic() || b" \t\n\x0b\x0c\r".contains(&byte);
    let whole_units = &file[..file.len() & !1];
    let misfits = |zeros_at: Option<usize>| {
        let suits = |place: usize, byte: u8| if Some(place % 2) == zeros_at { byte == 0 } else { is_printable(byte) };
        whole_units.iter().enumerate().filter(|&(place, &byte)| !suits(place, byte)).count()
    };
    let marks: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];
    let marked = marks.into_iter().find(|mark| file.starts_with(mark)).map_or(0, <[u8]>::len);
    !whole_units.is_empty()
        && [None, Some(0), Some(1)]
            .into_iter()
            .any(|zeros_at| misfits(zeros_at) <= marked + file.len().saturating_sub(32) / 8)
}
