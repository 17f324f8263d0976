//! Key encapsulation and the key exchange: their operations, the public calls that run them, and the self-test.

pub(crate) mod call;
pub mod derandomized;
mod engine_methods;
pub mod exchange;
pub(crate) mod operations;
mod outcome;
mod preparation;
mod prepared;
mod selftest;
mod table;

pub use outcome::{Decapsulated, Encapsulated};
pub use prepared::{PreparedPublicKey, PreparedSecretKey};
pub use table::{Added, KeyTable, PublicKeyTable, SecretKeyTable};
