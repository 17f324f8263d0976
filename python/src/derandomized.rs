//! The operations with their randomness supplied by the caller, which `tensorkem.derandomized` offers for tests.

use pyo3::prelude::*;
use tensorkem::derandomized;
use tensorkem::kind::{PublicKey, Seed};

use crate::array::Array;
use crate::errors::Result;
use crate::inputs::Records;
use crate::kem::Kem;
use crate::layout::Dtype;
use crate::memory::Label;
use crate::view::View;

fn coins_of(kem: &Kem, coins: &Bound<'_, PyAny>) -> Result<View> {
    let view = View::of("coins", coins, &kem.engine)?;
    view.require(Dtype::UINT8, &Label::of::<Seed>(kem.scheme)).map(|()| view)
}

/// Makes a key pair from each `kem.sizes.seed` bytes of coins.
#[pyfunction]
pub fn derandomized_keygen(kem: &Kem, coins: &Bound<'_, PyAny>) -> Result<(Array, Array)> {
    let (py, coins) = (coins.py(), coins_of(kem, coins)?);
    kem.run(py, coins.bytes() / kem.scheme.sizes().keygen_coins, || {
        coins.read_on_host(|coins| Ok(kem.arrays(derandomized::keygen(&kem.engine.engine, kem.scheme, coins)?)))
    })
}

/// Encapsulates to each key with the `kem.sizes.encapsulation_coins` bytes of coins at the same position.
#[pyfunction]
pub fn derandomized_encapsulate(
    kem: &Kem,
    public_keys: &Bound<'_, PyAny>,
    coins: &Bound<'_, PyAny>,
) -> Result<(Array, Array)> {
    let (py, keys, coins) =
        (coins.py(), Records::<PublicKey>::of(kem, "public_keys", public_keys)?, coins_of(kem, coins)?);
    kem.run(py, keys.len(), || {
        let sent = keys
            .with(|keys| coins.read_on_host(|coins| Ok(derandomized::encapsulate(&kem.engine.engine, keys, coins)?)))?;
        Ok(kem.arrays(kem.unpack_encapsulated(sent)?))
    })
}
