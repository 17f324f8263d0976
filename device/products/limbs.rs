//! Cutting a coefficient into signed digits that a narrower multiplier can take.

use core::ops::RangeInclusive;

use crate::codec::packing::{Octet, low_bits};

/// Residues from here on stand for negative numbers even if they are below q/2: the high byte of 32,640 would be 128.
const HIGHEST_CENTRE: u32 = 0x7f80;

/// A coefficient as Σ digit · 2^(`bits` · limb). All digits but the last lie in −2^(bits − 1)..2^(bits − 1).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Limbs {
    /// The number of digits.
    pub count: u32,
    /// Bits in each digit but the last.
    pub bits: u32,
    /// Values from here on have q taken off first.
    centre: i32,
    q: u32,
    /// Half of the range of every digit but the last.
    bias: u32,
}

impl Limbs {
    /// For residues modulo `q`, or for signed values that are already in [`centred(q)`](Self::centred).
    pub fn new(q: u32, count: u32, bits: u32) -> Self {
        let bias = (1..count).map(|limb| 1 << (bits * limb - 1)).sum();
        Self { count, bits, centre: Self::centred(q).end() + 1, q, bias }
    }

    /// For signed bytes, which are left as they are.
    pub fn small() -> Self {
        Self { centre: i32::MAX, ..Self::new(2, 1, 8) }
    }

    /// The numbers that the residues modulo `q` stand for.
    pub fn centred(q: u32) -> RangeInclusive<i32> {
        let centre = q.div_ceil(2).min(HIGHEST_CENTRE) as i32;
        centre - q as i32..=centre - 1
    }

    /// The range of the digits of centred `values`.
    pub fn digit_range(self, values: RangeInclusive<i32>) -> RangeInclusive<i32> {
        let top = |value: i32| (value + self.bias as i32) >> (self.bits * (self.count - 1));
        let half = if self.count > 1 { 1 << (self.bits - 1) } else { 0 };
        top(*values.start()).min(-half)..=top(*values.end()).max(half - 1)
    }

    /// Digit number `limb` of each value.
    pub(super) fn digits(self, values: Octet, limb: u32) -> Octet {
        if self.centre == i32::MAX {
            return values;
        }
        let (mask, half) =
            if limb + 1 < self.count { (low_bits(self.bits as usize), 1 << (self.bits - 1)) } else { (!0, 0) };
        values.map(|value| {
            let negative = ((self.centre - 1 - value as i32) >> 31) as u32;
            let biased = value.wrapping_sub(self.q & negative).wrapping_add(self.bias);
            ((biased as i32 >> (self.bits * limb)) as u32 & mask).wrapping_sub(half)
        })
    }
}
