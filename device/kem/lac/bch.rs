//! The BCH code, in one thread. Every step is taken for any input, and every index is a constant.

use core::array::from_fn;
use core::marker::PhantomData;

use super::Params;
use crate::arch::constant_time::Mask;
use crate::arch::{funnel_left, rolled};
use crate::hash::sha256::Digest;

/// The longest code word, in words.
pub const CODE_WORDS: usize = 14;
const PARITY_WORDS: usize = 6;
const MAX_ERRORS: usize = 20;

/// The generator of the field's units.
const ALPHA: u32 = 2;

/// A polynomial over the field, up to the degree of a locator.
type Locator = [u32; MAX_ERRORS + 1];

struct Code<S>(PhantomData<S>);

impl<S: Params> Code<S> {
    /// The product of z − α^e over the exponents 1 to 2t and their doubles, from its second-highest term down.
    const GENERATOR: [u32; PARITY_WORDS] = {
        let (mut product, mut degree, mut exponent) = ([0; 32 * PARITY_WORDS], 0, 1);
        product[0] = 1;
        while exponent < S::FIELD.order() {
            let (mut double, mut doublings) = (exponent, 0);
            while double > 2 * S::ERRORS as u32 && doublings < S::FIELD.bits() {
                (double, doublings) = (2 * double % S::FIELD.order(), doublings + 1);
            }
            if double <= 2 * S::ERRORS as u32 {
                let root = S::FIELD.power(ALPHA, exponent);
                degree += 1;
                let mut term = degree;
                while term > 0 {
                    (product[term], term) = (product[term] ^ S::FIELD.product(product[term - 1], root), term - 1);
                }
            }
            exponent += 1;
        }
        assert!(degree == S::PARITY_BITS && S::ERRORS <= MAX_ERRORS);
        let (mut words, mut term) = ([0; PARITY_WORDS], 0);
        while term < degree {
            words[term / 32] |= product[term + 1] << (31 - term % 32);
            term += 1;
        }
        words
    };

    /// α^(`step` · i) for each i.
    const fn powers<const COUNT: usize>(step: u32) -> [u32; COUNT] {
        let (mut powers, mut index) = ([0; COUNT], 0);
        while index < COUNT {
            (powers[index], index) = (S::FIELD.power(ALPHA, step * index as u32), index + 1);
        }
        powers
    }
}

/// Drops the highest bit of a big-endian number, and takes in that of `next`.
fn shifted<const N: usize>(words: [u32; N], next: u32) -> [u32; N] {
    from_fn(|i| funnel_left(if i + 1 < N { words[i + 1] } else { next }, words[i], 1))
}

/// The message times z^ρ modulo the generator, highest term first.
fn parity<S: Params>(message: Digest) -> [u32; PARITY_WORDS] {
    let (mut rest, mut remainder) = (message.map(u32::swap_bytes), [0; PARITY_WORDS]);
    for _ in rolled(8 * S::MESSAGE_BYTES) {
        let (carries, moved) = (Mask::negative(rest[0] ^ remainder[0]), shifted(remainder, 0));
        remainder = from_fn(|i| moved[i] ^ carries.select(Code::<S>::GENERATOR[i], 0));
        rest = shifted(rest, 0);
    }
    remainder
}

/// The message, its parity, and zeros, as words lie in memory.
pub fn encode<S: Params>(message: Digest) -> [u32; CODE_WORDS] {
    let (parity, length) = (parity::<S>(message), S::MESSAGE_WORDS);
    from_fn(|i| match i.checked_sub(length) {
        None => message[i],
        Some(later) if later < PARITY_WORDS => parity[later].swap_bytes(),
        Some(_) => 0,
    })
}

/// The message of the code word within t bits of `received`. If there is none, it is arbitrary.
pub fn decode<S: Params>(received: [u32; CODE_WORDS]) -> Digest {
    let length = S::MESSAGE_WORDS;
    let message = from_fn(|i| if i < length { received[i] } else { 0 });
    let expected = parity::<S>(message);
    let errors =
        errors::<S>(locator::<S>(syndromes::<S>(from_fn(|i| expected[i] ^ received[length + i].swap_bytes()))));
    from_fn(|i| if i < length { message[i] ^ errors[i].swap_bytes() } else { 0 })
}

/// The received word's `remainder` at α^(i + 1), for each i below 2t.
fn syndromes<S: Params>(mut remainder: [u32; PARITY_WORDS]) -> [u32; 2 * MAX_ERRORS] {
    let (points, mut values) = (const { Code::<S>::powers::<{ 2 * MAX_ERRORS }>(1) }, [0; 2 * MAX_ERRORS]);
    for _ in rolled(S::PARITY_BITS) {
        for half in 0..S::ERRORS {
            values[2 * half] = S::FIELD.product(points[2 * half + 1], values[2 * half]) ^ (remainder[0] >> 31);
        }
        remainder = shifted(remainder, 0);
    }
    // The coefficients are bits, so squaring the point squares the value.
    for half in 0..S::ERRORS {
        values[2 * half + 1] = S::FIELD.product(values[half], values[half]);
    }
    values
}

/// Berlekamp and Massey's algorithm, with no division. In a binary code every other discrepancy is zero, so it takes two
/// steps at a time.
fn locator<S: Params>(mut pending: [u32; 2 * MAX_ERRORS]) -> Locator {
    let term = |power: usize| -> Locator { from_fn(|i| u32::from(i == power)) };
    let (mut locator, mut correction, mut newest_first) = (term(0), term(1), term(0).map(|one| one * pending[0]));
    let (mut length, mut scale) = (0, 1);
    for step in rolled(S::ERRORS).map(|step| step as u32) {
        let discrepancy = (0..S::ERRORS + 1).fold(0, |sum, i| sum ^ S::FIELD.product(locator[i], newest_first[i]));
        let grows = Mask::nonzero(Mask::exceeds(length, step).select(0, discrepancy));
        (locator, correction) = (
            from_fn(|i| {
                if i <= S::ERRORS {
                    S::FIELD.product(locator[i], scale) ^ S::FIELD.product(correction[i], discrepancy)
                } else {
                    0
                }
            }),
            from_fn(|i| if i >= 2 { grows.select(locator[i - 2], correction[i - 2]) } else { 0 }),
        );
        (length, scale) = (grows.select(2 * step + 1 - length, length), grows.select(discrepancy, scale));
        newest_first = from_fn(|i| if i >= 2 { newest_first[i - 2] } else { pending[2 - i] });
        pending = from_fn(|i| if i + 2 < pending.len() { pending[i + 2] } else { 0 });
    }
    locator
}

/// Chien's search: the term of degree e is wrong if α^−e is a root. It gives the message's wrong bits, highest first.
fn errors<S: Params>(locator: Locator) -> Digest {
    let (first, step): (Locator, Locator) = const {
        let above_highest = (8 * S::MESSAGE_BYTES + S::PARITY_BITS) as u32;
        (Code::<S>::powers(S::FIELD.order() - above_highest), Code::<S>::powers(1))
    };
    let (mut terms, mut wrong): (Locator, Digest) = (from_fn(|i| S::FIELD.product(first[i], locator[i])), [0; 8]);
    for _ in rolled(8 * S::MESSAGE_BYTES) {
        terms = from_fn(|i| if i <= S::ERRORS { S::FIELD.product(step[i], terms[i]) } else { 0 });
        // Only zero borrows from the top bit.
        wrong = shifted(wrong, terms.into_iter().fold(0, |sum, term| sum ^ term).wrapping_sub(1));
    }
    from_fn(|i| wrong[(i + 8 - S::MESSAGE_WORDS) % 8])
}
