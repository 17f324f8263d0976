//! What is drawn at random: key pairs, and the ordinary r.

use tensorkem_device::kem::ntru::unpadded::{self as kernels, COIN_BYTES, G_HALF_WEIGHT, SECRET_HALF_WEIGHT};

use super::{N, Q, SCHEME};
use crate::data::Result;
use crate::data::memory::OwnedMemory;
use crate::engine::{Column, Engine, Operation, all_or_nothing};
use crate::ring::coefficients::Coefficients;
use crate::runtime::{Purpose, Storage};
use crate::schemes::ntru::polynomial::Polynomial;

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
    draw(engine, &key_generation(), count, &mut [public.storage(), secret.storage()])
}

/// f = 1 + 3 · F and h = 3 · g / f.
pub(crate) fn key_generation() -> Operation {
    Operation::new(
        Purpose { scheme: SCHEME, operation: "keygen" },
        [Column::coins(2 * COIN_BYTES)],
        [Column::secret("public key", N * size_of::<u16>()), Column::secret("secret key", N)],
        |commands, [coins], [public_keys, secret_keys]| {
            commands.launch(kernels::UnpaddedKeygen { coins, public_keys, secret_keys });
        },
        |[coins], [public_key, secret_key]| {
            let f = &draw_sparse(coins, secret_key).scaled(3) + &Polynomial::new(N, [1]);
            let g = Polynomial::fixed_weight(N, &coins[COIN_BYTES..], N, G_HALF_WEIGHT);
            for (bytes, value) in public_key.as_chunks_mut().0.iter_mut().zip((&g * &f.inverse()).scaled(3).iter()) {
                *bytes = (value & (Q as u16 - 1)).to_ne_bytes();
            }
        },
    )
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
    let operation = Operation::new(
        Purpose { scheme: SCHEME, operation: "blinding" },
        [Column::coins(COIN_BYTES)],
        [Column::secret("blinding polynomial", N)],
        |commands, [coins], [polynomials]| commands.launch(kernels::DrawSparse { coins, polynomials }),
        |[coins], [bytes]| drop(draw_sparse(coins, bytes)),
    );
    draw(engine, &operation, count, &mut [blinding.storage()])
}

/// Runs an operation whose only input is coins.
fn draw(engine: &Engine, operation: &Operation, count: usize, outputs: &mut [&mut Storage]) -> Result {
    all_or_nothing(outputs, |outputs| {
        engine.run(operation, count, &[operation.fresh_coins()?], outputs)?.require_none()
    })
}

/// Draws F or r into `bytes`.
fn draw_sparse(coins: &[u8], bytes: &mut [u8]) -> Polynomial {
    let polynomial = Polynomial::fixed_weight(N, coins, N, SECRET_HALF_WEIGHT);
    polynomial.write_bytes(bytes);
    polynomial
}
