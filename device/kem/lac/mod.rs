//! LAC, version 3a: its parameter sets and kernels.
//!
//! Its reference code takes addresses from secrets in the cipher, the shuffle, the product and the decoder. Here each of
//! those touches the same memory in the same order, whatever the secret.

pub mod bch;
mod decrypt;
mod encrypt;
mod keygen;
mod ring;
mod seeds;
mod shuffle;
mod streams;

pub use decrypt::Decrypt;
pub use encrypt::Encrypt;
pub use keygen::Keygen;
pub use seeds::{Correct, EncapsSeeds, RejectionSecret};
pub use shuffle::Shuffle;
pub use streams::{KeyStream, Uniform};

use crate::arch::export_kernels;
use crate::hash::SEED_BYTES;
use crate::hash::aes::RUN_BYTES;
use crate::kem::parameter_set::{ParameterSet, declare_set};
use crate::math::binary_field::BinaryField;

/// The modulus. A coefficient is a byte.
pub const Q: u32 = 251;

/// A parameter set.
pub trait Params: ParameterSet {
    /// Polynomials are modulo x^n + 1.
    const N: usize;
    /// A small polynomial has so many coefficients of 1, and as many of −1.
    const WEIGHT: usize;
    /// The draws in one pass of the shuffle that places them.
    const DRAWS: usize;
    /// The length of a message, and of a shared secret.
    const MESSAGE_BYTES: usize;
    /// The field of the BCH code.
    const FIELD: BinaryField;
    /// The errors that it corrects.
    const ERRORS: usize;
    /// Its parity bits.
    const PARITY_BITS: usize;
    /// The bytes that are sent for them.
    const PARITY_BYTES: usize;

    /// A message and its parity.
    const CODE_BYTES: usize = Self::MESSAGE_BYTES + Self::PARITY_BYTES;
    /// A small polynomial, as the 16-bit positions of its 1s and then of its −1s. A secret key starts with one.
    const POSITIONS_BYTES: usize = 2 * Self::WEIGHT * size_of::<u16>();
    /// The key stream of one pass of the shuffle, in whole runs.
    const STREAM_BYTES: usize = (Self::DRAWS * size_of::<u16>()).next_multiple_of(RUN_BYTES);
    /// Words in a message.
    const MESSAGE_WORDS: usize = Self::MESSAGE_BYTES / size_of::<u32>();
    /// A public key is the seed of a, and b.
    const PUBLIC_KEY_BYTES: usize = SEED_BYTES + Self::N;
    /// A secret key is s and the public key.
    const SECRET_KEY_BYTES: usize = Self::POSITIONS_BYTES + Self::PUBLIC_KEY_BYTES;
    /// A ciphertext is a polynomial, and two nibbles for each bit of the code word.
    const CIPHERTEXT_BYTES: usize = Self::N + 8 * Self::CODE_BYTES;
}

macro_rules! parameter_sets {
    ($(
        $(#[$doc:meta])*
        $set:ident = $name:literal, n $n:literal, weight $weight:literal, draws $draws:literal, message $message:literal,
        field $field:literal, errors $errors:literal, parity $bits:literal in $bytes:literal;
    )*) => {
        /// The names of the family's sets.
        pub const SETS: &[&str] = &[$($name),*];

        $(
            declare_set! {
                $(#[$doc])*
                ///
                /// **It is for research:** NIST did not take LAC into its third round, after attacks on earlier versions. Its bytes
                /// are those of the authors' `ref` build of version 3a, with the rejection secret repaired.
                $set = $name
            }

            impl Params for $set {
                const N: usize = $n;
                const WEIGHT: usize = $weight;
                const DRAWS: usize = $draws;
                const MESSAGE_BYTES: usize = $message;
                const FIELD: BinaryField = BinaryField($field);
                const ERRORS: usize = $errors;
                const PARITY_BITS: usize = $bits;
                const PARITY_BYTES: usize = $bytes;
            }
        )*
    };
}

parameter_sets! {
    /// LAC-128.
    Lac128 = "lac128", n 512, weight 128, draws 590, message 16, field 0x11d, errors 8, parity 64 in 8;
    /// LAC-192.
    Lac192 = "lac192", n 1024, weight 128, draws 495, message 32, field 0x211, errors 8, parity 72 in 9;
    /// LAC-256.
    Lac256 = "lac256", n 1024, weight 192, draws 815, message 32, field 0x211, errors 20, parity 171 in 23;
}

export_kernels! {
    <S: Params = Compiled> S::NAME:
    KeyStream, Uniform, Shuffle, Keygen, Encrypt, Decrypt, EncapsSeeds, Correct, RejectionSecret,
}
