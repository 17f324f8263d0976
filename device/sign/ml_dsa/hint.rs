//! The hint h as a signature holds it: the positions of its ones, row by row, and then where each row's positions end.
//!
//! A signature is public, so addresses and branches here depend on it.

use super::Params;
use crate::arch::{Global, Shared, WARP, declassify, lane, prefix_sum, rolled, shuffle, strided, sync_warp};

/// This lane's coefficients of h: bit n of byte i is that of coefficient n in row i.
#[derive(Clone, Copy, Default)]
pub struct Hint(u64);

impl Hint {
    pub fn with_row(self, i: usize, bits: u32) -> Self {
        Self(self.0 | u64::from(bits) << (8 * i as u32))
    }

    pub fn row(self, i: usize) -> u32 {
        (self.0 >> (8 * i as u32)) as u32 & 0xff
    }

    /// This lane's ones.
    pub fn weight(self) -> u32 {
        self.0.count_ones()
    }

    /// HintBitPack (algorithm 20), for a hint that has been accepted. It also zeroes the rest of the last word. The whole
    /// warp must call it.
    pub fn pack<S: Params>(self, y: Shared<u8>) {
        strided(lane(), (S::OMEGA + S::K).div_ceil(4), WARP).for_each(|word| y.cast().at(word).store(0u32));
        sync_warp();
        let mut start = 0;
        for i in rolled(S::K) {
            let bits = declassify(self.row(i));
            let end = start + prefix_sum::<WARP>(bits.count_ones());
            let mut index = end - bits.count_ones();
            for n in 0..8 {
                if bits >> n & 1 == 1 {
                    y.at(index as usize).store((8 * lane() + n) as u8);
                    index += 1;
                }
            }
            start = shuffle(end, WARP - 1);
            if lane() == 0 {
                y.at(S::OMEGA + i).store(start as u8);
            }
        }
    }

    /// HintBitUnpack (algorithm 21), and whether this lane has found the encoding malformed. It reads within `y`
    /// whatever that holds.
    pub fn unpack<S: Params>(y: Global<u8>) -> (Self, bool) {
        let byte = |index: u32| declassify(y.at(index as usize).load().into());
        let (mut hint, mut is_malformed, mut index) = (Self::default(), false, 0);
        for i in rolled(S::K) {
            let (end, mut least, mut bits) = (byte((S::OMEGA + i) as u32), 0, 0);
            is_malformed |= end < index || end > S::OMEGA as u32;
            while index < end.min(S::OMEGA as u32) {
                let position = byte(index);
                is_malformed |= position < least;
                bits |= u32::from(position / 8 == lane() as u32) << (position % 8);
                (index, least) = (index + 1, position + 1);
            }
            hint = hint.with_row(i, bits);
        }
        let unused = strided(index as usize + lane(), S::OMEGA, WARP);
        (hint, unused.fold(is_malformed, |is_malformed, index| is_malformed | (byte(index as u32) != 0)))
    }
}
