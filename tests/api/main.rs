//! The library as its users call it, on every back end.

#[macro_use]
mod support;

mod batcher;
mod batches;
mod ctru;
mod engines;
mod exchange;
mod frodo;
mod kem;
mod kem_traits;
mod key_checks;
mod key_files;
mod lac;
mod lengths;
mod lwr;
mod millions;
mod ml_kem;
mod ntru;
mod peers;
mod ring;
mod stress;
mod tls;
mod unpadded_ntru;

use tensorkem::{AnyScheme, Backend, Engine};

fn open(backend: Backend) -> Engine {
    Engine::new(backend).unwrap()
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(outcome: tensorkem::Result<T>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}
