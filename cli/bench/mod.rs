//! The benchmarks.

pub mod kems;
mod measurement;
mod plot;
pub mod ring;
mod timing;
