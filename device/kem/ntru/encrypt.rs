//! Encapsulation up to the hash: sampling r and m, and encrypting them.

use super::codec::{pack_ternary, pack_wide, unpack_balanced};
use super::stages::{Factors, Multiplier, Staged};
use super::{Params, sampling};
use crate::arch::{Kernel, Records, warp_per_record, warp_record, warp_workspace};
use crate::kem::unfused::Fused;

/// c = r · h + Lift(m), with a warp for each record.
#[derive(Clone, Copy)]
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
        self.run_with(count, Fused);
    }
}

impl<S: Params> Staged for Encrypt<S> {
    type Set = S;
    const PRODUCTS: &[Factors] = &[Factors::WideKey];

    fn run_with(self, count: usize, multiplier: impl Multiplier) -> Option<()> {
        let (record, workspace) = (warp_record::<Self>(), warp_workspace::<Self>());
        if record >= count {
            return None;
        }
        let (coins, pair) = (self.coins.get(record), self.pairs.get::<u8>(record));
        self.coins.prefetch(record, S::COIN_BYTES);
        self.public_keys.prefetch(record, S::WIDE_BYTES);

        let m = sampling::message::<S>(coins, workspace);
        pack_ternary(m, pair.at(S::TERNARY_BYTES), workspace);
        let (lift_m, r) = (sampling::lift(m).bytes(), sampling::uniform(coins));
        pack_ternary(r, pair, workspace);

        // c = r · h + Lift(m) modulo q.
        let h = unpack_balanced(self.public_keys.get(record));
        let r_h = multiplier.multiply::<Self>(0, record, h, r)?;
        pack_wide(r_h.zip(lift_m.signed(), u32::wrapping_add), self.ciphertexts.get(record), workspace);
        Some(())
    }
}
