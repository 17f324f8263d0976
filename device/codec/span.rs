//! Records that lie anywhere in device memory, and have any length.

use crate::arch::{Global, Records, declassify};

/// Where one record is, and its length. Both are public.
#[derive(Clone, Copy)]
pub struct Span {
    /// The first byte, at any alignment.
    pub start: Global<u8>,
    /// The length, which is below 2^32.
    pub bytes: usize,
}

impl Span {
    /// The length of a span in memory.
    pub const BYTES: usize = 16;

    /// The span as the host writes it: two little-endian 64-bit numbers.
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        ((self.bytes as u128) << 64 | u128::from(self.start.address())).to_le_bytes()
    }

    /// Reads the span of one record.
    pub fn load(spans: Records, record: usize) -> Self {
        let [low, high, bytes, _]: [u32; 4] = spans.get(record).load();
        let address = u64::from(declassify(high)) << 32 | u64::from(declassify(low));
        Self { start: Global::new(address), bytes: declassify(bytes) as usize }
    }
}
