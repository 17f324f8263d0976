//! A million Saber encapsulations to one key, from and to pinned memory. Without a GPU it does ten thousand.
//!
//!     cargo run --release --features cuda --example million

use std::time::Instant;

use tensorkem::memory::Pinned;
use tensorkem::{Backend, Decapsulated, Encapsulated, Engine, Saber};

fn main() -> tensorkem::Result {
    let engine = Engine::new(Backend::Auto)?;
    let count = if engine.backend() == Backend::Cuda { 1_000_000 } else { 10_000 };
    let (_, secret) = engine.keygen::<Saber>(1)?;
    let server = engine.prepare(secret.get(0)?)?;

    // Pinning is slow, so the first round pays for the outputs and the later ones reuse them.
    let mut sent = Encapsulated::<_, Pinned>::empty(Saber);
    let mut received = Decapsulated::<_, Pinned>::empty(Saber);
    for _ in 0..3 {
        let start = Instant::now();
        server.public().encapsulate_into(count, &mut sent)?;
        println!("{count} encapsulations in {:.1?} on {}", start.elapsed(), engine.device_name());
        server.decapsulate_into(sent.ciphertexts()?, &mut received)?;
        assert_eq!(received.shared_secrets()?, sent.shared_secrets()?);
    }
    Ok(())
}
