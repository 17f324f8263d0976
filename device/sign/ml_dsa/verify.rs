//! ML-DSA.Verify_internal (algorithm 8). Signatures lie at any alignment.

use core::array::from_fn;

use super::arithmetic::{Buffer, NttVector, Polynomials, bit_unpack, ntt, reaches};
use super::challenge::{self, commitment_hash, sample_in_ball};
use super::hint::Hint;
use super::message::{difference, unaligned_hash};
use super::rounding::use_hint;
use super::{Hash, Params};
use crate::arch::constant_time::Mask;
use crate::arch::{
    Global, Kernel, Records, WARP, lane, or_across_warp, rolled, sync_warp, warp_per_record, warp_record,
};
use crate::codec::packing::Packed;
use crate::codec::rows::Rows;
use crate::codec::staging::copy_out;
use crate::codec::unaligned::Unaligned;
use crate::hash::{Hashing, HashingWarp};
use crate::ntt::workspace;

fn c_tilde<S: Params>(signatures: Records, record: usize) -> Hash {
    unaligned_hash(Unaligned::new(signatures.get(record), S::C_TILDE_BYTES), 0)
}

/// c = SampleInBall(c̃) (line 8).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct SampleChallenge<S> {
    /// The signatures.
    pub signatures: Records,
    /// Output: c.
    pub challenges: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for SampleChallenge<S> {
    const THREADS: usize = challenge::THREADS;
    const SHARED_BYTES: usize = challenge::SHARED_BYTES;

    fn hash(self, warp: HashingWarp) {
        sample_in_ball::<S>(warp, c_tilde::<S>(self.signatures, warp.record()), self.challenges);
    }
}

/// w₁′ = UseHint(h, A · z − c · t₁ · 2^d) (lines 9 and 10), and the checks of h and z.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct RecoverCommitment<S> {
    /// The keys' matrices.
    pub matrices: Rows,
    /// The signatures.
    pub signatures: Records,
    /// c.
    pub challenges: Records,
    /// Output: w₁′, packed.
    pub high_bits: Records,
    /// Output: 1 for each signature whose hint is malformed or whose z is out of range, and 0 for the others.
    pub malformed: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for RecoverCommitment<S> {
    warp_per_record!(warps: 4, workspace: Buffer::BYTES + S::W1_BYTES);
    const REGISTERS: usize = S::PRODUCT_REGISTERS;

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        self.signatures.prefetch(record, S::SIGNATURE_BYTES);
        let (matrix, signature) =
            (Polynomials(self.matrices.fetch(record, S::MATRIX_BYTES)), self.signatures.get(record));
        let (buffer, w1) = workspace::<Self, 8>();

        let (packed_z, mut excess) = (Unaligned::new(signature.at(S::C_TILDE_BYTES), S::Z_BYTES), 0);
        let (hint, is_malformed) = Hint::unpack::<S>(signature.at(S::HINT_AT));
        let z_hat = NttVector::of::<S>(buffer, |j| {
            let words = packed_z.words::<5>((j * WARP + lane()) * S::Z_BITS);
            let z = bit_unpack(Packed::from_words(words, S::Z_BITS), S::GAMMA_1);
            excess |= reaches(z, S::GAMMA_1 - S::BETA);
            z
        });
        let malformed = or_across_warp(excess >> 31 | u32::from(is_malformed));
        if lane() == 0 {
            self.malformed.at(record).store(malformed as u8);
        }

        let c_hat = ntt(buffer, challenge::load(self.challenges.get(record)));
        for i in rolled(S::K) {
            let w = z_hat.times_row::<S>(matrix, i).plus(c_hat, matrix.t_hat::<S>().load(i)).inverse_ntt(buffer);
            let high_bits = from_fn(|n| use_hint::<S>(hint.row(i) >> n & 1, w[n]));
            Packed::new(high_bits, S::W1_BITS).store(w1, i * WARP + lane());
        }
        sync_warp();
        // Keeping `record` in a register through the loop would make ptxas spill for sm_86, so it is computed again.
        copy_out(w1, self.high_bits.get(warp_record::<Self>()), S::W1_BYTES);
    }
}

/// Whether c̃ = H(μ ‖ w₁′) (lines 12 and 13).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct CheckCommitment<S> {
    /// μ.
    pub mus: Records,
    /// What [`RecoverCommitment`] read and wrote.
    pub recovered: RecoverCommitment<S>,
    /// The verdict on each record. One that is refused is not valid.
    pub verdicts: Global<u8>,
    /// Output: 1 for each valid signature, and 0 for the others.
    pub validity: Global<u8>,
}

impl<S: Params> Hashing for CheckCommitment<S> {
    fn hash(self, warp: HashingWarp) {
        let (RecoverCommitment { signatures, high_bits, malformed, .. }, record) = (self.recovered, warp.record());
        let hash = commitment_hash::<S>(warp, self.mus.get(record), high_bits.get(record));
        let faults = difference(hash, c_tilde::<S>(signatures, record), S::C_TILDE_BYTES)
            | u32::from(malformed.at(record).load() | self.verdicts.at(record).load());
        if warp.stores() {
            self.validity.at(record).store(Mask::nonzero(faults).select(0, 1) as u8);
        }
    }
}
