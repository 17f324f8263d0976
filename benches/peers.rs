//! The fastest CPU crates that we know, on every core: the yardstick of `docs/performance.md`.

use std::time::{Duration, Instant};

const TIME: Duration = Duration::from_millis(300);

/// Calls of `operation` a second, in thousands, with a thread on each core.
fn rate(operation: impl Fn() + Sync) -> f64 {
    let rates = rayon::broadcast(|_| {
        let (start, mut calls) = (Instant::now(), 0.0);
        while start.elapsed() < TIME {
            operation();
            calls += 1.0;
        }
        calls / start.elapsed().as_secs_f64()
    });
    rates.into_iter().sum::<f64>() / 1e3
}

macro_rules! measure {
    ($($library:ident :: $scheme:ident),*) => {$({
        use $library::$scheme::*;
        let (public, secret) = keypair();
        let (shared, ciphertext) = encapsulate(&public);
        let keygen = rate(|| _ = std::hint::black_box(keypair()));
        let encaps = rate(|| _ = std::hint::black_box(encapsulate(&public)));
        let decaps = rate(|| assert!(decapsulate(&ciphertext, &secret) == shared));
        println!("{:<16} {keygen:>8.0} {encaps:>8.0} {decaps:>8.0}", stringify!($scheme));
    })*};
}

fn main() {
    println!("Thousands a second on {} threads", rayon::current_num_threads());
    println!("{:<16} {:>8} {:>8} {:>8}", "scheme", "keygen", "encaps", "decaps");
    measure!(pqcrypto_saber::lightsaber, pqcrypto_saber::saber, pqcrypto_saber::firesaber);
    measure!(pqcrypto_ntru::ntruhps2048509, pqcrypto_ntru::ntruhps2048677);
    measure!(pqcrypto_ntru::ntruhps4096821, pqcrypto_ntru::ntruhrss701);
}
