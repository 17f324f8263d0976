//! The command line's records in hexadecimal.

use tensorkem::AnyScheme;

use crate::choices::Choices;
use crate::chopped::Cuts;
use crate::private::contents::{Contents, Expected};
use crate::private::hex::HexLines;

/// The most white space that a valid file here has on one line.
const MOST_SPACES: usize = 4;

/// Records come back however they were spelled. Any text, cut in any way, is read as the twin reads it.
pub fn check(bytes: &[u8]) {
    let choices = &mut Choices(bytes);
    let expected = Expected {
        scheme: choices.one_of(AnyScheme::all()),
        contents: choices.one_of([Contents::EncapsCoins, Contents::Seeds]),
    };
    let (longest_line, cuts) = (2 * expected.record_bytes() + MOST_SPACES, Cuts::any(choices));
    let records = choices.some(5, |choices| choices.filler(expected.record_bytes()));
    let file = spell(&records, choices);
    assert_eq!(read(&file, expected, longest_line, &cuts), Ok(records.concat()));

    for file in [&choices.damage(&file, &[b"\n", b"\r", b"\r\n", b" ", b"0", b"g", b"\x0b", b"\0"]), bytes] {
        let outcome = read(file, expected, longest_line, &Cuts::none());
        assert_eq!(read(file, expected, longest_line, &cuts), outcome);
        match (outcome, twin(file, expected.record_bytes(), longest_line)) {
            (Err(message), Err(start)) => assert!(message.starts_with(&start), "`{message}` is not `{start}…`"),
            (outcome, twin) => assert_eq!(outcome, twin),
        }
    }
}

fn spell(records: &[Vec<u8>], choices: &mut Choices) -> Vec<u8> {
    let space = |choices: &mut Choices| choices.one_of(["", " ", "\t", "  "]);
    let line_end = |choices: &mut Choices| choices.one_of(["\n", "\r\n", "\r"]);
    let mut text = String::new();
    for record in records {
        text += &choices.some(2, |choices| [space(choices), line_end(choices)].concat()).concat();
        let digits = choices.in_any_case(&base16ct::lower::encode_string(record));
        text.extend([space(choices), &digits, space(choices), line_end(choices)]);
    }
    if choices.flag() { text.trim_end().into() } else { text.into() }
}

fn read(file: &[u8], expected: Expected, longest_line: usize, cuts: &Cuts) -> Result<Vec<u8>, String> {
    let (mut lines, mut records) = (HexLines::new(cuts.stream(file), expected, longest_line), Vec::new());
    loop {
        let (before, full) = (records.len(), cuts.batch * expected.record_bytes());
        lines.read(cuts.batch, &mut records).map_err(|error| format!("{error:#}"))?;
        if records.len() - before != full {
            assert!(records.len() - before < full, "a batch has too many records");
            return Ok(records);
        }
    }
}

/// The records, or how the message must start.
fn twin(file: &[u8], record_bytes: usize, longest_line: usize) -> Result<Vec<u8>, String> {
    let text: String = file.iter().map(|&byte| if byte.is_ascii() { char::from(byte) } else { '\0' }).collect();
    let mut records = Vec::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let refuse =
            |cause: &str| Err(format!("record {}, on line {}: {cause}", records.len() / record_bytes + 1, index + 1));
        let digits = line.trim_ascii();
        if line.len() > longest_line {
            return refuse(&format!("the line is longer than {longest_line} bytes"));
        } else if let Some((position, stray)) = digits.char_indices().find(|(_, digit)| !digit.is_ascii_hexdigit()) {
            let column = line.find(digits).unwrap() + position + 1;
            let is_shown = stray == '\t' || !stray.is_control();
            let shown = if is_shown { format!("`{}` at ", stray.escape_default()) } else { String::new() };
            return refuse(&format!("{shown}column {column} is not a hex digit"));
        } else if ![0, 2 * record_bytes].contains(&digits.len()) {
            return refuse(&format!("it has {} hex digits", digits.len()));
        }
        records.extend((0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()));
    }
    Ok(records)
}
