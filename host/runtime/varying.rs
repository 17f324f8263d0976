//! Records that differ in length, and how they limit a chunk.

use std::ops::Range;

use super::view::Source;

/// Records end to end, of which record i reaches from offset i to offset i + 1. Their lengths are public.
#[derive(Clone, Copy)]
pub struct VaryingRecords<'a> {
    pub source: Source<'a>,
    offsets: &'a [usize],
    longest: usize,
}

impl<'a> VaryingRecords<'a> {
    /// `None` unless there is an offset, none is below the one before it, the last lies within `source`, and every
    /// record is shorter than 4 GiB, since kernels count its bytes in 32 bits.
    pub fn new(source: Source<'a>, offsets: &'a [usize]) -> Option<Self> {
        let longest =
            offsets.windows(2).try_fold(0, |longest, ends| Some(ends[1].checked_sub(ends[0])?.max(longest)))?;
        (*offsets.last()? <= source.len() && u32::try_from(longest).is_ok()).then_some(Self {
            source,
            offsets,
            longest,
        })
    }

    /// Where these `records` lie in the source.
    pub fn bytes_of(self, records: Range<usize>) -> Range<usize> {
        self.offsets[records.start]..self.offsets[records.end]
    }

    /// The space that a chunk of up to `capacity` records gets: enough for so many of the mean length, and for any one.
    pub(super) fn room(self, capacity: usize) -> usize {
        let count = self.offsets.len() - 1;
        (self.bytes_of(0..count).len().div_ceil(count) * capacity).max(self.longest)
    }

    /// The end of the longest run of records from `first` on that fits that space. It has at least one.
    pub(super) fn end_of_chunk(self, first: usize, capacity: usize) -> usize {
        let limit = self.offsets[first] + self.room(capacity);
        self.offsets.partition_point(|&offset| offset <= limit) - 1
    }
}
