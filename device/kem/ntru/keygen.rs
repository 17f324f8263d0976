//! Key generation.

use super::codec::{pack_ternary, pack_wide};
use super::{Params, SEED_BYTES, sampling};
use crate::arch::{Kernel, Records, WARP, lane, warp_per_record, warp_record, warp_workspace};
use crate::ring::cyclic::{conjugate_products, inverse_modulo_three, lift_inverse};

/// With G = 3g, times x − 1 in HRSS, one inverse v of G · f gives both h = v · G² and its inverse v · f².
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Keygen<S> {
    /// The coins.
    pub coins: Records,
    /// Output.
    pub public_keys: Records,
    /// Output.
    pub secret_keys: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for Keygen<S> {
    warp_per_record!(warps: 4, workspace: S::WORKSPACE_BYTES);
    /// Each further tile of a polynomial takes about 24 registers. These are the caps at which it does not spill.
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
        let g = if S::HRSS { g.times_x().zip(g, u32::wrapping_sub) } else { g }.map(|value| value.wrapping_mul(3));
        let (f, g) = (f.bytes(), g.bytes());

        let product = g.signed().wide().times(f, workspace).wide();
        let [modulo_two, conjugates] = conjugate_products([product.low(), f].map(|bytes| bytes.signed()), workspace);
        let modulo_two = modulo_two.bytes();
        pack_ternary(inverse_modulo_three(f, conjugates, workspace), secret_key.at(S::TERNARY_BYTES), workspace);

        let inverse = lift_inverse(product, modulo_two, workspace).wide();
        let times_square = |factor| inverse.times(factor, workspace).wide().times(factor, workspace);
        pack_wide(times_square(g), self.public_keys.get(record), workspace);
        pack_wide(times_square(f).modulo_phi(), secret_key.at(S::PAIR_BYTES), workspace);
    }
}
