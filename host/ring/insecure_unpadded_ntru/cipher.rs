//! Encryption and decryption, as ring products.

use tensorkem_device::kem::ntru::unpadded::{FinishDecryption, Q_BITS};
use zeroize::Zeroizing;

use super::{N, Q, SCHEME};
use crate::data::memory::{Memory, OwnedMemory};
use crate::data::{Error, KeyDefect, Method, Result, Role};
use crate::engine::{Column, Engine, Operation, Refusal};
use crate::products::{self, Operand, Product, Reduction, Ring, reference};
use crate::ring::coefficients::{Coefficients, Operands, Values};
use crate::ring::multiply::{multiplication, operand_columns};
use crate::runtime::{CommandList, Purpose, Records};
use crate::schemes::ntru::polynomial::{Polynomial, ternary};
use crate::schemes::plain::centred;

const TERNARY: Operand = Operand::small(1);

/// The blinding polynomials r of a batch, one for each message.
#[derive(Clone, Copy, Debug)]
pub struct Blinding<'a> {
    values: Values<'a>,
    form: Operand,
}

impl<'a> Blinding<'a> {
    /// Ternary coefficients, as [`random_blinding`](super::random_blinding) draws them.
    pub fn ordinary(coefficients: &'a Coefficients<i8, impl Memory>) -> Self {
        Self { values: coefficients.into(), form: TERNARY }
    }

    /// Hermans et al.'s r1 · r2 + r3, which is far weaker. Each r is the 30 positions of a
    /// [product form](Operand::product_form) with five terms of each sign in each factor. The caller draws them.
    pub fn product_form(positions: &'a Coefficients<u16, impl Memory>) -> Self {
        Self { values: positions.into(), form: Operand::product_form([5; 3]) }
    }
}

/// e = r · h + m for each message m, under one public key h or a key each.
pub fn encrypt(
    engine: &Engine,
    public_keys: &Coefficients<u16, impl Memory>,
    blinding: Blinding<'_>,
    messages: &Coefficients<i8, impl Memory>,
) -> Result<Coefficients<u16>> {
    let mut ciphertexts = Coefficients::empty();
    encrypt_into(engine, public_keys, blinding, messages, &mut ciphertexts).map(|()| ciphertexts)
}

/// [`encrypt`], in place of what `ciphertexts` held.
pub fn encrypt_into(
    engine: &Engine,
    public_keys: &Coefficients<u16, impl Memory>,
    blinding: Blinding<'_>,
    messages: &Coefficients<i8, impl Memory>,
    ciphertexts: &mut Coefficients<u16, impl OwnedMemory>,
) -> Result {
    let product = by_keys(Operand::wide(), public_keys.len(), blinding.form)?.plus(TERNARY)?;
    let inputs = [
        ("public keys", public_keys.len()),
        ("blinding polynomials", blinding.values.len()),
        ("messages", messages.len()),
    ];
    let operands = Operands::from((public_keys, blinding.values, messages)).inputs();
    let describe = |method| multiplication(product, method, columns_with_key(&product, Some(0)));
    let call = || engine.run_product(&product, describe, operands, ciphertexts.storage());
    with_named_inputs(&product, &inputs, call).inspect_err(|_| ciphertexts.clear())
}

/// The message in each ciphertext, under one secret key F or a key each. Every ciphertext gives some message.
pub fn decrypt(
    engine: &Engine,
    secret_keys: &Coefficients<i8, impl Memory>,
    ciphertexts: &Coefficients<u16, impl Memory>,
) -> Result<Coefficients<i8>> {
    let mut messages = Coefficients::empty();
    decrypt_into(engine, secret_keys, ciphertexts, &mut messages).map(|()| messages)
}

/// [`decrypt`], in place of what `messages` held.
pub fn decrypt_into(
    engine: &Engine,
    secret_keys: &Coefficients<i8, impl Memory>,
    ciphertexts: &Coefficients<u16, impl Memory>,
    messages: &mut Coefficients<i8, impl OwnedMemory>,
) -> Result {
    let product = by_keys(TERNARY, secret_keys.len(), Operand::wide())?;
    let inputs = [("secret keys", secret_keys.len()), ("ciphertexts", ciphertexts.len())];
    let operands = Operands::from((secret_keys, ciphertexts)).inputs();
    let call = || engine.run_product(&product, |method| decryption(product, method), operands, messages.storage());
    with_named_inputs(&product, &inputs, call).inspect_err(|_| messages.clear())
}

/// m = e + 3 · F · e, centred modulo q and then taken modulo 3. `product` is F · e.
fn decryption(product: Product, method: Method) -> Operation {
    let plan = move |commands: &mut CommandList, operands: [Records; 3], [messages]: [Records; 1]| {
        let products = commands.secret_scratch(N * size_of::<u16>());
        products::plan(commands, &product, method, (operands, None), products);
        let (ciphertexts, products, messages) = (operands[1].get(0), products.get(0), messages.get(0));
        commands.launch_over(commands.count() * N, FinishDecryption { ciphertexts, products, messages });
    };
    let on_cpu = move |operands: [&[u8]; 3], [message]: [&mut [u8]; 1]| {
        let mut bytes = Zeroizing::new(vec![0; N * size_of::<u16>()]);
        reference::multiply(&product, operands, &mut bytes);
        let read = |bytes: &[u8]| Polynomial::new(N, bytes.as_chunks().0.iter().copied().map(u16::from_ne_bytes));
        // The residues are taken from 1 − q/2 to q/2.
        let residue = |value: u16| centred(value.wrapping_sub(1), Q_BITS).wrapping_add(1);
        (&read(operands[1]) + &read(&bytes).scaled(3)).map(residue).map(ternary).write_bytes(message);
    };
    let purpose = Purpose { scheme: SCHEME, operation: "decrypt" };
    Operation::new(purpose, columns_with_key(&product, None), [Column::secret("message", N)], plan, on_cpu)
}

/// The operands of `product`, of which the left one is a key, with public bytes at `public_at`.
fn columns_with_key(product: &Product, public_at: Option<usize>) -> [Column; 3] {
    let [key, right, addend] = operand_columns(product);
    [key.refusing_zeros(public_at, Refusal::Key(KeyDefect::AllZeros)), right, addend]
}

/// A key times `other`. A single key serves the whole batch.
fn by_keys(key: Operand, key_values: usize, other: Operand) -> Result<Product> {
    Product::new(Ring::new(Reduction::Cyclic, N, Q)?, if key_values == N { key.fixed() } else { key }, other)
}

/// Makes `call`, with errors that speak of the caller's inputs instead of the product's operands. `inputs` has the name
/// and the number of values of each operand.
fn with_named_inputs(product: &Product, inputs: &[(&'static str, usize)], call: impl FnOnce() -> Result) -> Result {
    let (batch_name, batch_values) = inputs[inputs.len() - 1];
    for (role, &(name, values)) in Role::ALL.into_iter().zip(inputs).rev() {
        let (length, batch) = (product.operand_length(role), batch_values / N);
        let reason = match values / length {
            _ if !values.is_multiple_of(length) => format!("each has {length} values, and {values} were given"),
            count if count == batch || (role, count) == (Role::Left, 1) => continue,
            count => format!("there are {count} for {batch} {batch_name}"),
        };
        return Err(Error::Polynomials { name, reason });
    }
    call().map_err(|error| match error {
        Error::OperandOutOfBounds { operand, record, allowed } => {
            let reason = format!("the one at index {} has a value outside {allowed:?}", record.unwrap_or(0));
            Error::Polynomials { name: inputs[operand as usize].0, reason }
        }
        other => other,
    })
}
