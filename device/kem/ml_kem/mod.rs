//! ML-KEM (FIPS 203): its parameter sets and kernels.
//!
//! Names follow the standard, and so do the numbers of algorithms, lines and sections. `t_hat` is t̂, the NTT of t.
//!
//! Each noise polynomial and each entry of Â has a sponge of its own. The arithmetic kernels give each record a warp,
//! in which lane l holds coefficients 8l to 8l + 7 of every polynomial.

mod auxiliary;
mod decrypt;
mod encrypt;
mod hashing;
mod independent;
mod keygen;
mod matrix;
mod one_key;

pub use decrypt::Decrypt;
pub use encrypt::{EncryptEach, EncryptionArgs};
pub use hashing::{EncapsSeeds, ExpandNoise, HashKey, KeygenSeeds, RejectionSecret};
pub use independent::IndependentHashes;
pub use keygen::KeygenProduct;
pub use matrix::{ENTRY_BYTES, SampleMatrix};
pub use one_key::{EncryptFixed, PrepareTables};

use crate::arch::export_kernels;
use crate::family::parameter_set::{ParameterSet, declare_set};
use crate::hash::{SEED_BYTES, Sponges};
use crate::ntt::{COMPRESSED_INPUT, ML_KEM};

/// Coefficients in a polynomial.
pub const N: usize = 256;
/// Their modulus.
pub const Q: u32 = ML_KEM.field.prime().0;
/// The coefficients of e₁ and e₂ lie in −η₂..=η₂.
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
    /// The coefficients of s, e and y lie in −η₁..=η₁.
    const ETA_1: usize;
    /// Bits in a coefficient of the ciphertext's vector u.
    const D_U: usize;
    /// Bits in a coefficient of its polynomial v.
    const D_V: usize;

    /// The length of t̂, which starts ek, and of ŝ, which starts dk.
    const VECTOR_BYTES: usize = packed_bytes(Self::K, KEY_BITS);
    /// The length of ek = t̂ ‖ ρ.
    const PUBLIC_KEY_BYTES: usize = Self::VECTOR_BYTES + SEED_BYTES;
    /// The offset of H(ek) in dk.
    const KEY_HASH_AT: usize = Self::VECTOR_BYTES + Self::PUBLIC_KEY_BYTES;
    /// The offset of z, the implicit rejection value, in dk.
    const REJECTION_KEY_AT: usize = Self::KEY_HASH_AT + SEED_BYTES;
    /// The length of dk = ŝ ‖ ek ‖ H(ek) ‖ z.
    const SECRET_KEY_BYTES: usize = Self::REJECTION_KEY_AT + SEED_BYTES;
    /// The length of c₁, which encodes u.
    const U_BYTES: usize = packed_bytes(Self::K, Self::D_U);
    /// The length of c = c₁ ‖ c₂.
    const CIPHERTEXT_BYTES: usize = Self::U_BYTES + packed_bytes(1, Self::D_V);
    /// The length of Â, as [`SampleMatrix`] stores it.
    const MATRIX_BYTES: usize = Self::K * Self::K * ENTRY_BYTES;
    /// As few registers as the products by Â need without spilling, so that more warps hide their latency.
    const PRODUCT_REGISTERS: usize = if Self::K == 3 { 80 } else { 96 };
}

const MAX_K: usize = 4;

/// A bound on the coefficients of t̂ and ŝ. Those in dk are not checked, so they may be any 12 bits.
const KEY_BOUND: i64 = 1 << KEY_BITS;

/// A bound on the inner product of t̂, ŝ or a row of Â with the NTT of a vector whose coefficients are within `bound`.
const fn product_bound(bound: i64) -> i64 {
    ML_KEM.product_bound(MAX_K, KEY_BOUND, ML_KEM.forward_bound(bound))
}

// Compress accepts every input that it gets. No factor exceeds 2q, and what is added to a product is below q.
const _: () = assert!(ML_KEM.unscaled_inverse_bound(product_bound(2 * Q as i64)) + Q as i64 <= COMPRESSED_INPUT);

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

            const _: () = assert!($k <= MAX_K);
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
    Sponges<KeygenSeeds>, Sponges<EncapsSeeds>, IndependentHashes,
}
