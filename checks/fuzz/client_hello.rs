//! The search for the key share in a TLS ClientHello.

use crate::choices::Choices;
use crate::private::client_hello::{Messages, chosen_share};

const HANDSHAKE: u8 = 22;
const CHANGE_CIPHER_SPEC: &[u8] = &[20, 3, 3, 0, 1, 1];
const SUPPORTED_GROUPS: usize = 10;
const KEY_SHARE: usize = 51;
const OFFERED: [usize; 2] = [0x0201, 0x11ec];
const GROUPS: [usize; 3] = [OFFERED[0], OFFERED[1], 0x001d];

/// A group and its share.
type Share = (usize, Vec<u8>);

/// The share is found however the message is cut into records and the stream into reads, and only once all of it is
/// there. Any bytes are read as the twin reads them.
pub fn check(bytes: &[u8]) {
    let choices = &mut Choices(bytes);
    let [(message, share), (second_message, second_share)] = [(); 2].map(|()| any_hello(choices));
    let (records, read) = (in_records(&message, choices), 1 + choices.below(64));
    assert_eq!(find(&records, read), std::slice::from_ref(&share));
    assert_eq!(find(&records[..choices.below(records.len())], read), []);
    let with_retry = [&records, CHANGE_CIPHER_SPEC, &in_records(&second_message, choices)].concat();
    assert_eq!(find(&with_retry, read), [share, second_share]);

    let tokens: &[&[u8]] = &[&[0], &[0, 10], &[0, 51], &[HANDSHAKE, 3, 3, 0, 0], CHANGE_CIPHER_SPEC];
    let damaged = choices.damage(&message, tokens);
    for records in [&in_records(&damaged, choices), &choices.damage(&records, tokens), bytes] {
        assert_eq!(find(records, read).into_iter().next().flatten(), twin(records));
    }
}

/// The share of each whole message, if the `records` come so many bytes at a time.
fn find(records: &[u8], read: usize) -> Vec<Option<Share>> {
    let (mut messages, mut shares) = (Messages::default(), Vec::new());
    for bytes in records.chunks(read) {
        messages.extend(bytes);
        while let Some(body) = messages.take() {
            let chosen = chosen_share(&body, |group| OFFERED.contains(&group.into()));
            shares.push(chosen.map(|(group, share)| (group.into(), share.into())));
        }
    }
    shares
}

/// A message, and its first share for the first of its groups that is offered.
fn any_hello(choices: &mut Choices) -> (Vec<u8>, Option<Share>) {
    let groups = choices.some(3, |choices| choices.one_of(GROUPS));
    let shares = choices.some(3, |choices| {
        let (group, length) = (choices.one_of(GROUPS), choices.one_of([1216, 32, 0]));
        (group, choices.filler(length))
    });
    let mut extensions =
        choices.some(4, |choices| entry(choices.one_of([0, 43, 51 << 8]), &choices.some(8, Choices::byte)));
    let group_list = Vec::from_iter(groups.iter().flat_map(|&group| (group as u16).to_be_bytes()));
    let share_list = Vec::from_iter(shares.iter().flat_map(|(group, share)| entry(*group, share)));
    for (extension, list) in [(SUPPORTED_GROUPS, group_list), (KEY_SHARE, share_list)] {
        extensions.insert(choices.below(extensions.len() + 1), entry(extension, &vector(2, &list)));
    }
    let [session, suites, compression] = [1, 2, 1].map(|width| vector(width, &choices.some(8, Choices::byte)));
    let body = [vec![3, 3], choices.filler(32), session, suites, compression, vector(2, &extensions.concat())].concat();

    let chosen = groups.into_iter().find(|group| OFFERED.contains(group));
    ([vec![1], vector(3, &body)].concat(), shares.into_iter().find(|&(group, _)| Some(group) == chosen))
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
fn twin(records: &[u8]) -> Option<Share> {
    let (mut message, mut at) = (Vec::<u8>::new(), 0);
    while let Some(fragment) = vector_at(records, at + 3, 2) {
        message.extend(fragment.iter().filter(|_| records[at] == HANDSHAKE));
        at += 5 + fragment.len();
    }
    let (hello, mut at) = (vector_at(&message, 1, 3)?, 34);
    for width in [1, 2, 1] {
        at += width + vector_at(hello, at, width)?.len();
    }
    let list_in = |extension| vector_at(first_entry(vector_at(hello, at, 2)?, extension)?, 0, 2);
    let groups = list_in(SUPPORTED_GROUPS)?;
    let group = (0..).map_while(|place| number_at(groups, 2 * place, 2)).find(|group| OFFERED.contains(group))?;
    Some((group, first_entry(list_in(KEY_SHARE)?, group)?.into()))
}

fn first_entry(list: &[u8], tag: usize) -> Option<&[u8]> {
    let mut at = 0;
    while number_at(list, at, 2)? != tag {
        at += 4 + number_at(list, at + 2, 2)?;
    }
    vector_at(list, at + 2, 2)
}

fn vector_at(bytes: &[u8], at: usize, width: usize) -> Option<&[u8]> {
    bytes.get(at + width..at + width + number_at(bytes, at, width)?)
}

fn number_at(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(bytes.get(at..at + width)?.iter().fold(0, |number, &byte| 256 * number + usize::from(byte)))
}
