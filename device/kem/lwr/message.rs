//! Encode and Decode, between the 32 bytes of m and a polynomial with B bits in each coefficient. Florete's ring has
//! room for three copies of m, and Decode takes the majority of each bit.

use super::{Params, SEED_BYTES};
use crate::arch::{Global, WARP, lane};
use crate::codec::packing::{Octet, Packed};

/// One octet of Encode(m), modulo 2^B.
pub fn encode<S: Params>(message: Global<u32>, octet: usize) -> Octet {
    Packed::load(message, S::MESSAGE_BITS, octet % (SEED_BYTES / S::MESSAGE_BITS)).residues()
}

/// Writes m = Decode of the polynomial whose octets `decrypted(block, octet)` gives modulo 2^B. The whole warp must
/// call it.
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
