//! Which key each record of a batch uses.

use std::ops::Range;
use std::ptr;
use std::sync::RwLockReadGuard;

use super::Table;
use super::directory::{Absence, Directory};

/// The tables must all be of the runtime that runs the batch, unless the CPU runs it.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// The key at index 0 of a table that never changes, for every record.
    Only(&'a Table),
    /// An index for each record.
    Indexed(&'a Table, &'a [u64]),
    /// A table and an index for each record.
    Mixed(&'a [(&'a Table, u64)]),
}

impl<'a> Selection<'a> {
    /// The table and the index of one record.
    pub fn get(self, record: usize) -> (&'a Table, u64) {
        match self {
            Self::Only(table) => (table, 0),
            Self::Indexed(table, indices) => (table, indices[record]),
            Self::Mixed(keys) => keys[record],
        }
    }
}

/// A selection whose rows keep their keys until it is dropped.
pub struct LockedRows<'a> {
    selection: Selection<'a>,
    /// In the order of the tables' addresses.
    directories: Vec<(&'a Table, RwLockReadGuard<'a, Directory>)>,
}

impl<'a> LockedRows<'a> {
    /// A waiting writer keeps new readers out. So all calls lock their tables once each, and in the same order.
    pub fn new(selection: Selection<'a>) -> Self {
        let mut tables = match selection {
            Selection::Only(table) | Selection::Indexed(table, _) => vec![table],
            Selection::Mixed(keys) => keys.iter().map(|&(table, _)| table).collect(),
        };
        tables.sort_unstable_by_key(|&table| ptr::from_ref(table));
        tables.dedup_by_key(|&mut table| ptr::from_ref(table));
        Self { selection, directories: tables.into_iter().map(|table| (table, table.read())).collect() }
    }

    /// The address on `device` of the row that serves all records, if one does.
    pub fn only_row(&self, device: usize) -> Option<u64> {
        matches!(self.selection, Selection::Only(_)).then(|| self.directories[0].1.segments[0].address(device, 0))
    }

    /// The address on `device` of each record's row, or the one that `absent` gives for a record that has no key.
    pub fn addresses(
        &self,
        records: Range<usize>,
        device: usize,
        mut absent: impl FnMut(usize, Absence) -> u64,
    ) -> Vec<[u8; 8]> {
        let mut address =
            |record: usize, (table, directory): &(&Table, RwLockReadGuard<'_, Directory>), index: u64| match directory
                .use_key(index, table.format.most_uses)
            {
                Ok(row) => directory.segments[row.segment()].address(device, row.number()).to_le_bytes(),
                Err(absence) => absent(record, absence).to_le_bytes(),
            };
        if let (Selection::Indexed(_, indices), [only]) = (self.selection, &self.directories[..]) {
            return records
                .clone()
                .zip(&indices[records])
                .map(|(record, &index)| address(record, only, index))
                .collect();
        }
        let of_record = |record: usize| {
            let (table, index) = self.selection.get(record);
            let place = self.directories.partition_point(|&(other, _)| ptr::from_ref(other) < ptr::from_ref(table));
            address(record, &self.directories[place], index)
        };
        records.map(of_record).collect()
    }
}
