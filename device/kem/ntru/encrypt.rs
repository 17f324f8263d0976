//! Encapsulation up to the hash: sampling r and m, and encrypting them.

use super::codec::{pack_ternary, pack_wide, unpack_balanced};
use super::multiplier::{Arithmetic, Factors, Multiplier};
use super::{Params, sampling};
use crate::arch::{Kernel, Records, warp_per_record, warp_workspace};
use crate::ring::cyclic::{Bytes, Polynomial};

/// c = r · h + Lift(m), with a warp for each record.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Encrypt<S> {
    /// h.
    pub public_keys: Records,
    /// The coins of r and m.
    pub coins: Records,
    /// Output: r and m, packed.
    pub pairs: Records,
    /// Output: c.
    pub ciphertexts: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for Encrypt<S> {
    warp_per_record!(warps: 4, workspace: S::WORKSPACE_BYTES);
    const REGISTERS: usize = [80, 96, 128][S::TILES - 2];

    fn run(self, count: usize) {
        self.run_fused(count);
    }
}

impl<S: Params> Arithmetic for Encrypt<S> {
    type Set = S;
    /// At exactly 128, ptxas 13.0 spills a word of the shortest set for sm_80. At 129 it uses only 123.
    const REGISTERS_BY_METHOD: usize = if S::TILES == 2 { 129 } else { 128 };

    fn serve(self, record: usize, multiplier: impl Multiplier) {
        let workspace = warp_workspace::<Self>();
        let (coins, pair) = (self.coins.get(record), self.pairs.get::<u8>(record));
        self.coins.prefetch(record, S::COIN_BYTES);
        self.public_keys.prefetch(record, S::WIDE_BYTES);

        let (lift_m, r) = if multiplier.owns_record() {
            let m = sampling::message::<S>(coins, workspace);
            pack_ternary(m, pair.at(S::TERNARY_BYTES), workspace);
            let (lift_m, r) = (sampling::lift(m).bytes(), sampling::uniform(coins));
            pack_ternary(r, pair, workspace);
            (lift_m, r)
        } else {
            (Bytes::ZERO, Polynomial::from_octets(|_| [0; 8]))
        };

        // c = r · h + Lift(m) modulo q.
        let h = unpack_balanced(self.public_keys.get(record));
        let r_h = multiplier.multiply::<Self>(Factors::WideKey, h, r);
        if multiplier.owns_record() {
            pack_wide(r_h.zip(lift_m.signed(), u32::wrapping_add), self.ciphertexts.get(record), workspace);
        }
    }
}
