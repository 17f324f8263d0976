//! Keys that stay on every device of a runtime from call to call, and that can be changed while calls use them.
//!
//! On a device each key has a row, which also holds what its scheme has worked out from it. The host keeps the keys
//! alone, for the CPU. A directory leads from a key's index to its row. A call on a device holds the directory's read
//! lock until the device is done, so whoever has changed the directory knows that no kernel still reads the old rows.

mod changes;
mod directory;
mod segment;
mod selection;

use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

pub use self::changes::Insertion;
pub use self::directory::Absence;
use self::directory::{Directory, Row};
pub(super) use self::selection::LockedRows;
pub use self::selection::Selection;
use crate::runtime::error::Result;
use crate::runtime::fork::Process;
use crate::runtime::storage::Storage;

/// What all the rows of a table have in common.
#[derive(Clone, Copy)]
pub struct RowFormat {
    pub key_bytes: usize,
    /// The length of a row on a device: a multiple of 16.
    pub row_bytes: usize,
    /// Whether rows are wiped when they are removed or the table is dropped.
    pub secret: bool,
    /// The most records that one key may serve.
    pub most_uses: Option<u32>,
}

pub struct Table {
    format: RowFormat,
    directory: RwLock<Directory>,
    /// The rows that hold no key. Whoever changes the table holds this lock throughout, so changes take turns.
    vacant_rows: Mutex<Vec<Row>>,
    process: Process,
}

impl Table {
    pub fn new(format: RowFormat) -> Self {
        Self { format, directory: RwLock::default(), vacant_rows: Mutex::default(), process: Process::current() }
    }

    /// The number of keys. A forked child has none that it can use.
    pub fn len(&self) -> usize {
        self.process.require_current().map_or(0, |()| self.read().len())
    }

    /// A copy of the key at `index` in ordinary memory, which counts as a use of it.
    pub fn copy_key(&self, index: u64) -> Result<Storage, Absence> {
        let directory = self.read();
        let row = directory.use_key(index, self.format.most_uses)?;
        Ok(directory.segments[row.segment()].copy_key(row.number()))
    }

    /// Fails in a forked child, where the locks may be held by threads that are not there.
    fn require_usable(&self) -> Result {
        self.process.require_current()
    }

    fn read(&self) -> RwLockReadGuard<'_, Directory> {
        self.directory.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Directory> {
        self.directory.write().unwrap_or_else(PoisonError::into_inner)
    }
}
