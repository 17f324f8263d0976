//! The PTX modules. tensorkem's `build.rs` compiles each of them, and refuses a `cfg` that names any other.

use crate::kem::{ctru, frodo, lac, lwr, ml_kem, ntru};

/// Where this crate's source was when it was compiled. A vendored copy does not lie beside tensorkem's.
pub const SOURCE: &str = env!("CARGO_MANIFEST_DIR");

/// The module of the kernels that only tests launch.
pub const PROBES: &str = "probes";

/// Each family's name as a `ptx_family`, and its parameter sets. Each set has a module.
pub const FAMILIES: [(&str, &[&str]); 6] = [
    ("ctru", ctru::SETS),
    ("frodo", frodo::SETS),
    ("lac", lac::SETS),
    ("lwr", lwr::SETS),
    ("ml_kem", ml_kem::SETS),
    ("ntru", ntru::SETS),
];

/// The modules that are no set's.
const OTHERS: [&str; 9] = [
    "common",
    "copy",
    "ees1171ep1",
    "fused-products",
    "integer-products",
    "ntt-products",
    "stored-products",
    "variable-time-products",
    PROBES,
];

/// The kernels that the driver compiles together.
#[derive(Clone, Copy)]
pub struct Module {
    /// Its name, which is the `ptx_module` while it is compiled.
    pub name: &'static str,
    /// The `ptx_family`, if it is a parameter set's.
    pub family: Option<&'static str>,
}

/// Every module.
pub fn all() -> impl Iterator<Item = Module> {
    let sets = FAMILIES
        .into_iter()
        .flat_map(|(family, sets)| sets.iter().map(move |&name| Module { name, family: Some(family) }));
    sets.chain(OTHERS.map(|name| Module { name, family: None }))
}
