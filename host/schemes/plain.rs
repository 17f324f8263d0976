//! What the schemes' CPU code shares. Everything here is wiped when it is dropped.

use sha3::Digest;
use zeroize::Zeroizing;

pub type Bytes = Zeroizing<Vec<u8>>;

/// One polynomial, or several end to end.
pub type Coefficients = Zeroizing<Vec<u16>>;

pub fn mask(width: usize) -> u16 {
    (1 << width) - 1
}

/// The representative modulo 2^`bits` from −2^(bits − 1) on.
pub fn centred(value: u16, bits: usize) -> u16 {
    ((value << (16 - bits)) as i16 >> (16 - bits)) as u16
}

/// Each value modulo 2^`width`, lowest bit first. Zeros fill the last byte.
pub fn pack(values: &[u16], width: usize) -> Bytes {
    let mut bytes = Zeroizing::new(Vec::with_capacity((values.len() * width).div_ceil(8)));
    for octet in values.chunks(8) {
        let bits = octet.iter().rfold(0u128, |bits, value| bits << width | u128::from(value & mask(width)));
        bytes.extend_from_slice(&bits.to_le_bytes()[..(octet.len() * width).div_ceil(8)]);
    }
    bytes
}

/// Every whole field of `width` bits.
pub fn unpack(bytes: &[u8], width: usize) -> Coefficients {
    let mut values = Zeroizing::new(Vec::with_capacity(bytes.len() * 8 / width));
    for octet in bytes.chunks(width) {
        let bits = octet.iter().rfold(0u128, |bits, &byte| bits << 8 | u128::from(byte));
        values.extend((0..octet.len() * 8 / width).map(|index| (bits >> (index * width)) as u16 & mask(width)));
    }
    values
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
