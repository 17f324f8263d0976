//! The NTTs of a key's vectors, and the check of a secret key.

use super::arithmetic::{Buffer, Polynomials, bit_unpack, fields, ntt, reaches};
use super::{D, HASH_BYTES, KEY_HASH_AT, Params, SECRETS_AT, SIGNING_SEED_AT, T1_BITS};
use crate::arch::constant_time::{Mask, difference};
use crate::arch::{
    Global, Kernel, Records, Vector, WARP, lane, or_across_warp, rolled, strided, warp_per_record, warp_record,
};
use crate::family::verdict::{INCONSISTENT, SECRET_OUT_OF_RANGE};
use crate::hash::SEED_BYTES;
use crate::ntt::workspace;

/// The NTT of −t₁ · 2^d, which verification multiplies by the challenge.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ExpandPublicKey<S> {
    /// pk.
    pub public_keys: Records,
    /// Output: the keys' [matrices](Params::MATRIX_BYTES), of which this writes the last vector.
    pub matrices: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for ExpandPublicKey<S> {
    warp_per_record!(warps: 4, workspace: Buffer::BYTES);

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        self.public_keys.prefetch(record, S::PUBLIC_KEY_BYTES);
        let ((buffer, _), t1) = (workspace::<Self, 8>(), self.public_keys.field(SEED_BYTES).get(record));
        for i in rolled(S::K) {
            let scaled = fields(t1, T1_BITS, i).signed_values().map(|value| -(value << D));
            Polynomials(self.matrices.get(record)).t_hat::<S>().store(i, ntt(buffer, scaled).0);
        }
    }
}

/// ŝ₁, ŝ₂ and t̂₀ (algorithm 7, lines 2 to 4), and a verdict on each key.
///
/// FIPS 204 asks for no check. But a key whose t₀ or tr does not belong to it makes signatures that nobody accepts.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ExpandSecretKey<S> {
    /// sk.
    pub secret_keys: Records,
    /// The t₀ that its ρ, s₁ and s₂ give.
    pub low_bits: Records,
    /// The tr that they give.
    pub hashes: Records,
    /// Output: the keys' [matrices](Params::MATRIX_BYTES), of which this writes the last vector.
    pub matrices: Records,
    /// Output: ŝ₁ ‖ ŝ₂.
    pub secrets: Records,
    /// Output: the verdict on each key.
    pub verdicts: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for ExpandSecretKey<S> {
    warp_per_record!(warps: 4, workspace: Buffer::BYTES);

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        self.secret_keys.prefetch(record, S::SECRET_KEY_BYTES);
        let ((buffer, _), part) = (workspace::<Self, 8>(), |at: usize| self.secret_keys.field(at).get(record));
        let mut excess = 0;
        for index in rolled(S::L + S::K) {
            let s = bit_unpack(fields(part(SECRETS_AT), S::SECRET_BITS, index), S::ETA);
            excess |= reaches(s, S::ETA + 1);
            Polynomials(self.secrets.get(record)).store(index, ntt(buffer, s).0);
        }
        for i in rolled(S::K) {
            let t0 = bit_unpack(fields(part(S::T0_AT), D, i), 1 << (D - 1));
            Polynomials(self.matrices.get(record)).t_hat::<S>().store(i, ntt(buffer, t0).0);
        }

        let differences = |at: usize, derived: Records, bytes: usize| {
            let [stored, derived]: [Global<Vector>; 2] = [part(at).cast(), derived.get(record)];
            let indices = strided(lane(), bytes / size_of::<Vector>(), WARP);
            indices.fold(0, |bits, index| bits | difference(stored.at(index).load(), derived.at(index).load()))
        };
        let bits =
            differences(S::T0_AT, self.low_bits, S::T0_BYTES) | differences(KEY_HASH_AT, self.hashes, HASH_BYTES);
        // With a K of zeros, anyone could work out the mask of a deterministic signature, and from that s₁.
        let has_seed = Mask::nonzero(or_across_warp(part(SIGNING_SEED_AT).cast::<u8>().at(lane()).load().into()));
        let on_parts = Mask::nonzero(or_across_warp(bits) | has_seed.select(0, 1)).select(INCONSISTENT.into(), 0);
        let verdict = Mask::negative(or_across_warp(excess)).select(SECRET_OUT_OF_RANGE.into(), on_parts);
        if lane() == 0 {
            self.verdicts.at(record).store(verdict as u8);
        }
    }
}
