//! The loop of ML-DSA.Sign_internal (algorithm 7, lines 10 to 33), as four kernels that a [`Round`] launches in turn.

use core::array::from_fn;

use super::arithmetic::{Buffer, NttVector, Poly, Polynomials, Products, bit_pack, bit_unpack, fields, ntt, reaches};
use super::challenge::{self, commitment_hash, sample_in_ball};
use super::hint::Hint;
use super::rounding::{decompose, make_hint};
use super::rounds::{FINISHED, Round};
use super::{Hash, POLYNOMIAL_BYTES, Params};
use crate::arch::{
    Global, Kernel, Records, Shared, WARP, add_across_warp, declassify, lane, or_across_warp, rolled, strided,
    sync_warp, warp_per_record, warp_record,
};
use crate::codec::packing::Packed;
use crate::codec::rows::Rows;
use crate::codec::{staging, unaligned};
use crate::hash::{Hashing, HashingWarp, SQUEEZE_BYTES, Shake256};
use crate::ntt::workspace;

/// A round, and its scratch space, which has a record for each slot. All of it is secret.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Attempts<S> {
    /// Whose attempts they are.
    pub round: Round,
    /// y, packed as z is, end to end.
    pub masks: Records,
    /// w, with the high bits of each coefficient in the low byte of its word, and its low bits above them.
    pub commitments: Records,
    /// w₁, packed.
    pub high_bits: Records,
    /// c̃, in 64 bytes.
    pub commitment_hashes: Records,
    /// c.
    pub challenges: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Attempts<S> {
    fn y(self, slot: usize, j: usize) -> Poly {
        bit_unpack(fields(self.masks.get(slot), S::Z_BITS, j), S::GAMMA_1)
    }
}

/// y = ExpandMask(ρ″, κ) (line 11). Each record is one of a slot's ℓ polynomials.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ExpandMask<S> {
    /// The attempts, of which this writes y.
    pub attempts: Attempts<S>,
    /// ρ″.
    pub mask_seeds: Records,
}

impl<S: Params> Hashing for ExpandMask<S> {
    const SHARED_BYTES: usize = SQUEEZE_BYTES;

    fn records(self, _launched: usize) -> usize {
        self.attempts.round.slots() * S::L
    }

    fn hash(self, warp: HashingWarp) {
        let (polynomial, l) = (warp.record() as u32, S::L as u32);
        let (record, number) = self.attempts.round.attempt((polynomial / l) as usize);
        let (seed, nonce): (Hash, _) = (self.mask_seeds.get(record).load_array(), number * l + polynomial % l);
        Shake256::of_tagged(warp, seed, (nonce as u16).to_le_bytes())
            .squeeze(self.attempts.masks.get(0), S::Z_BYTES / S::L);
    }
}

/// w = A · y, and w₁ (lines 12 and 13). Each record is one slot.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Commit<S> {
    /// The attempts, of which this writes w and w₁.
    pub attempts: Attempts<S>,
    /// The keys' matrices.
    pub matrices: Rows,
}

impl<S: Params> Kernel for Commit<S> {
    warp_per_record!(warps: 4, workspace: Buffer::BYTES + S::W1_BYTES);
    const REGISTERS: usize = S::PRODUCT_REGISTERS;

    fn run(self, _launched: usize) {
        let (Self { attempts, matrices }, slot) = (self, warp_record::<Self>());
        if slot >= attempts.round.slots() {
            return;
        }
        attempts.masks.prefetch(slot, S::Z_BYTES);
        let matrix = Polynomials(matrices.fetch(attempts.round.attempt(slot).0, S::K * S::L * POLYNOMIAL_BYTES));
        let (buffer, w1) = workspace::<Self, 8>();

        let y_hat = NttVector::of::<S>(buffer, |j| attempts.y(slot, j));
        for i in rolled(S::K) {
            let w = y_hat.times_row::<S>(matrix, i).inverse_ntt(buffer).map(decompose::<S>);
            Polynomials(attempts.commitments.get(slot)).store(i, w.map(|(high, low)| low * 256 + high as i32));
            Packed::new(w.map(|(high, _)| high), S::W1_BITS).store(w1, i * WARP + lane());
        }
        sync_warp();
        staging::copy_out(w1, attempts.high_bits.get(slot), S::W1_BYTES);
    }
}

/// c̃ and c (lines 15 and 16). Each record is one slot.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct HashCommitment<S> {
    /// The attempts, of which this writes c̃ and c.
    pub attempts: Attempts<S>,
    /// μ.
    pub mus: Records,
}

impl<S: Params> Hashing for HashCommitment<S> {
    const THREADS: usize = challenge::THREADS;
    const SHARED_BYTES: usize = challenge::SHARED_BYTES;

    fn records(self, _launched: usize) -> usize {
        self.attempts.round.slots()
    }

    fn hash(self, warp: HashingWarp) {
        let (Self { attempts, mus }, slot) = (self, warp.record());
        let c_tilde = commitment_hash::<S>(warp, mus.get(attempts.round.attempt(slot).0), attempts.high_bits.get(slot));
        warp.store(attempts.commitment_hashes, c_tilde);
        sample_in_ball::<S>(warp, c_tilde, attempts.challenges);
    }
}

/// The checks and the signature (lines 17 to 33). Each record is one that the round serves. Its attempts are checked in
/// order, so its signature is that of the first which is accepted.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Respond<S> {
    /// The attempts.
    pub attempts: Attempts<S>,
    /// The keys' matrices, of which only t̂₀ is read.
    pub matrices: Rows,
    /// ŝ₁ ‖ ŝ₂.
    pub secrets: Rows,
    /// Output: the signatures, at any alignment.
    pub signatures: Records,
    /// Output: the attempts that each record has had.
    pub progress: Global<u32>,
}

/// Whether a polynomial has a coefficient of magnitude `bound` or more, which rejects its attempt.
///
/// That becomes public for each polynomial. The scheme's reference code even reveals the coefficient, since the chance
/// that any one is out of range does not depend on the key.
fn is_too_large(values: Poly, bound: u32) -> bool {
    declassify(or_across_warp(reaches(values, bound)) >> 31) == 1
}

impl<S: Params> Respond<S> {
    /// Puts the signature of the attempt in `slot` together in `signature`, and says whether it is accepted.
    fn try_attempt(self, record: usize, slot: usize, buffer: Buffer, signature: Shared<u8>) -> bool {
        let Self { attempts, matrices, secrets, .. } = self;
        let (s_hat, t0_hat) = (Polynomials(secrets.get(record)), Polynomials(matrices.get(record)).t_hat::<S>());
        let w = Polynomials(attempts.commitments.get(slot));

        let c_hat = ntt(buffer, challenge::load(attempts.challenges.get(slot)));
        let times_c = |slots: Poly| Products::ZERO.plus(c_hat, slots).inverse_ntt(buffer);
        // The low bits of w, minus c · s₂. If they pass their check, they are the low bits of w − c · s₂.
        let r0 = |i: usize| -> Poly {
            let (w, cs2) = (w.load(i), times_c(s_hat.load(S::L + i)));
            from_fn(|n| (w[n] >> 8) - cs2[n])
        };

        // This check comes first because it rejects the most.
        if rolled(S::K).any(|i| is_too_large(r0(i), S::GAMMA_2 - S::BETA)) {
            return false;
        }
        for j in rolled(S::L) {
            let (y, cs1) = (attempts.y(slot, j), times_c(s_hat.load(j)));
            let z = from_fn(|n| y[n] + cs1[n]);
            if is_too_large(z, S::GAMMA_1 - S::BETA) {
                return false;
            }
            bit_pack(z, S::GAMMA_1, S::Z_BITS).store(signature.at(S::C_TILDE_BYTES), j * WARP + lane());
        }
        let (mut hint, mut excess) = (Hint::default(), 0);
        for i in rolled(S::K) {
            let (ct0, r0, w) = (times_c(t0_hat.load(i)), r0(i), w.load(i));
            let bits = (0..8).fold(0, |bits, n| bits | make_hint::<S>(w[n] as u32 & 0xff, r0[n] + ct0[n]) << n);
            (hint, excess) = (hint.with_row(i, bits), excess | reaches(ct0, S::GAMMA_2));
        }
        excess = or_across_warp(excess) | (S::OMEGA as u32).wrapping_sub(add_across_warp(hint.weight()));
        if declassify(excess >> 31) == 1 {
            return false;
        }

        staging::copy_in(attempts.commitment_hashes.get(slot), signature, S::C_TILDE_BYTES);
        hint.pack::<S>(signature.at(S::HINT_AT));
        true
    }
}

impl<S: Params> Kernel for Respond<S> {
    warp_per_record!(warps: 4, workspace: Buffer::BYTES + S::SIGNATURE_BYTES.next_multiple_of(16));

    fn run(self, _launched: usize) {
        let (round, place) = (self.attempts.round, warp_record::<Self>());
        if place >= round.records() {
            return;
        }
        let ((buffer, signature), each) = (workspace::<Self, 8>(), round.attempts_each.get() as usize);
        let (record, earlier) = round.attempt(place * each);
        let mut slots = strided(place * each, (place + 1) * each, 1);
        let is_signed = slots.any(|slot| self.try_attempt(record, slot, buffer, signature));
        if is_signed {
            sync_warp();
            unaligned::copy_out(signature.cast(), self.signatures.get(record), S::SIGNATURE_BYTES);
        }
        if lane() == 0 {
            self.progress.at(record).store(if is_signed { FINISHED } else { earlier + each as u32 });
        }
    }
}
