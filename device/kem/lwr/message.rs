//! How 32 bytes ride on a polynomial: one bit or four in each coefficient, and three times over in Florete's ring.

use super::{Params, SEED_BYTES};
use crate::arch::{Global, WARP, lane};
use crate::codec::packing::{Octet, Packed};

/// An octet of the message's polynomial, modulo 2^`MESSAGE_BITS`.
pub fn encode<S: Params>(message: Global<u32>, octet: usize) -> Octet {
    Packed::load(message, S::MESSAGE_BITS, octet % (SEED_BYTES / S::MESSAGE_BITS)).residues()
}

/// Has the warp write the message, given `decrypted(block, octet)` modulo 2^`MESSAGE_BITS` for each octet that it holds.
pub fn decode<S: Params>(message: Global<u8>, decrypted: impl Fn(usize, usize) -> Octet) {
    if lane() >= S::RING.octets() {
        return;
    }
    let copy = |block: usize| Packed::new(decrypted(block, block * WARP + lane()), S::MESSAGE_BITS).first_word();
    // A lane holds the same eight bits of every copy.
    let bits = if S::RING.blocks(1) == 3 { majority(copy(0), copy(1), copy(2)) } else { copy(0) };
    match S::MESSAGE_BITS {
        1 => message.at(lane()).store(bits as u8),
        _ => message.cast().at(lane()).store(bits),
    }
}

fn majority(a: u32, b: u32, c: u32) -> u32 {
    (a & b) | (c & (a | b))
}
