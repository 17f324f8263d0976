//! Key generation.

use super::codec::{pack_ternary, pack_wide};
use super::{Params, SEED_BYTES, sampling};
use crate::arch::{Kernel, Records, WARP, lane, warp_per_record, warp_record, warp_workspace};
use crate::ring::cyclic::{conjugate_products, inverse_modulo_three, lift_inverse};

/// Samples f and g, and writes both keys. A single inversion modulo q gives both h = G / f and h⁻¹.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Keygen<S> {
    /// The coins of f and g, and then s.
    pub coins: Records,
    /// Output: h.
    pub public_keys: Records,
    /// Output: f ‖ f₃ ‖ h⁻¹ ‖ s.
    pub secret_keys: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for Keygen<S> {
    warp_per_record!(warps: 4, workspace: S::WORKSPACE_BYTES);
    /// Each further tile of a polynomial takes about 24 registers. At these limits ptxas does not spill.
    const REGISTERS: usize = [128, 168, 255][S::TILES - 2];

    fn run(self, count: usize) {
        const { assert!(SEED_BYTES == WARP) };
        let (record, workspace) = (warp_record::<Self>(), warp_workspace::<Self>());
        if record >= count {
            return;
        }
        let (coins, secret_key) = (self.coins.get::<u8>(record), self.secret_keys.get::<u8>(record));
        secret_key.at(S::REJECTION_KEY_AT + lane()).store(coins.at(S::COIN_BYTES + lane()).load());

        let [f, g] = sampling::secrets::<S>(coins, workspace);
        pack_ternary(f, secret_key, workspace);
        // G = 3 · g in HPS, and G = 3 · (x − 1) · g in HRSS. From here on `g` is G.
        let g = if S::HRSS { g.times_x().zip(g, u32::wrapping_sub) } else { g }.map(|value| value.wrapping_mul(3));
        let (f, g) = (f.bytes(), g.bytes());

        // (G · f)⁻¹ modulo (2, Φ), and f₃ = f⁻¹ modulo (3, Φ).
        let g_f = g.signed().wide().times(f, workspace).wide();
        let [v_modulo_two, f_conjugates] = conjugate_products([g_f.low(), f].map(|bytes| bytes.signed()), workspace);
        let v_modulo_two = v_modulo_two.bytes();
        pack_ternary(inverse_modulo_three(f, f_conjugates, workspace), secret_key.at(S::TERNARY_BYTES), workspace);

        // v = (G · f)⁻¹ modulo (q, Φ). Then h = v · G², and h⁻¹ = v · f² modulo Φ.
        let v = lift_inverse(g_f, v_modulo_two, workspace).wide();
        let v_times_square = |factor| v.times(factor, workspace).wide().times(factor, workspace);
        pack_wide(v_times_square(g), self.public_keys.get(record), workspace);
        pack_wide(v_times_square(f).modulo_phi(), secret_key.at(S::PAIR_BYTES), workspace);
    }
}
