//! Moving a record that a warp has assembled in shared memory, 16 bytes a lane.

use crate::arch::{Global, Shared, Vector, WARP, lane, or_across_warp};
use crate::constant_time::difference;

/// Has the warp copy `bytes` bytes, a multiple of 16, to `target`.
pub fn copy_out(staged: Shared<u8>, target: Global<Vector>, bytes: usize) {
    for_each_vector(bytes, |index| target.at(index).store(staged.cast().at(index).load()));
}

/// A word that is zero only if `bytes` bytes, a multiple of 16, all equal those at `other`. Takes the same time
/// either way. The whole warp must call it.
pub fn compare(staged: Shared<u8>, other: Global<Vector>, bytes: usize) -> u32 {
    let mut bits = 0;
    for_each_vector(bytes, |index| bits |= difference(staged.cast().at(index).load(), other.at(index).load()));
    or_across_warp(bits)
}

fn for_each_vector(bytes: usize, mut visit: impl FnMut(usize)) {
    let vectors = bytes / size_of::<Vector>();
    for round in 0..vectors.div_ceil(WARP) {
        let index = round * WARP + lane();
        if index < vectors {
            visit(index);
        }
    }
}
