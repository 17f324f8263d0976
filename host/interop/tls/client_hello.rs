//! Finds the key share in a ClientHello (RFC 8446, sections 4.1.2, 4.2.7, 4.2.8 and 5.1), which rustls does not show.
//!
//! The result is only a hint: rustls checks the message, and a group uses an answer only for the key that rustls gives it.

const HANDSHAKE: u8 = 22;
const SUPPORTED_GROUPS: u16 = 10;
const KEY_SHARE: u16 = 51;

/// Puts a client's handshake messages together from its TLS records, however those are cut. It keeps no more than
/// rustls does, as long as rustls is given the same bytes and the first error ends the connection.
#[derive(Default)]
pub struct Messages {
    /// The start of a record.
    unread: Vec<u8>,
    /// The fragments of the messages that have not been taken.
    fragments: Vec<u8>,
}

impl Messages {
    /// Adds the next bytes of the stream.
    pub fn extend(&mut self, bytes: &[u8]) {
        self.unread.extend_from_slice(bytes);
        let mut used = 0;
        // A record has a type, a version and a fragment. Other types, such as early data, may come between two hellos.
        for (header @ [content, ..], fragment) in entries::<3>(&self.unread) {
            used += header.len() + 2 + fragment.len();
            if content == HANDSHAKE {
                self.fragments.extend_from_slice(fragment);
            }
        }
        self.unread.drain(..used);
    }

    /// The body of the next message, if all of it is there.
    pub fn take(&mut self) -> Option<Vec<u8>> {
        let mut rest = self.fragments.get(1..)?;
        let body = vector::<3>(&mut rest)?.to_vec();
        self.fragments.drain(..self.fragments.len() - rest.len());
        Some(body)
    }
}

/// The first of the client's groups that `is_offered`, and the client's share for it, if it has sent one.
pub fn chosen_share(mut body: &[u8], is_offered: impl Fn(u16) -> bool) -> Option<(u16, &[u8])> {
    let hello = &mut body;
    let _version_and_random = hello.split_off(..2 + 32)?;
    let _session_suites_and_compression = (vector::<1>(hello)?, vector::<2>(hello)?, vector::<1>(hello)?);
    let extensions = vector::<2>(hello)?;
    let list_in = |extension: u16| vector::<2>(&mut find(extensions, extension)?);
    let mut groups = list_in(SUPPORTED_GROUPS)?.as_chunks().0.iter().copied().map(u16::from_be_bytes);
    let group = groups.find(|&group| is_offered(group))?;
    Some((group, find(list_in(KEY_SHARE)?, group)?))
}

/// The first entry of a `list` that has this `tag`.
fn find(list: &[u8], tag: u16) -> Option<&[u8]> {
    entries(list).find(|&(other, _)| other == tag.to_be_bytes()).map(|(_, entry)| entry)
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
