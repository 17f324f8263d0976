//! What the checks of PEM and DER share: valid keys, the reader's answer, and a twin of its ASN.1.

use std::sync::LazyLock;

use tensorkem::key_files::{self, Encoding, KeyPairs, PrivateForm, Reader};
use tensorkem::{AnyScheme, Backend, Batch, Engine, MlKem512, MlKem768, MlKem1024, Scheme};

use crate::choices::Choices;
use crate::chopped::Cuts;

static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::new(Backend::Cpu).unwrap());

const SEED_BYTES: usize = 64;
const SEQUENCE: u8 = 0x30;
const OCTET_STRING: u8 = 4;

/// The keys that a file is read for.
#[derive(Clone, Copy)]
pub struct Wanted {
    scheme: AnyScheme,
    /// The last number of the scheme's object identifier.
    last_arc: u8,
    pub is_secret: bool,
}

/// A key in the scheme's bytes, and a file that holds it.
pub struct Key {
    pub bytes: Vec<u8>,
    pub file: Vec<u8>,
}

/// What the twin makes of a document that may be valid.
pub struct Opinion {
    key: Vec<u8>,
    /// It does not judge the optional fields of PKCS#8, which can only make a key invalid.
    is_sure: bool,
}

impl Wanted {
    pub fn any(choices: &mut Choices) -> Self {
        let (scheme, last_arc) = choices.one_of([(MlKem512.any(), 1), (MlKem768.any(), 2), (MlKem1024.any(), 3)]);
        Self { scheme, last_arc, is_secret: choices.flag() }
    }

    /// From one to three.
    pub fn any_keys(self, encoding: Encoding, choices: &mut Choices) -> Vec<Key> {
        (0..=choices.below(3)).map(|_| self.any_key(encoding, choices)).collect()
    }

    pub fn any_key(self, encoding: Encoding, choices: &mut Choices) -> Key {
        let pairs = self.generate(&choices.filler(SEED_BYTES));
        if !self.is_secret {
            let file = key_files::encode_public_keys(pairs.public_keys(), encoding).unwrap();
            return Key { bytes: pairs.public_keys().as_bytes().into(), file };
        }
        let form = choices.one_of([PrivateForm::Seed, PrivateForm::Expanded, PrivateForm::Both]);
        let file = pairs.encode_private_keys(form, encoding).unwrap().to_vec();
        Key { bytes: pairs.secret_keys().as_bytes().into(), file }
    }

    fn generate(self, seed: &[u8]) -> KeyPairs<AnyScheme> {
        KeyPairs::from_coins(&ENGINE, self.scheme, seed).unwrap()
    }

    /// Whether `key` decapsulates what is encapsulated to the public key in it.
    fn is_consistent(self, key: &[u8]) -> bool {
        let public = &key[key.len() - SEED_BYTES - self.scheme.sizes().public_key..key.len() - SEED_BYTES];
        let round_trip = || -> tensorkem::Result<bool> {
            let sent = ENGINE.encapsulate(&Batch::from_slice(self.scheme, public)?)?;
            let received = ENGINE.decapsulate(&Batch::from_slice(self.scheme, key)?, sent.ciphertexts()?)?;
            Ok(received.shared_secrets()? == sent.shared_secrets()?)
        };
        round_trip() == Ok(true)
    }

    /// The reader's answer. Reads of any length must give the same, and batches of any length the same keys. A batch
    /// is cut out before it is decoded, so its length may decide which of two faults is named.
    pub fn read(self, encoding: Encoding, file: &[u8], cuts: &Cuts) -> tensorkem::Result<Vec<Vec<u8>>> {
        let outcome = self.read_once(encoding, file, &Cuts::none());
        assert_eq!(self.read_once(encoding, file, &cuts.in_one_batch()), outcome);
        assert_eq!(self.read_once(encoding, file, cuts).as_ref().ok(), outcome.as_ref().ok());
        outcome
    }

    fn read_once(self, encoding: Encoding, file: &[u8], cuts: &Cuts) -> tensorkem::Result<Vec<Vec<u8>>> {
        let (mut reader, mut keys) = (Reader::new(self.scheme, encoding, cuts.stream(file))?, Vec::new());
        let mut next_batch = || -> tensorkem::Result<Vec<Vec<u8>>> {
            Ok(if self.is_secret {
                reader.secret_keys(&ENGINE, cuts.batch)?.iter().map(|key| key.as_bytes().into()).collect()
            } else {
                reader.public_keys(cuts.batch)?.iter().map(|key| key.as_bytes().into()).collect()
            })
        };
        loop {
            let batch = next_batch().inspect_err(|error| assert_eq!(next_batch().as_ref(), Err(error)))?;
            keys.extend_from_slice(&batch);
            if batch.len() != cuts.batch {
                assert!(batch.len() < cuts.batch && next_batch() == Ok(Vec::new()), "only the last batch may be short");
                return Ok(keys);
            }
        }
    }

    /// The twin: takes a key off the front of `der`, by the layout in RFC 9935. No few edits turn that into an
    /// older form or a certificate.
    pub fn take_key(self, der: &mut &[u8]) -> Option<Opinion> {
        let (sizes, algorithm) = (self.scheme.sizes(), [6, 9, 96, 134, 72, 1, 101, 3, 4, 4, self.last_arc]);
        let info = &mut take(der, SEQUENCE)?;
        if !self.is_secret {
            let (found, key) = (take(info, SEQUENCE)?, take(info, 3)?.strip_prefix(&[0])?);
            let is_valid = found == algorithm && key.len() == sizes.public_key && info.is_empty();
            return is_valid.then(|| Opinion { key: key.into(), is_sure: true });
        }
        let (version, found, form) = (take(info, 2)?, take(info, SEQUENCE)?, &mut take(info, OCTET_STRING)?);
        let expand =
            |seed: &[u8]| (seed.len() == SEED_BYTES).then(|| self.generate(seed).secret_keys().as_bytes().to_vec());
        let key = match *form.first()? {
            0x80 => expand(take(form, 0x80)?)?,
            OCTET_STRING => take(form, OCTET_STRING)?.into(),
            _ => {
                let both = &mut take(form, SEQUENCE)?;
                let (seed, key) = (take(both, OCTET_STRING)?, take(both, OCTET_STRING)?);
                expand(seed).filter(|expanded| expanded == key && both.is_empty())?
            }
        };
        let is_valid = matches!(version, [0 | 1]) && found == algorithm && key.len() == sizes.secret_key;
        (is_valid && form.is_empty() && self.is_consistent(&key))
            .then(|| Opinion { key, is_sure: version == [0] && info.is_empty() })
    }
}

/// Takes a value with this tag, and with its length in the fewest bytes.
fn take<'a>(der: &mut &'a [u8], tag: u8) -> Option<&'a [u8]> {
    let (header, length) = match *der.strip_prefix(&[tag])? {
        [length @ ..=0x7f, ..] => (2, length.into()),
        [0x81, length @ 0x80..=0xff, ..] => (3, length.into()),
        [0x82, high @ 1..=0xff, low, ..] => (4, 256 * usize::from(high) + usize::from(low)),
        _ => return None,
    };
    Some(&der.split_off(..header + length)?[header..])
}

/// `twin` is `None` if some key is invalid.
pub fn assert_agree(outcome: tensorkem::Result<Vec<Vec<u8>>>, twin: Option<Vec<Opinion>>) {
    let twin = twin.filter(|opinions| !opinions.is_empty());
    match outcome {
        Ok(keys) => assert_eq!(Some(keys), twin.map(|opinions| opinions.into_iter().map(|one| one.key).collect())),
        Err(error) => assert!(twin.is_none_or(|opinions| opinions.iter().any(|one| !one.is_sure)), "{error}"),
    }
}
