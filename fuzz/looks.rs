//! The command line's guesses at which `--format` was meant.

use tensorkem::key_files::Encoding;

use crate::choices::Choices;
use crate::keys::Wanted;
use crate::private::looks::{like_der, like_hex, like_pem};

/// Each kind of file is known for what it is and for nothing else, and the branch-free tests agree with plain ones.
pub fn check(bytes: &[u8]) {
    let choices = &mut Choices(bytes);
    let wanted = Wanted::any(choices);
    let [pem, der] = [Encoding::Pem, Encoding::Der].map(|encoding| wanted.any_key(encoding, choices).file);
    let hex = choices.one_of(["", "\u{feff}"]).to_owned() + &base16ct::upper::encode_string(&der) + "\r\n";
    let in_utf16 = pem.iter().flat_map(|&byte| [byte, 0]).collect();
    let files = [(hex.into(), 0), (pem, 1), (in_utf16, 1), (der, 2)];
    let (file, kind): (Vec<u8>, usize) = choices.one_of(files);
    assert_eq!(looks(&file), [0, 1, 2].map(|which| which == kind));

    for file in [&choices.damage(&file, &[b"-", b"\0", b"\x0b", b"g", b"@"]), bytes] {
        assert_eq!(looks(file), twin(file));
    }
}

fn looks(file: &[u8]) -> [bool; 3] {
    [like_hex(file), like_pem(file), like_der(file)]
}

fn twin(file: &[u8]) -> [bool; 3] {
    let has = |text: &[u8], mark: &[u8]| text.windows(mark.len()).any(|window| window == mark);
    let text = file.strip_prefix(b"\xef\xbb\xbf").unwrap_or(file);
    let is_hex = text.iter().all(|byte| byte.is_ascii_hexdigit() || b" \t\n\x0b\x0c\r".contains(byte));
    let folded = Vec::from_iter(file.iter().map(|byte| byte | 0x20));
    let every_other = |first| Vec::from_iter(folded.iter().copied().skip(first).step_by(2));
    [
        is_hex && text.windows(2).any(|pair| pair[0] != pair[1]),
        [&folded, &every_other(0), &every_other(1)].iter().any(|text| has(text, b"-----begin ")),
        has(&file[..file.len().min(20)], &[6, 9, 96, 134, 72, 1, 101, 3, 4, 4]),
    ]
}
