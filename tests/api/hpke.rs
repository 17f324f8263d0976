//! HPKE for batches. The draft's vectors are in the unit tests, and pyca/cryptography is met in Python's.

use tensorkem::hpke::{Aead, Hpke, Kdf, LONGEST_MESSAGE, RecordDefect, Records};
use tensorkem::memory::Device;
use tensorkem::{
    AnyScheme, Backend, Batch, Engine, Error, Interrupt, KeyDefect, MlKem512, PreparedSecretKey, Saber, Scheme,
    SecretKeys, Seeds, X25519MlKem768, XWing,
};

use crate::support::random;
use crate::{assert_says, open};

const TAG: usize = 16;

fn messages(lengths: impl IntoIterator<Item = usize>) -> Vec<Vec<u8>> {
    lengths.into_iter().enumerate().map(|(index, length)| random(&format!("message {index}"), length)).collect()
}

fn recipient<S: Scheme>(engine: &Engine, scheme: S) -> PreparedSecretKey<S> {
    engine.prepare(engine.keygen_for(scheme, 1).unwrap().1.get(0).unwrap()).unwrap()
}

fn owned(records: &Records) -> Vec<Vec<u8>> {
    records.all().unwrap().into_iter().map(Vec::from).collect()
}

fn defects(records: &Records) -> Vec<(usize, RecordDefect)> {
    records.failures().iter().map(|failure| (failure.index, failure.defect)).collect()
}

on_backends! {
    [cpu, emulator, cuda]

    /// The CPU back end is the other party, so that a fault which sealing and opening share cannot cancel out.
    fn every_form_of_keys_seals_and_opens(backend) {
        let (engine, cpu, hpke, messages) = (open(backend), open(Backend::Cpu), Hpke::default(), messages([0, 1, 1000]));
        for scheme in ["x-wing", "ml-kem-512", "ml-kem-768", "ml-kem-1024"].map(|name| name.parse::<AnyScheme>().unwrap()) {
            let seeds = Seeds::random(scheme, 3).unwrap();
            let (public, secret) = cpu.keygen_from_seeds(&seeds).unwrap();
            let opens = |keys: &SecretKeys<_>, sealed: tensorkem::Result<Records>| {
                hpke.open((&cpu, keys), &sealed.unwrap().all().unwrap()).unwrap().all().unwrap() == messages
            };
            let chosen = |indices: [usize; 3]| {
                Batch::from_bytes(scheme, indices.map(|index| secret.get(index).unwrap().as_bytes()).concat()).unwrap()
            };
            let (one, table) = (engine.prepare(secret.get(1).unwrap()).unwrap(), engine.prepare_table(&public).unwrap());
            assert!(opens(&secret, hpke.seal((&engine, &public), &messages)));
            assert!(opens(&chosen([1, 1, 1]), hpke.seal(one.public(), &messages)));
            assert!(opens(&chosen([2, 0, 2]), hpke.seal((&table, &[2, 0, 2]), &messages)));

            let table = cpu.prepare_table(&public).unwrap();
            let [to_each, to_one] = [[0, 1, 2], [1; 3]].map(|indices| owned(&hpke.seal((&table, &indices), &messages).unwrap()));
            let on_device: SecretKeys<_, Device> = engine.copy(&secret).unwrap();
            for opened in [
                hpke.open((&engine, &on_device), &to_each),
                hpke.open((&engine, &seeds), &to_each),
                hpke.open((&engine.prepare_table(&seeds).unwrap(), &vec![0, 1, 2]), &to_each),
                hpke.open(&one, &to_one),
            ] {
                assert_eq!(opened.unwrap().all().unwrap(), messages, "{scheme}");
            }
            let overhead = scheme.sizes().ciphertext + TAG;
            assert!(to_one.iter().zip(&messages).all(|(sealed, message)| sealed.len() == overhead + message.len()));
        }
    }

    fn a_bad_record_fails_alone(backend) {
        let (key, hpke, messages) = (recipient(&open(backend), XWing), Hpke::default(), messages([40; 7]));
        let mut sealed = owned(&hpke.seal(key.public(), &messages).unwrap());
        for (record, place) in [(0, 0), (1, 1119), (2, 1120), (4, 1175)] {
            sealed[record][place] ^= 1;
        }
        sealed[5].truncate(1135);
        let (opened, secrets) = hpke.open_and_export(&key, &sealed, b"", 32).unwrap();
        let (short, forged) = defects(&opened).into_iter().partition::<Vec<_>, _>(|&(index, _)| index == 5);
        assert_eq!(forged, [0, 1, 2, 4].map(|index| (index, RecordDefect::NotAuthentic)));
        assert!(matches!(short[..], [(_, RecordDefect::TooShort { actual: 1135, least: 1136, .. })]));
        assert_eq!(opened.iter().flatten().collect::<Vec<_>>(), [&messages[3], &messages[6]]);
        assert_eq!(secrets.failures(), opened.failures());
        assert_says(opened.all(), &["index 0", "forged"]);
        assert_says(secrets.get(5), &["index 5", "1135 bytes", "1136"]);
        assert_says(opened.get(7), &["7..8"]);
    }

    fn a_bad_key_fails_alone(backend) {
        let (engine, hpke, messages) = (open(backend), Hpke::default(), messages([5; 3]));
        let (mut public, secret) = engine.keygen::<MlKem512>(3).unwrap();
        let sealed = owned(&hpke.seal((&engine, &public), &messages).unwrap());
        let opened = hpke.open((&engine.prepare_table(&secret).unwrap(), &[0, 9, 2]), &sealed).unwrap();
        assert_eq!(defects(&opened), [(1, RecordDefect::Key(KeyDefect::NotInTable))]);
        assert_eq!(opened.get(2).unwrap(), messages[2]);

        public.as_bytes_mut()[800..803].fill(0xff);
        let sealed = hpke.seal((&engine, &public), &messages).unwrap();
        assert_eq!(defects(&sealed), [(1, RecordDefect::Key(KeyDefect::CoefficientNotReduced))]);
        assert_eq!(sealed.iter().flatten().count(), 2);
    }
}

on_backends! {
    [cpu, cuda]

    fn records_keep_their_places_from_chunk_to_chunk(backend) {
        let (engine, count, forged) = (open(backend), 66_000, [32_767, 32_768, 65_999]);
        let (public, secret) = engine.keygen::<MlKem512>(count).unwrap();
        let (table, indices) = (engine.prepare_table(&secret).unwrap(), Vec::from_iter(0..count as u64));
        let messages = messages((0..count).map(|index| if index == 100 { 1 << 19 } else { index % 50 }));
        let aad = Vec::from_iter(messages.iter().rev().map(Vec::as_slice));
        let hpke = Hpke::default().with_aad_each(&aad);
        let mut sealed = owned(&hpke.seal((&engine, &public), &messages).unwrap());
        forged.into_iter().for_each(|index| sealed[index][0] ^= 1);
        let opened = hpke.open((&table, &indices), &sealed).unwrap();
        assert_eq!(defects(&opened), forged.map(|index| (index, RecordDefect::NotAuthentic)));
        assert!(opened.iter().zip(&messages).all(|(opened, message)| opened.is_err() || opened == Ok(message)));
    }
}

#[test]
fn a_record_opens_only_under_all_that_it_was_sealed_with() {
    let (engine, aad) = (open(Backend::Cpu), [&b"other"[..]]);
    let [key, other_key] = [(); 2].map(|()| recipient(&engine, MlKem512));
    let suites = Vec::from_iter(Kdf::all().flat_map(|kdf| Aead::all().map(move |aead| Hpke::new(kdf, aead))));
    for (place, hpke) in suites.iter().enumerate() {
        let sealed = owned(&hpke.seal(key.public(), &["a message"]).unwrap());
        let opens = |hpke: &Hpke<'_>, key| hpke.open(key, &sealed).unwrap().get(0) == Ok(b"a message");
        assert_eq!(Vec::from_iter((0..suites.len()).filter(|&other| opens(&suites[other], &key))), [place]);
        let others = [hpke.with_info(b"other"), hpke.with_aad(b"other"), hpke.with_aad_each(&aad)];
        assert!(!opens(hpke, &other_key) && !others.iter().any(|other| opens(other, &key)));
    }
}

#[test]
fn both_sides_export_one_secret() {
    let key = recipient(&open(Backend::Cpu), XWing);
    for hpke in Kdf::all().map(|kdf| Hpke::new(kdf, Aead::default())) {
        let (sealed, sent) = hpke.seal_and_export(key.public(), &["a", "b"], b"reply", 100).unwrap();
        let (_, received) = hpke.open_and_export(&key, &sealed.all().unwrap(), b"reply", 100).unwrap();
        let encs = Vec::from_iter(sealed.iter().map(|record| &record.unwrap()[..1120]));
        let from_encs = |context: &[u8]| owned(&hpke.receive_export(&key, &encs, context, 100).unwrap());
        assert_eq!([owned(&received), from_encs(b"reply")], [owned(&sent), owned(&sent)]);
        assert!(sent.get(0) != sent.get(1) && from_encs(b"other")[0] != sent.get(0).unwrap());

        let (encs, sent) = hpke.send_export(key.public(), 3, b"", 16).unwrap();
        assert_eq!(owned(&hpke.receive_export(&key, &encs.all().unwrap(), b"", 16).unwrap()), owned(&sent));
        assert_eq!((sent.len(), encs.get(2).unwrap().len(), sent.get(2).unwrap().len()), (3, 1120, 16));
        let whole_records = hpke.receive_export(&key, &sealed.all().unwrap(), b"", 16).unwrap();
        assert_says(whole_records.get(0), &["1137 bytes", "at most 1120"]);
    }
}

#[test]
fn the_longest_message_is_sealed_and_a_longer_one_fails_alone() {
    let (key, hpke, zeros) =
        (recipient(&open(Backend::Cpu), MlKem512), Hpke::default(), vec![0; LONGEST_MESSAGE + 785]);
    let sealed = hpke.seal(key.public(), &[&zeros[..LONGEST_MESSAGE], &zeros[..=LONGEST_MESSAGE]]).unwrap();
    assert!(matches!(defects(&sealed)[..], [(1, RecordDefect::TooLong { most: LONGEST_MESSAGE, .. })]));
    let opened = hpke.open(&key, &[&zeros[..], sealed.get(0).unwrap()]).unwrap();
    assert!(matches!(defects(&opened)[..], [(0, RecordDefect::TooLong { .. })]));
    assert!(opened.get(1).unwrap() == &zeros[..LONGEST_MESSAGE]);
    let sealed = hpke.with_aad_each(&[b"", &zeros]).seal(key.public(), &["a", "b"]).unwrap();
    assert_eq!(defects(&sealed), [(1, RecordDefect::AadTooLong)]);
}

#[test]
fn wrong_arguments_are_errors_that_name_the_cause() {
    let (engine, hpke) = (open(Backend::Cpu), Hpke::default());
    let (key, (public, _)) = (recipient(&engine, XWing), engine.keygen::<XWing>(2).unwrap());
    assert_says(hpke.seal((&engine, &public), &["a"]), &["2 keys for 1 records"]);
    assert_says(hpke.seal((&engine.prepare_table(&public).unwrap(), &[0, 1]), &["a"]), &["2 indices for 1 records"]);
    assert_says(hpke.with_aad_each(&[b"a", b"b"]).seal(key.public(), &["a"]), &["associated data for 2", "has 1"]);
    assert_says(hpke.seal(recipient(&engine, Saber).public(), &["a"]), &["saber has no identifier in HPKE"]);
    assert_says(hpke.open(&recipient(&engine, X25519MlKem768), &["a"]), &["x25519mlkem768", "use x-wing"]);
    assert_says(hpke.send_export(key.public(), usize::MAX, b"", 32), &["cannot allocate"]);
    assert_says("sha1".parse::<Kdf>(), &["unknown KDF `sha1`", "hkdf-sha256, hkdf-sha384, shake256"]);
    assert_eq!("ChaCha20Poly1305".parse(), Ok(Aead::ChaCha20Poly1305));

    let long = vec![0; 1 << 16];
    for (kdf, most) in [(Kdf::HkdfSha256, 8160), (Kdf::HkdfSha384, 12_240), (Kdf::Shake256, 65_535)] {
        let export = |info, context, length| {
            Hpke::new(kdf, Aead::default()).with_info(info).send_export(key.public(), 1, context, length)
        };
        assert_eq!(export(&long[1..], &long[1..], most).unwrap().1.get(0).unwrap().len(), most);
        assert_says(export(&[], &[], most + 1), &["exported secret", &format!("0..={most}")]);
        assert_says(export(&long, &[], 1), &["`info` is 65536"]);
        assert_says(export(&[], &long, 1), &["context is 65536"]);
    }
}

#[test]
fn an_empty_batch_is_no_error_and_messages_are_not_printed() {
    let (key, hpke) = (recipient(&open(Backend::Cpu), XWing), Hpke::default());
    assert!(hpke.seal(key.public(), &[""; 0]).unwrap().is_empty() && hpke.open(&key, &[""; 0]).unwrap().is_empty());
    let opened = hpke.open(&key, &hpke.seal(key.public(), &["secret"]).unwrap().all().unwrap()).unwrap();
    assert_eq!(format!("{opened:?}"), "Records(1, of which 0 failed, redacted)");

    let interrupt = Interrupt::default();
    interrupt.raise();
    assert_eq!(interrupt.watch(|| hpke.seal(key.public(), &["a"])).err(), Some(Error::Interrupted));
}
