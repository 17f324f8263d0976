//! The command line as its users run it.

mod folder;

use std::fs;

use folder::Folder;
use serde_json::Value;
use tensorkem::{Backend, Engine, MlKem768, Saber, Seeds, derandomized};

impl Folder {
    /// With three saber key pairs in `pk` and `sk`, and an encapsulation to each in `ct` and `ss`.
    fn with_records(format: &str) -> Self {
        let folder = Self::new();
        folder
            .succeeds(&format!("keygen --scheme saber --format {format} --count 3 --public-keys pk --secret-keys sk"));
        folder.succeeds(&format!(
            "encaps --scheme saber --format {format} --public-keys pk --ciphertexts ct --shared-secrets ss"
        ));
        folder
    }
}

const DECAPS: &str = "decaps --scheme saber --shared-secrets -";
const ENCAPS: &str = "encaps --scheme saber --ciphertexts new-ct --shared-secrets new-ss";

#[test]
fn a_round_trip_agrees_on_every_back_end() {
    let folder = Folder::with_records("raw");
    assert_eq!(
        ["pk", "sk", "ct", "ss"].map(|name| folder.read(name).len()),
        [992, 2304, 1088, 32].map(|size| 3 * size)
    );
    for backend in ["auto", "cpu", "emulator"] {
        let line = format!("{DECAPS} --secret-keys sk --ciphertexts ct --backend {backend} --method fused --device 0");
        assert_eq!(folder.succeeds(&line), folder.read("ss"));
    }
    let line = format!("{DECAPS} --secret-keys sk --ciphertexts ct --backend emulator --device 0,1");
    folder.command(&line).assert().stdout(folder.read("ss"));
    assert!(
        String::from_utf8(folder.succeeds("selftest --scheme lightsable --backend emulator --device 0,1"))
            .unwrap()
            .contains("GPU + emulated")
    );
}

#[test]
fn coins_give_the_librarys_bytes() {
    let (folder, engine) = (Folder::with_records("raw"), Engine::new(Backend::Cpu).unwrap());
    let coins: Vec<u8> = (0..192).collect();
    let (public, secret) = derandomized::keygen(&engine, Saber, &coins).unwrap();
    folder.write("coins", &coins);
    folder.succeeds("keygen --scheme SABER --coins coins --public-keys pk --secret-keys sk --force");
    assert_eq!([folder.read("pk"), folder.read("sk")], [public.as_bytes(), secret.as_bytes()]);

    let each = derandomized::encapsulate(&engine, &public, &coins[..64]).unwrap();
    let one =
        derandomized::encapsulate_prepared(&engine.prepare_public(public.get(0).unwrap()).unwrap(), &coins).unwrap();
    for (keys, coins, sent) in [(public.as_bytes(), &coins[..64], each), (&public.as_bytes()[..992], &coins, one)] {
        folder.write("pk", keys);
        folder.command(&format!("{ENCAPS} --public-keys pk --coins - --force")).write_stdin(coins).assert().success();
        assert_eq!(folder.read("new-ct"), sent.ciphertexts().unwrap().as_bytes());
        assert_eq!(folder.read("new-ss"), sent.shared_secrets().unwrap().as_bytes());
    }
}

/// A batch of lightsaber holds 42,799 records, so this crosses into a second.
#[test]
fn one_key_serves_a_stream_longer_than_a_batch() {
    let folder = Folder::with_records("raw");
    folder.succeeds("keygen --scheme light-saber --public-keys pk --secret-keys sk --force");
    let encaps =
        "encaps --scheme lightsaber --public-keys pk --count 42800 --ciphertexts - --shared-secrets ss --force";
    folder.write("ct", folder.succeeds(encaps));
    let mut decaps = folder.command("decaps --scheme lightsaber --secret-keys sk --ciphertexts - --shared-secrets -");
    let secrets = decaps.write_stdin(folder.read("ct")).output().unwrap().stdout;
    assert!(secrets.len() == 42_800 * 32 && secrets == folder.read("ss"));

    let mut keys = folder.read("sk").repeat(42_800);
    keys[42_799 * 1568..][..2].copy_from_slice(&[0, 1]);
    folder.write("sk", keys);
    folder.fails(
        "decaps --scheme lightsaber --secret-keys sk --ciphertexts ct --shared-secrets ss --force",
        &["sk: record 42800 is"],
    );
}

fn wrapped(text: &str, width: usize) -> String {
    text.as_bytes().chunks(width).map(|line| String::from_utf8_lossy(line) + "\n").collect()
}

#[test]
fn hex_is_read_as_people_save_it() {
    let folder = Folder::with_records("hex");
    let clean = String::from_utf8(folder.read("ct")).unwrap();
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.to_uppercase(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\n \n\t{}\n\n", clean.replace('\n', "  \n\n  ")),
        clean.trim_end().to_owned(),
        format!("\u{feff}{clean}"),
        wrapped(&clean.replace('\n', ""), 60),
        clean.lines().map(|record| wrapped(record, 75)).collect(),
        clean.lines().map(|record| wrapped(&wrapped(record, 2).trim_end().replace('\n', ":"), 45)).collect(),
        wrapped(&wrapped(&clean.replace('\n', ""), 2).replace('\n', " "), 48),
    ];
    for saved in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        folder.write("ct", saved);
        assert_eq!(
            folder.succeeds(&format!("{DECAPS} --format hex --secret-keys sk --ciphertexts ct")),
            folder.read("ss")
        );
    }
}

#[test]
fn bad_hex_names_the_line_and_the_cause() {
    let folder = Folder::with_records("hex");
    let key = String::from_utf8(folder.read("pk")).unwrap().lines().next().unwrap().to_owned();
    for (text, parts) in [
        (format!("{key}\n\n{}g{}\n", &key[..9], &key[10..]), ["bad: record 2, on line 3", "`g` at column 10"]),
        (key[..2 * 672].to_owned(), ["1344 hex digits, but expected 1984", "lightsaber public keys"]),
        (format!("{key}\r\r\n\n{key}0\r"), ["record 2, on line 4", "1985 hex digits"]),
        (format!("{}\n{key}", &key[..100]), ["record 1, on line 2", "1984 hex digits and the one before has 100"]),
        (wrapped(&key[60..], 60), ["record 1, on line 33", "4 hex digits and the one before has 60"]),
        (wrapped(&key[..1980], 60), ["record 1, on line 33", "1980 hex digits, but expected 1984"]),
        (wrapped(&key, 4).replace('\n', " "), ["record 1, on line 1", "` ` at column 5"]),
        ("\n \r\n".to_owned(), ["bad", "empty"]),
    ] {
        folder.write("bad", text);
        folder.fails(&format!("{ENCAPS} --format hex --public-keys bad"), &parts);
    }
    // Without its line end, one key in hex is exactly as long as two raw ones.
    folder.write("bad", key);
    for name in ["pk", "bad"] {
        folder.fails(&format!("{ENCAPS} --public-keys {name}"), &[name, "--format hex"]);
    }
}

#[test]
fn a_hex_ciphertext_is_not_taken_for_two_raw_ones() {
    let folder = Folder::with_records("raw");
    folder.write("sk", &folder.read("sk")[..2304]);
    folder.write("ct", base16ct::lower::encode_string(&folder.read("ct")[..1088]));
    folder.fails(&format!("{DECAPS} --secret-keys sk --ciphertexts ct"), &["ct", "--format hex"]);
}

#[test]
fn truncated_empty_and_missing_files_are_refused() {
    let folder = Folder::with_records("raw");
    folder.write("short", &folder.read("pk")[..2000]);
    folder.write("light", [0; 672]);
    folder.write("empty", []);
    for (name, parts) in [
        ("short", ["short: record 3 has only 16 bytes", "992 bytes each"]),
        ("light", ["light: record 1", "would fit lightsaber public keys"]),
        ("sk", ["sk: record 7", "would fit saber secret keys"]),
        ("empty", ["empty: it is empty", "saber public keys"]),
        ("absent", ["absent: cannot open it", "No such file"]),
        (".", [".: cannot read it", "directory"]),
        ("-", ["standard input", "empty"]),
    ] {
        folder.fails(&format!("{ENCAPS} --public-keys {name}"), &parts);
    }
    folder.fails(&format!("{DECAPS} --secret-keys sk --ciphertexts short"), &["short: record 2", "1088"]);
    folder.fails("keygen --scheme saber --coins short --public-keys a --secret-keys b", &["short", "96 bytes each"]);
}

#[test]
fn a_file_of_another_kind_is_said_to_be_what_it_is() {
    let folder = Folder::new();
    let encaps = "encaps --scheme ml-kem-768 --public-keys key --ciphertexts ct --shared-secrets ss";
    let digits = "XSY9QqYue5tyZwZ3".repeat(74);
    for text in
        [digits.clone(), format!(r#"{{"kty": "AKP", "pub": "{digits}"}}"#), format!("count = 0\npk = {digits}\n")]
    {
        folder.write("key", text);
        folder.fails(encaps, &["key: it holds text, not raw public keys"]);
    }
    folder.write("key", [0x91; 1216]);
    folder.fails(encaps, &["x-wing public keys or x25519mlkem768 public keys"]);
    folder.fails(&encaps.replace("ml-kem-", "kyber"), &["`kyber768` is not offered", "not interoperate"]);
}

#[test]
fn one_key_of_efrodokem_gets_fewer_than_256_ciphertexts() {
    let (folder, scheme) = (Folder::new(), "--scheme efrodokem-640-shake --backend cpu");
    folder.succeeds(&format!("keygen {scheme} --public-keys pk --secret-keys sk"));
    let encaps = format!("encaps {scheme} --public-keys pk --ciphertexts - --shared-secrets /dev/null");
    folder.fails(&format!("{encaps} --count 256"), &["at most 255", "salted set frodokem-640-shake"]);
    folder.write("coins", [1; 256 * 16]);
    for (flags, count) in [("--count 255", 255), ("--coins coins", 256)] {
        assert_eq!(folder.succeeds(&format!("{encaps} {flags}")).len(), count * 9720);
    }
    let rows: Vec<Value> =
        serde_json::from_slice(&folder.succeeds(&format!("bench {scheme} --batch 1 --json"))).unwrap();
    assert!(rows.len() == 7 && rows.iter().all(|row| row["keys"] == "each" || row["keys"] == "seeds"));
}

#[test]
fn counts_that_disagree_are_refused() {
    let folder = Folder::with_records("raw");
    folder.write("two", &folder.read("ct")[..2 * 1088]);
    folder.write("coins", [0; 96 * 2]);
    folder.fails(
        &format!("{DECAPS} --secret-keys sk --ciphertexts two"),
        &["sk holds 3 secret keys", "two holds 2 ciphertexts"],
    );
    folder.fails(&format!("{ENCAPS} --public-keys pk --count 4"), &["pk holds 3", "--count is 4"]);
    folder.fails(&format!("{ENCAPS} --public-keys pk --coins coins"), &["pk holds 3", "coins holds 6"]);
    folder.fails(
        "keygen --scheme saber --coins coins --count 1 --public-keys a --secret-keys b",
        &["holds 2", "--count is 1"],
    );
    folder.fails(&format!("{ENCAPS} --public-keys pk --count 0"), &["--count"]);
}

#[test]
fn one_invalid_key_means_that_nothing_is_written() {
    let folder = Folder::with_records("raw");
    let mut keys = folder.read("sk");
    keys[2304..2306].copy_from_slice(&[0, 1]);
    folder.write("sk", &keys);
    folder.write("lone", &keys[2304..2 * 2304]);
    for backend in ["cpu", "emulator"] {
        let line = format!("decaps --scheme saber --backend {backend} --ciphertexts ct --shared-secrets ss --force");
        folder.fails(&format!("{line} --secret-keys sk"), &["sk: record 2 is an invalid key", "noise bound"]);
        folder.fails(&format!("{line} --secret-keys lone"), &["lone: record 1 is an invalid key"]);
    }
}

#[test]
fn ml_kem_keys_come_from_seeds_and_are_checked() {
    let (folder, seeds) = (Folder::with_records("raw"), Seeds::random(MlKem768, 3).unwrap());
    let (public, secret) = Engine::new(Backend::Cpu).unwrap().keygen_from_seeds(&seeds).unwrap();
    let keygen = "keygen --scheme ML_KEM_768 --seeds seeds --public-keys pk --secret-keys sk --force";
    folder.write("seeds", "0123456789abcdef".repeat(8));
    folder.fails(keygen, &["seeds: ", "--format hex"]);
    folder.write("seeds", seeds.as_bytes());
    folder.fails(&format!("{keygen} --coins seeds"), &["cannot be used with"]);
    folder.succeeds(&format!("{keygen} --count 3"));
    assert_eq!([folder.read("pk"), folder.read("sk")], [public.as_bytes(), secret.as_bytes()]);

    let encaps = "encaps --scheme mlkem768 --public-keys pk --ciphertexts ct --shared-secrets ss --force";
    let decaps = "decaps --scheme ml-kem-768 --secret-keys sk --ciphertexts ct --shared-secrets -";
    folder.succeeds(encaps);
    assert_eq!(folder.succeeds(decaps), folder.read("ss"));
    for (name, place, line, cause) in [("pk", 1184, encaps, "below the modulus"), ("sk", 2400 + 1152, decaps, "hash")] {
        let mut keys = folder.read(name);
        keys[place..place + 2].fill(0xff);
        folder.write(name, keys);
        folder.fails(line, &[&format!("{name}: record 2 is an invalid key"), cause]);
    }
}

#[test]
fn no_file_is_lost_to_an_output() {
    let folder = Folder::with_records("raw");
    let keygen = "keygen --scheme saber --public-keys";
    folder.fails(&format!("{keygen} new --secret-keys sk"), &["sk: it exists", "--force"]);
    folder.fails(&format!("{keygen} new --secret-keys ./new"), &["--public-keys and --secret-keys both name"]);
    folder.fails(&format!("{keygen} - --secret-keys -"), &["both name standard output"]);
    folder.fails(&format!("{keygen} pk --secret-keys absent/sk --force"), &["absent/sk: cannot create it"]);
    folder.fails(&format!("{keygen} /dev/stdout --secret-keys -"), &["both name standard output"]);
    folder.fails(&format!("{keygen} new/ --secret-keys other"), &["folder"]);
    folder.fails(&format!("{keygen} pk --secret-keys . --force"), &["folder"]);
    folder.fails(
        "decaps --scheme saber --secret-keys sk --ciphertexts ct --shared-secrets sk --force",
        &["both name sk"],
    );
    #[cfg(target_os = "linux")]
    folder.fails(&format!("{keygen} /dev/full --secret-keys sk --force"), &["/dev/full: cannot write it"]);
}

#[cfg(unix)]
#[test]
fn only_their_owner_can_read_secrets() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::with_records("raw");
    folder.succeeds("decaps --scheme saber --secret-keys sk --ciphertexts ct --shared-secrets pk --force");
    for name in ["sk", "ss", "pk"] {
        assert_eq!(fs::metadata(folder.0.path().join(name)).unwrap().permissions().mode() & 0o777, 0o600, "{name}");
    }
}

#[test]
fn unknown_names_get_help() {
    let folder = Folder::with_records("raw");
    folder.fails("selftest --scheme sabre", &["unknown scheme `sabre`", "closest names are saber"]);
    folder.fails("selftest --scheme saber --method tmvp3", &["tmvp3", "saber", "fused, schoolbook"]);
    folder.fails("list --method tmvp3", &["no scheme", "`tmvp3`"]);
    folder.fails("list --method karatsuba", &["unknown method `karatsuba`", "fused"]);
    folder.fails("selftest --backend gpu", &["auto, cuda, cpu or emulator"]);
    folder.fails("selftest --backend cuda --device 99", &["cuda back end is unavailable"]);
}

#[test]
fn with_no_gpu_in_sight_it_runs_on_the_cpu_and_says_why() {
    let folder = Folder::new();
    let run = folder.command("selftest --scheme ml-kem-512").env("CUDA_VISIBLE_DEVICES", "").assert().success();
    let report = String::from_utf8_lossy(&run.get_output().stdout);
    assert!(report.starts_with("Testing the cpu back end") && report.contains(", because "), "{report}");
    assert_eq!(report.contains("this build has no GPU support"), !cfg!(feature = "cuda"), "{report}");
}

#[test]
fn list_selftest_and_bench_report() {
    let folder = Folder::with_records("raw");
    let text = |line: &str| String::from_utf8(folder.succeeds(line)).unwrap();
    assert!(
        text("list")
            .lines()
            .any(|line| line.starts_with("saber") && line.contains("2304") && line.contains("NIST finalist"))
    );
    for (name, mark) in [("lac128", "research"), ("frodo-ii", "experimental"), ("Sizes", "compatible with nothing")] {
        assert!(text("list").lines().any(|line| line.starts_with(name) && line.contains(mark)), "{name}");
    }
    let schemes: Value = serde_json::from_str(&text("list --json")).unwrap();
    assert_eq!((&schemes[1]["scheme"], &schemes[1]["methods"][0]), (&"saber".into(), &"fused".into()));
    assert_eq!(text("selftest --backend cpu --scheme saber --scheme firesaber").matches(" ok\n").count(), 2);
    assert!(text("bench --backend cpu --scheme lightsaber --batch 2").starts_with("Measuring the cpu back end"));

    let plain = text("bench --backend cpu --batch 1");
    assert_eq!(["ml-kem-768 ", "lac128 ", "lac192 "].map(|name| plain.contains(name)), [true, true, false]);

    let rows: Vec<Value> =
        serde_json::from_str(&text("bench --backend emulator --scheme lightsaber --batch 3 --json")).unwrap();
    let modes = |row: &Value| ["operation", "keys", "memory"].map(|key| row[key].as_str().unwrap()).join(" ");
    let operations = "keygen each, encaps each, decaps each, encaps one, decaps one, decaps seeds, prepare table, encaps table, decaps table, \
        start each, respond each, finish each";
    let expected = ["device", "host"]
        .map(|memory| operations.split(", ").map(|operation| format!("{operation} {memory}")).collect::<Vec<_>>());
    let plain = ["keygen", "encaps", "decaps"].map(|operation| format!("{operation} each plain"));
    assert_eq!(rows.iter().map(modes).collect::<Vec<_>>(), [plain.to_vec(), expected.concat()].concat());
    for row in rows {
        assert_eq!(
            ["scheme", "backend", "device", "method"].map(|key| &row[key]),
            ["lightsaber", "emulator", "emulated GPU", "fused"]
        );
        let operations = row["ops_per_second"].as_f64().unwrap() * row["batch_microseconds"].as_f64().unwrap() / 1e6;
        assert_eq!((operations.round(), &row["batch"]), (3.0, &3.into()));
    }
}

#[test]
fn bench_measures_only_the_rows_and_the_methods_that_are_named() {
    let (folder, bench) = (Folder::new(), "bench --backend emulator --scheme lightsaber --batch 1");
    let flags = "--method tmvp2,fused --operation decaps,finish --keys each --memory device --json --plot p.svg";
    let rows: Vec<Value> = serde_json::from_slice(&folder.succeeds(&format!("{bench} {flags}"))).unwrap();
    let described =
        |row: &Value| ["method", "operation", "keys", "memory"].map(|key| row[key].as_str().unwrap()).join(" ");
    let expected =
        ["tmvp2 decaps", "tmvp2 finish", "fused decaps", "fused finish"].map(|row| format!("{row} each device"));
    assert_eq!(Vec::from_iter(rows.iter().map(described)), expected);
    assert!(String::from_utf8(folder.read("p.svg")).unwrap().contains("lightsaber finish, tmvp2"));
    folder.fails(&format!("{bench} --operation keygen --keys one --memory host"), &["no scheme has a row"]);
    folder.fails(&format!("{bench} --keys two"), &["each, one, seeds, table"]);
    folder.fails("bench --method tmvp2,ntt", &["no scheme has the method `tmvp2` and also `ntt`"]);
}

#[test]
fn a_method_gives_the_same_bytes_and_is_reported() {
    let folder = Folder::with_records("raw");
    let line = format!("{DECAPS} --secret-keys sk --ciphertexts ct --backend emulator --method TMVP2");
    assert_eq!(folder.succeeds(&line), folder.read("ss"));
    let rows = folder.succeeds("bench --backend emulator --scheme lightsaber --batch 1 --method schoolbook --json");
    assert_eq!(serde_json::from_slice::<Value>(&rows).unwrap()[0]["method"], "schoolbook");
}

#[test]
fn ntru_files_of_odd_lengths_make_a_round_trip() {
    let folder = Folder::new();
    let scheme = "--scheme NTRU-HPS-2048-509 --backend emulator";
    folder.succeeds(&format!("keygen {scheme} --count 3 --public-keys pk --secret-keys sk"));
    folder.succeeds(&format!("encaps {scheme} --public-keys pk --ciphertexts ct --shared-secrets ss"));
    assert_eq!(["pk", "sk", "ct"].map(|name| folder.read(name).len()), [3 * 699, 3 * 935, 3 * 699]);
    let line = format!("decaps {scheme} --method schoolbook --secret-keys sk --ciphertexts ct --shared-secrets -");
    assert_eq!(folder.succeeds(&line), folder.read("ss"));

    let rows: Value =
        serde_json::from_slice(&folder.succeeds(&format!("bench {scheme} --method schoolbook --batch 1 --json")))
            .unwrap();
    assert_eq!([&rows[0]["method"], &rows[1]["method"]], ["fused", "schoolbook"], "key generation has one method");
    folder.fails("selftest --scheme ntru509", &["closest names are ntruhps2048509"]);
}

/// Any bytes are an NTRU secret key, and one in hex is as long as two.
#[test]
fn a_secret_key_in_hex_is_not_taken_for_two_raw_ones() {
    let (folder, scheme) = (Folder::new(), "--scheme ntruhps2048509");
    folder.succeeds(&format!("keygen {scheme} --format hex --public-keys pk --secret-keys sk"));
    folder.write("sk", folder.read("sk").trim_ascii_end());
    folder.write("ct", [0; 2 * 699]);
    let line = format!("decaps {scheme} --secret-keys sk --ciphertexts ct --shared-secrets ss");
    folder.fails(&line, &["sk: it holds text", "`--format hex`"]);
}

#[test]
fn bench_measures_the_unpadded_primitive() {
    let rows = Folder::new().succeeds("bench --backend cpu --scheme ees1171ep1 --batch 2 --json");
    let rows: Vec<Value> = serde_json::from_slice(&rows).unwrap();
    let names: Vec<_> =
        rows.iter().map(|row| format!("{} {}", row["operation"], row["keys"]).replace('"', "")).collect();
    assert_eq!(names, ["keygen each", "encrypt each", "decrypt each", "encrypt one", "decrypt one"]);
}

#[test]
fn bench_plots_throughput_and_latency() {
    let folder = Folder::new();
    folder.succeeds("bench --backend cpu --scheme ml-kem-512 --batch 2,1 --plot p.svg");
    let plot = String::from_utf8(folder.read("p.svg")).unwrap();
    assert!(
        ["operations a second", "µs a batch", "ml-kem-512 decaps, one key"].iter().all(|label| plot.contains(label))
    );
    folder.fails("bench --plot p.svg", &["p.svg", "--force"]);
}

#[test]
fn the_limit_on_working_memory_reaches_the_engine() {
    let folder = Folder::new();
    folder.succeeds("keygen --backend cpu --scheme frodo-ii --public-keys pk --secret-keys sk");
    let encaps = "encaps --backend emulator --scheme frodo-ii --public-keys pk --ciphertexts ct --shared-secrets ss";
    folder.fails(&format!("{encaps} --working-memory 1"), &["the limit is 1048576"]);
}

#[test]
fn bench_ring_compares_every_method_that_suits() {
    let folder = Folder::new();
    let column = |flags: &str, key: &str| {
        let rows: Vec<Value> = serde_json::from_slice(&folder.succeeds(&format!("bench-ring --json {flags}"))).unwrap();
        rows.iter().map(|row| row[key].to_string().replace('"', "")).collect::<Vec<_>>()
    };
    let methods = column("--backend emulator --ring cyclic -n 5 -q 65536 --right 1 --batch 1", "method");
    assert_eq!(methods.len(), 12, "{methods:?}");
    assert!(methods.contains(&"variable-time-ternary".into()) && !methods.contains(&"tmvp4".into()));
    let flags = "--backend emulator -n 4 --right Product-Form:1,1,2 --addend 3 --fixed left --shape 2,1,1";
    assert_eq!(column(&format!("{flags} --method auto,tmvp2 --batch 3,2 --plot p.svg"), "batch"), ["3", "3", "2", "2"]);
    assert!(String::from_utf8(folder.read("p.svg")).unwrap().contains("tmvp2"));
    assert_eq!(column("--backend cpu -n 4 --batch 2", "method"), ["reference"]);
    let flags = "--backend emulator -n 5 --right ternary:2 --addend 1 --fixed left --prepared --memory host --batch 2";
    let flags = format!("{flags} --method auto,tensorcrypto");
    assert_eq!([column(&flags, "method"), column(&flags, "auto")], [["fused", "tensorcrypto"], ["true", "false"]]);
    folder.fails("bench-ring -n 5 --right ternary:3", &["2 · D", "n is 5"]);
    folder.fails("bench-ring --prepared", &["--fixed"]);

    folder.fails("bench-ring --plot p.svg", &["p.svg", "--force"]);
    folder.fails("bench-ring --plot -", &["needs a file"]);
    folder.fails("bench-ring --ring trinomial -n 7", &["n is 7", "even"]);
    folder.fails("bench-ring -q 65536 --method tmvp4", &["tmvp4", "more than 65536", "tmvp3"]);
    folder.fails("bench-ring --right big", &["`wide`"]);
    folder.fails("bench-ring --shape 2,3", &["three numbers"]);
}
