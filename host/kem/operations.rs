//! The operations of a KEM and of the key exchange, each described once.

use tensorkem_device::kem::verdict;

use crate::data::kind::{Ciphertext, Kind, Offer, PublicKey, Reply, SecretKey, Seed, SharedSecret};
use crate::data::{AnyScheme, ChunkKeys, Error, Exchange, Expansion, KeyDefect, KeySource, Method, Result, RowLayout};
use crate::engine::{Column, Operation, Refusal};
use crate::runtime::{Purpose, Records, Storage};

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
        move |commands, [coins], [public, secret]| _ = family.plan_keygen(commands, method, coins, public, secret),
        move |[coins], [public, secret]| family.keygen(coins, public, secret),
    ))
}

pub fn encapsulate(scheme: AnyScheme, method: Method) -> Result<Operation> {
    encapsulate_to(each_with_its_own(public_keys(scheme)), scheme, method)
}

pub fn encapsulate_to_rows(scheme: AnyScheme, method: Method) -> Result<Operation> {
    encapsulate_to(in_rows(row_layout::<PublicKey>(scheme)), scheme, method)
}

fn encapsulate_to(
    (keys, locate): Keys<impl Locate>,
    scheme @ AnyScheme(family): AnyScheme,
    method: Method,
) -> Result<Operation> {
    let method = scheme.resolve(method)?;
    let operation = Operation::new(
        purpose(scheme, "encaps"),
        [keys, Column::coins(scheme.sizes().encaps_coins)],
        [column::<Ciphertext>(scheme), column::<SharedSecret>(scheme)],
        move |commands, [keys, coins], [ciphertexts, secrets]| {
            family.plan_encapsulate(commands, method, locate(keys), coins, ciphertexts, secrets);
        },
        move |[key, coins], [ciphertext, secret]| family.encapsulate(key, coins, ciphertext, secret),
    );
    Ok(operation.with_verdicts(key_defect))
}

pub fn decapsulate(scheme: AnyScheme, method: Method) -> Result<Operation> {
    decapsulate_with(each_with_its_own(secret_keys(scheme)), scheme, method)
}

pub fn decapsulate_with_rows(scheme: AnyScheme, method: Method) -> Result<Operation> {
    decapsulate_with(in_rows(row_layout::<SecretKey>(scheme)), scheme, method)
}

fn decapsulate_with(
    (keys, locate): Keys<impl Locate>,
    scheme @ AnyScheme(family): AnyScheme,
    method: Method,
) -> Result<Operation> {
    let method = scheme.resolve(method)?;
    let operation = Operation::new(
        purpose(scheme, "decaps"),
        [keys, ciphertexts(scheme)],
        [column::<SharedSecret>(scheme)],
        move |commands, [keys, ciphertexts], [secrets]| {
            family.plan_decapsulate(commands, method, locate(keys), ciphertexts, secrets);
        },
        move |[key, ciphertext], [secret]| family.decapsulate(key, ciphertext, secret),
    );
    Ok(operation.with_verdicts(key_defect))
}

/// The keys exist only in scratch space, and decapsulation reuses the matrices that key generation has expanded.
pub fn decapsulate_from_seeds(scheme @ AnyScheme(family): AnyScheme, method: Method) -> Result<Operation> {
    let (method, sizes) = (scheme.resolve(method)?, scheme.sizes());
    let operation = Operation::new(
        purpose(scheme, "decaps"),
        [seeds_as_keys(scheme), ciphertexts(scheme)],
        [column::<SharedSecret>(scheme)],
        move |commands, [seeds, ciphertexts], [secrets]| {
            let (public, records) =
                (commands.public_scratch(sizes.public_key), commands.secret_scratch(sizes.secret_key));
            let expansion = Some(family.plan_keygen(commands, method, seeds, public, records));
            let keys = KeySource::Batch(ChunkKeys { records, expansion, tables: None });
            family.plan_decapsulate(commands, method, keys, ciphertexts, secrets);
        },
        move |[seed, ciphertext], [secret]| {
            let mut key = Storage::with_room(sizes.secret_key, true);
            family.keygen(seed, &mut vec![0; sizes.public_key], key.append_zeros(sizes.secret_key));
            family.decapsulate(key.host_bytes(), ciphertext, secret);
        },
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
        .refusing_zeros(family.public_part_at(), Refusal::Key(KeyDefect::AllZeros))
        .validated_by(move |key| family.check_secret_key(key).map_err(Refusal::Key))
}

fn ciphertexts(scheme @ AnyScheme(family): AnyScheme) -> Column {
    column::<Ciphertext>(scheme)
        .validated_by(move |ciphertext| family.check_ciphertext(ciphertext).map_err(Refusal::Key))
}

/// Seeds as an input, where one of zeros spoils only its own record.
pub(super) fn seeds_as_keys(scheme: AnyScheme) -> Column {
    column::<Seed>(scheme).refusing_zeros(None, Refusal::Key(KeyDefect::AllZeros))
}

pub(super) fn row_layout<K: Kind>(scheme: AnyScheme) -> RowLayout {
    let all = scheme.0.expansion_bytes();
    let expansion_bytes = Expansion { secrets: if K::SECRET { all.secrets } else { 0 }, ..all };
    RowLayout { key_bytes: K::bytes(scheme.sizes()), expansion_bytes, secret: K::SECRET }
}

/// A column of keys, and how a plan finds them from a chunk of that column.
type Keys<L> = (Column, L);

trait Locate: Fn(Records) -> KeySource + Send + Sync + 'static {}

impl<F: Fn(Records) -> KeySource + Send + Sync + 'static> Locate for F {}

fn each_with_its_own(keys: Column) -> Keys<impl Locate> {
    (keys, |records| KeySource::Batch(ChunkKeys::unchecked(records)))
}

fn in_rows(layout: RowLayout) -> Keys<impl Locate> {
    (Column::rows(layout.bytes()), move |rows| KeySource::rows(rows, layout))
}

pub fn exchange_of(scheme: AnyScheme) -> Result<&'static dyn Exchange> {
    let others = || AnyScheme::all().filter(|other| other.has_exchange()).collect();
    scheme.0.exchange().ok_or_else(|| Error::NoExchange { scheme, others: others() })
}

pub(super) fn column<K: Kind>(scheme: AnyScheme) -> Column {
    let bytes = K::bytes(scheme.sizes());
    if K::SECRET { Column::secret(K::NAME, bytes) } else { Column::public(K::NAME, bytes) }
}

fn nonzero<K: Kind>(scheme: AnyScheme) -> Column {
    column::<K>(scheme).refusing_zeros((!K::SECRET).then_some(0), Refusal::Zeros(K::NAME))
}

fn pending_secrets(exchange: &dyn Exchange) -> Column {
    Column::secret("secret of an exchange", exchange.secret_bytes())
}

pub(super) fn purpose(scheme: AnyScheme, operation: &'static str) -> Purpose {
    Purpose { scheme: scheme.name(), operation }
}

pub(super) fn key_defect(verdict: u8) -> Option<Refusal> {
    Some(Refusal::Key(match verdict {
        verdict::NOT_REDUCED => KeyDefect::CoefficientNotReduced,
        verdict::WRONG_HASH => KeyDefect::HashMismatch,
        verdict::SECRET_OUT_OF_RANGE => KeyDefect::SecretOutOfRange,
        verdict::POSITION_OUT_OF_RANGE => KeyDefect::PositionOutOfRange,
        verdict::SMALL_ORDER => KeyDefect::SmallOrder,
        verdict::SMALL_ORDER_IN_CIPHERTEXT => KeyDefect::SmallOrderInCiphertext,
        _ => return None,
    }))
}
