//! LAC's BCH code on the CPU, as in the textbooks but with every branch on data made a mask.
//!
//! A word is a list of bits from its highest term down. A polynomial over the field goes from its lowest term up.

use std::collections::BTreeSet;
use std::iter::successors;

use subtle::{ConditionallySelectable, ConstantTimeEq, ConstantTimeGreater};
use tensorkem_device::kem::lac::Params;
use zeroize::Zeroizing;

use crate::schemes::plain::{Bytes, Coefficients};

fn times<S: Params>(a: u16, b: u16) -> u16 {
    let (bits, if_set) = (S::FIELD.bits(), |bit: u16, value: u16| (bit & 1).wrapping_neg() & value);
    (0..bits).rfold(0, |sum, bit| (sum << 1) ^ if_set(sum >> (bits - 1), S::FIELD.0 as u16) ^ if_set(b >> bit, a))
}

/// Each power of α, from the zeroth on.
fn powers<S: Params>() -> Vec<u16> {
    successors(Some(1), |&power| Some(times::<S>(power, 2))).take(S::FIELD.order() as usize).collect()
}

fn bits_of(bytes: &[u8]) -> Coefficients {
    Zeroizing::new((0..8 * bytes.len()).map(|index| (bytes[index / 8] >> (7 - index % 8) & 1).into()).collect())
}

fn bytes_of(bits: &[u16]) -> Bytes {
    Zeroizing::new(bits.chunks(8).map(|byte| byte.iter().fold(0, |sum, &bit| sum << 1 | bit as u8)).collect())
}

/// The least binary polynomial with the roots α to α^2t, as a word.
fn generator<S: Params>() -> Vec<u16> {
    let powers = powers::<S>();
    let exponents: BTreeSet<usize> = (1..=2 * S::ERRORS)
        .flat_map(|first| (0..S::FIELD.bits()).map(move |turn| (first << turn) % S::FIELD.order() as usize))
        .collect();
    exponents.into_iter().fold(vec![1], |product, exponent| {
        let scaled = [0].into_iter().chain(product.iter().map(|&term| times::<S>(term, powers[exponent])));
        scaled.zip(product.iter().chain(&[0])).map(|(a, b)| a ^ b).collect()
    })
}

/// The message and its parity, filled with zeros to whole bytes.
pub fn encode<S: Params>(message: &[u8]) -> Bytes {
    let (mut word, generator) = (Zeroizing::new(vec![0; 8 * S::CODE_BYTES]), generator::<S>());
    word[..8 * message.len()].copy_from_slice(&bits_of(message));
    for first in 0..8 * message.len() {
        let leading = word[first];
        word[first..].iter_mut().zip(&generator).for_each(|(bit, term)| *bit ^= term & leading);
    }
    let mut code = bytes_of(&word);
    code[..message.len()].copy_from_slice(message);
    code
}

/// The message of the code word within t bits of `received`. If there is none, it is arbitrary.
pub fn decode<S: Params>(received: &[u8]) -> Bytes {
    let (mut word, powers, length) = (bits_of(received), powers::<S>(), 8 * S::MESSAGE_BYTES + S::PARITY_BITS);
    let at = |terms: &[u16], point: u16| terms.iter().fold(0, |sum, term| times::<S>(sum, point) ^ term);
    let syndromes =
        Zeroizing::new(powers[1..=2 * S::ERRORS].iter().map(|&point| at(&word[..length], point)).collect::<Vec<_>>());
    let locator = locator::<S>(&syndromes);
    // Read from its other end, the locator has the root α^e if the term of degree e is wrong.
    for (index, bit) in word[..8 * S::MESSAGE_BYTES].iter_mut().enumerate() {
        *bit ^= u16::from(at(&locator, powers[length - 1 - index]).ct_eq(&0).unwrap_u8());
    }
    bytes_of(&word[..8 * S::MESSAGE_BYTES])
}

/// Berlekamp and Massey's algorithm, scaled so that it needs no division.
fn locator<S: Params>(syndromes: &[u16]) -> Coefficients {
    let [mut current, mut earlier] = [(); 2].map(|()| Zeroizing::new([&[1][..], &vec![0; syndromes.len()]].concat()));
    let (mut length, mut scale) = (0u16, 1);
    for step in 0..syndromes.len() {
        let discrepancy =
            current.iter().zip(syndromes[..=step].iter().rev()).fold(0, |sum, (&a, &b)| sum ^ times::<S>(a, b));
        let grows = discrepancy.ct_ne(&0) & !(length << 1).ct_gt(&(step as u16));
        earlier.rotate_right(1);
        for (current, earlier) in current.iter_mut().zip(earlier.iter_mut()) {
            let corrected = times::<S>(*current, scale) ^ times::<S>(*earlier, discrepancy);
            earlier.conditional_assign(current, grows);
            *current = corrected;
        }
        length.conditional_assign(&(step as u16 + 1).wrapping_sub(length), grows);
        scale.conditional_assign(&discrepancy, grows);
    }
    current.truncate(S::ERRORS + 1);
    current
}
