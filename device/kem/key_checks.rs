//! The checks of keys that do not depend on a scheme's arithmetic.

use crate::arch::constant_time::Mask;
use crate::arch::{
    Global, Kernel, Records, WARP, block, declassify, lane, or_across_warp, strided, thread_per_record, thread_record,
    uniform_warp,
};
use crate::codec::packing::low_bytes;
use crate::codec::unaligned::Unaligned;
use crate::family::verdict::WRONG_HASH;

/// Records, each with its length.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Column {
    /// The records, at any alignment.
    pub records: Records,
    /// The length of each.
    pub bytes: usize,
}

/// Refuses every record that is all zeros, and zeroes what the kernels before it made of that record.
///
/// Reading every key again would cost the fastest schemes several percent. So where a record has a public word, and
/// that word is not zero, the rest is not read. Otherwise the whole record is read, whatever it holds.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct RefuseZeros {
    /// The records.
    pub checked: Column,
    /// Four public bytes of each.
    pub public_words: Records,
    /// Whether there are such bytes.
    pub has_public_word: bool,
    /// Output, for refused records only. A column of zero bytes stands for none.
    pub outputs: [Column; 2],
    /// Output: the verdict on each record.
    pub verdicts: Global<u8>,
    /// Whether an earlier kernel has written the verdicts. Those on the other records then stay as they are.
    pub keeps_verdicts: bool,
    /// The verdict on a record of zeros.
    pub refusal: u8,
}

impl RefuseZeros {
    const WARPS: usize = 4;
    /// What a lane reads at a time. A word at a time, the warp would spend most of its time waiting for each load.
    const PIECE_BYTES: usize = 20;

    /// One thread is enough for a public word, and a whole record needs a warp.
    fn records_in_warp(self) -> usize {
        if self.has_public_word { WARP } else { 1 }
    }

    fn may_be_zero(self, record: usize) -> bool {
        let public_word = || Unaligned::new(self.public_words.get(record), size_of::<u32>()).words::<1>(0)[0];
        !self.has_public_word || declassify(public_word()) == 0
    }

    /// Only the answer is public. The whole warp must call it.
    fn is_zero(self, record: usize) -> bool {
        let Column { records, bytes } = self.checked;
        let piece = |first: usize| {
            let words = Unaligned::new(records.get(record), bytes).words::<{ Self::PIECE_BYTES / 4 }>(first);
            (0..words.len()).fold(0, |bits, i| bits | words[i] & low_bytes((bytes - first) as i32 - 4 * i as i32))
        };
        let pieces = strided(lane(), bytes.div_ceil(Self::PIECE_BYTES), WARP);
        let bits = or_across_warp(pieces.fold(0, |bits, index| bits | piece(index * Self::PIECE_BYTES)));
        declassify(Mask::nonzero(bits).select(1, 0)) == 0
    }

    fn zero_outputs(self, record: usize) {
        for Column { records, bytes } in self.outputs {
            strided(lane(), bytes, WARP).for_each(|index| records.get(record).at(index).store(0u8));
        }
    }
}

impl Kernel for RefuseZeros {
    const THREADS: usize = Self::WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = Self::THREADS;

    fn records_per_block(&self) -> usize {
        Self::WARPS * self.records_in_warp()
    }

    fn run(self, count: usize) {
        let first = (block() * Self::WARPS + uniform_warp()) * self.records_in_warp();
        let has_record = lane() < self.records_in_warp() && first + lane() < count;
        // Each has a bit for the record of each lane.
        let mut suspects = or_across_warp(u32::from(has_record && self.may_be_zero(first + lane())) << lane());
        let mut refused = 0u32;
        while suspects != 0 {
            let place = (suspects ^ (suspects - 1)).count_ones() as usize - 1;
            suspects &= suspects - 1;
            if self.is_zero(first + place) {
                self.zero_outputs(first + place);
                refused |= 1 << place;
            }
        }
        let is_refused = refused >> lane() & 1 == 1;
        if is_refused || (has_record && !self.keeps_verdicts) {
            self.verdicts.at(first + lane()).store(if is_refused { self.refusal } else { 0 });
        }
    }
}

/// Holds the hash that each secret key stores against that of the public key in it, as FIPS 203 does in section 7.3.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct CompareKeyHashes {
    /// The hashes in the secret keys, of at most 32 bytes.
    pub stored: Column,
    /// The hashes of their public keys.
    pub actual: Records,
    /// The verdicts on the rest of each key. One that is not zero is passed on.
    pub earlier_verdicts: Global<u8>,
    /// Output: the verdict on each key.
    pub verdicts: Global<u8>,
}

impl Kernel for CompareKeyHashes {
    thread_per_record!(warps: 4);

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record >= count {
            return;
        }
        let [stored, actual] = [self.stored.records, self.actual]
            .map(|hashes| Unaligned::new(hashes.get(record), self.stored.bytes).words::<8>(0));
        let difference =
            |index: usize| (stored[index] ^ actual[index]) & low_bytes(self.stored.bytes as i32 - 4 * index as i32);
        let on_hash =
            Mask::nonzero((0..8).fold(0, |bits, index| bits | difference(index))).select(WRONG_HASH.into(), 0);
        let earlier = u32::from(self.earlier_verdicts.at(record).load());
        self.verdicts.at(record).store(Mask::nonzero(earlier).select(earlier, on_hash) as u8);
    }
}
