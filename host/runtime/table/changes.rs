//! Adding, replacing and removing keys. New keys go to rows that no index leads to, so calls go on meanwhile.

use std::ops::Range;
use std::sync::MutexGuard;

use super::Table;
use super::directory::Row;
use super::segment::Segment;
use crate::runtime::devices::Runtime;
use crate::runtime::error::{Error, Result};
use crate::runtime::lock::lock;
use crate::runtime::place::Place;
use crate::runtime::storage::Storage;
use crate::runtime::view::Source;

/// A table grows by at least its size over this, which bounds both its segments and its spare rows.
const GROWTH_DIVISOR: usize = 16;

impl Table {
    /// Sets rows aside for `count` keys, which is not zero.
    pub fn reserve(&self, runtime: Option<&Runtime>, count: usize) -> Result<Insertion<'_>> {
        self.require_usable()?;
        let (mut vacant_rows, directory) = (lock(&self.vacant_rows), self.read());
        if count > directory.room() {
            return Err(Error::OutOfMemory { memory: Place::Host, bytes: count.saturating_mul(self.format.key_bytes) });
        }
        let (rows, destination) = if let Some(kept) = vacant_rows.len().checked_sub(count) {
            let mut keys = Storage::empty(Place::Host, self.format.secret);
            keys.resize(None, count * self.format.key_bytes)?;
            (vacant_rows.split_off(kept), Destination::VacantRows(keys))
        } else {
            let growth = directory.segments.iter().map(|segment| segment.rows).sum::<usize>() / GROWTH_DIVISOR;
            let segment = Segment::new(runtime, self.format, count.max(growth))?;
            ((0..count).map(|number| Row::new(directory.segments.len(), number)).collect(), Destination::New(segment))
        };
        Ok(Insertion { table: self, vacant_rows, rows, destination: Some(destination) })
    }

    /// Removes and wipes the keys at `indices`. If one has no key, it removes none and returns that one's place.
    pub fn remove(&self, indices: &[u64]) -> Result<Result<(), usize>> {
        self.require_usable()?;
        let mut vacant_rows = lock(&self.vacant_rows);
        Ok(self.require_held(indices).map(|()| {
            let mut directory = self.write();
            let rows = indices.iter().filter_map(|&index| directory.remove(index)).collect();
            drop(directory);
            self.vacate(rows, &mut vacant_rows);
        }))
    }

    fn require_held(&self, indices: &[u64]) -> Result<(), usize> {
        let directory = self.read();
        indices.iter().position(|&index| !directory.holds(index)).map_or(Ok(()), Err)
    }

    /// Wipes `rows`, which no index leads to, and frees them for other keys.
    fn vacate(&self, mut rows: Vec<Row>, vacant_rows: &mut Vec<Row>) {
        rows.sort_unstable();
        let directory = self.read();
        for rows in rows.chunk_by(|a, b| a.segment() == b.segment()) {
            let runs = rows.chunk_by(|a, b| a.number() + 1 == b.number());
            let runs: Vec<Range<usize>> = runs.map(|run| run[0].number()..run[0].number() + run.len()).collect();
            directory.segments[rows[0].segment()].wipe(&runs);
        }
        vacant_rows.append(&mut rows);
    }
}

/// Rows that are set aside for new keys. If it is dropped before they get indices, they are wiped and freed.
pub struct Insertion<'a> {
    table: &'a Table,
    vacant_rows: MutexGuard<'a, Vec<Row>>,
    rows: Vec<Row>,
    /// `None` once the rows and their keys are all in the table's own segments.
    destination: Option<Destination>,
}

enum Destination {
    /// The first rows of a segment that the table does not have yet.
    New(Segment),
    /// Scattered rows, and the keys on their way to the host's copy of them.
    VacantRows(Storage),
}

impl Insertion<'_> {
    /// The address of each row on `device`, as eight little-endian bytes.
    pub fn addresses(&self, device: usize) -> Vec<u8> {
        let directory = self.table.read();
        let address = |row: &Row| match &self.destination {
            Some(Destination::New(segment)) => segment.address(device, row.number()),
            _ => directory.segments[row.segment()].address(device, row.number()),
        };
        Vec::from_iter(self.rows.iter().map(address).map(u64::to_le_bytes)).into_flattened()
    }

    /// The first row on `device`, if the rows are a new segment's; and where the host's copy of the keys must be written,
    /// end to end.
    pub fn first_row_and_keys(&mut self, device: usize) -> (Option<Source<'_>>, &mut [u8]) {
        match self.destination.as_mut().expect("the keys have no indices yet") {
            Destination::New(segment) => {
                let (rows, keys) = segment.rows_and_keys(device);
                (rows, &mut keys[..self.rows.len() * self.table.format.key_bytes])
            }
            Destination::VacantRows(keys) => (None, keys.host_bytes_mut()),
        }
    }

    /// Gives each key a new index. The keys at the places that are `refused` lose theirs at once, and are wiped.
    pub fn add(mut self, refused: impl Iterator<Item = usize>) -> Vec<u64> {
        self.settle();
        let mut directory = self.table.write();
        directory.reserve(self.rows.len());
        let indices: Vec<u64> = self.rows.iter().map(|&row| directory.insert(row)).collect();
        self.rows = refused.filter_map(|place| directory.remove(indices[place])).collect();
        drop(directory);
        indices
    }

    /// Puts the keys at `indices`, and wipes those that were there. If one has no key, it changes nothing and returns
    /// that one's place.
    pub fn replace(mut self, indices: &[u64]) -> Result<(), usize> {
        self.table.require_held(indices)?;
        self.settle();
        let mut directory = self.table.write();
        self.rows = indices.iter().zip(&self.rows).filter_map(|(&index, &row)| directory.replace(index, row)).collect();
        drop(directory);
        Ok(())
    }

    fn settle(&mut self) {
        match self.destination.take() {
            Some(Destination::New(segment)) => {
                let spare = (self.rows.len()..segment.rows).map(|number| Row::new(self.rows[0].segment(), number));
                self.vacant_rows.extend(spare);
                self.table.write().segments.push(segment);
            }
            Some(Destination::VacantRows(keys)) => {
                let directory = self.table.read();
                for (row, key) in self.rows.iter().zip(keys.host_bytes().chunks(self.table.format.key_bytes)) {
                    directory.segments[row.segment()].write_key(row.number(), key);
                }
            }
            None => {}
        }
    }
}

impl Drop for Insertion<'_> {
    fn drop(&mut self) {
        // A new segment wipes itself.
        if !matches!(self.destination, Some(Destination::New(_))) {
            self.table.vacate(std::mem::take(&mut self.rows), &mut self.vacant_rows);
        }
    }
}
