//! From a message to its representative μ.
//!
//! The host writes each message as one of three records, which their first bytes tell apart:
//!
//! | first byte | the record |
//! |---|---|
//! | 0 | M′ of FIPS 204, which starts with that byte and goes on with the context and the message |
//! | [`MU`] | that byte and μ |
//! | [`MU_AND_KEY_HASH`] | that byte, μ, and the tr from which μ was worked out |

use core::array::from_fn;

use super::{HASH_BYTES, Hash, Params};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Records, declassify};
use crate::codec::rows::Rows;
use crate::codec::span::Span;
use crate::codec::unaligned::Unaligned;
use crate::family::verdict::NOT_THE_KEY_OF_MU;
use crate::hash::{Hashing, HashingWarp, Shake256};

/// Starts a record that holds μ.
pub const MU: u8 = 0xfe;
/// Starts a record that holds μ and tr.
pub const MU_AND_KEY_HASH: u8 = 0xff;

/// μ = H(tr ‖ M′, 64) (algorithm 7, line 6), and the verdict on each record.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct HashMessage<S> {
    /// The [`Span`] of each record.
    pub messages: Records,
    /// tr.
    pub key_hashes: Rows,
    /// The verdicts on the keys, if they needed any. One that is not zero is passed on.
    pub key_verdicts: Global<u8>,
    /// Whether there are such verdicts.
    pub has_key_verdicts: bool,
    /// Output: μ.
    pub mus: Records,
    /// Output: the verdict on each record.
    pub verdicts: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for HashMessage<S> {
    const REGISTERS: usize = 168;

    fn hash(self, warp: HashingWarp) {
        let (record, message) = (warp.record(), Span::load(self.messages, warp.record()));
        let tr: Hash = self.key_hashes.get(record).cast().load_array();
        let form = declassify(message.start.load().into()) as u8;
        let given = |at: usize| unaligned_hash(Unaligned::new(message.start, message.bytes), at);

        let mut mu = Shake256::hash_varying(warp, tr, message);
        if form >= MU {
            mu = given(1);
        }
        let on_mu = if form == MU_AND_KEY_HASH { difference(given(1 + HASH_BYTES), tr, HASH_BYTES) } else { 0 };
        let on_key = if self.has_key_verdicts { self.key_verdicts.at(record).load().into() } else { 0 };
        let verdict = Mask::nonzero(on_key).select(on_key, Mask::nonzero(on_mu).select(NOT_THE_KEY_OF_MU.into(), 0));

        warp.store(self.mus, mu);
        if warp.stores() {
            self.verdicts.at(record).store(verdict as u8);
        }
    }
}

/// The 64 bytes of `string` from `offset` on. Those past its end are arbitrary.
pub(super) fn unaligned_hash(string: Unaligned, offset: usize) -> Hash {
    let halves: [[u32; 8]; 2] = from_fn(|half| string.words(offset + half * HASH_BYTES / 2));
    from_fn(|i| from_fn(|half| halves[i / 4][i % 4 * 2 + half]))
}

/// A word that is zero only if the first `bytes` of two hashes are equal.
pub(super) fn difference(a: Hash, b: Hash, bytes: usize) -> u32 {
    (0..bytes / size_of::<u32>()).fold(0, |bits, i| bits | (a.as_flattened()[i] ^ b.as_flattened()[i]))
}
