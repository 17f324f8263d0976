//! Sums of numbers that have several words, lowest first.
//!
//! A GPU thread has one carry flag. So each function here runs a whole chain, and no caller can interleave two.

use super::isa::Carry;

/// Adds `terms`, which may be the shorter, and returns the carry.
pub fn add_long<const N: usize, const M: usize>(sums: &mut [u32; N], terms: [u32; M]) -> u32 {
    let mut carry = Carry::default();
    for i in 0..N {
        sums[i] = carry.add(sums[i], if i < M { terms[i] } else { 0 });
    }
    carry.add(0, 0)
}

/// Subtracts `terms`, which may be the shorter. It returns all ones if that borrows, and else zero.
pub fn subtract_long<const N: usize, const M: usize>(differences: &mut [u32; N], terms: [u32; M]) -> u32 {
    let mut borrow = Carry::default();
    for i in 0..N {
        differences[i] = borrow.subtract(differences[i], if i < M { terms[i] } else { 0 });
    }
    borrow.subtract(0, 0)
}

/// Adds the 64-bit product of `factors(i)` at word `first` + 2i, for `count` values of i, which is at most `MOST`. The
/// carry goes into the next word of `sums`, which must not overflow. The assembler makes one instruction of each product.
pub fn add_products<const MOST: usize>(
    sums: &mut [u32],
    first: usize,
    count: usize,
    factors: impl Fn(usize) -> [u32; 2],
) {
    let mut carry = Carry::default();
    for i in 0..MOST {
        if i < count {
            let ([a, b], at) = (factors(i), first + 2 * i);
            sums[at] = carry.multiply_add_low(a, b, sums[at]);
            sums[at + 1] = carry.multiply_add_high(a, b, sums[at + 1]);
        }
    }
    if count > 0 {
        sums[first + 2 * count] = carry.add(sums[first + 2 * count], 0);
    }
}
