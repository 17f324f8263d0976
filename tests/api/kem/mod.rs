//! The calls that every KEM has, and the key exchange.

pub mod any_memory;
pub mod batches;
pub mod borrowed;
pub mod engines;
pub mod exchange;
pub mod interrupts;
pub mod key_checks;
pub mod lengths;
pub mod millions;
pub mod seeds;
pub mod stress;
pub mod table_stress;
pub mod tables;
pub mod valid_records;
