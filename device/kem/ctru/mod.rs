//! CTRU and CNTR, the NTRU KEMs with an E8 code of Liang, Fang, Zheng and Zhao: their parameter sets and kernels.
//!
//! The arithmetic kernels give a record a warp, in which a lane holds three consecutive octets of every polynomial.

mod decrypt;
pub mod e8;
mod encrypt;
mod hashing;
mod keygen;

pub use decrypt::{Decrypt, DecryptCrt};
pub use encrypt::Encrypt;
pub use hashing::{DecapsSeeds, EncapsSeeds, KeygenSeeds, Seeds};
pub use keygen::Keygen;

use crate::arch::export_kernels;
use crate::hash::{SEED_BYTES, Sponges};
use crate::kem::parameter_set::{ParameterSet, declare_set};
use crate::ntt::CTRU;

/// Coefficients in a polynomial, modulo x^768 − x^384 + 1.
pub const N: usize = 768;
/// The modulus of a public key.
pub const Q: u32 = CTRU.field.prime().0;
/// Bits in a coefficient of a public key.
pub const KEY_BITS: usize = 12;
/// Bits in a coefficient of a ciphertext.
pub const CIPHERTEXT_BITS: usize = 10;
/// Bits in a coefficient of the stored secret f.
pub const SECRET_BITS: usize = 4;

/// A message: four bits for each octet.
pub const MESSAGE_BYTES: usize = N / 16;
/// The start of a public key, which stands for it in the hashes.
pub const ID_BYTES: usize = 33;
/// The transform of g/f, times 2^16.
pub const PUBLIC_KEY_BYTES: usize = N * KEY_BITS / 8;
/// f, which starts a secret key. The public key follows it.
pub const SECRET_BYTES: usize = N * SECRET_BITS / 8;
/// Where a secret key holds z, the key for rejected ciphertexts.
pub const REJECTION_KEY_AT: usize = SECRET_BYTES + PUBLIC_KEY_BYTES;
/// The length of a secret key.
pub const SECRET_KEY_BYTES: usize = REJECTION_KEY_AT + SEED_BYTES;
/// The length of a ciphertext.
pub const CIPHERTEXT_BYTES: usize = N * CIPHERTEXT_BITS / 8;

/// A parameter set.
pub trait Params: ParameterSet {
    /// Noise lies in −η..=η.
    const ETA: usize;
    /// Whether encryption adds an error and the message before it rounds (CTRU), or only the message after it (CNTR).
    const HAS_ERROR: bool;

    /// SHAKE output that makes one polynomial of noise.
    const NOISE_BYTES: usize = N * 2 * Self::ETA / 8;
    /// The same for all that an encryption needs.
    const ENCRYPTION_NOISE_BYTES: usize = if Self::HAS_ERROR { 2 } else { 1 } * Self::NOISE_BYTES;
    /// A coefficient of f is stored as what it lacks of this, its greatest value.
    const SECRET_BIAS: u32 = 2 * Self::ETA as u32 + 1;
}

macro_rules! parameter_sets {
    ($($(#[$doc:meta])* $set:ident = $name:literal, eta $eta:literal, error $error:literal;)*) => {
        /// The names of the family's sets.
        pub const SETS: &[&str] = &[$($name),*];

        $(
            declare_set! {
                $(#[$doc])*
                ///
                /// Its bytes are those of the authors' portable C code (commit 145a05f), with two differences. A key generation
                /// that must start again hashes its seed for the next one. And a rejected ciphertext gives the rejection secret
                /// whole, where that code lets 224 bits of the other through.
                $set = $name
            }

            impl Params for $set {
                const ETA: usize = $eta;
                const HAS_ERROR: bool = $error;
            }
        )*
    };
}

parameter_sets! {
    /// CTRU-768, whose encryption rests on ring learning with errors.
    Ctru768 = "ctru-768", eta 2, error true;
    /// CNTR-768, whose encryption rests on ring learning with rounding.
    Cntr768 = "cntr-768", eta 3, error false;
}

export_kernels! {
    <S: Params = Compiled> S::NAME:
    Keygen, Encrypt, Decrypt, DecryptCrt, Sponges<KeygenSeeds>, Sponges<EncapsSeeds>, Sponges<DecapsSeeds>,
}

/// Coefficients that a lane holds.
const HELD: usize = 24;
