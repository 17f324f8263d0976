//! From one shared secret to one sealed message or exported secret: sections 4, 5.1 to 5.3 and 6.1 of RFC 9180, and
//! their forms for a KDF of one stage in draft-ietf-hpke-hpke. The mode is `base`, so the pre-shared key is empty.
//!
//! Every secret here is on the stack, which the caller wipes.

use aes_gcm::aead::consts::{U12, U16};
use aes_gcm::aead::inout::InOutBuf;
use aes_gcm::{AeadInOut, Aes128Gcm, Aes256Gcm, KeyInit};
use arrayvec::ArrayVec;
use chacha20poly1305::ChaCha20Poly1305;
use hkdf::hmac::EagerHash;
use hkdf::{Hkdf, HkdfExtract};
use sha2::{Sha256, Sha384};
use shake::{ExtendableOutput, Shake256, Update};

use super::suite::{Aead, Kdf, kem_id};
use crate::data::{AnyScheme, Error, RecordDefect, Result};

/// Nt, for every AEAD.
pub const TAG_BYTES: usize = 16;
/// Nn, for every AEAD.
const NONCE_BYTES: usize = 12;
/// The largest Nk and Nh.
const LONGEST_KEY: usize = 32;
const LONGEST_HASH: usize = 64;

const VERSION: &[u8] = b"HPKE-v1";
const MODE_BASE: u8 = 0;

/// What a caller asks `Context.Export` for.
#[derive(Clone, Copy)]
pub struct Export<'a> {
    pub context: &'a [u8],
    pub length: usize,
}

/// The part of the key schedule that a whole batch shares.
pub struct Schedule<'a> {
    kdf: Kdf,
    aead: Aead,
    suite_id: Vec<u8>,
    /// `key_schedule_context`.
    context: Vec<u8>,
    export: Option<Export<'a>>,
}

/// The key and the nonce for one message. Each method takes it by value, so a nonce cannot serve twice.
pub struct MessageKey {
    aead: Aead,
    /// The key, and then the nonce.
    bytes: ArrayVec<u8, { LONGEST_KEY + NONCE_BYTES }>,
}

impl Kdf {
    /// Nh.
    fn hash_bytes(self) -> usize {
        match self {
            Self::HkdfSha256 => 32,
            Self::HkdfSha384 => 48,
            Self::Shake256 => 64,
        }
    }

    fn longest_export(self) -> usize {
        if self == Self::Shake256 { u16::MAX.into() } else { 255 * self.hash_bytes() }
    }
}

impl Aead {
    /// Nk.
    fn key_bytes(self) -> usize {
        if self == Self::Aes128Gcm { 16 } else { 32 }
    }
}

impl<'a> Schedule<'a> {
    pub fn new(scheme: AnyScheme, kdf: Kdf, aead: Aead, info: &[u8], export: Option<Export<'a>>) -> Result<Self> {
        let [kem_id, kdf_id, aead_id] = [kem_id(scheme)?, kdf.id(), aead.id()].map(u16::to_be_bytes);
        require_at_most("the length of `info`", info.len(), u16::MAX.into())?;
        if let Some(Export { context, length }) = export {
            require_at_most("the length of an export's context", context.len(), u16::MAX.into())?;
            require_at_most("the length of an exported secret", length, kdf.longest_export())?;
        }
        let suite_id = [&b"HPKE"[..], &kem_id, &kdf_id, &aead_id].concat();
        let mut schedule = Self { kdf, aead, suite_id, context: Vec::new(), export };
        schedule.context = match kdf {
            Kdf::HkdfSha256 => schedule.hashed_context::<Sha256>(info),
            Kdf::HkdfSha384 => schedule.hashed_context::<Sha384>(info),
            Kdf::Shake256 => [&[MODE_BASE][..], &two_bytes(0), &two_bytes(info.len()), info].concat(),
        };
        Ok(schedule)
    }

    pub fn export_bytes(&self) -> usize {
        self.export.map_or(0, |export| export.length)
    }

    /// Also fills `exported`, which has [`export_bytes`](Self::export_bytes).
    pub fn derive(&self, shared_secret: &[u8], exported: &mut [u8]) -> MessageKey {
        let mut bytes = ArrayVec::from([0; LONGEST_KEY + NONCE_BYTES]);
        bytes.truncate(self.aead.key_bytes() + NONCE_BYTES);
        match self.kdf {
            Kdf::HkdfSha256 => self.in_two_stages::<Sha256>(shared_secret, &mut bytes, exported),
            Kdf::HkdfSha384 => self.in_two_stages::<Sha384>(shared_secret, &mut bytes, exported),
            Kdf::Shake256 => self.in_one_stage(shared_secret, &mut bytes, exported),
        }
        MessageKey { aead: self.aead, bytes }
    }

    fn hashed_context<H: EagerHash>(&self, info: &[u8]) -> Vec<u8> {
        let (psk_id_hash, _) = self.labeled_extract::<H>(b"", b"psk_id_hash", b"").finalize();
        let (info_hash, _) = self.labeled_extract::<H>(b"", b"info_hash", info).finalize();
        [&[MODE_BASE][..], &psk_id_hash, &info_hash].concat()
    }

    fn in_two_stages<H: EagerHash>(&self, shared_secret: &[u8], key_and_nonce: &mut [u8], exported: &mut [u8]) {
        let (_, secret) = self.labeled_extract::<H>(shared_secret, b"secret", b"").finalize();
        let (key, nonce) = key_and_nonce.split_at_mut(self.aead.key_bytes());
        self.labeled_expand::<H>(&secret, b"key", &self.context, key);
        self.labeled_expand::<H>(&secret, b"base_nonce", &self.context, nonce);
        if let Some(export) = self.export {
            let exporter_secret = &mut [0; LONGEST_HASH][..self.kdf.hash_bytes()];
            self.labeled_expand::<H>(&secret, b"exp", &self.context, exporter_secret);
            let exporter = Hkdf::<H>::from_prk(exporter_secret).expect("it has the hash's length");
            self.labeled_expand::<H>(&exporter, b"sec", export.context, exported);
        }
    }

    fn in_one_stage(&self, shared_secret: &[u8], key_and_nonce: &mut [u8], exported: &mut [u8]) {
        let secret = &mut [0; LONGEST_KEY + NONCE_BYTES + LONGEST_HASH][..key_and_nonce.len() + self.kdf.hash_bytes()];
        let secrets = [&two_bytes(0), &two_bytes(shared_secret.len()), shared_secret];
        self.labeled_derive(&secrets, b"secret", &self.context, secret);
        let (first, exporter_secret) = secret.split_at(key_and_nonce.len());
        key_and_nonce.copy_from_slice(first);
        if let Some(export) = self.export {
            self.labeled_derive(&[exporter_secret], b"sec", export.context, exported);
        }
    }

    fn labeled_extract<H: EagerHash>(&self, salt: &[u8], label: &[u8], ikm: &[u8]) -> HkdfExtract<H> {
        let mut extract = HkdfExtract::<H>::new(Some(salt));
        [VERSION, &self.suite_id, label, ikm].into_iter().for_each(|part| extract.input_ikm(part));
        extract
    }

    fn labeled_expand<H: EagerHash>(&self, prk: &Hkdf<H>, label: &[u8], info: &[u8], output: &mut [u8]) {
        let labeled_info = [&two_bytes(output.len()), VERSION, &self.suite_id, label, info];
        prk.expand_multi_info(&labeled_info, output).expect("`new` has checked the length");
    }

    fn labeled_derive(&self, ikm: &[&[u8]], label: &[u8], context: &[u8], output: &mut [u8]) {
        let rest = [VERSION, &self.suite_id, &two_bytes(label.len()), label, &two_bytes(output.len()), context];
        ikm.iter().chain(&rest).fold(Shake256::default(), Update::chain).finalize_xof_into(output);
    }
}

impl MessageKey {
    /// `sealed` is [`TAG_BYTES`] longer than the message.
    pub fn seal(self, aad: &[u8], message: &[u8], sealed: &mut [u8]) {
        match self.aead {
            Aead::Aes128Gcm => self.seal_with::<Aes128Gcm>(aad, message, sealed),
            Aead::Aes256Gcm => self.seal_with::<Aes256Gcm>(aad, message, sealed),
            Aead::ChaCha20Poly1305 => self.seal_with::<ChaCha20Poly1305>(aad, message, sealed),
        }
    }

    /// `message` is [`TAG_BYTES`] shorter than `sealed`.
    pub fn open(self, aad: &[u8], sealed: &[u8], message: &mut [u8]) -> Result<(), RecordDefect> {
        match self.aead {
            Aead::Aes128Gcm => self.open_with::<Aes128Gcm>(aad, sealed, message),
            Aead::Aes256Gcm => self.open_with::<Aes256Gcm>(aad, sealed, message),
            Aead::ChaCha20Poly1305 => self.open_with::<ChaCha20Poly1305>(aad, sealed, message),
        }
    }

    fn seal_with<C: Cipher>(self, aad: &[u8], message: &[u8], sealed: &mut [u8]) {
        let ((cipher, nonce), (ciphertext, tag)) = (self.cipher::<C>(), sealed.split_at_mut(message.len()));
        let text = InOutBuf::new(message, ciphertext).expect("they have one length");
        let made = cipher.encrypt_inout_detached(nonce.into(), aad, text);
        tag.copy_from_slice(&made.expect("the caller has checked the lengths"));
    }

    fn open_with<C: Cipher>(self, aad: &[u8], sealed: &[u8], message: &mut [u8]) -> Result<(), RecordDefect> {
        let (cipher, nonce) = self.cipher::<C>();
        let (ciphertext, tag) = sealed.split_last_chunk::<TAG_BYTES>().expect("the caller has checked the length");
        let text = InOutBuf::new(ciphertext, message).expect("they have one length");
        cipher.decrypt_inout_detached(nonce.into(), aad, text, tag.into()).map_err(|_| RecordDefect::NotAuthentic)
    }

    fn cipher<C: Cipher>(&self) -> (C, &[u8; NONCE_BYTES]) {
        let (key, nonce) = self.bytes.split_last_chunk().expect("it ends with the nonce");
        (C::new_from_slice(key).expect("the key was derived for this cipher"), nonce)
    }
}

trait Cipher: KeyInit + AeadInOut<NonceSize = U12, TagSize = U16> {}

impl<C: KeyInit + AeadInOut<NonceSize = U12, TagSize = U16>> Cipher for C {}

/// I2OSP(`length`, 2).
fn two_bytes(length: usize) -> [u8; 2] {
    u16::try_from(length).expect("`Schedule::new` has checked every length").to_be_bytes()
}

fn require_at_most(name: &'static str, value: usize, most: usize) -> Result {
    if value <= most { Ok(()) } else { Err(Error::Setting { name, value, allowed: 0..=most }) }
}
