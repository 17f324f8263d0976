//! Noise from uniform bits.

use crate::arch::Global;
use crate::packing::{Packed, low_bits};
use crate::ring::SmallOctet;

/// Octet number `octet` of the centred binomial noise that `bits` encodes, for `eta` up to 8.
///
/// A coefficient takes 2η bits: the number of ones in the first η, minus the number in the last η.
pub fn binomial(bits: Global<u32>, eta: usize, octet: usize) -> SmallOctet {
    // Counting the zeros of the second half instead adds η, and leaves one count to take.
    let second_half = low_bits(eta) << eta;
    let counts = Packed::load(bits, 2 * eta, octet).values().map(|field| (field ^ second_half).count_ones());
    SmallOctet::from_biased(counts, eta as u32)
}
