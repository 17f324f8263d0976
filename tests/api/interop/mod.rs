//! RustCrypto's traits, key files and TLS.

pub mod kem_traits;
pub mod key_files;
pub mod tls;
