//! Cutting operands into as few digits as keep every product and every sum exact.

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
    // For each number of digits, the cut with the smallest ones.
    let [first, second] = values.map(|values| {
        let smallest = |count: u32| {
            let cuts = (1..=24 / count).map(|bits| Limbs::new(q, count, bits));
            let ranges = cuts.map(|limbs| (limbs, limbs.digit_range(values.clone())));
            let fitting = ranges.filter(|(_, range)| digits.contains(range.start()) && digits.contains(range.end()));
            fitting.map(|(limbs, range)| (limbs, magnitude(&range))).min_by_key(|&(_, magnitude)| magnitude)
        };
        (1..=4).filter_map(smallest).collect::<Vec<_>>()
    });
    let pairs = first.iter().flat_map(|first| second.iter().map(move |second| (first, second)));
    let exact = pairs.filter(|((_, first), (_, second))| terms as u64 * first * second < sums);
    let limbs = exact.map(|((first, _), (second, _))| [*first, *second]);
    limbs.min_by_key(|[first, second]| first.count * second.count).expect("four digits each are exact")
}
