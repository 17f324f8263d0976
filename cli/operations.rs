//! `tensorkem keygen`, `encaps` and `decaps`.

use anyhow::{Result, anyhow, ensure};
use tensorkem::{Batch, Engine, Error, Record, Seeds, derandomized, key_files, kind};

use crate::arguments::{Common, Decaps, Encaps, Keygen, PrivateForm, describe};
use crate::input::{Contents, Input};
use crate::lockstep::for_each_batch;
use crate::output::{Output, commit};
use crate::paths::require_distinct;

pub fn keygen(Keygen { common, count, seeds, coins, public_keys, secret_keys, private_form }: &Keygen) -> Result<()> {
    require_distinct(
        &[("--seeds", seeds.as_deref()), ("--coins", coins.as_deref())],
        &[("--public-keys", public_keys), ("--secret-keys", secret_keys)],
    )?;
    let encoding = common.format.encoding();
    ensure!(encoding.is_some() || private_form.is_none(), "--private-form needs `--format pem` or `--format der`");
    let (scheme, engine) = (common.scheme, common.open()?);
    let given =
        seeds.as_ref().map(|path| (path, Contents::Seeds)).or(coins.as_ref().map(|path| (path, Contents::KeygenCoins)));
    let mut given = given.map(|(path, contents)| Input::open(path, contents, common, &engine)).transpose()?;
    let mut public_keys = Output::create::<kind::PublicKey>(public_keys, common)?;
    let mut secret_keys = Output::create::<kind::SecretKey>(secret_keys, common)?;

    let done = for_each_batch(scheme, *count, [given.as_mut()], |length, [given]| {
        // A key file may hold the seed, so it is drawn here and not in the engine.
        let drawn = (given.is_none() && encoding.is_some()).then(|| Seeds::random(scheme, length)).transpose()?;
        let seeds = given.map(Input::batch).or(drawn.as_ref().map(Batch::as_bytes));
        let seeds = seeds.map(|bytes| Seeds::from_slice(scheme, bytes)).transpose()?;
        let (public, secret) = seeds
            .as_ref()
            .map_or_else(|| engine.keygen_for(scheme, length), |seeds| engine.keygen_from_seeds(seeds))?;
        let Some((encoding, seeds)) = encoding.zip(seeds) else {
            return public_keys.write(&public).and_then(|()| secret_keys.write(&secret));
        };
        public_keys.write_bytes(&key_files::encode_public_keys(&public, encoding)?)?;
        secret_keys.write_bytes(&match private_form.unwrap_or_default() {
            PrivateForm::Seed => key_files::encode_seeds(&seeds, encoding),
            PrivateForm::Expanded => key_files::encode_secret_keys(&secret, encoding),
            PrivateForm::Both => key_files::encode_seeds_and_keys(&seeds, &secret, encoding),
        }?)
    })?;
    commit([secret_keys, public_keys]).map(|()| report(common, &engine, done, "key pair"))
}

pub fn encaps(Encaps { common, public_keys, count, coins, ciphertexts, shared_secrets }: &Encaps) -> Result<()> {
    require_distinct(
        &[("--public-keys", Some(public_keys)), ("--coins", coins.as_deref())],
        &[("--ciphertexts", ciphertexts), ("--shared-secrets", shared_secrets)],
    )?;
    let (scheme, engine) = (common.scheme, common.open()?);
    let mut keys = Input::open(public_keys, Contents::PublicKeys, common, &engine)?;
    let mut coins = coins.as_ref().map(|path| Input::open(path, Contents::EncapsCoins, common, &engine)).transpose()?;
    let mut ciphertexts = Output::create::<kind::Ciphertext>(ciphertexts, common)?;
    let mut shared_secrets = Output::create::<kind::SharedSecret>(shared_secrets, common)?;
    let prepared = prepare_lone(&keys, |key| engine.prepare_public(Record::from_slice(scheme, key)?))?;

    let inputs = [prepared.is_none().then_some(&mut keys), coins.as_mut()];
    let done = for_each_batch(scheme, *count, inputs, |length, [keys, coins]| {
        let each = || Batch::from_slice(scheme, keys.map_or(&[], Input::batch));
        let sent = match (&prepared, coins) {
            (Some(key), Some(coins)) => derandomized::encapsulate_prepared(key, coins.batch()),
            (Some(key), None) => key.encapsulate(length),
            (None, Some(coins)) => derandomized::encapsulate(&engine, &each()?, coins.batch()),
            (None, None) => engine.encapsulate(&each()?),
        };
        let (sent, secrets) = sent?.into_parts().map_err(|error| blame(keys, error))?;
        ciphertexts.write(&sent)?;
        shared_secrets.write(&secrets)
    })?;
    commit([shared_secrets, ciphertexts]).map(|()| report(common, &engine, done, "encapsulation"))
}

pub fn decaps(Decaps { common, secret_keys, ciphertexts, shared_secrets }: &Decaps) -> Result<()> {
    require_distinct(
        &[("--secret-keys", Some(secret_keys)), ("--ciphertexts", Some(ciphertexts))],
        &[("--shared-secrets", shared_secrets)],
    )?;
    let (scheme, engine) = (common.scheme, common.open()?);
    let mut keys = Input::open(secret_keys, Contents::SecretKeys, common, &engine)?;
    let mut ciphertexts = Input::open(ciphertexts, Contents::Ciphertexts, common, &engine)?;
    let mut shared_secrets = Output::create::<kind::SharedSecret>(shared_secrets, common)?;
    let prepared = prepare_lone(&keys, |key| engine.prepare(Record::from_slice(scheme, key)?))?;

    let inputs = [prepared.is_none().then_some(&mut keys), Some(&mut ciphertexts)];
    let done = for_each_batch(scheme, None, inputs, |_, inputs @ [keys, _]| {
        let [key_bytes, ciphertexts] = inputs.map(|input| input.map_or(&[][..], Input::batch));
        let ciphertexts = Batch::from_slice(scheme, ciphertexts)?;
        let received = match &prepared {
            Some(key) => key.decapsulate(&ciphertexts),
            None => engine.decapsulate(&Batch::from_slice(scheme, key_bytes)?, &ciphertexts),
        };
        shared_secrets.write(&received?.into_shared_secrets().map_err(|error| blame(keys, error))?)
    })?;
    commit([shared_secrets]).map(|()| report(common, &engine, done, "decapsulation"))
}

/// A file with one key serves the whole batch.
fn prepare_lone<T>(keys: &Input, prepare: impl FnOnce(&[u8]) -> tensorkem::Result<T>) -> Result<Option<T>> {
    (keys.total == Some(1)).then(|| prepare(keys.batch())).transpose().map_err(|error| blame(Some(keys), error))
}

/// Says where in its file an invalid key is.
fn blame(keys: Option<&Input>, error: Error) -> anyhow::Error {
    match (keys, error) {
        (Some(keys), Error::InvalidKey(key)) => anyhow!("{} is an invalid key: {}", keys.locate(key.index), key.defect),
        (_, error) => error.into(),
    }
}

fn report(common: &Common, engine: &Engine, count: usize, what: &str) {
    let plural = if count == 1 { "" } else { "s" };
    crate::note(format_args!("{count} {} {what}{plural} on {}", common.scheme, describe(engine)));
}
