//! Chunks, streams and devices, and what happens when they fail.

pub mod cache;
pub mod chunks;
pub mod columns;
pub mod devices;
pub mod emulator;
pub mod faults;
#[cfg(unix)]
pub mod mishaps;
#[cfg(feature = "cuda")]
pub mod neighbours;
#[cfg(feature = "cuda")]
pub mod turing;
