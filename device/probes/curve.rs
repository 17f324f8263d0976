//! The arithmetic modulo 2^255 − 19.

use crate::arch::{Kernel, Records, export_kernels, thread_per_record, thread_record};
use crate::curve::{BYTES, Element};

export_kernels!("probes": FieldOperations);

/// Reads a and b. Writes a + b, a − b, a · b, a², (2^26 − 1) · a and a, each below p.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct FieldOperations(pub Records, pub Records);

impl Kernel for FieldOperations {
    thread_per_record!(warps: 1);

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record < count {
            let [a, b] = [0, BYTES].map(|offset| Element::load(self.0.field(offset).get(record)));
            let results = [a + b, a - b, a * b, a.square(), a.scaled((1 << 26) - 1), a];
            (0..results.len()).for_each(|i| results[i].canonical().store(self.1.field(i * BYTES).get(record)));
        }
    }
}
