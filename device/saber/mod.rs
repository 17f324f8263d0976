//! Saber, as submitted to round 3 of NIST's process: its parameter sets and kernels.
//!
//! An operation alternates between `hashing` kernels, with a thread for each record, and arithmetic kernels, which
//! unpack, sample, multiply, round and pack without leaving the chip.

mod decrypt;
mod encrypt;
mod hashing;
mod keygen;

pub use decrypt::{Decrypt, SECRET_OUT_OF_RANGE};
pub use encrypt::{Ciphertexts, EncryptEach, EncryptFixed, PrepareTables};
pub use hashing::{DecapsSeeds, EncapsSeeds, ExpandMatrix, FinishDecaps, FinishEncaps, HashPublicKey, KeygenSeeds};
pub use keygen::KeygenProduct;

use crate::arch::{Global, WARP, export_kernels};
use crate::packing::{Octet, Packed};
use crate::ring::{self, DEGREE, OCTETS};
use crate::unfused::Unfused;

/// The matrix and the secret key are modulo q = 2^13.
pub const Q_BITS: usize = 13;
/// Public keys and ciphertexts are rounded to p = 2^10.
pub const P_BITS: usize = 10;
/// The constant that makes dropping bits round to nearest.
pub const H1: u32 = 1 << (Q_BITS - P_BITS - 1);
/// The length of every seed, message, hash and shared secret.
pub const SEED_BYTES: usize = 32;

/// The length of `count` polynomials at `width` bits a coefficient.
pub const fn packed_bytes(count: usize, width: usize) -> usize {
    count * DEGREE * width / 8
}

/// A parameter set. It states four things, and the rest follows.
pub trait Params: Copy + Default + Send + Sync + 'static {
    /// The set's name, which is also that of its PTX module.
    const NAME: &'static str;
    /// Polynomials in a vector.
    const RANK: usize;
    /// Secret coefficients lie in −η..=η.
    const ETA: usize;
    /// Bits in a coefficient of the ciphertext's second part.
    const T_BITS: usize;

    /// The constant that centres decryption's rounding.
    const H2: u32 = (1 << (P_BITS - 2)) - (1 << (P_BITS - 1 - Self::T_BITS)) + H1;
    /// SHAKE output that makes the matrix.
    const MATRIX_BYTES: usize = packed_bytes(Self::RANK * Self::RANK, Q_BITS);
    /// SHAKE output that makes a secret vector.
    const NOISE_BYTES: usize = packed_bytes(Self::RANK, 2 * Self::ETA);
    /// A rounded vector, which starts a public key and a ciphertext.
    const ROUNDED_BYTES: usize = packed_bytes(Self::RANK, P_BITS);
    /// A public key is a rounded vector and the matrix's seed.
    const PUBLIC_KEY_BYTES: usize = Self::ROUNDED_BYTES + SEED_BYTES;
    /// A ciphertext is a rounded vector and the masked message.
    const CIPHERTEXT_BYTES: usize = Self::ROUNDED_BYTES + packed_bytes(1, Self::T_BITS);
    /// Where a secret key holds its public key, after the secret vector.
    const PUBLIC_KEY_AT: usize = packed_bytes(Self::RANK, Q_BITS);
    /// Where a secret key holds the hash of its public key.
    const KEY_HASH_AT: usize = Self::PUBLIC_KEY_AT + Self::PUBLIC_KEY_BYTES;
    /// Where a secret key holds z, the key for rejected ciphertexts.
    const REJECTION_KEY_AT: usize = Self::KEY_HASH_AT + SEED_BYTES;
    /// The length of a secret key.
    const SECRET_KEY_BYTES: usize = Self::REJECTION_KEY_AT + SEED_BYTES;
}

macro_rules! parameter_sets {
    ($($(#[$doc:meta])* $set:ident = $name:literal, rank $rank:literal, eta $eta:literal, t $t_bits:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $set;

        impl Params for $set {
            const NAME: &'static str = $name;
            const RANK: usize = $rank;
            const ETA: usize = $eta;
            const T_BITS: usize = $t_bits;
        }

        const _: () = assert!(ring::is_exact($rank, $eta) && $rank < ring::each::MAX_ROWS);

        #[cfg(ptx_module = $name)]
        type Compiled = $set;
    )*};
}

parameter_sets! {
    /// LightSaber (round 3), which aims at NIST security level 1.
    LightSaber = "lightsaber", rank 2, eta 5, t 3;
    /// Saber (round 3), which aims at NIST security level 3.
    Saber = "saber", rank 3, eta 4, t 4;
    /// FireSaber (round 3), which aims at NIST security level 5.
    FireSaber = "firesaber", rank 4, eta 3, t 6;
}

type KeygenUnfused<S> = Unfused<KeygenProduct<S>>;
type EncryptUnfused<S> = Unfused<EncryptEach<S>>;
type DecryptUnfused<S> = Unfused<Decrypt<S>>;

export_kernels! {
    <S: Params = Compiled> S::NAME:
    KeygenSeeds, ExpandMatrix, KeygenProduct, HashPublicKey, PrepareTables,
    EncapsSeeds, EncryptEach, EncryptFixed, FinishEncaps, Decrypt, DecapsSeeds, FinishDecaps,
    KeygenUnfused, EncryptUnfused, DecryptUnfused,
}

/// Warps in a block of a kernel that gives each record a warp.
const WARPS: usize = 4;
const WARP_KERNEL_THREADS: usize = WARPS * WARP;

/// One octet of polynomial number `polynomial` in a packed list, modulo 2^`width`. That is all that a product needs,
/// because its result is taken modulo the same power of two or a smaller one.
fn wide_octet(list: Global<u8>, width: usize, polynomial: usize, octet: usize) -> Octet {
    Packed::load(list.at(packed_bytes(polynomial, width)).cast(), width, octet).residues()
}

/// Rounds from modulo q to modulo p.
fn round(sums: Octet) -> Packed {
    Packed::new(sums.map(|sum| sum.wrapping_add(H1) >> (Q_BITS - P_BITS)), P_BITS)
}

const _: () = assert!(OCTETS == WARP);
