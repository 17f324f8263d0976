//! Noise from uniform bits.

use crate::arch::Global;
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{Octet, Packed, low_bits};

/// Octet number `octet` of the centred binomial noise that `bits` encodes, for `eta` up to 8.
///
/// A coefficient takes 2η bits: the number of ones in the first η, minus the number in the last η.
pub fn binomial(bits: Global<u32>, eta: usize, octet: usize) -> SmallOctet {
    SmallOctet::from_biased(biased(Packed::load(bits, 2 * eta, octet)), eta as u32)
}

/// The same noise as whole words, from `fields` of 2η bits.
pub fn signed_binomial(fields: Packed) -> [i32; 8] {
    biased(fields).map(|count| count as i32 - fields.width() as i32 / 2)
}

/// Counting the zeros of the second half instead adds η, and leaves one count to take.
fn biased(fields: Packed) -> Octet {
    let eta = fields.width() / 2;
    fields.values().map(|field| (field ^ (low_bits(eta) << eta)).count_ones())
}
