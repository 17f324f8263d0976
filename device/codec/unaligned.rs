//! Records of odd lengths, which start at any address.

use core::array::from_fn;

use crate::arch::{Global, Shared, WARP, funnel_right, lane, or_across_warp, strided};
use crate::codec::packing::low_bytes;

/// A string of bytes in device memory, read through the aligned words that cover it.
#[derive(Clone, Copy)]
pub struct Unaligned {
    covering: Global<u32>,
    /// Where the string starts and ends, in bytes from `covering`.
    start: u32,
    end: u32,
}

impl Unaligned {
    /// The `bytes` bytes from `first` on.
    pub fn new(first: Global<u8>, bytes: usize) -> Self {
        let start = first.address() as u32 & 3;
        Self { covering: Global::new(first.address() & !3), start, end: start + bytes as u32 }
    }

    /// Up to eight words from byte `offset` on. Bytes past the end are arbitrary, and no word that lies wholly there is read.
    pub fn words<const W: usize>(self, offset: usize) -> [u32; W] {
        // In this form, offsets that differ by constant words share their arithmetic.
        let start = self.start + offset as u32 % 4;
        let first = self.covering.cast::<u8>().at((offset & !3) + (start & !3) as usize).cast::<u32>();
        let left = self.end as i32 - (start & !3) as i32 - (offset & !3) as i32;
        let is_needed = |i: usize| i <= W && 4 * (i as i32) < left;
        let words: [u32; 9] = from_fn(|i| if is_needed(i) { first.at(i).load_padded() } else { 0 });
        from_fn(|i| funnel_right(words[i], words[i + 1], 8 * start))
    }
}

/// Has the warp copy `bytes` bytes, at least eight, to `target`. Those up to the end of the last staged word must have
/// been written.
pub fn copy_out(staged: Shared<u32>, target: Global<u8>, bytes: usize) {
    let head = (target.address() as usize).wrapping_neg() % 4;
    let words = (bytes - head) / 4;
    for round in 0..(bytes / 4).div_ceil(WARP) {
        let index = round * WARP + lane();
        if index < words {
            let [low, high] = [index, (index + 1).min((bytes - 1) / 4)].map(|index| staged.at(index).load());
            target.at(head).cast().at(index).store(funnel_right(low, high, 8 * head as u32));
        }
    }
    let loose = if lane() < head { lane() } else { lane() + 4 * words };
    if loose < bytes {
        target.at(loose).store(staged.cast().at(loose).load());
    }
}

/// A word that is zero only if `bytes` staged bytes all equal those at `other`. Takes the same time either way. The
/// whole warp must call it.
pub fn compare(staged: Shared<u32>, other: Global<u8>, bytes: usize) -> u32 {
    let difference = |index: usize| {
        let [word] = Unaligned::new(other, bytes).words(4 * index);
        (word ^ staged.at(index).load()) & low_bytes((bytes - 4 * index) as i32)
    };
    or_across_warp(strided(lane(), bytes.div_ceil(4), WARP).fold(0, |bits, index| bits | difference(index)))
}
