//! Each parser's properties, on the same random cases at every run. `PROPTEST_CASES` asks for more of them.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Enough for the choices of any check.
const MOST_BYTES: usize = 400;

macro_rules! seeded {
    ($($parser:ident: $cases:literal,)*) => {$(
        proptest! {
            #![proptest_config(Config {
                cases: $cases,
                rng_seed: RngSeed::Fixed(1),
                failure_persistence: None,
                ..Config::default()
            })]

            #[test]
            fn $parser(bytes in vec(any::<u8>(), 0..MOST_BYTES)) {
                tensorkem_fuzz::$parser::check(&bytes);
            }
        }
    )*};
}

seeded! {
    bound: 4000,
    client_hello: 4000,
    der: 1000,
    hex: 4000,
    looks: 1000,
    names: 500,
    pem: 500,
}
