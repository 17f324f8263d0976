//! The operations of a KEM and of the key exchange, each described once.

use tensorkem_device::kem::verdict;

use crate::data::kind::{Ciphertext, Kind, Offer, PublicKey, Reply, SecretKey, Seed, SharedSecret};
use crate::data::{AnyScheme, ChunkKeys, Error, Exchange, KeyDefect, Method, Result};
use crate::engine::{Column, Operation, Refusal};
use crate::runtime::{CommandList, Purpose, Records};

/// Gives one of a scheme's operations by a method, unless the scheme lacks either.
pub type Describe = fn(AnyScheme, Method) -> Result<Operation>;

/// The randomness that starting an exchange takes, and as much as responding takes.
const EXCHANGE_COIN_BYTES: usize = 64;

pub fn keygen(scheme: AnyScheme, method: Method) -> Result<Operation> {
    keygen_from(Column::coins(scheme.sizes().keygen_coins), scheme, method)
}

pub fn keygen_from_seeds(scheme: AnyScheme, method: Method) -> Result<Operation> {
    keygen_from(nonzero::<Seed>(scheme), scheme, method)
}

fn keygen_from(coins: Column, scheme @ AnyScheme(family): AnyScheme, method: Method) -> Result<Operation> {
    let method = scheme.resolve(method)?;
    Ok(Operation::new(
        purpose(scheme, "keygen"),
        [coins],
        [column::<PublicKey>(scheme), column::<SecretKey>(scheme)],
        move |commands, [coins], [public, secret]| family.plan_keygen(commands, method, coins, public, secret),
        move |[coins], [public, secret]| family.keygen(coins, public, secret),
    ))
}

pub fn encapsulate(scheme @ AnyScheme(family): AnyScheme, method: Method) -> Result<Operation> {
    let method = scheme.resolve(method)?;
    let operation = Operation::new(
        purpose(scheme, "encaps"),
        [public_keys(scheme), Column::coins(scheme.sizes().encaps_coins)],
        [column::<Ciphertext>(scheme), column::<SharedSecret>(scheme)],
        move |commands, [keys, coins], [ciphertexts, secrets]| {
            family.plan_encapsulate(commands, method, chunk_keys(commands, keys), coins, ciphertexts, secrets);
        },
        move |[key, coins], [ciphertext, secret]| family.encapsulate(key, coins, ciphertext, secret),
    );
    Ok(operation.with_verdicts(key_defect))
}

pub fn decapsulate(scheme @ AnyScheme(family): AnyScheme, method: Method) -> Result<Operation> {
    let method = scheme.resolve(method)?;
    let operation = Operation::new(
        purpose(scheme, "decaps"),
        [secret_keys(scheme), column::<Ciphertext>(scheme)],
        [column::<SharedSecret>(scheme)],
        move |commands, [keys, ciphertexts], [secrets]| {
            family.plan_decapsulate(commands, method, chunk_keys(commands, keys), ciphertexts, secrets);
        },
        move |[key, ciphertext], [secret]| family.decapsulate(key, ciphertext, secret),
    );
    Ok(operation.with_verdicts(key_defect))
}

pub fn start(scheme: AnyScheme, method: Method) -> Result<Operation> {
    let (exchange, method) = (exchange_of(scheme)?, scheme.resolve(method)?);
    Ok(Operation::new(
        purpose(scheme, "start"),
        [Column::coins(EXCHANGE_COIN_BYTES)],
        [column::<Offer>(scheme), pending_secrets(exchange)],
        move |commands, [coins], outputs| exchange.plan_start(commands, method, coins, outputs),
        move |[coins], outputs| exchange.start(coins, outputs),
    ))
}

pub fn respond(scheme: AnyScheme, method: Method) -> Result<Operation> {
    let (exchange, method) = (exchange_of(scheme)?, scheme.resolve(method)?);
    Ok(Operation::new(
        purpose(scheme, "respond"),
        [nonzero::<Offer>(scheme), Column::coins(EXCHANGE_COIN_BYTES)],
        [column::<Reply>(scheme), column::<SharedSecret>(scheme)],
        move |commands, inputs, outputs| exchange.plan_respond(commands, method, inputs, outputs),
        move |inputs, outputs| exchange.respond(inputs, outputs),
    ))
}

pub fn finish(scheme: AnyScheme, method: Method) -> Result<Operation> {
    let (exchange, method) = (exchange_of(scheme)?, scheme.resolve(method)?);
    Ok(Operation::new(
        purpose(scheme, "finish"),
        [pending_secrets(exchange), nonzero::<Reply>(scheme)],
        [column::<SharedSecret>(scheme)],
        move |commands, inputs, [keys]| exchange.plan_finish(commands, method, inputs, keys),
        move |inputs, [key]| exchange.finish(inputs, key),
    ))
}

/// Public keys as an input, with all that is demanded of them.
pub fn public_keys(scheme @ AnyScheme(family): AnyScheme) -> Column {
    column::<PublicKey>(scheme)
        .refusing_zeros(Some(0), Refusal::Key(KeyDefect::AllZeros))
        .validated_by(move |key| family.check_public_key(key).map_err(Refusal::Key))
}

/// Secret keys as an input, with all that is demanded of them.
pub fn secret_keys(scheme @ AnyScheme(family): AnyScheme) -> Column {
    column::<SecretKey>(scheme)
        .refusing_zeros(Some(family.public_part_at()), Refusal::Key(KeyDefect::AllZeros))
        .validated_by(move |key| family.check_secret_key(key).map_err(Refusal::Key))
}

pub fn exchange_of(scheme: AnyScheme) -> Result<&'static dyn Exchange> {
    let others = || AnyScheme::all().filter(|other| other.has_exchange()).collect();
    scheme.0.exchange().ok_or_else(|| Error::NoExchange { scheme, others: others() })
}

fn column<K: Kind>(scheme: AnyScheme) -> Column {
    let bytes = K::bytes(scheme.sizes());
    if K::SECRET { Column::secret(K::NAME, bytes) } else { Column::public(K::NAME, bytes) }
}

fn nonzero<K: Kind>(scheme: AnyScheme) -> Column {
    column::<K>(scheme).refusing_zeros((!K::SECRET).then_some(0), Refusal::Zeros(K::NAME))
}

fn pending_secrets(exchange: &dyn Exchange) -> Column {
    Column::secret("secret of an exchange", exchange.secret_bytes())
}

fn purpose(scheme: AnyScheme, operation: &'static str) -> Purpose {
    Purpose { scheme: scheme.name(), operation }
}

fn chunk_keys(commands: &CommandList, records: Records) -> ChunkKeys {
    ChunkKeys { records, expansion: commands.expansion() }
}

fn key_defect(verdict: u8) -> Option<Refusal> {
    Some(Refusal::Key(match verdict {
        verdict::NOT_REDUCED => KeyDefect::CoefficientNotReduced,
        verdict::WRONG_HASH => KeyDefect::HashMismatch,
        verdict::SECRET_OUT_OF_RANGE => KeyDefect::SecretOutOfRange,
        verdict::POSITION_OUT_OF_RANGE => KeyDefect::PositionOutOfRange,
        _ => return None,
    }))
}
