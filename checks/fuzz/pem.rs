//! Key files in PEM.

use base64ct::{Base64, Encoding};
use tensorkem::Error;
use tensorkem::key_files::Encoding::Pem;

use crate::choices::Choices;
use crate::chopped::Cuts;
use crate::keys::{Key, Wanted, assert_agree};

const LINE_ENDS: [&str; 3] = ["\n", "\r\n", "\r"];
const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";

/// The reader takes text in pieces of this length, so a line end or a boundary may lie across two.
const PIECE: usize = 1 << 17;

/// Keys come back however they were saved, a bad one is blamed by its line, and no damaged byte makes one go missing.
/// Any text, cut in any way, is read the same with CR for LF, and as the twin reads it if it is tidy enough for that.
pub fn check(bytes: &[u8]) {
    let choices = &mut Choices(bytes);
    let (wanted, cuts) = (Wanted::any(choices), Cuts::any(choices));
    let read = |file: &[u8]| wanted.read(Pem, file, &cuts);
    let (keys, line_end) = (wanted.any_keys(Pem, choices), choices.one_of(LINE_ENDS));
    let saved = keys.iter().map(|key| respell(key, choices)).collect::<String>().replace('\n', line_end);
    assert_eq!(read(saved.as_bytes()), Ok(keys.iter().map(|key| key.bytes.clone()).collect()));

    let blank_lines = if choices.below(16) == 1 { PIECE / line_end.len() - choices.below(4) } else { 0 };
    let before = format!("{saved}{}{}", choices.one_of(["", " "]), line_end.repeat(blank_lines));
    let label = if wanted.is_secret { "PRIVATE KEY" } else { "PUBLIC KEY" };
    let blamed = read(format!("{before}-----BEGIN {label}-----#-----END {label}-----").as_bytes());
    let place = (keys.len(), Some(before.matches(line_end).count() + 1));
    assert!(
        matches!(blamed, Err(Error::KeyFile { index, line, .. }) if (index, line) == place),
        "{blamed:?}, {place:?}"
    );

    let mut slipped = saved.into_bytes();
    let place = choices.place(slipped.len() - 1);
    slipped.splice(place..=place, choices.some(1, Choices::byte));
    assert!(read(&slipped).ok().is_none_or(|found| found.len() == keys.len()), "a key went missing");

    let tidy = keys.iter().map(|key| &key.file[..]).collect::<Vec<_>>().concat();
    for file in [&choices.damage(&tidy, &[b"-", b"-----", b"\n", b"=", b"AAAA", CERTIFICATE.as_bytes()]), bytes] {
        let outcome = read(file);
        if !file.contains(&b'\r') {
            assert_eq!(
                read(&Vec::from_iter(file.iter().map(|&byte| if byte == b'\n' { b'\r' } else { byte }))),
                outcome
            );
        }
        if let Some(documents) = twin(file, label) {
            let opinion = |mut der: &[u8]| wanted.take_key(&mut der).filter(|_| der.is_empty());
            assert_agree(outcome, documents.iter().map(|der| opinion(der)).collect());
        }
    }
}

/// The key's block with other wrapping, indentation and letter case, after some other text.
fn respell(key: &Key, choices: &mut Choices) -> String {
    let lines: Vec<&str> = str::from_utf8(&key.file).unwrap().lines().collect();
    let [begin, digits @ .., end] = &lines[..] else { panic!("a block has two boundaries") };
    let (digits, line_break) = (digits.concat(), choices.one_of(["\n", "", " \n\t", "\n\n"]));
    let wrapped =
        digits.as_bytes().chunks(choices.one_of([64, 76, 1, 1 << 13])).map(|line| str::from_utf8(line).unwrap());
    let other = choices.one_of(["", "My key:\n", "--- Schlüssel ---\n", "----------\n", CERTIFICATE]);
    let [begin, end] = [begin, end].map(|boundary| choices.in_any_case(boundary));
    [other, &begin].into_iter().chain(wrapped).chain([&*end, ""]).collect::<Vec<_>>().join(line_break)
}

/// The documents with this label, if the file is nothing but blocks of Base64 with their boundaries on lines of their
/// own.
fn twin(file: &[u8], label: &str) -> Option<Vec<Vec<u8>>> {
    let mut lines = str::from_utf8(file).ok().filter(|text| text.len() < PIECE)?.lines();
    let mut documents = Vec::new();
    while let Some(begin) = lines.next() {
        let found = [label, "CERTIFICATE"].into_iter().find(|label| begin == format!("-----BEGIN {label}-----"))?;
        let length = lines.clone().position(|line| line == format!("-----END {found}-----"))?;
        let document = Base64::decode_vec(&lines.by_ref().take(length).collect::<String>()).ok()?;
        lines.next();
        documents.extend((found == label).then_some(document));
    }
    Some(documents)
}
