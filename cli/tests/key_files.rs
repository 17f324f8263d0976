//! `--format pem` and `--format der`.

mod folder;

use folder::Folder;

const KEYGEN: &str = "keygen --scheme ml-kem-512 --force --public-keys pk --secret-keys sk";
const ENCAPS: &str = "encaps --scheme ml-kem-512 --force --public-keys pk --ciphertexts ct --shared-secrets ss";
const DECAPS: &str = "decaps --scheme ml-kem-512 --secret-keys sk --ciphertexts ct --shared-secrets -";

fn with_records(format: &str, count: usize) -> Folder {
    let folder = Folder::new();
    folder.succeeds(&format!("{KEYGEN} --format {format} --count {count}"));
    folder.succeeds(&format!("{ENCAPS} --format {format}"));
    folder
}

#[test]
fn every_form_holds_the_same_keys_and_the_other_files_are_raw() {
    let folder = Folder::new();
    folder.write("coins", Vec::from_iter(0..192));
    folder.succeeds(&format!("{KEYGEN} --coins coins"));
    folder.succeeds(ENCAPS);
    let forms =
        [("", 86), (" --private-form seed", 86), (" --private-form expanded", 1660), (" --private-form BOTH", 1730)];
    for (form, bytes) in forms {
        for format in ["pem", "der"] {
            folder.succeeds(&format!("{KEYGEN} --coins coins --format {format}{form}"));
            assert_eq!(folder.succeeds(&format!("{DECAPS} --format {format}")), folder.read("ss"));
            folder.succeeds(&format!("{ENCAPS} --format {format}"));
        }
        assert_eq!(["sk", "ct", "ss"].map(|name| folder.read(name).len()), [bytes, 768, 32].map(|size| 3 * size));
    }
}

#[test]
fn one_key_in_pem_serves_a_batch_however_it_was_saved() {
    let folder = with_records("pem", 1);
    folder.succeeds(&format!("{ENCAPS} --format pem --count 5"));
    let text = format!("\u{feff}My key:\n{}\n", String::from_utf8(folder.read("sk")).unwrap()).replace('\n', "\r\n");
    for file in [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()] {
        folder.write("sk", file);
        folder.fails(DECAPS, &["--format pem"]);
        assert_eq!(folder.succeeds(&format!("{DECAPS} --format pem")), folder.read("ss"));
    }
}

/// So many keys make a file of whole raw records, which nothing but its looks gives away.
#[test]
fn a_key_file_without_its_flag_names_the_flag() {
    for (format, count) in [("pem", 1), ("der", 1), ("pem", 816), ("der", 816)] {
        let folder = with_records(format, count);
        for flag in ["", " --format hex", if format == "pem" { " --format der" } else { " --format pem" }] {
            folder.fails(&format!("{ENCAPS}{flag}"), &["pk: ", &format!("--format {format}")]);
            folder.fails(&format!("{DECAPS}{flag}"), &["sk: ", &format!("--format {format}")]);
        }
    }
}

#[test]
fn other_mistakes_are_named() {
    let folder = with_records("pem", 2);
    folder.fails("keygen --scheme saber --format pem --public-keys a --secret-keys b", &["saber", "only ML-KEM"]);
    folder.fails(&format!("{KEYGEN} --private-form both"), &["--private-form needs"]);
    folder.fails(&format!("{ENCAPS} --format pem").replace("512", "768"), &["pk: key 1, from line 1", "ml-kem-512"]);
    folder.fails(&format!("{DECAPS} --format pem").replace(" sk", " pk"), &["pk: ", "no PRIVATE KEY", "PUBLIC KEY"]);
    folder.write("ct", "0123456789abcdef".repeat(96));
    folder.fails(&format!("{DECAPS} --format pem"), &["ct: ", "must be raw"]);
    folder.write("sk", &folder.read("sk")[..250]);
    folder.fails(&format!("{DECAPS} --format pem"), &["sk: key 2, from line 5", "no END"]);
}

#[test]
fn a_private_key_serves_as_its_public_key() {
    let folder = with_records("pem", 2);
    folder.succeeds(&format!("{ENCAPS} --format pem").replace(" pk", " sk"));
    assert_eq!(folder.succeeds(&format!("{DECAPS} --format pem")), folder.read("ss"));
}

#[test]
fn frodokem_makes_a_round_trip_through_key_files() {
    let (folder, line) =
        (Folder::new(), |command: &str| format!("{command} --format pem").replace("ml-kem-512", "frodokem-976-shake"));
    folder.succeeds(&line(KEYGEN));
    folder.succeeds(&line(ENCAPS));
    assert_eq!(folder.succeeds(&line(DECAPS)), folder.read("ss"));
    folder.fails(&format!("{} --private-form seed", line(KEYGEN)), &["--private-form", "only the expanded form"]);
}

#[test]
fn keys_in_two_encodings_are_not_taken_for_one() {
    let folder = with_records("pem", 2);
    let text = String::from_utf8(folder.read("sk")).unwrap();
    let halves = [&text[..text.len() / 2], &text[text.len() / 2..]];
    let saved = |text: &str| {
        let marked = format!("\u{feff}{text}");
        let in_utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect::<Vec<_>>();
        [text.into(), in_utf16(u16::to_le_bytes), in_utf16(u16::to_be_bytes)]
    };
    for (first, second) in (0..3).flat_map(|first| (0..3).map(move |second| (first, second))) {
        folder.write("sk", [&saved(halves[0])[first][..], &saved(halves[1])[second]].concat());
        if first == second {
            assert_eq!(folder.succeeds(&format!("{DECAPS} --format pem")), folder.read("ss"));
        } else {
            folder.fails(&format!("{DECAPS} --format pem"), &["sk: key 2", "UTF-16"]);
        }
    }
}
