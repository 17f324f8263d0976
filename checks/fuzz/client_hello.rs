//! The search for the ML-KEM key in a TLS ClientHello.

use crate::choices::Choices;
use crate::private::client_hello::ml_kem_key;

const KEY_BYTES: usize = 1184;
const HANDSHAKE: u8 = 22;
const KEY_SHARE: usize = 51;
const ML_KEM: usize = 0x0201;
const HYBRID: usize = 0x11ec;
const X25519: usize = 0x001d;

/// The first key is found however the message is cut into records, and only once all of it is there. Any bytes are
/// read as the twin reads them.
pub fn check(bytes: &[u8]) {
    let choices = &mut Choices(bytes);
    let (message, key) = any_hello(choices);
    let records = in_records(&message, choices);
    assert_eq!(find(&records), key);
    assert_eq!(find(&[&records, bytes].concat()), key);
    assert_eq!(find(&records[..choices.below(records.len())]), None);

    let tokens: &[&[u8]] = &[&[0], &[0, 51], &[HANDSHAKE, 3, 3, 0, 0], &[20, 3, 3, 0, 1, 1]];
    let damaged = choices.damage(&message, tokens);
    for records in [&in_records(&damaged, choices), &choices.damage(&records, tokens), bytes] {
        assert_eq!(find(records), twin(records));
    }
}

fn find(records: &[u8]) -> Option<Vec<u8>> {
    ml_kem_key(records).map(|key| key.as_bytes().into())
}

/// A message, and the key in its first share for one of our groups, if that has the group's length.
fn any_hello(choices: &mut Choices) -> (Vec<u8>, Option<Vec<u8>>) {
    let shares = choices.some(3, |choices| {
        let (group, length) = choices.one_of([(HYBRID, KEY_BYTES + 32), (ML_KEM, KEY_BYTES), (X25519, 32)]);
        let actual = choices.one_of([length, length, length, length - 1, length + 32, 0]);
        (group, choices.filler(actual), actual == length)
    });
    let list = Vec::from_iter(shares.iter().flat_map(|(group, share, _)| entry(*group, share)));
    let mut extensions =
        choices.some(4, |choices| entry(choices.one_of([0, 43, 51 << 8]), &choices.some(8, Choices::byte)));
    extensions.insert(choices.below(extensions.len() + 1), entry(KEY_SHARE, &vector(2, &list)));
    let [session, suites, compression] = [1, 2, 1].map(|width| vector(width, &choices.some(8, Choices::byte)));
    let body = [vec![3, 3], choices.filler(32), session, suites, compression, vector(2, &extensions.concat())].concat();

    let first = shares.iter().find(|(group, ..)| *group != X25519);
    let key = first.filter(|(_, _, is_whole)| *is_whole).map(|(_, share, _)| share[..KEY_BYTES].into());
    ([vec![1], vector(3, &body)].concat(), key)
}

fn in_records(message: &[u8], choices: &mut Choices) -> Vec<u8> {
    let fragments = message.chunks(1 + choices.place(message.len()));
    fragments.flat_map(|fragment| [vec![HANDSHAKE, 3, 1], vector(2, fragment)].concat()).collect()
}

fn vector(width: usize, bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes()[4 - width..], bytes].concat()
}

fn entry(tag: usize, bytes: &[u8]) -> Vec<u8> {
    [(tag as u16).to_be_bytes().into(), vector(2, bytes)].concat()
}

/// By offsets, where the parser takes slices apart.
fn twin(records: &[u8]) -> Option<Vec<u8>> {
    let (mut message, mut at) = (Vec::new(), 0);
    while let (Some(&HANDSHAKE), Some(fragment)) = (records.get(at), vector_at(records, at + 3, 2)) {
        message.extend(fragment);
        at += 5 + fragment.len();
    }
    let (hello, mut at) = (vector_at(&message, 1, 3)?, 34);
    for width in [1, 2, 1] {
        at += width + vector_at(hello, at, width)?.len();
    }
    let (_, shares) = first_entry(vector_at(hello, at, 2)?, &[KEY_SHARE])?;
    let (group, share) = first_entry(vector_at(shares, 0, 2)?, &[ML_KEM, HYBRID])?;
    (share.len() == if group == HYBRID { KEY_BYTES + 32 } else { KEY_BYTES }).then(|| share[..KEY_BYTES].into())
}

fn first_entry<'a>(list: &'a [u8], tags: &[usize]) -> Option<(usize, &'a [u8])> {
    let mut at = 0;
    while !tags.contains(&number_at(list, at, 2)?) {
        at += 4 + number_at(list, at + 2, 2)?;
    }
    number_at(list, at, 2).zip(vector_at(list, at + 2, 2))
}

fn vector_at(bytes: &[u8], at: usize, width: usize) -> Option<&[u8]> {
    bytes.get(at + width..at + width + number_at(bytes, at, width)?)
}

fn number_at(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(bytes.get(at..at + width)?.iter().fold(0, |number, &byte| 256 * number + usize::from(byte)))
}
