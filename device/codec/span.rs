//! Records that lie anywhere in device memory, and have any length.

use crate::arch::{Global, Kernel, Records, WARP, declassify, lane, strided, warp_per_record, warp_record};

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

/// Gathers spans into records of one length, and pads each with zeros.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CopySpans {
    /// A span for each record, of at most `record_bytes`.
    pub spans: Records,
    /// Output: the records.
    pub records: Records,
    /// The length of each.
    pub record_bytes: usize,
}

impl Kernel for CopySpans {
    warp_per_record!(warps: 4);

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        let (span, to) = (Span::load(self.spans, record), self.records.get::<u8>(record));
        for byte in strided(lane(), self.record_bytes, WARP) {
            to.at(byte).store(if byte < span.bytes { span.start.at(byte).load() } else { 0 });
        }
    }
}
