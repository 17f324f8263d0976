//! Decryption, and the checks that take the place of re-encryption.

use super::codec::{pack_ternary, unpack_balanced, unpack_ternary, unpack_wide, unused_bits};
use super::multiplier::{Arithmetic, Factors, Multiplier};
use super::{Params, sampling};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Kernel, Records, lane, warp_per_record, warp_workspace};
use crate::codec::packing::{low_bits, sign_extend};
use crate::ring::cyclic::ternary;

/// Recovers r and m from c = r · h + Lift(m), and checks that encapsulation could have sampled them.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Decrypt<S> {
    /// The secret keys, of which f, f₃ and h⁻¹ are read.
    pub secret_keys: Records,
    /// c.
    pub ciphertexts: Records,
    /// Output: r and m, packed.
    pub pairs: Records,
    /// Output: a bit for each check that a ciphertext fails. Secret.
    pub faults: Global<u8>,
    /// The parameter set.
    pub set: S,
}

/// The checks that a ciphertext can fail, each as its own bit.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// A bit of the last byte that holds no coefficient is set.
    Padding = 1,
    /// In HPS, m has the wrong number of coefficients of either sign.
    Weight = 2,
    /// r is not ternary.
    Blinding = 4,
}

impl Fault {
    fn unless_zero(self, evidence: u32) -> u32 {
        Mask::nonzero(evidence).select(self as u32, 0)
    }
}

impl<S: Params> Kernel for Decrypt<S> {
    warp_per_record!(warps: 4, workspace: S::WORKSPACE_BYTES);
    const REGISTERS: usize = [96, 168, 168][S::TILES - 2];

    fn run(self, count: usize) {
        self.run_fused(count);
    }
}

impl<S: Params> Arithmetic for Decrypt<S> {
    type Set = S;

    fn serve(self, record: usize, multiplier: impl Multiplier) {
        let workspace = warp_workspace::<Self>();
        let (key, packed, pair) =
            (self.secret_keys.get::<u8>(record), self.ciphertexts.get(record), self.pairs.get::<u8>(record));
        self.secret_keys.prefetch(record, S::REJECTION_KEY_AT);
        let c = unpack_balanced::<S>(packed);

        // a = c · f modulo q, centred, and then reduced modulo 3.
        let c_f = multiplier.multiply::<Self>(Factors::TernaryKey, unpack_ternary(key, workspace), c);
        let a = c_f.map(|value| ternary(sign_extend(value, S::Q_BITS)));
        // m = a · f₃ modulo (3, Φ).
        let f_3 = unpack_ternary(key.at(S::TERNARY_BYTES), workspace);
        let m = multiplier.multiply::<Self>(Factors::BothTernary, f_3, a).modulo_phi().map(ternary);
        if multiplier.owns_record() {
            pack_ternary(m, pair.at(S::TERNARY_BYTES), workspace);
        }
        let mut faults = 0;
        if !S::HRSS {
            let weight = m.map(|value| value & 1).sum();
            faults |= Fault::Weight.unless_zero(m.sum() | (weight ^ (2 * S::HALF_WEIGHT as u32)));
        }

        // r = (c − Lift(m)) · h⁻¹ modulo (q, Φ).
        let r_h = c.zip(sampling::lift(m), u32::wrapping_sub);
        let r = multiplier.multiply::<Self>(Factors::BothWide, unpack_wide(key.at(S::PAIR_BYTES)), r_h).modulo_phi();
        if !multiplier.owns_record() {
            return;
        }
        let biased = r.map(|value| value.wrapping_add(1) & low_bits(S::Q_BITS));
        // Each term of this sum is zero exactly if the biased coefficient is 0, 1 or 2.
        faults |= Fault::Blinding.unless_zero(biased.map(|value| (value + 1) >> 2).sum());
        pack_ternary(biased.map(|value| value.wrapping_sub(1)), pair, workspace);
        // This check comes last. Earlier, it would hold a register through the products, and ptxas would spill for
        // sm_120.
        faults |= Fault::Padding.unless_zero(unused_bits::<S>(packed));
        if lane() == 0 {
            self.faults.at(record).store(faults as u8);
        }
    }
}
