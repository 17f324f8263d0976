//! ML-KEM (FIPS 203): its parameter sets and kernels.
//!
//! Each noise polynomial and each entry of the matrix has a sponge of its own. The arithmetic kernels give a record a
//! warp, in which a lane holds one octet of every polynomial.

mod decrypt;
mod encrypt;
mod hashing;
mod independent;
mod keygen;
mod matrix;
mod one_key;

pub use decrypt::Decrypt;
pub use encrypt::{EncryptEach, EncryptionArgs};
pub use hashing::{DecapsSeeds, EncapsSeeds, ExpandNoise, HashKey, KeygenSeeds, RejectionSecret};
pub use independent::IndependentHashes;
pub use keygen::KeygenProduct;
pub use matrix::{ENTRY_BYTES, SampleMatrix};
pub use one_key::{EncryptFixed, PrepareTables};

use crate::arch::{Global, Records, export_kernels, lane};
use crate::codec::packing::Packed;
use crate::hash::{SEED_BYTES, Sponges};
use crate::kem::parameter_set::{ParameterSet, declare_set};
use crate::math::sampling::signed_binomial;
use crate::ntt::{ML_KEM, NttPoly, ShortField};

/// Coefficients in a polynomial.
pub const N: usize = 256;
/// Their modulus.
pub const Q: u32 = ML_KEM.field.prime().0;
/// The errors of a ciphertext lie in −η₂..=η₂.
pub const ETA_2: usize = 2;
/// Bits in a coefficient of a key.
pub const KEY_BITS: usize = 12;

/// The length of `count` polynomials at `width` bits a coefficient.
pub const fn packed_bytes(count: usize, width: usize) -> usize {
    count * N * width / 8
}

/// A parameter set (section 8).
pub trait Params: ParameterSet {
    /// Polynomials in a vector.
    const K: usize;
    /// Secret vectors, and the errors of a key, lie in −η₁..=η₁.
    const ETA_1: usize;
    /// Bits in a coefficient of the ciphertext's vector u.
    const D_U: usize;
    /// Bits in a coefficient of its polynomial v.
    const D_V: usize;

    /// A transformed vector: t̂ at the start of a public key, or ŝ at the start of a secret one.
    const VECTOR_BYTES: usize = packed_bytes(Self::K, KEY_BITS);
    /// A public key is t̂ and the matrix's seed.
    const PUBLIC_KEY_BYTES: usize = Self::VECTOR_BYTES + SEED_BYTES;
    /// Where a secret key holds the hash of its public key, which comes just before.
    const KEY_HASH_AT: usize = Self::VECTOR_BYTES + Self::PUBLIC_KEY_BYTES;
    /// Where a secret key holds z, the key for rejected ciphertexts.
    const REJECTION_KEY_AT: usize = Self::KEY_HASH_AT + SEED_BYTES;
    /// The length of a secret key.
    const SECRET_KEY_BYTES: usize = Self::REJECTION_KEY_AT + SEED_BYTES;
    /// The length of u.
    const U_BYTES: usize = packed_bytes(Self::K, Self::D_U);
    /// A ciphertext is u and v.
    const CIPHERTEXT_BYTES: usize = Self::U_BYTES + packed_bytes(1, Self::D_V);
    /// The expanded matrix.
    const MATRIX_BYTES: usize = Self::K * Self::K * ENTRY_BYTES;
}

const MOST_K: usize = 4;

/// Any field of a key, which a secret key need not have reduced.
const FIELD: i64 = 1 << KEY_BITS;

/// The bound of a row of the matrix, or of a key's vector, times the transform of a vector within `bound`.
const fn product_bound(bound: i64) -> i64 {
    ML_KEM.product_bound(MOST_K, FIELD, ML_KEM.forward_bound(bound))
}

// Decryption has the largest factors, and any polynomial that is added before rounding is below q.
const _: () = assert!(ML_KEM.inverse_bound(product_bound(Q as i64)) + Q as i64 <= ShortField::COMPRESSED_INPUT);

/// Undoes the division by R that reduces a product.
const PRODUCT_SCALE: i32 = ML_KEM.scale(1);

macro_rules! parameter_sets {
    ($($(#[$doc:meta])* $set:ident = $name:literal, k $k:literal, eta $eta:literal, bits u $u:literal, v $v:literal;)*) => {
        /// The names of the family's sets.
        pub const SETS: &[&str] = &[$($name),*];

        $(
            declare_set!($(#[$doc])* $set = $name);

            impl Params for $set {
                const K: usize = $k;
                const ETA_1: usize = $eta;
                const D_U: usize = $u;
                const D_V: usize = $v;
            }

            const _: () = assert!($k <= MOST_K);
        )*
    };
}

parameter_sets! {
    /// ML-KEM-512 of FIPS 203, in NIST's security category 1.
    MlKem512 = "ml-kem-512", k 2, eta 3, bits u 10, v 4;
    /// ML-KEM-768 of FIPS 203, in NIST's security category 3. It is the set that NIST recommends by default.
    MlKem768 = "ml-kem-768", k 3, eta 2, bits u 10, v 4;
    /// ML-KEM-1024 of FIPS 203, in NIST's security category 5.
    MlKem1024 = "ml-kem-1024", k 4, eta 2, bits u 11, v 5;
}

export_kernels! {
    <S: Params = Compiled> S::NAME:
    KeygenProduct, EncryptEach, Decrypt, PrepareTables, EncryptFixed,
    Sponges<KeygenSeeds>, Sponges<EncapsSeeds>, Sponges<DecapsSeeds>, IndependentHashes,
}

/// This lane's fields of polynomial number `index` in a packed list.
fn fields(list: Global<u8>, width: usize, index: usize) -> [i32; 8] {
    Packed::load(list.at(packed_bytes(index, width)).cast(), width, lane()).signed_values()
}

/// This lane's part of polynomial number `index` of t̂ or ŝ.
fn key_slots(vector: Global<u8>, index: usize) -> NttPoly<8> {
    NttPoly(fields(vector, KEY_BITS, index))
}

/// One octet of polynomial number `index` of a record's noise.
fn noise(bits: Records, record: usize, eta: usize, index: usize, octet: usize) -> [i32; 8] {
    let polynomial = bits.field(packed_bytes(index, 2 * eta)).get(record);
    signed_binomial(Packed::load(polynomial, 2 * eta, octet))
}
