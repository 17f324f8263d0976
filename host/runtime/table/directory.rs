//! From the index of a key to its row.
//!
//! The low half of an index names an entry, and the high half counts the keys that the entry has held before. So a table
//! numbers its first keys from zero, and the index of a removed key is never given out again.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::segment::Segment;

/// Why an index gives no key. The value is the verdict that the runtime reports for the record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Absence {
    NoSuchKey = 0xfe,
    UsedUp = 0xff,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    segment: u32,
    number: u32,
}

impl Row {
    /// [`Table::reserve`](super::Table::reserve) keeps both below 2^32.
    pub fn new(segment: usize, number: usize) -> Self {
        Self { segment: segment as u32, number: number as u32 }
    }

    pub fn segment(self) -> usize {
        self.segment as usize
    }

    /// Its place in its segment.
    pub fn number(self) -> usize {
        self.number as usize
    }
}

#[derive(Default)]
struct Entry {
    generation: u32,
    row: Option<Row>,
    uses: AtomicU32,
}

#[derive(Default)]
pub struct Directory {
    pub segments: Vec<Segment>,
    entries: Vec<Entry>,
    vacant_entries: Vec<u32>,
    len: usize,
}

impl Directory {
    pub fn len(&self) -> usize {
        self.len
    }

    /// How many more keys it can name.
    pub fn room(&self) -> usize {
        u32::MAX as usize - self.entries.len() + self.vacant_entries.len()
    }

    /// Makes room for `count` more entries in one step.
    pub fn reserve(&mut self, count: usize) {
        self.entries.reserve(count.saturating_sub(self.vacant_entries.len()));
    }

    pub fn holds(&self, index: u64) -> bool {
        self.use_key(index, None).is_ok()
    }

    /// The row of the key at `index`. If its uses are limited, this counts as one.
    #[inline]
    pub fn use_key(&self, index: u64, most_uses: Option<u32>) -> Result<Row, Absence> {
        let entry = self.entries.get(place(index)).filter(|entry| u64::from(entry.generation) == index >> 32);
        let Some(Entry { row: Some(row), uses, .. }) = entry else { return Err(Absence::NoSuchKey) };
        let count_use = |most: u32| uses.fetch_update(Relaxed, Relaxed, |uses| (uses < most).then_some(uses + 1));
        most_uses.map_or(Ok(0), count_use).map(|_| *row).map_err(|_| Absence::UsedUp)
    }

    /// Gives `row` a new index.
    pub fn insert(&mut self, row: Row) -> u64 {
        let place = self.vacant_entries.pop().unwrap_or_else(|| {
            self.entries.push(Entry::default());
            self.entries.len() as u32 - 1
        });
        let entry = &mut self.entries[place as usize];
        (entry.row, entry.uses) = (Some(row), AtomicU32::new(0));
        self.len += 1;
        u64::from(entry.generation) << 32 | u64::from(place)
    }

    /// Has an index that the directory [holds](Self::holds) lead to `row`, and returns the row that it led to.
    pub fn replace(&mut self, index: u64, row: Row) -> Option<Row> {
        let entry = &mut self.entries[place(index)];
        entry.uses = AtomicU32::new(0);
        entry.row.replace(row)
    }

    /// Returns the row of `index`, if it had one.
    pub fn remove(&mut self, index: u64) -> Option<Row> {
        let row = self.use_key(index, None).ok()?;
        let entry = &mut self.entries[place(index)];
        (entry.row, self.len) = (None, self.len - 1);
        // An entry that has run out of generations stays empty.
        if let Some(next) = entry.generation.checked_add(1) {
            entry.generation = next;
            self.vacant_entries.push(index as u32);
        }
        Some(row)
    }
}

fn place(index: u64) -> usize {
    index as u32 as usize
}

#[test]
fn an_entry_is_retired_before_its_indices_could_repeat() {
    let (mut directory, row) = (Directory::default(), Row::new(0, 0));
    let first = directory.insert(row);
    directory.remove(first);
    directory.entries[0].generation = u32::MAX;
    let last = directory.insert(row);
    directory.remove(last);
    assert_eq!([first, last, directory.insert(row)], [0, u64::from(u32::MAX) << 32, 1]);
    assert!(!directory.holds(first) && !directory.holds(last));
}
