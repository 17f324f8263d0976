//! What is drawn at random: key pairs, and the ordinary r.

use tensorkem_device::kem::ntru::unpadded::{self as kernels, COIN_BYTES, G_HALF_WEIGHT, SECRET_HALF_WEIGHT};

use super::{N, Q};
use crate::memory::OwnedMemory;
use crate::ring::Coefficients;
use crate::runtime::{Extent, Input, Output, Pass, Purpose, Records};
use crate::schemes::ntru::polynomial::Polynomial;
use crate::{Engine, Result};

const SCHEME: &str = "ees1171ep1";

/// Makes `count` key pairs: the public keys h and the secret keys F.
pub fn keygen(engine: &Engine, count: usize) -> Result<(Coefficients<u16>, Coefficients<i8>)> {
    let (mut public, mut secret) = (Coefficients::empty(), Coefficients::empty());
    keygen_into(engine, count, &mut public, &mut secret).map(|()| (public, secret))
}

/// [`keygen`], in place of what `public` and `secret` held.
pub fn keygen_into(
    engine: &Engine,
    count: usize,
    public: &mut Coefficients<u16, impl OwnedMemory>,
    secret: &mut Coefficients<i8, impl OwnedMemory>,
) -> Result {
    let mut write = || {
        let outputs = [public.output(engine, count, N)?, secret.output(engine, count, N)?];
        let coins = Input::fresh_coins(Purpose { scheme: SCHEME, operation: "keygen" }, 2 * COIN_BYTES)?;
        keygen_from(engine, count, coins, outputs)
    };
    write().inspect_err(|_| {
        public.clear();
        secret.clear();
    })
}

pub(crate) fn keygen_from(engine: &Engine, count: usize, coins: Input<'_>, outputs: [Output<'_>; 2]) -> Result {
    let plan = |pass: &mut Pass, [coins]: [Records; 1], [public_keys, secret_keys]: [Records; 2]| {
        pass.launch(kernels::UnpaddedKeygen { coins, public_keys, secret_keys });
    };
    engine
        .executor()
        .run_all(Extent::of_operations(count), ([coins], outputs), None, plan, |[coins], [public_key, secret_key]| {
            let f = &draw_sparse(coins, secret_key).scaled(3) + &Polynomial::new(N, [1]);
            let g = Polynomial::fixed_weight(N, &coins[COIN_BYTES..], N, G_HALF_WEIGHT);
            for (bytes, value) in public_key.as_chunks_mut().0.iter_mut().zip((&g * &f.inverse()).scaled(3).iter()) {
                *bytes = (value & (Q as u16 - 1)).to_ne_bytes();
            }
        })
        .map(drop)
}

/// Draws `count` ordinary blinding polynomials r, each with 106 coefficients of each sign. Use each only once.
pub fn random_blinding(engine: &Engine, count: usize) -> Result<Coefficients<i8>> {
    let mut blinding = Coefficients::empty();
    random_blinding_into(engine, count, &mut blinding).map(|()| blinding)
}

/// [`random_blinding`], in place of what `blinding` held.
pub fn random_blinding_into(
    engine: &Engine,
    count: usize,
    blinding: &mut Coefficients<i8, impl OwnedMemory>,
) -> Result {
    let plan = |pass: &mut Pass, [coins]: [Records; 1], [polynomials]: [Records; 1]| {
        pass.launch(kernels::DrawSparse { coins, polynomials });
    };
    let mut write = || {
        let coins = Input::fresh_coins(Purpose { scheme: SCHEME, operation: "blinding" }, COIN_BYTES)?;
        let columns = ([coins], [blinding.output(engine, count, N)?]);
        let on_cpu = |[coins]: [&[u8]; 1], [bytes]: [&mut [u8]; 1]| drop(draw_sparse(coins, bytes));
        engine.executor().run_all(Extent::of_operations(count), columns, None, plan, on_cpu).map(drop)
    };
    write().inspect_err(|_| blinding.clear())
}

/// Draws F or r into `bytes`.
fn draw_sparse(coins: &[u8], bytes: &mut [u8]) -> Polynomial {
    let polynomial = Polynomial::fixed_weight(N, coins, N, SECRET_HALF_WEIGHT);
    polynomial.write_bytes(bytes);
    polynomial
}
