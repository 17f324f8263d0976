//! The command line's records in hexadecimal.

use tensorkem::AnyScheme;

use crate::choices::Choices;
use crate::chopped::Cuts;
use crate::private::contents::{Contents, Expected};
use crate::private::hex::HexRecords;

/// The most white space that a valid file here has around a line.
const MOST_SPACES: usize = 4;

/// The most digits on a line of wrapped text.
const WIDEST_WRAPPING: usize = 512;

/// Records come back however they were spelled. Any text, cut in any way, is read as the twin reads it.
pub fn check(bytes: &[u8]) {
    let choices = &mut Choices(bytes);
    let expected = Expected {
        scheme: choices.one_of(AnyScheme::all()),
        contents: choices.one_of([Contents::EncapsCoins, Contents::Seeds]),
    };
    let (longest_line, cuts) = (3 * expected.record_bytes() + MOST_SPACES, Cuts::any(choices));
    let records = choices.some(5, |choices| choices.filler(expected.record_bytes()));
    let file = spell(&records, choices);
    assert_eq!(read(&file, expected, longest_line, &cuts), Ok(records.concat()));

    for file in [&choices.damage(&file, &[b"\n", b"\r", b"\r\n", b" ", b":", b"0", b"g", b"\x0b", b"\0"]), bytes] {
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
    let (separator, mut text) = (choices.one_of(["", ":", " "]), String::new());
    let length = records.first().map_or(1, Vec::len);
    let width = if choices.flag() { length } else { 1 + choices.below(length.min(WIDEST_WRAPPING / 2)) };
    // Each record starts a line, or else they run on as in `xxd -p`.
    let runs = if choices.flag() { records.to_vec() } else { vec![records.concat()] };
    for line in runs.iter().flat_map(|run| run.chunks(width)) {
        text += &choices.some(2, |choices| [space(choices), line_end(choices)].concat()).concat();
        let digits =
            choices.in_any_case(&Vec::from_iter(line.iter().map(|byte| format!("{byte:02x}"))).join(separator));
        text.extend([space(choices), &digits, space(choices), line_end(choices)]);
    }
    if choices.flag() { text.trim_end().into() } else { text.into() }
}

fn read(file: &[u8], expected: Expected, longest_line: usize, cuts: &Cuts) -> Result<Vec<u8>, String> {
    let (mut lines, mut records) = (HexRecords::new(cuts.stream(file), expected, longest_line), Vec::new());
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
    let (wanted, mut digits, mut run, mut last_line) = (2 * record_bytes, String::new(), Vec::new(), 0);
    let refuse = |digits: &str, line: usize, cause: &str| {
        Err(format!("record {}, on line {line}: {cause}", digits.len() / wanted + 1))
    };
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let trimmed = line.trim_ascii();
        let has_separators = trimmed.find([':', ' ']) == Some(2);
        let is_gap = |position: usize| has_separators && position % 3 == 2;
        let is_stray =
            |&(at, found): &(usize, char)| !if is_gap(at) { ": ".contains(found) } else { found.is_ascii_hexdigit() };
        if line.len() > longest_line {
            return refuse(&digits, number, &format!("the line is longer than {longest_line} bytes"));
        } else if trimmed.is_empty() {
            continue;
        } else if let Some((position, stray)) = trimmed.char_indices().find(is_stray) {
            let column = line.find(trimmed).unwrap() + position + 1;
            let is_shown = !is_gap(position) && (stray == '\t' || !stray.is_control());
            let shown = if is_shown { format!("`{}` at ", stray.escape_default()) } else { String::new() };
            return refuse(&digits, number, &format!("{shown}column {column} "));
        }
        // `run` has the widths of the lines since one ended with a record.
        let more = trimmed.replace([':', ' '], "");
        let (count, fills_record) = (more.len(), digits.len() % wanted + more.len() == wanted);
        match run.last() {
            None if count > wanted || (count < wanted && count > WIDEST_WRAPPING) => {
                return refuse(&digits, number, &format!("it has {count} hex digits"));
            }
            Some(&width) if count > width || (count < width && !fills_record) => {
                return refuse(&digits, number, &format!("the line has {count} hex digits"));
            }
            _ if fills_record => run.clear(),
            _ => run.push(count),
        }
        (digits, last_line) = (digits + &more, number);
    }
    if !run.is_empty() {
        return refuse(&digits, last_line, &format!("it has {} hex digits", digits.len() % wanted));
    }
    Ok((0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect())
}
