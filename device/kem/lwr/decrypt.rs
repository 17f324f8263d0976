//! Decrypt(s, ct), and the check that the coefficients of s lie in −η..=η.

use core::array::from_fn;

use super::multiplier::{Arithmetic, Multiplier};
use super::{Params, message, task, unpack};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Kernel, Records, WARP, lane, or_across_warp, warp_per_record};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{Packed, low_bits, sign_extend};
use crate::family::verdict::SECRET_OUT_OF_RANGE;
use crate::ring::module::methods::Task;

/// m = Decrypt(s, ct), with a warp for each record.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Decrypt<S> {
    /// sk, of which only s is read.
    pub secret_keys: Records,
    /// ct = u ‖ c.
    pub ciphertexts: Records,
    /// Output: m.
    pub messages: Records,
    /// Output: the verdict on each key.
    pub verdicts: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for Decrypt<S> {
    warp_per_record!(warps: 4, workspace: S::RING.workspace_bytes(1));
    const REGISTERS: usize = if S::RING.blocks(1) == 1 { 64 } else { 96 };

    fn run(self, count: usize) {
        self.run_fused(count);
    }
}

impl<S: Params> Arithmetic for Decrypt<S> {
    const TASK: Task = task::<S>(1, S::P_BITS);

    fn serve(self, record: usize, multiplier: impl Multiplier) {
        let (sk, ct) = (self.secret_keys.get::<u8>(record), self.ciphertexts.get(record));
        self.secret_keys.prefetch(record, S::SECRET_BYTES);
        self.ciphertexts.prefetch(record, S::CIPHERTEXT_BYTES);

        // uᵀ · s.
        let mut largest_biased = 0;
        let u_s = multiplier.multiply::<Self>(
            |_, j, octet| unpack::<S>(ct, S::P_BITS, j, octet),
            |block| {
                let width = S::SECRET_BITS;
                let s = Packed::load(sk.at(block * WARP * width).cast(), width, lane()).residues();
                // Adding η maps exactly the valid coefficients to 0..=2η. The GPU's `max` does not branch.
                let biased = s.map(|residue| residue.wrapping_add(S::ETA as u32) & low_bits(width));
                largest_biased = biased.into_iter().fold(largest_biased, u32::max);
                SmallOctet::truncating(if width < 8 { s.map(|value| sign_extend(value, width)) } else { s })
            },
        );
        let Some(u_s) = u_s else { return };
        // m = Decode(((uᵀ · s + h₂ − 2^(εp − t) · c) mod p) >> (εp − B)).
        message::decode::<S>(self.messages.get(record), |block, octet| {
            let c = unpack::<S>(ct.at(S::ROUNDED_BYTES), S::T_BITS, 0, octet);
            from_fn(|n| {
                let centred = u_s[block][n].wrapping_add(S::H2).wrapping_sub(c[n] << (S::P_BITS - S::T_BITS));
                centred >> (S::P_BITS - S::MESSAGE_BITS)
            })
        });

        // Whether the key is valid is public from here on.
        let out_of_range = Mask::exceeds(largest_biased, 2 * S::ETA as u32);
        let verdict = or_across_warp(out_of_range.select(SECRET_OUT_OF_RANGE.into(), 0));
        if lane() == 0 {
            self.verdicts.at(record).store(verdict as u8);
        }
    }
}
