//! What every scheme refuses: records of zeros, text for seeds, and secret keys with a wrong hash.

use tensorkem::exchange::{self, Offers, Replies};
use tensorkem::insecure_unpadded_ntru::{self as unpadded, Blinding};
use tensorkem::memory::{Device, Host};
use tensorkem::ring::Coefficients;
use tensorkem::*;

use crate::support::{is_heavy, random};
use crate::{assert_says, open};

/// FrodoKEM's sets share their code, and each takes the emulator seconds. These two have aligned and odd lengths.
fn schemes(backend: Backend) -> impl Iterator<Item = AnyScheme> {
    let is_run = move |scheme: &AnyScheme| {
        backend != Backend::Emulator
            || !is_heavy(*scheme)
            || ["efrodokem-640-shake", "tensorfro"].contains(&scheme.name())
    };
    AnyScheme::all().filter(is_run)
}

fn with_zeros<K: kind::Kind>(batch: &Batch<AnyScheme, K>, indices: &[usize]) -> Batch<AnyScheme, K> {
    let (mut bytes, length) = (batch.as_bytes().to_vec(), K::bytes(batch.scheme().sizes()));
    indices.iter().for_each(|index| bytes[index * length..][..length].fill(0));
    Batch::from_bytes(batch.scheme(), bytes).unwrap()
}

fn refusals(keys: &[InvalidKey]) -> Vec<(usize, KeyDefect)> {
    keys.iter().map(|key| (key.index, key.defect)).collect()
}

fn defect<T>(outcome: Result<T>) -> KeyDefect {
    let Err(Error::InvalidKey(key)) = outcome else { panic!("the key was not refused") };
    key.defect
}

#[track_caller]
fn assert_zeros<T>(outcome: Result<T>, kind: &str, expected: &[usize]) {
    let Err(Error::AllZeros { what, indices, .. }) = outcome else { panic!("no {kind} was refused") };
    assert_eq!((what, &indices[..]), (kind, expected));
}

on_backends! {
    [cpu, emulator, cuda]

    fn a_key_of_zeros_spoils_its_own_record_in_every_scheme(backend) {
        let (engine, cpu) = (open(backend), open(Backend::Cpu));
        for scheme in schemes(backend) {
            let (public, secret) = cpu.keygen_for(scheme, 2).unwrap();
            let (ciphertexts, secrets) = cpu.encapsulate(&public).unwrap().into_parts().unwrap();
            let (no_public, no_secret) = (with_zeros(&public, &[1]), with_zeros(&secret, &[0]));

            let sent = engine.encapsulate(&no_public).unwrap();
            assert_eq!(refusals(sent.invalid_keys()), [(1, KeyDefect::AllZeros)], "{scheme}");
            let (ciphertext, shared) = sent.get(0).unwrap();
            let ciphertext = Ciphertexts::from_slice(scheme, ciphertext.as_bytes()).unwrap();
            assert_eq!(cpu.decapsulate(&secret.slice(0..1).unwrap(), &ciphertext).unwrap().get(0), Ok(shared));

            let received = engine.decapsulate(&no_secret, &ciphertexts).unwrap();
            assert_eq!(refusals(received.invalid_keys()), [(0, KeyDefect::AllZeros)], "{scheme}");
            assert_eq!(received.get(1), secrets.get(1));

            assert_eq!(defect(engine.prepare_public(no_public.get(1).unwrap())), KeyDefect::AllZeros);
            assert_eq!(defect(engine.prepare(no_secret.get(0).unwrap())), KeyDefect::AllZeros);
        }
    }

    /// NTRU takes any other bytes for a key, and its keys start at every alignment.
    fn one_set_bit_anywhere_is_not_all_zeros(backend) {
        let (engine, scheme) = (Engine::builder(backend).working_memory(1 << 20).build().unwrap(), NtruHps2048509);
        let sizes = scheme.any().sizes();
        // Every other key is zeros, so that a look beyond either end of one would find its neighbour's bit.
        let keys = |length: usize| {
            let places = [0, 3, 4, 204, 207, 208, length - 5, length - 2, length - 1].repeat(4);
            let key = |place: usize| (0..2 * length).map(move |index| u8::from(index == place) << (place % 8));
            places.into_iter().flat_map(key).collect::<Vec<u8>>()
        };
        let expected = Vec::from_iter((0..36).map(|pair| (2 * pair + 1, KeyDefect::AllZeros)));
        let public: PublicKeys<_, Device> = engine.copy(&Batch::from_bytes(scheme, keys(sizes.public_key)).unwrap()).unwrap();
        assert_eq!(refusals(engine.encapsulate(&public).unwrap().invalid_keys()), expected);
        let ciphertexts = Ciphertexts::from_bytes(scheme, random("any", 72 * sizes.ciphertext)).unwrap();
        let secret = SecretKeys::from_bytes(scheme, keys(sizes.secret_key)).unwrap();
        assert_eq!(refusals(engine.decapsulate(&secret, &ciphertexts).unwrap().invalid_keys()), expected);
    }

    fn a_seed_of_zeros_is_refused_in_every_scheme(backend) {
        let engine = open(backend);
        for scheme in schemes(backend) {
            let seeds: Seeds<_, Device> = engine.copy(&with_zeros(&Seeds::random(scheme, 2).unwrap(), &[1])).unwrap();
            let (mut public, mut secret) = (PublicKeys::<_, Host>::empty(scheme), SecretKeys::<_, Host>::empty(scheme));
            assert_zeros(engine.keygen_from_seeds_into(&seeds, &mut public, &mut secret), "seed", &[1]);
            assert!(public.is_empty() && secret.is_empty());
        }
        assert_eq!(derandomized::keygen(&engine, MlKem512, &[0; 64]).unwrap().0.len(), 1);
    }

    fn offers_and_replies_of_zeros_are_listed_and_the_exchanges_kept(backend) {
        let engine = open(backend);
        for scheme in AnyScheme::all().filter(|scheme| scheme.has_exchange()) {
            let (offers, pending): (Offers<_>, _) = exchange::start(&engine, scheme, 3).unwrap();
            assert_zeros(exchange::respond(&engine, &with_zeros(&offers, &[0, 2])), "key-exchange offer", &[0, 2]);
            let (replies, keys): (Replies<_>, _) = exchange::respond(&engine, &offers).unwrap();
            let unfinished = exchange::finish(&engine, pending, &with_zeros(&replies, &[1])).unwrap_err();
            assert_zeros::<()>(Err(unfinished.error), "key-exchange reply", &[1]);
            assert_eq!(exchange::finish(&engine, unfinished.pending, &replies).unwrap(), keys);
        }
    }

    fn the_unpadded_primitive_refuses_keys_of_zeros(backend) {
        let (engine, cpu, n) = (open(backend), open(Backend::Cpu), unpadded::N);
        let ((public, secret), r) = (unpadded::keygen(&cpu, 1).unwrap(), unpadded::random_blinding(&cpu, 2).unwrap());
        let (public, secret) = ([public.as_slice(), &vec![0; n]].concat(), [secret.as_slice(), &vec![0; n]].concat());
        let encrypt = |keys: &[u16]| unpadded::encrypt(&engine, &Coefficients::from_slice(keys), Blinding::ordinary(&r), &r);
        let ciphertexts = encrypt(&public[..n]).unwrap();
        for (first, says) in [(0, "index 1 is invalid: it is all zeros"), (n, "index 0 is invalid: it is all zeros")] {
            assert_says(encrypt(&public[first..]), &[says]);
            assert_says(unpadded::decrypt(&engine, &Coefficients::from_slice(&secret[first..]), &ciphertexts), &[says]);
        }
    }

    fn a_batcher_refuses_keys_of_zeros_on_either_side(backend) {
        let (engine, scheme) = (open(backend), Ctru768);
        for trickle in [0, 100] {
            let batcher = Batcher::builder(&engine, scheme).max_batch(2).trickle(trickle).build().unwrap();
            let (zeros, sizes) = ([0; 2000], scheme.any().sizes());
            let public = Record::from_slice(scheme, &zeros[..sizes.public_key]).unwrap();
            assert_eq!(defect(batcher.encapsulate(public).wait()), KeyDefect::AllZeros);
            let secret = Record::from_slice(scheme, &zeros[..sizes.secret_key]).unwrap();
            let ciphertext = Record::from_slice(scheme, &zeros[..sizes.ciphertext]).unwrap();
            assert_eq!(defect(batcher.decapsulate(secret, ciphertext).wait()), KeyDefect::AllZeros);

            // This secret key is not all zeros, but its public key is.
            let hollow = [&[1], &zeros[1..sizes.secret_key]].concat();
            let hollow = engine.prepare(Record::from_slice(scheme, &hollow).unwrap()).unwrap();
            assert_eq!(defect(batcher.encapsulate_prepared(hollow.public()).wait()), KeyDefect::AllZeros);
        }
    }

    fn a_secret_key_must_hold_the_hash_of_its_public_key(backend) {
        let (engine, cpu) = (open(backend), open(Backend::Cpu));
        for scheme in schemes(backend).filter(|scheme| scheme.has_exchange() || is_heavy(*scheme)) {
            let (sizes, (public, mut secret)) = (scheme.sizes(), cpu.keygen_for(scheme, 3).unwrap());
            let (ciphertexts, secrets) = cpu.encapsulate(&public).unwrap().into_parts().unwrap();
            let keys = secret.as_bytes_mut();
            let public_at = keys.windows(sizes.public_key).position(|bytes| bytes == public.get(0).unwrap().as_bytes());
            // The hash ends FrodoKEM's key, and comes before z in the others.
            let hash_end = sizes.secret_key - if is_heavy(scheme) { 0 } else { 32 };
            keys[public_at.unwrap() + sizes.public_key - 1] ^= 0x80;
            keys[2 * sizes.secret_key + hash_end - 1] ^= 0x80;

            let received = engine.decapsulate(&secret, &ciphertexts).unwrap();
            assert_eq!(refusals(received.invalid_keys()), [0, 2].map(|index| (index, KeyDefect::HashMismatch)), "{scheme}");
            assert_eq!(received.get(1), secrets.get(1));
            for index in [0, 2] {
                assert_eq!(defect(engine.prepare(secret.get(index).unwrap())), KeyDefect::HashMismatch);
            }
        }
    }
}

#[test]
fn text_and_key_files_are_no_seeds() {
    let (engine, seeds) = (open(Backend::Cpu), Seeds::random(MlKem768, 32).unwrap());
    let [pem, der] = [key_files::Encoding::Pem, key_files::Encoding::Der]
        .map(|encoding| key_files::encode_seeds(&seeds, encoding).unwrap().to_vec());
    let (pem, bytes) = (String::from_utf8(pem).unwrap(), seeds.as_bytes().iter().map(|byte| format!("{byte:02x}")));
    let hex = |separator: &str| bytes.clone().collect::<Vec<_>>().join(separator);
    let texts = [
        hex(""),
        hex(":"),
        hex(" "),
        pem.lines().filter(|line| !line.starts_with('-')).collect(),
        pem,
        "0".repeat(4096),
    ];
    let encodings = |text: &str| {
        let marked = format!("\u{feff}{text}");
        let in_utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
        [text.into(), in_utf16(u16::to_le_bytes), in_utf16(u16::to_be_bytes), marked.clone().into_bytes()]
    };
    let files: Vec<(Vec<u8>, &str)> =
        texts.iter().flat_map(|text| encodings(text)).map(|file| (file, "text")).collect();
    for (file, kind) in files.iter().chain([&(der, "a key file in DER")]) {
        for (scheme, count) in [(MlKem768.any(), 1), (Saber.any(), 1), (NtruHrss701.any(), 1), (Lac128.any(), 1)] {
            let bytes = &file[..count * scheme.sizes().keygen_coins];
            assert_says(Seeds::from_slice(scheme, bytes), &[kind, "not raw seeds"]);
            assert_says(Seeds::from_bytes(scheme, bytes.into()), &[kind]);
            let mut filled: Seeds<_> = engine.zeroed(scheme, count).unwrap();
            filled.as_bytes_mut().copy_from_slice(bytes);
            assert_says(engine.keygen_from_seeds(&filled), &[kind]);
            assert_eq!(derandomized::keygen(&engine, scheme, bytes).unwrap().0.len(), count);
        }
    }
    assert_says(Seeds::from_bytes(MlKem768, [seeds.as_bytes(), &files[0].0[..64]].concat()), &["text"]);
}

#[test]
fn random_and_counting_bytes_are_seeds() {
    for seed in random("seeds", 32 << 18).chunks(32) {
        Seeds::from_slice(Lac128, seed).unwrap();
    }
    Seeds::from_bytes(MlKem768, (0..64).collect()).unwrap();
}
