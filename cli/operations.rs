//! `tensorkem keygen`, `encaps` and `decaps`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tensorkem::key_files::{self, KeyPairs};
use tensorkem::{AnyScheme, Batch, Engine, Error, Record, Seeds, derandomized, kind};

use crate::arguments::{Common, Decaps, Encaps, Keygen};
use crate::input::{Contents, Input, Layout};
use crate::lockstep::for_each_batch;
use crate::messages::{describe, note};
use crate::output::{Output, commit};
use crate::paths::require_distinct;

/// The hex digits of LAC's seed, and of most shared secrets.
const SHORTEST_SEED_DIGITS: usize = 64;

pub fn keygen(Keygen { common, count, seeds, coins, public_keys, secret_keys, private_form }: &Keygen) -> Result<()> {
    require_distinct(
        &[("--seeds", seeds.as_deref()), ("--coins", coins.as_deref())],
        &[("--public-keys", public_keys), ("--secret-keys", secret_keys)],
    )?;
    let encoding = common.format.encoding();
    ensure!(encoding.is_some() || private_form.is_none(), "--private-form needs `--format pem` or `--format der`");
    let (scheme, engine) = (common.scheme, common.open()?);
    let mut given = match (seeds, coins) {
        (Some(path), _) => Some(open_seeds(path, *count, common, &engine)?),
        (_, Some(path)) => Some(Input::open(path, Contents::KeygenCoins, common, &engine)?),
        _ => None,
    };
    let mut public_keys = Output::create::<kind::PublicKey>(public_keys, common.format, common.force)?;
    let mut secret_keys = Output::create::<kind::SecretKey>(secret_keys, common.format, common.force)?;

    let shows_progress = allow_progress([&public_keys, &secret_keys]);
    // The secrets go first, so that a batch whose secrets cannot be written sends no public key down a pipe.
    let done = for_each_batch(scheme, *count, [given.as_mut()], shows_progress, |length, [given]| {
        let Some(encoding) = encoding else {
            let (public, secret) = match given {
                None => engine.keygen_for(scheme, length)?,
                Some(input) if coins.is_some() => derandomized::keygen(&engine, scheme, input.batch())?,
                Some(input) => Seeds::from_slice(scheme, input.batch())
                    .and_then(|seeds| engine.keygen_from_seeds(&seeds))
                    .map_err(|error| blame(given, error))?,
            };
            return secret_keys.write(&secret).and_then(|()| public_keys.write(&public));
        };
        let mut write = |pairs: &KeyPairs<AnyScheme>| {
            let form = private_form.map(Into::into).unwrap_or_default();
            secret_keys
                .write_bytes(&pairs.encode_private_keys(form, encoding).context("--private-form does not suit")?)?;
            public_keys.write_bytes(&key_files::encode_public_keys(pairs.public_keys(), encoding)?)
        };
        match given.map(|input| (input.key_pairs(), input.batch())) {
            // A key file may hold the seed, so it is drawn here and not in the engine.
            None => write(&KeyPairs::from_seeds(&engine, &Seeds::random(scheme, length)?)?),
            Some((Some(stored), _)) => write(stored),
            Some((None, coins)) => write(&KeyPairs::from_coins(&engine, scheme, coins)?),
        }
    })?;
    finish([secret_keys, public_keys], common, &engine, (done, "key pair"))
}

/// Beside keys in PEM or DER, the seeds are in a private-key file.
fn open_seeds(path: &Path, count: Option<usize>, common: &Common, engine: &Engine) -> Result<Input> {
    if common.format.encoding().is_some() {
        let advice = "with `--format pem` or `--format der`, --seeds reads a private-key file";
        return Input::open(path, Contents::SecretKeys, common, engine)
            .map_err(|error| anyhow!("{error:#} ({advice})"));
    }
    let seeds = Input::open(path, Contents::Seeds, common, engine)?;
    // Nothing but its length tells a file of seeds from a ciphertext or any other public file.
    let doubt = match (seeds.layout(), seeds.total == Some(1)) {
        (Layout::Wrapped { width: SHORTEST_SEED_DIGITS.. }, _) => Some("its lines may be the seeds of another scheme"),
        (Layout::EndToEnd | Layout::Wrapped { .. }, false) => Some("it is longer than one seed"),
        _ => None,
    };
    if let (Some(doubt), None) = (doubt, count) {
        bail!(
            "{}: {doubt}; if it does hold secret seeds of {}, give their number with `--count`",
            seeds.name,
            common.scheme
        );
    }
    Ok(seeds)
}

pub fn encaps(Encaps { common, public_keys, count, coins, ciphertexts, shared_secrets }: &Encaps) -> Result<()> {
    require_distinct(
        &[("--public-keys", Some(public_keys)), ("--coins", coins.as_deref())],
        &[("--ciphertexts", ciphertexts), ("--shared-secrets", shared_secrets)],
    )?;
    let (scheme, engine) = (common.scheme, common.open()?);
    let mut keys = Input::open(public_keys, Contents::PublicKeys, common, &engine)?;
    let mut coins = coins.as_ref().map(|path| Input::open(path, Contents::EncapsCoins, common, &engine)).transpose()?;
    let mut ciphertexts = Output::create::<kind::Ciphertext>(ciphertexts, common.format.of_file(false), common.force)?;
    let mut shared_secrets =
        Output::create::<kind::SharedSecret>(shared_secrets, common.format.of_file(false), common.force)?;
    let prepared = prepare_lone(&keys, |key| engine.prepare_public(Record::from_slice(scheme, key)?))?;

    let inputs = [prepared.is_none().then_some(&mut keys), coins.as_mut()];
    let shows_progress = allow_progress([&ciphertexts, &shared_secrets]);
    let done = for_each_batch(scheme, *count, inputs, shows_progress, |length, [keys, coins]| {
        let each = || Batch::from_slice(scheme, keys.map_or(&[], Input::batch));
        let sent = match (&prepared, coins) {
            (Some(key), Some(coins)) => derandomized::encapsulate_prepared(key, coins.batch()),
            (Some(key), None) => key.encapsulate(length),
            (None, Some(coins)) => derandomized::encapsulate(&engine, &each()?, coins.batch()),
            (None, None) => engine.encapsulate(&each()?),
        };
        let (sent, secrets) = sent?.into_parts().map_err(|error| blame(keys, error))?;
        shared_secrets.write(&secrets)?;
        ciphertexts.write(&sent)
    })?;
    finish([shared_secrets, ciphertexts], common, &engine, (done, "encapsulation"))
}

pub fn decaps(Decaps { common, secret_keys, ciphertexts, shared_secrets }: &Decaps) -> Result<()> {
    require_distinct(
        &[("--secret-keys", Some(secret_keys)), ("--ciphertexts", Some(ciphertexts))],
        &[("--shared-secrets", shared_secrets)],
    )?;
    let (scheme, engine) = (common.scheme, common.open()?);
    let mut keys = Input::open(secret_keys, Contents::SecretKeys, common, &engine)?;
    let mut ciphertexts = Input::open(ciphertexts, Contents::Ciphertexts, common, &engine)?;
    let mut shared_secrets =
        Output::create::<kind::SharedSecret>(shared_secrets, common.format.of_file(false), common.force)?;
    let prepared = prepare_lone(&keys, |key| engine.prepare(Record::from_slice(scheme, key)?))?;

    let inputs = [prepared.is_none().then_some(&mut keys), Some(&mut ciphertexts)];
    let done = for_each_batch(scheme, None, inputs, allow_progress([&shared_secrets]), |_, inputs @ [keys, _]| {
        let [key_bytes, ciphertexts] = inputs.map(|input| input.map_or(&[][..], Input::batch));
        let ciphertexts = Batch::from_slice(scheme, ciphertexts)?;
        let received = match &prepared {
            Some(key) => key.decapsulate(&ciphertexts),
            None => engine.decapsulate(&Batch::from_slice(scheme, key_bytes)?, &ciphertexts),
        };
        shared_secrets.write(&received?.into_shared_secrets().map_err(|error| blame(keys, error))?)
    })?;
    finish([shared_secrets], common, &engine, (done, "decapsulation"))
}

/// A progress bar would be mixed with records that go to the terminal.
fn allow_progress<const N: usize>(outputs: [&Output; N]) -> bool {
    !outputs.iter().any(|output| output.is_terminal)
}

/// A file with one key serves the whole batch.
fn prepare_lone<T>(keys: &Input, prepare: impl FnOnce(&[u8]) -> tensorkem::Result<T>) -> Result<Option<T>> {
    (keys.total == Some(1)).then(|| prepare(keys.batch())).transpose().map_err(|error| blame(Some(keys), error))
}

/// Says where in its file an invalid key or seed is.
fn blame(input: Option<&Input>, error: Error) -> anyhow::Error {
    match (input, error) {
        (Some(keys), Error::InvalidKey(key)) => anyhow!("{} is an invalid key: {}", keys.locate(key.index), key.defect),
        (Some(seeds), Error::AllZeros { indices, .. }) => {
            anyhow!("{} is all zeros, so its key would be public", seeds.locate(indices[0]))
        }
        (Some(seeds), error @ Error::NotSeeds { .. }) => anyhow!("{}: {error}", seeds.name),
        (_, error) => error.into(),
    }
}

/// Commits the outputs and says what was done, unless that line would land in one of them.
fn finish<const N: usize>(outputs: [Output; N], common: &Common, engine: &Engine, done: (usize, &str)) -> Result<()> {
    let ((count, what), is_silent) = (done, outputs.iter().any(|output| output.is_standard_error));
    let summary =
        format!("{count} {} {what}{} on {}", common.scheme, if count == 1 { "" } else { "s" }, describe(engine));
    commit(outputs)?;
    if !is_silent {
        note(summary);
    }
    Ok(())
}
