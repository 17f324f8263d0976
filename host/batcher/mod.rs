#![doc = include_str!("../../docs/batcher.md")]

mod builder;
mod counters;
pub(crate) mod job;
mod kem;
mod queue;
mod request;
mod service;
pub(crate) mod staging;
mod trickle;
mod workers;

pub use builder::{BatcherBuilder, Routing};
pub use counters::{Counters, Histogram};
pub use kem::{Batcher, Decapsulation, Encapsulation, KeyPair};
pub use request::{Request, WhenFull};
