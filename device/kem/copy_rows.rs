//! Moving scattered records: the keys in the rows of a table, and the rows of a strided array.

use crate::arch::{
    Global, Kernel, Records, Vector, WARP, Word, lane, rolled, strided, thread_per_record, thread_record,
    warp_per_record, warp_record,
};
use crate::codec::rows::Rows;
use crate::math::modular::Divisor;

/// Gathers or scatters records. Each of the launch's own records is one word of them.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct CopyRows {
    from: Rows,
    to: Rows,
    words: Divisor,
    /// Whether a word is a [`Vector`], or else a byte.
    is_wide: bool,
}

impl CopyRows {
    /// Copies `bytes` of each record. If that is a multiple of 16, so must the address of every listed record be.
    pub fn new(from: Rows, to: Rows, bytes: usize) -> Self {
        let spaced = [from, to].into_iter().filter_map(Rows::as_records);
        let starts = spaced.flat_map(|records| [0, 1].map(|record| records.get::<u8>(record).address() as usize));
        let is_wide = starts.chain([bytes]).all(|number| number.is_multiple_of(size_of::<Vector>()));
        Self { from, to, words: Divisor::new(if is_wide { bytes / size_of::<Vector>() } else { bytes }), is_wide }
    }

    /// The words in a record.
    pub fn words(self) -> usize {
        self.words.get() as usize
    }
}

impl Kernel for CopyRows {
    thread_per_record!(warps: 8);

    fn run(self, count: usize) {
        fn copy<W: Word>([from, to]: [Global<u8>; 2], word: usize) {
            to.cast::<W>().at(word).store(from.cast().at(word).load());
        }
        let unit = thread_record::<Self>();
        if unit >= count {
            return;
        }
        let (record, word) = self.words.divide(unit as u32);
        let starts = [self.from.get(record as usize), self.to.get(record as usize)];
        if self.is_wide { copy::<Vector>(starts, word as usize) } else { copy::<u8>(starts, word as usize) }
    }
}

/// Puts the elements of each row of a strided array end to end.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct GatherElements {
    /// The first element of each row, at any alignment.
    pub from: Rows,
    /// Output: the rows.
    pub to: Records,
    /// The elements in a row.
    pub elements: usize,
    /// The length of each.
    pub element_bytes: usize,
    /// The bytes from one to the next.
    pub stride: isize,
}

impl Kernel for GatherElements {
    warp_per_record!(warps: 4);

    fn run(self, count: usize) {
        let row = warp_record::<Self>();
        if row >= count {
            return;
        }
        let (from, to) = (self.from.get(row), self.to.get::<u8>(row));
        for element in strided(lane(), self.elements, WARP) {
            let (from, to) = (from.offset(element as isize * self.stride), to.at(element * self.element_bytes));
            rolled(self.element_bytes).for_each(|byte| to.at(byte).store(from.at(byte).load()));
        }
    }
}

/// Overwrites records with zeros.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ZeroRows {
    /// Output: the records, at any alignment.
    pub rows: Rows,
    /// The length of each.
    pub bytes: usize,
}

impl Kernel for ZeroRows {
    warp_per_record!(warps: 4);

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record < count {
            let start = self.rows.get(record);
            strided(lane(), self.bytes, WARP).for_each(|byte| start.at(byte).store(0));
        }
    }
}
