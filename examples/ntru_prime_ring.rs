//! r · h + e for a batch of r and e in Z_4591\[x\]/(x^761 − x − 1), the ring of sntrup761, by every method that suits.
//!
//!     cargo run --release --features cuda --example ntru_prime_ring

use rand::random_range;
use tensorkem::ring::{Operand, Product, Reduction, Ring};
use tensorkem::{Backend, Engine};

const N: usize = 761;
const Q: u16 = 4591;
const BATCH: usize = 100;

fn main() -> tensorkem::Result {
    let ring = Ring::new(Reduction::NtruPrime, N, Q.into())?;
    let product = Product::new(ring, Operand::small(1), Operand::wide().fixed())?.plus(Operand::small(1))?;
    let h: Vec<u16> = (0..N).map(|_| random_range(0..Q)).collect();
    let [r, e] = [(); 2].map(|()| (0..BATCH * N).map(|_| random_range(-1..=1)).collect::<Vec<i8>>());

    let engine = Engine::new(Backend::Auto)?;
    let expected = Engine::new(Backend::Cpu)?.multiply(&product, (&r, &h, &e))?;
    println!(
        "{BATCH} products in {ring} on {}; the first starts {:?}",
        engine.device_name(),
        &expected.as_slice()[..4]
    );
    for method in product.methods() {
        let results = engine.with_method(method).multiply(&product, (&r, &h, &e))?;
        assert_eq!(results.as_slice(), expected.as_slice());
        println!("{method} agrees");
    }
    Ok(())
}
