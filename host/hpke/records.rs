//! The results of a batch, whose records differ in length and may have failed.

use std::fmt::{self, Debug};
use std::ops::Range;

use crate::data::{Error, InvalidRecord, Result};
use crate::engine::Engine;
use crate::runtime::{Place, Storage};

/// One result for each record of a batch: sealed records, opened messages or exported secrets.
///
/// A record that failed has no bytes to read. Messages and secrets print as redacted, and are wiped when this is dropped.
#[must_use = "it says which records failed"]
pub struct Records {
    bytes: Storage,
    /// Where each record starts, and then where the last one ends.
    offsets: Vec<usize>,
    pub(super) failures: Vec<InvalidRecord>,
}

impl Records {
    /// Room for records of these `lengths`, which are still to be written.
    pub(super) fn allocate(engine: &Engine, lengths: impl Iterator<Item = usize>, secret: bool) -> Result<Self> {
        let (mut bytes, mut offsets, mut end) = (Storage::empty(Place::Host, secret), Vec::new(), 0usize);
        let count = lengths.size_hint().0.saturating_add(1);
        let no_room = |_| Error::OutOfMemory { memory: Place::Host, bytes: count.saturating_mul(size_of::<usize>()) };
        offsets.try_reserve_exact(count).map_err(no_room)?;
        offsets.push(end);
        offsets.extend(lengths.map(|length| {
            end = end.saturating_add(length);
            end
        }));
        engine.resize(&mut bytes, end)?;
        Ok(Self { bytes, offsets, failures: Vec::new() })
    }

    pub(super) fn unwritten(&mut self) -> Unwritten<'_> {
        Unwritten { bytes: self.bytes.host_bytes_mut(), offsets: &self.offsets }
    }

    /// The number of records, failed or not.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The records that failed, in order.
    pub fn failures(&self) -> &[InvalidRecord] {
        &self.failures
    }

    /// Every record, unless one failed.
    pub fn all(&self) -> Result<Vec<&[u8]>> {
        Ok(self.iter().collect::<Result<_, _>>()?)
    }

    /// One record, unless it failed.
    pub fn get(&self, index: usize) -> Result<&[u8]> {
        if index >= self.len() {
            return Err(Error::OutOfRange { range: index..index.saturating_add(1), len: self.len() });
        }
        Ok(self.outcome(index)?)
    }

    /// Each record in order, or why it failed.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Result<&[u8], InvalidRecord>> {
        (0..self.len()).map(|index| self.outcome(index))
    }

    fn outcome(&self, index: usize) -> Result<&[u8], InvalidRecord> {
        match self.failures.binary_search_by_key(&index, |failure| failure.index) {
            Ok(place) => Err(self.failures[place]),
            Err(_) => Ok(&self.bytes.host_bytes()[self.offsets[index]..self.offsets[index + 1]]),
        }
    }
}

impl Debug for Records {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Records({}, of which {} failed, redacted)", self.len(), self.failures.len())
    }
}

/// The room for consecutive records, which threads share out from the front.
pub struct Unwritten<'a> {
    pub bytes: &'a mut [u8],
    offsets: &'a [usize],
}

impl Unwritten<'_> {
    pub fn bytes_of(&self, records: Range<usize>) -> usize {
        self.offsets[records.end] - self.offsets[records.start]
    }

    /// Takes the room for these `records`, which are the first that it still has.
    pub fn take(&mut self, records: Range<usize>) -> Self {
        let length = self.bytes_of(records);
        Self { bytes: self.bytes.split_off_mut(..length).expect("each record is taken once"), offsets: self.offsets }
    }
}
