#![doc = include_str!("../docs/unpadded-ntru.md")]

use tensorkem_device::ntru::unpadded::{self as kernels, COIN_BYTES, G_HALF_WEIGHT, Q_BITS, SECRET_HALF_WEIGHT};
use zeroize::Zeroizing;

use crate::engine::Executor;
use crate::memory::OwnedMemory;
use crate::ring::{Coefficients, Operand, Product, Reduction, Ring, Values, plans, reference};
use crate::runtime::{Extent, Input, Output, Pass, Records, cpu};
use crate::schemes::ntru::polynomial::{Polynomial, centred, ternary};
use crate::{Engine, Method, Result};

/// Coefficients in every polynomial.
pub const N: usize = kernels::N;

/// The modulus of public keys and ciphertexts.
pub const Q: u32 = 1 << Q_BITS;

/// The terms of each sign in r1, r2 and r3, where r is in [product form](Operand::product_form).
pub const PRODUCT_FORM: [usize; 3] = [5; 3];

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
        keygen_from(engine, count, Input::fresh_coins(2 * COIN_BYTES)?, outputs)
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
    spend_coins(engine, count, coins, outputs, plan, |coins, [public_key, secret_key]| {
        let f = &draw_sparse(coins, secret_key).scaled(3) + &Polynomial::new(N, [1]);
        let g = Polynomial::fixed_weight(N, &coins[COIN_BYTES..], N, G_HALF_WEIGHT);
        for (bytes, value) in public_key.as_chunks_mut().0.iter_mut().zip((&g * &f.inverse()).scaled(3).iter()) {
            *bytes = (value & (Q as u16 - 1)).to_ne_bytes();
        }
    })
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
        let (coins, output) = (Input::fresh_coins(COIN_BYTES)?, blinding.output(engine, count, N)?);
        spend_coins(engine, count, coins, [output], plan, |coins, [bytes]| drop(draw_sparse(coins, bytes)))
    };
    write().inspect_err(|_| blinding.clear())
}

/// e = r · h + m for each message m and its blinding polynomial r, under one public key h or a key each.
///
/// An r of `i8` values is ordinary. One of `u16` values is the 30 positions of a [`PRODUCT_FORM`].
pub fn encrypt<'a>(
    engine: &Engine,
    public_keys: impl Into<Values<'a>>,
    blinding: impl Into<Values<'a>>,
    messages: impl Into<Values<'a>>,
) -> Result<Coefficients<u16>> {
    let mut ciphertexts = Coefficients::empty();
    encrypt_into(engine, public_keys, blinding, messages, &mut ciphertexts).map(|()| ciphertexts)
}

/// [`encrypt`], in place of what `ciphertexts` held.
pub fn encrypt_into<'a>(
    engine: &Engine,
    public_keys: impl Into<Values<'a>>,
    blinding: impl Into<Values<'a>>,
    messages: impl Into<Values<'a>>,
    ciphertexts: &mut Coefficients<u16, impl OwnedMemory>,
) -> Result {
    let (keys, blinding) = (public_keys.into(), blinding.into());
    let form = if blinding.is_small() { TERNARY } else { Operand::product_form(PRODUCT_FORM) };
    let product = by_keys(Operand::wide(), keys, form)?.plus(TERNARY)?;
    engine.multiply_into(&product, (keys, blinding, messages), ciphertexts)
}

/// The message in each ciphertext, under one secret key F or a key each. Every ciphertext gives some message.
pub fn decrypt<'a>(
    engine: &Engine,
    secret_keys: impl Into<Values<'a>>,
    ciphertexts: impl Into<Values<'a>>,
) -> Result<Coefficients<i8>> {
    let mut messages = Coefficients::empty();
    decrypt_into(engine, secret_keys, ciphertexts, &mut messages).map(|()| messages)
}

/// [`decrypt`], in place of what `messages` held.
pub fn decrypt_into<'a>(
    engine: &Engine,
    secret_keys: impl Into<Values<'a>>,
    ciphertexts: impl Into<Values<'a>>,
    messages: &mut Coefficients<i8, impl OwnedMemory>,
) -> Result {
    let keys = secret_keys.into();
    let product = by_keys(TERNARY, keys, Operand::wide())?;
    let plan = |pass: &mut Pass, method: Method, operands: [Records; 3], messages: Records| {
        let products = pass.secret_scratch(N * size_of::<u16>());
        plans::plan(pass, &product, method, operands, products);
        let (ciphertexts, products, messages) = (operands[1].get(0), products.get(0), messages.get(0));
        pass.launch_over(pass.count() * N, kernels::FinishDecryption { ciphertexts, products, messages });
    };
    engine.run_product(&product, (keys, ciphertexts).into(), messages, plan, |operands, message| {
        let mut bytes = Zeroizing::new(vec![0; N * size_of::<u16>()]);
        reference::multiply(&product, operands, &mut bytes)?;
        let read = |bytes: &[u8]| Polynomial::new(N, bytes.as_chunks().0.iter().copied().map(u16::from_ne_bytes));
        // The residues are taken from 1 − q/2 to q/2.
        let residue = |value: u16| centred(value.wrapping_sub(1), Q_BITS).wrapping_add(1);
        write_small(&(&read(operands[1]) + &read(&bytes).scaled(3)).map(residue).map(ternary), message);
        Ok(())
    })
}

const TERNARY: Operand = Operand::small(1);

/// A key times `other`. A single key serves the whole batch.
fn by_keys(key: Operand, keys: Values<'_>, other: Operand) -> Result<Product> {
    Product::new(Ring::new(Reduction::Cyclic, N, Q)?, if keys.len() == N { key.fixed() } else { key }, other)
}

fn spend_coins<const O: usize>(
    engine: &Engine,
    count: usize,
    coins: Input<'_>,
    outputs: [Output<'_>; O],
    plan: impl Fn(&mut Pass, [Records; 1], [Records; O]),
    reference: impl Fn(&[u8], [&mut [u8]; O]) + Sync,
) -> Result {
    let on_cpu = |[coins]: [&[u8]; 1], outputs: [&mut [u8]; O]| {
        reference(coins, outputs);
        Ok::<(), ()>(())
    };
    match engine.executor() {
        Executor::Cpu(pool) => pool.install(|| cpu::run(count, [coins], outputs, on_cpu)).map(drop),
        Executor::Device(runtime) => runtime.run(Extent::of_operations(count), [coins], outputs, plan).map(drop),
    }
}

/// Draws F or r into `bytes`.
fn draw_sparse(coins: &[u8], bytes: &mut [u8]) -> Polynomial {
    let polynomial = Polynomial::fixed_weight(N, coins, N, SECRET_HALF_WEIGHT);
    write_small(&polynomial, bytes);
    polynomial
}

fn write_small(polynomial: &Polynomial, bytes: &mut [u8]) {
    bytes.iter_mut().zip(polynomial.iter()).for_each(|(byte, &value)| *byte = value as u8);
}
