//! Cutting operands into as few digits as keep every product and every sum exact.

use std::array::from_fn;
use std::ops::RangeInclusive;

use tensorkem_device::arch::Precision;
use tensorkem_device::products::Limbs;

/// The centred residues modulo `q` that a sum of `growth` coefficients can have.
pub fn range(bound: Option<u32>, growth: u32, q: u32) -> RangeInclusive<i32> {
    let all = Limbs::centred(q);
    match bound.map(|bound| (bound * growth) as i32) {
        Some(most) if all.contains(&most) => -most..=most,
        _ => all,
    }
}

fn magnitude(range: &RangeInclusive<i32>) -> u64 {
    range.start().unsigned_abs().max(range.end().unsigned_abs()).into()
}

/// Signed bytes.
pub fn bytes(q: u32) -> Limbs {
    Limbs::new(q, if q <= 256 { 1 } else { 2 }, 8)
}

/// For 32-bit schoolbook, whose sums of 128 terms must wrap or stay within 2^30.
pub fn for_integer_units(values: RangeInclusive<i32>, q: u32) -> Limbs {
    if q.is_power_of_two() || magnitude(&values) * u64::from(q) <= 1 << 23 { Limbs::new(q, 1, 16) } else { bytes(q) }
}

/// For WMMA products of `terms` terms. FP16 holds integers up to 2048, and FP32 sums below 2^24.
///
/// Four digits of four bits always do: 2^15 terms of 9 · 9 stay below 2^22.
pub fn for_wmma(values: [RangeInclusive<i32>; 2], q: u32, terms: usize, precision: Precision) -> [Limbs; 2] {
    let (digits, sums) = if precision == Precision::Byte { (-128..=127, 1 << 31) } else { (-2048..=2048, 1 << 24) };
    // The cut into so many digits that has the smallest ones. A single digit is the same at every width.
    let smallest = |values: &RangeInclusive<i32>, count: u32| {
        let cuts = (1..=if count == 1 { 1 } else { 24 / count }).map(|bits| Limbs::new(q, count, bits));
        let ranges = cuts.map(|limbs| (limbs, limbs.digit_range(values.clone())));
        let fitting = ranges.filter(|(_, range)| digits.contains(range.start()) && digits.contains(range.end()));
        fitting.map(|(limbs, range)| (limbs, magnitude(&range))).min_by_key(|&(_, magnitude)| magnitude)
    };
    // Every call plans anew, so the search ends at the first cuts that do.
    let mut counts: [[u32; 2]; 16] = from_fn(|index| [index / 4, index % 4].map(|less| less as u32 + 1));
    counts.sort_by_key(|[first, second]| first * second);
    let exact = |[first, second]: [u32; 2]| {
        let (first, second) = (smallest(&values[0], first)?, smallest(&values[1], second)?);
        (terms as u64 * first.1 * second.1 < sums).then_some([first.0, second.0])
    };
    counts.into_iter().find_map(exact).expect("four digits each are exact")
}
