#![doc = include_str!("../docs/library.md")]

mod batch;
pub mod derandomized;
mod engine;
mod error;
pub mod exchange;
pub mod insecure_unpadded_ntru;
pub mod memory;
mod method;
mod operations;
mod outcome;
mod prepared;
pub mod ring;
#[allow(unsafe_code, reason = "the runtime owns raw memory and calls the driver")]
#[cfg_attr(not(all(feature = "cuda", feature = "emulator")), allow(dead_code, reason = "each driver uses a part"))]
mod runtime;
mod scheme;
mod schemes;
mod selftest;
#[cfg(test)]
mod tests;

pub use batch::{Batch, Ciphertexts, PublicKeys, Record, SecretKeys, Seeds, SharedSecrets, kind};
pub use engine::{Backend, Engine, EngineBuilder};
pub use error::{Error, InvalidKey, KeyDefect, Result};
pub use method::Method;
pub use outcome::{Decapsulated, Encapsulated};
pub use prepared::{PreparedPublicKey, PreparedSecretKey};
pub use scheme::{AnyScheme, Scheme, Sizes, Standing};
pub use schemes::sets::*;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
