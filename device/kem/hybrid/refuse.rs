//! The last step of an operation that can refuse a record.

use crate::arch::constant_time::Mask;
use crate::arch::{Global, Kernel, Records, declassify, strided, thread_per_record, thread_record};
use crate::family::parameter_set::ParameterSet;
use crate::hash::{KeccakWord, Seed};
use crate::kem::key_checks::Column;

/// Zeroes the outputs of each record whose key ML-KEM has refused, or whose X25519 result is refused here.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Refuse<S> {
    /// X25519's shared secrets.
    pub results: Records,
    /// The verdict on a result of zero, or zero to accept that.
    pub refusal: u8,
    /// ML-KEM's verdicts, which take precedence.
    pub verdicts: Global<u8>,
    /// Output, for refused records only. Their records are whole words of eight bytes.
    pub outputs: [Column; 2],
    /// The parameter set.
    pub set: S,
}

impl<S: ParameterSet> Kernel for Refuse<S> {
    thread_per_record!(warps: 4);

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record >= count {
            return;
        }
        let (result, earlier): (Seed, u32) =
            (self.results.get(record).load_array(), self.verdicts.at(record).load().into());
        let bits = result.as_flattened().iter().fold(0, |bits, word| bits | word);
        // A result is zero exactly if the peer's point, which is public, has small order.
        let verdict =
            declassify(Mask::nonzero(earlier).select(earlier, Mask::nonzero(bits).select(0, self.refusal.into())));
        if verdict != 0 {
            self.verdicts.at(record).store(verdict as u8);
            for Column { records, bytes } in self.outputs {
                strided(0, bytes / size_of::<KeccakWord>(), 1)
                    .for_each(|index| records.get(record).at(index).store([0; 2]));
            }
        }
    }
}
