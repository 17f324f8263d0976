//! Key generation.

use super::codec::{pack_ternary, pack_wide};
use super::{Params, SEED_BYTES, sampling};
use crate::arch::{Kernel, Records, Shared, WARP, block, lane, rolled, uniform_warp};
use crate::ring::cyclic::{Denominator, SharedInversion};

/// Samples f and g, and writes both keys. Each warp serves several records in turn, which share one inversion.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Keygen<S> {
    /// The coins of f and g, and then s.
    pub coins: Records,
    /// Output: h.
    pub public_keys: Records,
    /// Output: f ‖ f₃ ‖ h⁻¹ ‖ s.
    pub secret_keys: Records,
    /// The records of each warp, from 1 to [`MOST_IN_WARP`](Self::MOST_IN_WARP).
    pub in_warp: u32,
    /// The parameter set.
    pub set: S,
}

const WARPS: usize = 2;

/// 1/3 modulo 2^32.
const THIRD: u32 = 0xaaaa_aaab;

impl<S: Params> Keygen<S> {
    /// With more, shared memory would allow fewer warps than the registers do.
    pub const MOST_IN_WARP: usize = 12;

    const fn warp_bytes(records: usize) -> usize {
        S::WORKSPACE_BYTES + records * SharedInversion::<S>::ENTRY_BYTES
    }

    /// Writes f₃, h = G / f and h⁻¹, where G = 3 · g in HPS, and G = 3 · (x − 1) · g in HRSS.
    fn finish(self, record: usize, [f, g]: [Denominator<S>; 2], workspace: Shared<u8>) {
        let secret_key = self.secret_keys.get::<u8>(record);
        pack_ternary(f.inverse_modulo_three(), secret_key.at(S::TERNARY_BYTES), workspace);

        let h = g.over(f, S::Q_BITS, workspace).map(|value| value.wrapping_mul(3)).modulo_phi();
        let h = if S::HRSS { h.times_x().zip(h, u32::wrapping_sub) } else { h.balanced() };
        pack_wide(h, self.public_keys.get(record), workspace);

        let mut h_inverse = f.over(g, S::Q_BITS, workspace).map(|value| value.wrapping_mul(THIRD));
        if S::HRSS {
            // A balanced polynomial is x − 1 times minus its running sums.
            let divisible = h_inverse.balanced();
            h_inverse = divisible.prefix_sums().zip(divisible, |before, own| before.wrapping_add(own).wrapping_neg());
        }
        pack_wide(h_inverse.modulo_phi(), secret_key.at(S::PAIR_BYTES), workspace);
    }
}

impl<S: Params> Kernel for Keygen<S> {
    const THREADS: usize = WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = WARPS * Self::MOST_IN_WARP;
    const SHARED_BYTES: usize = WARPS * Self::warp_bytes(Self::MOST_IN_WARP);
    /// Each further tile of a polynomial takes about 24 registers. At these limits ptxas does not spill.
    const REGISTERS: usize = [128, 168, 255][S::TILES - 2];

    fn records_per_block(&self) -> usize {
        WARPS * self.in_warp as usize
    }

    fn shared_bytes(&self) -> usize {
        WARPS * Self::warp_bytes(self.in_warp as usize)
    }

    fn run(self, count: usize) {
        const { assert!(SEED_BYTES == WARP && S::Q_BITS <= 14) };
        let in_warp = self.in_warp as usize;
        let first = (block() * WARPS + uniform_warp()) * in_warp;
        if first >= count {
            return;
        }
        let workspace = Shared::<u8>::base().at(uniform_warp() * Self::warp_bytes(in_warp));
        let (records, mut inversion) =
            (in_warp.min(count - first), SharedInversion::new(workspace.at(S::WORKSPACE_BYTES), workspace));
        for entry in rolled(records) {
            let (coins, secret_key) = (self.coins.get::<u8>(first + entry), self.secret_keys.get::<u8>(first + entry));
            self.coins.prefetch(first + (entry + 1).min(records - 1), S::COIN_BYTES);
            secret_key.at(S::REJECTION_KEY_AT + lane()).store(coins.at(S::COIN_BYTES + lane()).load());
            let [f, g] = sampling::secrets::<S>(coins, workspace);
            pack_ternary(f, secret_key, workspace);
            inversion.push(entry, [f, g]);
        }
        inversion.invert();
        for entry in rolled(records).map(|popped| records - 1 - popped) {
            self.finish(first + entry, inversion.pop(entry), workspace);
        }
    }
}
