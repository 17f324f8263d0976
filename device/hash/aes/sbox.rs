//! AES's substitution as a circuit, which is worked out at compile time from its definition.
//!
//! Inverting is cheap if a byte is written as high · y + low, with both in GF(16) and y² = y + λ. The inverse is then
//! (high · y + high + low) / (λ · high² + high · low + low²).

use core::array::from_fn;

use crate::math::binary_field::BinaryField;

/// Bit b of 32 bytes, for each b.
pub type Planes = [u32; 8];

/// The field of the bytes.
pub const FIELD: BinaryField = BinaryField(0x11b);
const SMALL: BinaryField = BinaryField(0x13);
const LAMBDA: u32 = 8;

/// The bytes 1, x, x², x³ of GF(16), and the same times y.
const BASIS: [u32; 8] = {
    let (mut x, mut y) = (2, 2);
    while FIELD.power(x, 4) != x ^ 1 {
        x += 1;
    }
    while FIELD.product(y, y) != y ^ FIELD.power(x, LAMBDA.ilog2()) {
        y += 1;
    }
    let (mut basis, mut bit) = ([0; 8], 0);
    while bit < 8 {
        basis[bit] = FIELD.product(FIELD.power(x, bit as u32 % 4), if bit < 4 { 1 } else { y });
        bit += 1;
    }
    basis
};

/// Each bit of a byte in that basis.
const INTO_BASIS: [u32; 8] = {
    let (mut columns, mut coordinates) = ([0; 8], 0);
    while coordinates < 256 {
        let (mut byte, mut bit) = (0u32, 0);
        while bit < 8 {
            (byte, bit) = (byte ^ ((coordinates >> bit & 1) * BASIS[bit]), bit + 1);
        }
        if byte.is_power_of_two() {
            columns[byte.ilog2() as usize] = coordinates;
        }
        coordinates += 1;
    }
    columns
};

/// The inverse in GF(16) as a sum of products of its bits: entry m has the outputs that hold the product of the bits in m.
const INVERSE_TERMS: [u32; 16] = {
    let (mut terms, mut pair) = ([0; 16], 0);
    while pair < 256 {
        let (term, value) = (pair / 16, pair % 16);
        if value & !term == 0 {
            terms[term as usize] ^= SMALL.power(value, SMALL.order() - 1);
        }
        pair += 1;
    }
    terms
};

/// The linear map that takes input i to `columns(i)`.
fn linear<const IN: usize, const OUT: usize>(planes: [u32; IN], columns: impl Fn(usize) -> u32) -> [u32; OUT] {
    from_fn(|bit| (0..IN).fold(0, |sum, input| sum ^ (planes[input] * (columns(input) >> bit & 1))))
}

fn add(a: [u32; 4], b: [u32; 4]) -> [u32; 4] {
    from_fn(|bit| a[bit] ^ b[bit])
}

/// By Horner's rule, with x⁴ = x + 1.
fn multiply(a: [u32; 4], b: [u32; 4]) -> [u32; 4] {
    (0..4).rfold([0; 4], |[p0, p1, p2, p3], bit| add([p3, p0 ^ p3, p1, p2], a.map(|plane| plane & b[bit])))
}

/// Section 5.1.1 of FIPS 197.
pub fn substitute(bytes: Planes) -> Planes {
    let coordinates: Planes = linear(bytes, |bit| INTO_BASIS[bit]);
    let [low, high] = [0, 4].map(|first| from_fn(|bit| coordinates[first + bit]));
    let sum = add(low, high);
    let scaled_square = linear(high, |bit| SMALL.product(LAMBDA, SMALL.product(1 << bit, 1 << bit)));
    let norm = add(scaled_square, multiply(low, sum));
    let products: [u32; 16] =
        from_fn(|term| (0..4).fold(!0, |all, bit| if term >> bit & 1 == 1 { all & norm[bit] } else { all }));
    let scale = linear(products, |term| INVERSE_TERMS[term]);
    let inverse = [multiply(sum, scale), multiply(high, scale)];
    let affine = |byte: u8| (0..5).fold(0, |sum, by| sum ^ byte.rotate_left(by));
    let mixed: Planes = linear::<8, 8>(from_fn(|bit| inverse[bit / 4][bit % 4]), |bit| affine(BASIS[bit] as u8).into());
    from_fn(|bit| if 0x63 >> bit & 1 == 1 { !mixed[bit] } else { mixed[bit] })
}
