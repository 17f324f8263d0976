//! The library as its users call it, on every back end.
#![cfg_attr(not(feature = "default"), allow(dead_code, reason = "one family's tests use a part of the helpers"))]

#[macro_use]
mod support;

mod schemes;

// These use several families.
#[cfg(feature = "default")]
mod batcher;
#[cfg(feature = "default")]
mod interop;
#[cfg(feature = "default")]
mod kem;
#[cfg(feature = "default")]
mod ring;

use tensorkem::{AnyScheme, Backend, Engine};

fn open(backend: Backend) -> Engine {
    Engine::new(backend).unwrap()
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(outcome: tensorkem::Result<T>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}
