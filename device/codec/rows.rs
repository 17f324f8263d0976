//! Records that may be scattered over device memory, as the rows of a table are.

use crate::arch::{Global, Records, declassify};

/// Records that lie a fixed distance apart, or wherever a list of addresses says. The addresses are public.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Rows {
    /// The records themselves, or their addresses.
    records: Records,
    /// What is added to each address.
    offset: usize,
    is_listed: bool,
}

impl From<Records> for Rows {
    fn from(records: Records) -> Self {
        Self { records, offset: 0, is_listed: false }
    }
}

impl Rows {
    /// The length of an address in a list. It is little-endian.
    pub const ADDRESS_BYTES: usize = size_of::<u64>();

    /// The records at these `addresses`.
    pub fn listed(addresses: Records) -> Self {
        Self { records: addresses, offset: 0, is_listed: true }
    }

    /// The part of each record that starts `offset` bytes in.
    pub fn field(self, offset: usize) -> Self {
        if self.is_listed { Self { offset: self.offset + offset, ..self } } else { self.records.field(offset).into() }
    }

    /// The same records, if they are a fixed distance apart.
    pub fn as_records(self) -> Option<Records> {
        (!self.is_listed).then_some(self.records)
    }

    /// The start of one record.
    pub fn get(self, record: usize) -> Global<u8> {
        if !self.is_listed {
            return self.records.get(record);
        }
        let [low, high] = self.records.get::<[u32; 2]>(record).load().map(declassify);
        Global::new(u64::from(high) << 32 | u64::from(low)).at(self.offset)
    }

    /// The start of one record, whose first `bytes` bytes the warp starts to fetch as in [`Records::prefetch`].
    pub fn fetch(self, record: usize, bytes: usize) -> Global<u8> {
        let start = self.get(record);
        if !self.records.is_repeated() {
            start.prefetch(bytes);
        }
        start
    }
}
