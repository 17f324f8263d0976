//! The operations that fill the rows of a table. See [`ResidentKeys::fill_rows`] for their columns.

use super::operations::{self, column, key_defect, purpose, row_layout};
use crate::data::kind::{KeyMaterial, Kind, SecretKey};
use crate::data::{AnyScheme, ChunkKeys, Expansion, KeySource, RowLayout};
use crate::engine::{Column, Engine, Operation, ResidentKeys};
use crate::runtime::{CommandList, Records, RowFormat, Rows};

/// An empty table for keys of kind `K`.
pub fn table<K: Kind>(engine: &Engine, scheme: AnyScheme) -> ResidentKeys {
    let most_uses = scheme.most_ciphertexts().filter(|_| !K::SECRET).map(|most| most as u32);
    ResidentKeys::new(engine, RowFormat { most_uses, ..row_format::<K>(scheme) }, false)
}

/// An empty table for one prepared key of kind `K`.
pub fn table_of_one<K: Kind>(engine: &Engine, scheme: AnyScheme) -> ResidentKeys {
    let layout = row_layout::<K>(scheme);
    let row_bytes = layout.tables_at() + if has_tables(scheme, layout) { scheme.0.tables_bytes() } else { 0 };
    ResidentKeys::new(engine, RowFormat { row_bytes, ..row_format::<K>(scheme) }, true)
}

fn has_tables(scheme: AnyScheme, layout: RowLayout) -> bool {
    !layout.secret || scheme.0.decapsulates_with_tables()
}

/// Whether keys of kind `K` are prepared by generating them.
fn are_seeds<K: Kind>(scheme: AnyScheme) -> bool {
    K::SECRET && scheme.0.public_part_at().is_none()
}

fn row_format<K: Kind>(scheme: AnyScheme) -> RowFormat {
    let layout = row_layout::<K>(scheme);
    RowFormat { key_bytes: layout.key_bytes, row_bytes: layout.bytes(), secret: K::SECRET, most_uses: None }
}

/// Checks and expands records of kind `K`.
pub fn prepare<K: KeyMaterial>(scheme: AnyScheme) -> Operation {
    if K::IS_SEED || are_seeds::<K>(scheme) {
        return prepare_from_seeds(scheme);
    }
    let keys = if K::SECRET { operations::secret_keys(scheme) } else { operations::public_keys(scheme) };
    prepare_keys::<K>(scheme, keys, plan_trial::<K>).with_verdicts(key_defect)
}

/// Expands keys that the caller has checked.
pub fn prepare_checked<K: Kind>(scheme: AnyScheme) -> Operation {
    if are_seeds::<K>(scheme) {
        prepare_from_seeds(scheme)
    } else {
        prepare_keys::<K>(scheme, column::<K>(scheme), |_, _, _| {})
    }
}

fn prepare_keys<K: Kind>(
    scheme: AnyScheme,
    keys: Column,
    plan_checks: fn(&mut CommandList, AnyScheme, Records),
) -> Operation {
    let layout = row_layout::<K>(scheme);
    Operation::new(
        purpose(scheme, "prepare"),
        [keys, addresses()],
        [host_copies(layout)],
        move |commands, [keys, rows], [copies]| {
            plan_checks(commands, scheme, keys);
            let expansion = scheme.0.plan_expansion(commands, public_part(scheme, layout, keys));
            plan_store(commands, scheme, layout, (keys, expansion), rows);
            commands.copy(keys, copies, layout.key_bytes);
        },
        |[key, _], [copy]| copy.copy_from_slice(key),
    )
}

fn prepare_from_seeds(scheme @ AnyScheme(family): AnyScheme) -> Operation {
    let (layout, public_bytes) = (row_layout::<SecretKey>(scheme), scheme.sizes().public_key);
    Operation::new(
        purpose(scheme, "prepare"),
        [operations::seeds_as_keys(scheme), addresses()],
        [host_copies(layout)],
        move |commands, [seeds, rows], [keys]| {
            let public_keys = commands.public_scratch(public_bytes);
            let expansion = family.plan_keygen(commands, family.methods()[0], seeds, public_keys, keys);
            plan_store(commands, scheme, layout, (keys, expansion), rows);
        },
        move |[seed, _], [key]| family.keygen(seed, &mut vec![0; public_bytes], key),
    )
}

/// A scheme's kernels check a key while they use it. So each key is used once, on zeros, for its verdict alone, and a
/// table refuses exactly the keys that a batch would.
fn plan_trial<K: Kind>(commands: &mut CommandList, scheme @ AnyScheme(family): AnyScheme, keys: Records) {
    let (sizes, method, keys) = (scheme.sizes(), family.methods()[0], KeySource::Batch(ChunkKeys::unchecked(keys)));
    let zeros = |commands: &mut CommandList, bytes: usize| {
        let records = commands.public_scratch(bytes);
        commands.zero(records.get(0), commands.count() * bytes);
        records
    };
    let secrets = commands.secret_scratch(sizes.shared_secret);
    if K::SECRET {
        let ciphertexts = zeros(commands, sizes.ciphertext);
        family.plan_trial_decapsulation(commands, keys, ciphertexts, secrets);
    } else {
        let (coins, ciphertexts) = (zeros(commands, sizes.encaps_coins), commands.secret_scratch(sizes.ciphertext));
        family.plan_encapsulate(commands, method, keys, coins, ciphertexts, secrets);
    }
}

fn plan_store(
    commands: &mut CommandList,
    scheme: AnyScheme,
    layout: RowLayout,
    (keys, from): (Records, Expansion),
    rows: Records,
) {
    let ChunkKeys { records, expansion, tables } = KeySource::rows(rows, layout).in_place();
    let to = expansion.expect("a row has an expansion");
    commands.copy_rows(keys, records, layout.key_bytes);
    commands.copy_rows(from.hashes, to.hashes, layout.expansion_bytes.hashes);
    commands.copy_rows(from.matrices, to.matrices, layout.expansion_bytes.matrices);
    commands.copy_rows(from.secrets, to.secrets, layout.expansion_bytes.secrets);
    if let Some(tables) = tables.filter(|_| has_tables(scheme, layout)) {
        scheme.0.plan_tables(commands, public_part(scheme, layout, keys).get(0), from.matrices.get(0), tables);
    }
}

fn public_part(scheme: AnyScheme, layout: RowLayout, keys: Records) -> Records {
    keys.field(scheme.0.public_part_at().filter(|_| layout.secret).unwrap_or(0))
}

fn addresses() -> Column {
    Column::secret("address of a row", Rows::ADDRESS_BYTES)
}

fn host_copies(layout: RowLayout) -> Column {
    (if layout.secret { Column::secret } else { Column::public })("copy of a key", layout.key_bytes)
}
