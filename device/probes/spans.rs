//! A kernel on records of varying length.

use crate::arch::{Kernel, Records, WARP, export_kernels, lane, strided, warp_per_record, warp_record};
use crate::codec::span::Span;

/// Gathers spans into records of one length, and pads each with zeros.
#[derive(Clone, Copy, PartialEq)]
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

export_kernels!("probes": CopySpans);
