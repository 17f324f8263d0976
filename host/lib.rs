#![doc = include_str!("../docs/library.md")]

mod backend;
mod batch;
pub mod batcher;
pub mod derandomized;
mod engine;
mod error;
pub mod exchange;
pub mod insecure_unpadded_ntru;
#[cfg(feature = "kem")]
pub mod kem_traits;
#[cfg(feature = "pkcs8")]
pub mod key_files;
pub mod looks_like;
pub mod memory;
mod method;
mod operations;
mod outcome;
mod prepared;
mod record;
mod relatives;
pub mod ring;
#[allow(unsafe_code, reason = "the runtime owns raw memory and calls the driver")]
#[cfg_attr(not(all(feature = "cuda", feature = "emulator")), allow(dead_code, reason = "each driver uses a part"))]
mod runtime;
mod scheme;
mod schemes;
mod seeds;
mod selftest;
#[cfg(test)]
mod tests;
#[cfg(feature = "rustls")]
pub mod tls;

pub use backend::{Backend, EngineBuilder};
pub use batch::{Batch, Ciphertexts, PublicKeys, SecretKeys, Seeds, SharedSecrets, kind};
pub use batcher::Batcher;
pub use engine::Engine;
pub use error::{Error, InvalidKey, KeyDefect, Result};
pub use method::Method;
pub use outcome::{Decapsulated, Encapsulated};
pub use prepared::{PreparedPublicKey, PreparedSecretKey};
pub use record::{OwnedRecord, Record};
pub use scheme::{AnyScheme, Scheme, Sizes, Standing};
pub use schemes::sets::*;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
