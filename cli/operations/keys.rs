//! How the records of `encaps` and `decaps` get their keys, and what becomes of those whose keys are refused.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow};
use tensorkem::kind::KeyMaterial;
use tensorkem::{AnyScheme, Batch, Engine, Error, InvalidKey, KeyDefect, KeyTable};

use super::refusals::{self, blame};
use crate::arguments::{Common, KeyFlags};
use crate::input::{Contents, Input, InputBatch};
use crate::output::Payload;

/// No table has a key at this index.
const NO_KEY: u64 = u64::MAX;

/// Beside keys in PEM or DER, the seeds are in a private-key file.
pub fn open_seeds(path: &Path, common: &Common, engine: &Engine) -> Result<Input> {
    if common.format.encoding().is_none() {
        return Input::open(path, Contents::Seeds, common, engine);
    }
    let advice = "with `--format pem` or `--format der`, --seeds reads a private-key file";
    Input::open(path, Contents::SecretKeys, common, engine).map_err(|error| anyhow!("{error:#} ({advice})"))
}

/// The keys of a command: `P` is a prepared key, and `K` the kind of a table's keys.
pub struct Keys<P, K> {
    pub source: KeySource<P, K>,
    skips_invalid: bool,
}

pub enum KeySource<P, K> {
    /// Each record has its own, in a file that is read in step with the others.
    Each,
    /// A file with one key serves the whole batch.
    One(P),
    /// The file of key indices is read in step with the others. Without one, every record names the first key.
    Table(Table<K>),
}

pub struct Table<K> {
    pub keys: KeyTable<AnyScheme, K>,
    /// For each key of the file, its index in the table or why it has none.
    places: Vec<Result<u64, KeyDefect>>,
}

impl<P, K: KeyMaterial<Key = K>> Keys<P, K> {
    /// Takes a `file` of records of kind `L`. Also returns the file that is read in step with the records, if there is
    /// one.
    pub fn open<L: KeyMaterial<Key = K>>(
        file: Input,
        flags: &KeyFlags,
        common: &Common,
        engine: &Engine,
        prepare: impl FnOnce(&[u8]) -> tensorkem::Result<P>,
    ) -> Result<(Self, Option<Input>)> {
        let skips_invalid = flags.skip_invalid.is_some();
        let table = |file: Input| Table::load::<L>(file, common.scheme, engine, skips_invalid).map(KeySource::Table);
        let (source, in_step) = if let Some(path) = &flags.key_indices {
            let indices = Input::open(path, Contents::KeyIndices, common, engine)?;
            (table(file)?, Some(indices))
        } else if file.batch.total == Some(1) {
            match prepare(file.batch.bytes()) {
                Err(Error::InvalidKey(_) | Error::AllZeros { .. }) if skips_invalid => (table(file)?, None),
                prepared => (KeySource::One(prepared.map_err(|error| blame(Some(&file.batch), error))?), None),
            }
        } else {
            (KeySource::Each, Some(file))
        };
        Ok((Self { source, skips_invalid }, in_step))
    }

    /// Fails if a key of the `batch` was `refused`, unless such records are skipped. Then it returns their list.
    pub fn account_for(
        &self,
        batch: Range<usize>,
        in_step: Option<&InputBatch>,
        refused: &[InvalidKey],
    ) -> Result<Option<Payload>> {
        let numbers: Vec<u64> = match self.source {
            KeySource::Table(_) if !refused.is_empty() => key_numbers(batch.len(), in_step).collect(),
            _ => Vec::new(),
        };
        let cause = |key: &InvalidKey| match &self.source {
            KeySource::Table(table) => table.cause(numbers[key.index], key.defect),
            _ => format!("its key is invalid: {}", key.defect),
        };
        match (refused.first(), &self.source, in_step) {
            _ if self.skips_invalid => Ok(Some(refusals::list(batch.start, refused, cause))),
            (None, ..) => Ok(None),
            (Some(key), KeySource::Table(_), Some(indices)) => {
                Err(anyhow!("{}: {}", indices.locate(key.index), cause(key)))
            }
            (Some(&key), ..) => Err(blame(in_step, key.into())),
        }
    }
}

/// Which key of its file each of `count` records names.
fn key_numbers(count: usize, indices: Option<&InputBatch>) -> impl Iterator<Item = u64> {
    indices.into_iter().flat_map(InputBatch::indices).chain(std::iter::repeat(0)).take(count)
}

impl<K: KeyMaterial<Key = K>> Table<K> {
    fn load<L: KeyMaterial<Key = K>>(
        mut file: Input,
        scheme: AnyScheme,
        engine: &Engine,
        skips_invalid: bool,
    ) -> Result<Self> {
        let (keys, mut places) = (KeyTable::new(engine, scheme), Vec::new());
        while file.batch.len() > 0 {
            let blame = |error: Error| blame(Some(&file.batch), error);
            let added = Batch::<_, L, _>::from_slice(scheme, file.batch.bytes())
                .and_then(|batch| keys.add(&batch))
                .map_err(blame)?;
            if !skips_invalid {
                added.indices().map_err(blame)?;
            }
            places.extend(added.iter().map(|outcome| outcome.map_err(|key| key.defect)));
            file.ahead.read(&file.batch)?;
            file.advance();
        }
        Ok(Self { keys, places })
    }

    /// The table's own index for each of `count` records.
    pub fn indices(&self, count: usize, given: Option<&InputBatch>) -> Vec<u64> {
        key_numbers(count, given).map(|number| self.place(number).and_then(Result::ok).unwrap_or(NO_KEY)).collect()
    }

    fn place(&self, number: u64) -> Option<Result<u64, KeyDefect>> {
        self.places.get(usize::try_from(number).ok()?).copied()
    }

    /// Why a record that names key `number` was refused for `defect`.
    fn cause(&self, number: u64, defect: KeyDefect) -> String {
        match self.place(number) {
            None => format!("there is no key at index {number}; the last is at {}", self.places.len() - 1),
            Some(place) => format!("the key at index {number} is invalid: {}", place.err().unwrap_or(defect)),
        }
    }
}
