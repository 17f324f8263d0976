//! Keys in PEM and DER.

use std::io::BufReader;

use ::ml_kem::pkcs8::{DecodePrivateKey, EncodePrivateKey, EncodePublicKey};
use tensorkem::key_files::Encoding::{Der, Pem};
use tensorkem::key_files::*;
use tensorkem::*;

use crate::support::random;
use crate::{assert_says, open};

struct Keys<S>(Seeds<S>, PublicKeys<S>, SecretKeys<S>);

impl<S: Scheme> Keys<S> {
    fn new(scheme: S, count: usize) -> Self {
        let seeds = Seeds::from_bytes(scheme, random("key files", 64 * count)).unwrap();
        let (public, secret) = open(Backend::Cpu).keygen_from_seeds(&seeds).unwrap();
        Self(seeds, public, secret)
    }

    fn private_files(&self, encoding: Encoding) -> [Vec<u8>; 3] {
        let Self(seeds, _, secret) = self;
        [
            encode_seeds(seeds, encoding),
            encode_secret_keys(secret, encoding),
            encode_seeds_and_keys(seeds, secret, encoding),
        ]
        .map(|file| file.unwrap().to_vec())
    }

    fn public_pem(&self) -> String {
        String::from_utf8(encode_public_keys(&self.1, Pem).unwrap()).unwrap()
    }
}

fn read_public(encoding: Encoding, file: impl AsRef<[u8]>) -> Result<PublicKeys<MlKem512>> {
    Reader::new(MlKem512, encoding, BufReader::with_capacity(7, file.as_ref()))?.public_keys(usize::MAX)
}

fn read_secret(encoding: Encoding, file: impl AsRef<[u8]>) -> Result<SecretKeys<MlKem512>> {
    Reader::new(MlKem512, encoding, file.as_ref())?.secret_keys(&open(Backend::Cpu), usize::MAX)
}

fn hex(digits: &str) -> Vec<u8> {
    base16ct::lower::decode_vec(digits.replace(' ', "")).unwrap()
}

#[test]
fn der_has_the_layout_of_rfc_9935() {
    let sets = [
        (MlKem512.any(), "01", ["0332", "0321", "0678", "0664", "0660", "06be", "06aa", "06a6"]),
        (MlKem768.any(), "02", ["04b2", "04a1", "0978", "0964", "0960", "09be", "09aa", "09a6"]),
        (MlKem1024.any(), "03", ["0632", "0621", "0c78", "0c64", "0c60", "0cbe", "0caa", "0ca6"]),
    ];
    for (scheme, last_arc, [spki, bits, outer, wrapper, key, both_outer, both_wrapper, both]) in sets {
        let (keys, algorithm) = (Keys::new(scheme, 1), format!("300b 0609 6086480165030404 {last_arc}"));
        let (seed, public, secret) = (keys.0.as_bytes(), keys.1.as_bytes(), keys.2.as_bytes());
        let expected = [&hex(&format!("3082 {spki} {algorithm} 0382 {bits} 00")), public].concat();
        assert_eq!(encode_public_keys(&keys.1, Der).unwrap(), expected);
        let both = hex(&format!("3082 {both_outer} 020100 {algorithm} 0482 {both_wrapper} 3082 {both} 0440"));
        let expected = [
            [&hex(&format!("3054 020100 {algorithm} 0442 8040")), seed].concat(),
            [&hex(&format!("3082 {outer} 020100 {algorithm} 0482 {wrapper} 0482 {key}")), secret].concat(),
            [&both, seed, &hex(&format!("0482 {key}")), secret].concat(),
        ];
        assert_eq!(keys.private_files(Der), expected);
    }
}

#[test]
fn pem_is_that_of_the_ml_kem_crate() {
    let keys = Keys::new(MlKem512, 1);
    let ours = String::from_utf8(keys.private_files(Pem)[0].clone()).unwrap();
    let theirs = ::ml_kem::DecapsulationKey512::from_pkcs8_pem(&ours).unwrap();
    assert_eq!(*theirs.to_pkcs8_pem(pkcs8::LineEnding::LF).unwrap(), ours);
    assert_eq!(theirs.encapsulation_key().to_public_key_pem(pkcs8::LineEnding::LF).unwrap(), keys.public_pem());
}

#[test]
fn a_file_of_mixed_forms_is_read_in_batches() {
    let (keys, engine) = (Keys::new(MlKem512, 3), open(Backend::Emulator));
    for encoding in [Pem, Der] {
        assert_eq!(read_public(encoding, encode_public_keys(&keys.1, encoding).unwrap()).unwrap(), keys.1);
        let file = keys.private_files(encoding).join(&b"\r\n"[..]);
        let mut reader = Reader::new(MlKem512, encoding, &file[..]).unwrap();
        let batches = [(); 4].map(|()| reader.secret_keys(&engine, 4).unwrap());
        assert_eq!(batches.each_ref().map(Batch::len), [4, 4, 1, 0]);
        assert_eq!(batches.each_ref().map(Batch::as_bytes).concat(), keys.2.as_bytes().repeat(3));
    }
}

#[test]
fn pem_is_read_as_people_save_it() {
    let keys = Keys::new(MlKem512, 2);
    let (clean, private) = (keys.public_pem(), String::from_utf8(keys.private_files(Pem)[2].clone()).unwrap());
    let (end, certificate) =
        ("-----END PUBLIC KEY-----\n", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n");
    let texts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        "\n".repeat((1 << 16) - 2) + &clean,
        clean.replace('\n', ""),
        clean.replace('\n', " \n\n\t"),
        clean.replace("BEGIN PUBLIC KEY", "begin public key"),
        clean.replace(' ', "\u{a0}").replace("PUBLIC", "PUBLIC\n"),
        format!("\u{feff}Schlüssel - für ML-KEM\n----------\n{}", clean.replace(end, &format!("{end}--- next ---\n"))),
        format!("{certificate}{private}{clean}{}", "long text ".repeat(20_000)),
    ];
    texts.iter().for_each(|text| assert_eq!(read_public(Pem, text).unwrap(), keys.1));
    assert_eq!(read_secret(Pem, texts.last().unwrap()).unwrap(), keys.2);
}

#[test]
fn damaged_pem_names_the_key_the_line_and_the_cause() {
    let keys = Keys::new(MlKem512, 1);
    let good = keys.public_pem();
    let digits = good.lines().nth(3).unwrap();
    let cases = [
        (good[..500].to_owned(), "has no END"),
        (good[..500].to_owned() + &good, "has no END"),
        (good.replace("-----BEGIN", "—BEGIN"), "BEGIN PUBLIC KEY needs five hyphens"),
        (good.replace("-----", "----"), "BEGIN PUBLIC KEY needs five hyphens"),
        (good[27..].to_owned(), "END PUBLIC KEY has no BEGIN"),
        (good[..15].to_owned(), "BEGIN PUBL has no END"),
        (good.replace("-----END", "-----"), "missing or damaged"),
        (good.replace("END PUBLIC", "END PRIVATE"), "ends with END PRIVATE KEY"),
        (good.replace(digits, &format!("-{}", &digits[1..])), "Base64"),
        (good.replace(digits, &format!("#{}", &digits[1..])), "Base64"),
        (good.replace(digits, ""), "no SubjectPublicKeyInfo"),
        (good.replace(digits, &digits.repeat(2000)), "longer than"),
        (good.replace("PUBLIC", "ML-KEM-512 PUBLIC"), "labelled ML-KEM-512 PUBLIC KEY"),
        (Keys::new(MlKem768, 1).public_pem(), "of ml-kem-768, not of ml-kem-512"),
    ];
    for (bad, cause) in cases {
        assert_says(read_public(Pem, good.clone() + &bad), &["key 2, from line", cause]);
    }
    assert_says(read_public(Pem, good.clone() + &good[..500]), &["from line 21:"]);
    assert_says(read_public(Pem, "nothing"), &["no key", "BEGIN PUBLIC KEY"]);
    assert_says(read_secret(Pem, &good), &["no PRIVATE KEY block, but has PUBLIC KEY"]);
    assert_says(read_secret(Pem, good.replace("PUBLIC", "ENCRYPTED PRIVATE")), &["key 1", "encrypted"]);
}

#[test]
fn damaged_der_names_the_key_and_the_cause() {
    let keys = Keys::new(MlKem512, 1);
    let ([seed, _, both], public) = (keys.private_files(Der), encode_public_keys(&keys.1, Der).unwrap());
    let changed = |file: &[u8], at: usize, bits: u8| [&file[..at], &[file[at] ^ bits], &file[at + 1..]].concat();
    let algorithm = "300b 0609 6086480165030404 01";
    let cases = [
        (changed(&both, 40, 1), "seed does not give its expanded key"),
        (changed(&both, both.len() - 1, 1), "seed does not give its expanded key"),
        (changed(&seed, 20, 1), "none of the forms"),
        (changed(&seed, 16, 1), "algorithm 2.16.840.1.101.3.4.5.1"),
        (changed(&seed, 0, 1), "does not start"),
        (both[..100].to_vec(), "ends in the middle"),
        (public.clone(), "a public key, not a private one"),
        ([hex(&format!("3034 020100 {algorithm} 0422 8020")), vec![1; 32]].concat(), "32 bytes do not fit"),
        ([hex("3056 020100 300d 0609 608648016503040401 0500 0442 8040"), vec![1; 64]].concat(), "has parameters"),
    ];
    for (bad, cause) in cases {
        assert_says(read_secret(Der, [&seed[..], &bad].concat()), &["key 2: ", cause]);
    }
    assert_says(read_public(Der, &seed), &["a private key, not a public one"]);
    assert_says(read_public(Der, ""), &["empty"]);
    let file = [&public[..], &seed, &public].concat();
    let mut reader = Reader::new(MlKem512, Der, &file[..]).unwrap();
    (0..2).for_each(|_| assert_says(reader.public_keys(2), &["key 2"]));

    let with_public = [&hex("3082 0379 020101"), &seed[5..], &hex("8182 0321 00"), keys.1.as_bytes()].concat();
    assert_eq!(read_secret(Der, &with_public).unwrap(), keys.2);
    assert_says(read_secret(Der, changed(&with_public, 200, 1)), &["public key is not that of"]);
}

#[test]
fn what_cannot_be_written_is_refused() {
    let (keys, engine) = (Keys::new(MlKem512, 2), open(Backend::Cpu));
    assert_says(
        encode_seeds_and_keys(&keys.0, &engine.keygen(2).unwrap().1, Der),
        &["key 1", "do not belong together"],
    );
    assert_says(
        encode_seeds_and_keys(&keys.0, &keys.2.slice(0..1).unwrap(), Der),
        &["key 2", "do not belong together"],
    );
    assert_says(encode_public_keys(&engine.keygen::<Saber>(1).unwrap().0, Pem), &["saber has no keys in PEM"]);
}
