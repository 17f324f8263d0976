//! Records that differ in length. They stay where the caller has them until their chunk starts, so that gathering one
//! chunk overlaps the device's work on the others.

use std::ops::Range;

use tensorkem_device::codec::span::Span;

/// Records in host memory, each in pieces that lie anywhere. Their lengths are public.
///
/// The loops over records are methods here so that each is compiled with its own `pieces`.
pub trait Scattered: Sync {
    fn pieces(&self, record: usize) -> [&[u8]; 3];

    fn length(&self, record: usize) -> usize {
        self.pieces(record).map(<[u8]>::len).iter().sum()
    }

    fn total_length(&self, records: Range<usize>) -> usize {
        records.map(|record| self.length(record)).sum()
    }

    /// Fills `room` with the [`Span`] that each of the `records` will have, once they lie end to end in `whole`.
    fn write_spans(&self, records: Range<usize>, whole: Span, room: &mut [u8]) {
        let mut end = 0;
        for (record, span) in records.zip(room.as_chunks_mut().0) {
            let bytes = self.length(record);
            *span = Span { start: whole.start.at(end), bytes }.to_bytes();
            end += bytes;
        }
        // A caller's type could give other bytes each time, and a kernel must never read past the records.
        assert_eq!(end, whole.bytes, "a record keeps its length");
    }

    /// Copies the `records` end to end into `room`, which they fill.
    fn gather(&self, records: Range<usize>, mut room: &mut [u8]) {
        for record in records {
            for piece in self.pieces(record) {
                room.split_off_mut(..piece.len()).expect("a record keeps its length").copy_from_slice(piece);
            }
        }
        assert!(room.is_empty(), "a record keeps its length");
    }
}

impl<T: AsRef<[u8]> + Sync> Scattered for Vec<T> {
    fn pieces(&self, record: usize) -> [&[u8]; 3] {
        [self[record].as_ref(), &[], &[]]
    }
}

/// The records of `all` from the `first` on.
#[derive(Clone, Copy)]
pub struct VaryingRecords<'a> {
    pub all: &'a dyn Scattered,
    pub first: usize,
    /// The length of the longest. A chunk has so much space for each record, so they should all be short.
    pub longest: u32,
}

impl<'a> VaryingRecords<'a> {
    pub fn of(all: &'a Vec<impl AsRef<[u8]> + Sync>) -> Self {
        let longest = all.iter().map(|record| record.as_ref().len()).max().unwrap_or(0);
        Self { all, first: 0, longest: longest.try_into().expect("records are short") }
    }
}
