//! The library as its users call it, on every back end.

#[macro_use]
mod support;

mod batches;
mod engines;
mod exchange;
mod lwr;
mod millions;
mod ntru;
mod peers;
mod ring;
mod unpadded_ntru;

use tensorkem::{Backend, Engine};

fn open(backend: Backend) -> Engine {
    Engine::new(backend).unwrap()
}
