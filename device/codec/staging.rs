//! Moving a record between a warp's shared memory and device memory, as many bytes a lane as its length allows.

use crate::arch::constant_time::difference;
use crate::arch::{Global, Shared, Vector, WARP, Word, lane, or_across_warp};

/// Has the warp copy `bytes` bytes, a multiple of 16, from `source`.
pub fn copy_in(source: Global<Vector>, staged: Shared<u8>, bytes: usize) {
    for_each::<Vector>(bytes, |index| staged.cast().at(index).store(source.at(index).load()));
}

/// Has the warp copy `bytes` bytes, a multiple of 8, to `target`.
pub fn copy_out(staged: Shared<u8>, target: Global<u8>, bytes: usize) {
    fn copy<W: Word>(staged: Shared<W>, target: Global<W>, bytes: usize) {
        for_each::<W>(bytes, |index| target.at(index).store(staged.at(index).load()));
    }
    if bytes.is_multiple_of(size_of::<Vector>()) {
        copy::<Vector>(staged.cast(), target.cast(), bytes);
    } else {
        copy::<[u32; 2]>(staged.cast(), target.cast(), bytes);
    }
}

/// A word that is zero only if `bytes` bytes, a multiple of 8, all equal those at `other`. Takes the same time
/// either way. The whole warp must call it.
pub fn compare(staged: Shared<u8>, other: Global<u8>, bytes: usize) -> u32 {
    fn differences<W: Word>(staged: Shared<W>, other: Global<W>, bytes: usize) -> u32 {
        let mut bits = 0;
        for_each::<W>(bytes, |index| {
            bits |= difference(staged.at(index).load().to_registers(), other.at(index).load().to_registers());
        });
        bits
    }
    or_across_warp(if bytes.is_multiple_of(size_of::<Vector>()) {
        differences::<Vector>(staged.cast(), other.cast(), bytes)
    } else {
        differences::<[u32; 2]>(staged.cast(), other.cast(), bytes)
    })
}

fn for_each<W>(bytes: usize, mut visit: impl FnMut(usize)) {
    let words = bytes / size_of::<W>();
    for round in 0..words.div_ceil(WARP) {
        let index = round * WARP + lane();
        if index < words {
            visit(index);
        }
    }
}
