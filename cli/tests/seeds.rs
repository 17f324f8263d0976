//! `keygen --seeds`, which must never make keys from what a stranger can know.

mod folder;

use folder::Folder;

const FIRST: &str = "keygen --scheme ml-kem-768 --force --public-keys pk --secret-keys sk";
const AGAIN: &str = "keygen --scheme ml-kem-768 --force --public-keys new-pk --secret-keys new-sk --seeds";

fn hex(bytes: &[u8], separator: &str) -> String {
    Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))).join(separator)
}

#[test]
fn a_private_key_file_gives_exactly_its_key_pairs() {
    let folder = Folder::new();
    for format in ["pem", "der"] {
        for form in ["seed", "expanded", "both"] {
            folder.succeeds(&format!("{FIRST} --format {format} --count 3 --private-form {form}"));
            folder.succeeds(&format!("{AGAIN} sk --format {format} --private-form {form}"));
            assert_eq!([folder.read("new-pk"), folder.read("new-sk")], [folder.read("pk"), folder.read("sk")]);
            folder.fails(&format!("{AGAIN} sk --format {format} --count 2"), &["sk holds 3", "--count is 2"]);
        }
        // A key with no seed keeps its form, beside one that has a seed.
        let files = ["seed", "expanded"].map(|form| {
            folder.succeeds(&format!("{FIRST} --format {format} --private-form {form}"));
            folder.read("sk")
        });
        folder.write("mixed", files.concat());
        folder.succeeds(&format!("{AGAIN} mixed --format {format}"));
        assert_eq!(folder.read("new-sk"), files.concat());
        folder.fails(&format!("{AGAIN} mixed --format {format} --private-form seed"), &["key 2", "without its seed"]);
        folder.fails(&format!("{AGAIN} pk --format {format}"), &["pk: no key was found"]);
        folder.write("raw", [0x91; 64]);
        folder.fails(&format!("{AGAIN} raw --format {format}"), &["--seeds reads a private-key file"]);
    }
}

#[test]
fn text_and_key_files_are_refused_though_the_count_fits() {
    let folder = Folder::new();
    let [pem, der] = ["pem", "der"].map(|format| {
        folder.succeeds(&format!("{FIRST} --format {format} --private-form both"));
        folder.read("sk")
    });
    let pem = String::from_utf8(pem).unwrap();
    let texts = [hex(&der, ":"), hex(&der, " "), pem.lines().skip(1).collect(), pem, "0".repeat(128)];
    let in_utf16 = |text: &String| text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let files = texts.iter().map(in_utf16).chain(texts.clone().map(String::into_bytes)).map(|file| (file, "text"));
    for (file, kind) in files.chain([(der, "DER")]) {
        for count in [1, 2] {
            folder.write("seeds", &file[..64 * count]);
            folder.fails(&format!("{AGAIN} seeds --count {count}"), &["seeds: ", kind]);
            folder.succeeds(&format!("{FIRST} --coins seeds"));
        }
        folder.write("seeds", hex(&file[..64], ""));
        folder.fails(&format!("{AGAIN} seeds --format hex"), &["seeds: ", kind]);
    }
}

#[test]
fn several_seeds_need_a_count_unless_each_has_a_line() {
    let folder = Folder::new();
    folder.succeeds(FIRST);
    folder.succeeds("encaps --scheme ml-kem-768 --public-keys pk --ciphertexts ct --shared-secrets ss");
    let bytes = folder.read("ct");
    let lines = |width: usize| bytes.chunks(width).map(|line| hex(line, "") + "\n").collect::<String>();
    folder.write("wrapped", lines(30));
    for input in ["ct", "wrapped --format hex"] {
        folder.fails(&format!("{AGAIN} {input}"), &["longer than one seed", "`--count`"]);
        folder.succeeds(&format!("{AGAIN} {input} --count 17"));
    }
    folder.shell_fails(&format!("cat ct | \"$0\" {AGAIN} -"), &["standard input", "`--count`"]);
    folder.write("halves", &lines(32)[..130]);
    folder.fails(&format!("{AGAIN} halves --format hex"), &["seeds of another scheme", "`--count`"]);
    folder.succeeds(&format!("{AGAIN} halves --format hex --count 1"));
    folder.write("lines", lines(64));
    folder.write("lone", &bytes[..64]);
    folder.succeeds(&format!("{AGAIN} lines --format hex"));
    folder.succeeds(&format!("{AGAIN} lone"));
    let decaps = "decaps --scheme ml-kem-768 --secret-keys lone --ciphertexts ct --shared-secrets -";
    folder.fails(decaps, &["lone: ", "seeds", "--seeds"]);
}

#[test]
fn zeros_are_no_seed_and_no_key() {
    let folder = Folder::new();
    folder.write("zeros", [vec![0x91; 64], vec![0; 64]].concat());
    folder.fails(&format!("{AGAIN} zeros --count 2"), &["zeros: record 2 is all zeros"]);
    folder.succeeds(&format!("{FIRST} --coins zeros"));
    for count in [1, 2] {
        folder.write("zeros", vec![0; count * 1184]);
        let encaps = "encaps --scheme ml-kem-768 --public-keys zeros --ciphertexts ct --shared-secrets ss";
        folder.fails(encaps, &["zeros: record 1 is an invalid key", "all zeros"]);
    }
}
