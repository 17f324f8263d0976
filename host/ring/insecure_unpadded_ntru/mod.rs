#![doc = include_str!("../../../docs/unpadded-ntru.md")]

mod cipher;
pub(crate) mod random;

pub use cipher::{Blinding, decrypt, decrypt_into, encrypt, encrypt_into};
pub use random::{keygen, keygen_into, random_blinding, random_blinding_into};
use tensorkem_device::kem::ntru::unpadded;

/// Coefficients in every polynomial.
pub const N: usize = unpadded::N;

/// The modulus of public keys and ciphertexts.
pub const Q: u32 = 1 << unpadded::Q_BITS;

const SCHEME: &str = "ees1171ep1";
