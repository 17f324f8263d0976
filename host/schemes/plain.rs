//! What the schemes' CPU code shares. Everything here is wiped when it is dropped.

use sha3::Digest;
use shake::ExtendableOutput;
use subtle::{Choice, ConditionallySelectable};
use tensorkem_device::ring::module::Ring;
use zeroize::Zeroizing;

use crate::runtime::reveal_whether_zero;

pub type Bytes = Zeroizing<Vec<u8>>;

/// One polynomial, or several end to end.
pub type Coefficients = Zeroizing<Vec<u16>>;

pub fn mask(width: usize) -> u16 {
    u16::MAX >> (16 - width)
}

/// The representative modulo 2^`bits` from −2^(bits − 1) on.
pub fn centred(value: u16, bits: usize) -> u16 {
    ((value << (16 - bits)) as i16 >> (16 - bits)) as u16
}

/// Each value modulo 2^`width`, lowest bit first. Zeros fill the last byte.
#[inline(always)]
pub fn pack(values: &[u16], width: usize) -> Bytes {
    let mut bytes = Zeroizing::new(Vec::with_capacity((values.len() * width).div_ceil(8)));
    for octet in values.chunks(8) {
        let bits = octet.iter().rfold(0u128, |bits, value| bits << width | u128::from(value & mask(width)));
        bytes.extend_from_slice(&bits.to_le_bytes()[..(octet.len() * width).div_ceil(8)]);
    }
    bytes
}

/// Every whole field of `width` bits. It is inlined, like its kin, so that the width becomes a constant.
#[inline(always)]
pub fn unpack(bytes: &[u8], width: usize) -> Coefficients {
    let fields = |octet: &[u8]| {
        let bits = octet.iter().rfold(0u128, |bits, &byte| bits << 8 | u128::from(byte));
        std::array::from_fn::<u16, 8, _>(|index| (bits >> (index * width)) as u16 & mask(width))
    };
    let mut values = Zeroizing::new(Vec::with_capacity(bytes.len() * 8 / width));
    let (octets, rest) = bytes.split_at(bytes.len() / width * width);
    octets.chunks_exact(width).for_each(|octet| values.extend_from_slice(&fields(octet)));
    values.extend_from_slice(&fields(rest)[..rest.len() * 8 / width]);
    values
}

/// Little-endian 16-bit words: [`unpack`] at that width, and much faster.
pub fn words(bytes: &[u8]) -> Coefficients {
    Zeroizing::new(bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect())
}

/// Whether every value, as `width` bits of two's complement, lies in −`bound`..=`bound`. Only the answer is public.
pub fn is_within(values: &[u16], width: usize, bound: usize) -> bool {
    // Adding the bound maps exactly those values to 0..=2 · bound, and anything larger borrows from the top bit.
    let borrow = |value: &u16| (2 * bound as u32).wrapping_sub((value.wrapping_add(bound as u16) & mask(width)).into());
    reveal_whether_zero(values.iter().fold(0, |borrows, value| borrows | borrow(value)) >> 31)
}

pub fn hash<D: Digest>(parts: &[&[u8]]) -> Bytes {
    let mut digest = parts.iter().fold(D::new(), |hasher, part| hasher.chain_update(part)).finalize();
    let bytes = Zeroizing::new(digest.to_vec());
    zeroize::zeroize_bytes(&mut digest);
    bytes
}

pub fn join<const N: usize>(parts: [&[u8]; N]) -> Bytes {
    Zeroizing::new(parts.concat())
}

/// The first `length` bytes that a SHAKE function makes of `seed`.
pub fn expand<X: ExtendableOutput + Default>(seed: &[u8], length: usize) -> Bytes {
    let mut bytes = Zeroizing::new(vec![0; length]);
    X::digest_xof(seed, &mut bytes);
    bytes
}

/// One of two strings of the same length.
pub fn select(choice: Choice, if_set: &[u8], if_clear: &[u8]) -> Bytes {
    Zeroizing::new(if_clear.iter().zip(if_set).map(|(clear, set)| u8::conditional_select(clear, set, choice)).collect())
}

/// Centred binomial noise in two's complement: the ones in each field of η bits, minus those in the next.
#[inline(always)]
pub fn binomial(bits: &[u8], eta: usize) -> Coefficients {
    let ones = |field: u16| (0..eta).fold(0, |ones: u16, bit| ones.wrapping_add(field >> bit & 1));
    let mut values = unpack(bits, 2 * eta);
    values.iter_mut().for_each(|pair| *pair = ones(*pair).wrapping_sub(ones(*pair >> eta)));
    values
}

/// Σ_j left\[j\] · right\[j\] in `ring`, modulo 2^16.
pub fn inner_product<'a>(ring: Ring, left: impl Iterator<Item = &'a [u16]>, right: &[u16]) -> Coefficients {
    let n = ring.degree();
    let mut sums = Zeroizing::new(vec![0u16; 2 * n]);
    for (left, right) in left.zip(right.chunks(n)) {
        for (power, &factor) in right.iter().enumerate() {
            for (sum, term) in sums[power..].iter_mut().zip(left) {
                *sum = sum.wrapping_add(term.wrapping_mul(factor));
            }
        }
    }
    // x^n is −1, or x^(n/2) − 1.
    for power in (n..2 * n).rev() {
        sums[power - n] = sums[power - n].wrapping_sub(sums[power]);
        if ring == Ring::Trinomial {
            sums[power - n / 2] = sums[power - n / 2].wrapping_add(sums[power]);
        }
    }
    sums.truncate(n);
    sums
}
