//! The library as its users call it, on every back end.

#[macro_use]
mod support;

mod batches;
mod engines;
mod millions;
mod ring;
mod saber;

use tensorkem::{Backend, Engine};

fn open(backend: Backend) -> Engine {
    Engine::new(backend).unwrap()
}
