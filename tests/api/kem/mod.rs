//! The calls that every KEM has, and the key exchange.

pub mod batches;
pub mod engines;
pub mod exchange;
pub mod key_checks;
pub mod lengths;
pub mod millions;
pub mod stress;
