//! Finds the ML-KEM key in a ClientHello (RFC 8446, sections 4.1.2, 4.2.8 and 5.1), which rustls does not show.
//!
//! The result is only a hint: rustls has checked the message, and a group uses an answer only for the key that rustls
//! gives it.

use rustls::NamedGroup;

use crate::data::{OwnedRecord, Record, kind};
use crate::schemes::sets::MlKem768;

pub const X25519_BYTES: usize = 32;

const HANDSHAKE: u8 = 22;
const KEY_SHARE: [u8; 2] = 51u16.to_be_bytes();

/// The key of the first share for either group, in the TLS records that start a connection.
pub fn ml_kem_key(records: &[u8]) -> Option<OwnedRecord<MlKem768, kind::PublicKey>> {
    // A record has a type, a version and a fragment of the message.
    let fragments = entries::<3>(records).take_while(|&([content, ..], _)| content == HANDSHAKE);
    let message = fragments.map(|(_, fragment)| fragment).collect::<Vec<_>>().concat();
    let hello = &mut vector::<3>(&mut message.get(1..)?)?;
    let _version_and_random = hello.split_off(..2 + 32)?;
    let _session_suites_and_compression = (vector::<1>(hello)?, vector::<2>(hello)?, vector::<1>(hello)?);
    let (_, mut shares) = entries(vector::<2>(hello)?).find(|&(extension, _)| extension == KEY_SHARE)?;
    let key =
        entries(vector::<2>(&mut shares)?).find_map(|(group, share)| match u16::from_be_bytes(group).into() {
            NamedGroup::MLKEM768 => Some(Some(share)),
            NamedGroup::X25519MLKEM768 => Some(share.split_last_chunk::<X25519_BYTES>().map(|(key, _)| key)),
            _ => None,
        })??;
    Record::from_slice(MlKem768, key).ok().map(OwnedRecord::from)
}

/// Takes a length of `WIDTH` bytes, and then so many bytes.
fn vector<'a, const WIDTH: usize>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = bytes.split_off(..WIDTH)?.iter().fold(0, |length, &byte| length << 8 | usize::from(byte));
    bytes.split_off(..length)
}

/// The whole entries of a list, each a tag and a vector with a length of two bytes.
fn entries<const TAG: usize>(mut list: &[u8]) -> impl Iterator<Item = ([u8; TAG], &[u8])> {
    std::iter::from_fn(move || Some((list.split_off(..TAG)?.try_into().ok()?, vector::<2>(&mut list)?)))
}
