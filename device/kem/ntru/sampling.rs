//! The samplers of ternary polynomials, and Lift.

use core::array::from_fn;

use super::Params;
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Shared, WARP, funnel_right, lane, sync_warp};
use crate::codec::octets::SmallOctet;
use crate::codec::unaligned::Unaligned;
use crate::math::sort::{MAX_KEYS, keys_per_lane, sort};
use crate::ring::cyclic::{Length, Polynomial, ternary};

/// Random bits in each key that is sorted. The two bits below them hold a coefficient.
const KEY_BITS: usize = 30;

/// The length of the coins that [`fixed_weight`] takes for `places` coefficients.
pub const fn sort_bytes(places: usize) -> usize {
    (places * KEY_BITS).div_ceil(8)
}

/// The i.i.d. sampler: coefficient i is byte i of the coins modulo 3, and the last coefficient is zero.
pub fn uniform<L: Length>(coins: Global<u8>) -> Polynomial<L> {
    let coins = Unaligned::new(coins, L::N - 1);
    let bytes = |words: [u32; 2]| from_fn(|i| words[i / 4] >> (8 * (i % 4)) & 0xff);
    Polynomial::from_octets(|octet| bytes(coins.words(8 * octet))).map(ternary).below(L::N - 1)
}

/// HRSS's correction of f and g: if Σ aᵢ · aᵢ₊₁ is negative, it negates the coefficients of even index.
fn correlated<L: Length>(polynomial: Polynomial<L>) -> Polynomial<L> {
    let correlation = polynomial.zip(polynomial.times_x(), u32::wrapping_mul).sum();
    let sign = Mask::nonzero(correlation >> 31).select(u32::MAX, 1);
    polynomial.map_indexed(|index, value| if index % 2 == 0 { value.wrapping_mul(sign) } else { value })
}

/// The fixed-weight sampler: `half_weight` coefficients of each sign among the first `places`. It shuffles them by
/// sorting them under random keys.
pub fn fixed_weight<L: Length>(
    coins: Global<u8>,
    places: usize,
    half_weight: usize,
    workspace: Shared<u8>,
) -> Polynomial<L> {
    let (coins, count) = (Unaligned::new(coins, sort_bytes(places)), keys_per_lane(places));
    let octet_of_keys = |octet: usize| -> [i32; 8] {
        let words = coins.words::<8>(KEY_BITS * octet);
        from_fn(|i| {
            let (word, index) = (KEY_BITS * i / 32, 8 * octet + i);
            let random = funnel_right(words[word], words[word + 1], (KEY_BITS * i) as u32);
            let digit = 2 * u32::from(index < 2 * half_weight) - u32::from(index < half_weight);
            if index < places { (random << 2 | digit) as i32 } else { i32::MAX }
        })
    };
    let keys: [_; MAX_KEYS / 8] = from_fn(|i| if i < count / 8 { octet_of_keys(i * WARP + lane()) } else { [0; 8] });
    let sorted = sort(from_fn(|i| keys[i / 8][i % 8]), count);

    // The keys that pad the sort end in the digit 3, which is zero modulo 3.
    for octet in 0..count / 8 {
        let values = from_fn(|i| ternary(sorted[8 * octet + i] as u32 & 3));
        workspace.cast().at(lane() * (count / 8) + octet).store(SmallOctet::truncating(values));
    }
    sync_warp();
    let polynomial = Polynomial::from_staged(workspace);
    sync_warp();
    polynomial
}

/// m, from the coins that follow those of r.
pub fn message<S: Params>(coins: Global<u8>, workspace: Shared<u8>) -> Polynomial<S> {
    let coins = coins.at(S::N - 1);
    if S::HRSS { uniform(coins) } else { fixed_weight(coins, S::N - 1, S::HALF_WEIGHT, workspace) }
}

/// f and g.
pub fn secrets<S: Params>(coins: Global<u8>, workspace: Shared<u8>) -> [Polynomial<S>; 2] {
    let second = message(coins, workspace);
    [uniform(coins), second].map(|polynomial| if S::HRSS { correlated(polynomial) } else { polynomial })
}

/// Lift(m). In HPS it is m. In HRSS it is (x − 1) · t, for the ternary t that makes it congruent to m modulo (3, Φ).
pub fn lift<S: Params>(m: Polynomial<S>) -> Polynomial<S> {
    if !S::HRSS {
        return m;
    }
    // Modulo 3, λ · Φ − m is divisible by x − 1, and the prefix sums of its coefficients are those of t.
    let lambda = ternary(m.sum().wrapping_mul(S::N as u32));
    let divisible = m.map(|value| lambda.wrapping_sub(value));
    divisible
        .prefix_sums()
        .zip(divisible, |before, own| ternary(before).wrapping_sub(ternary(before.wrapping_add(own))))
}
