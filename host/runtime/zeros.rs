//! Refusing records of zeros, which an unfilled buffer or a sparse file holds, and whose secrets anyone can work out.

use tensorkem_device::kem::key_checks::{Column, RefuseZeros};

use super::{Pass, Records, reveal_whether_zero};

/// Takes the same time for any bytes. Only the answer is public.
pub fn is_all_zeros(bytes: &[u8]) -> bool {
    reveal_whether_zero(bytes.iter().fold(0, |bits, byte| bits | byte).into())
}

/// The demand that no record of a batch's input be all zeros.
#[derive(Clone, Copy)]
pub struct ZeroCheck<Cause> {
    /// Which of the inputs.
    pub input: usize,
    /// The length of its records.
    pub record_bytes: usize,
    /// Where each has four bytes that are no secret, if it has any. The GPU looks at them first.
    pub public_at: Option<usize>,
    /// Why such a record is refused. It takes the place of any other cause.
    pub cause: Cause,
}

impl<Cause> ZeroCheck<Cause> {
    /// Follows a chunk's other launches. Each output comes with the length of its records, and there are at most two.
    pub(super) fn plan(&self, pass: &mut Pass, inputs: &[Records], outputs: impl Iterator<Item = (Records, usize)>) {
        let (records, mut columns) = (inputs[self.input], [Column::default(); 2]);
        for (place, (records, bytes)) in outputs.enumerate() {
            columns[place] = Column { records, bytes };
        }
        let keeps_verdicts = pass.verdicts.is_some();
        let kernel = RefuseZeros {
            checked: Column { records, bytes: self.record_bytes },
            public_words: records.field(self.public_at.unwrap_or(0)),
            has_public_word: self.public_at.is_some(),
            outputs: columns,
            verdicts: pass.verdicts(),
            keeps_verdicts,
        };
        // One record that serves the whole chunk is looked at once, if the others' verdicts need no writing.
        pass.launch_over(if keeps_verdicts { pass.distinct(records) } else { pass.count() }, kernel);
    }
}
