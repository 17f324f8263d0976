//! The inner encryption.

use super::codec::{pack_ternary, pack_wide, unpack_balanced};
use super::stages::{Factors, Multiplier, Staged};
use super::{Params, sampling};
use crate::arch::{Kernel, Records, warp_per_record, warp_record, warp_workspace};
use crate::kem::unfused::Fused;

/// The ciphertext is r · h + Lift(m).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Encrypt<S> {
    /// The public keys.
    pub public_keys: Records,
    /// The coins.
    pub coins: Records,
    /// Output: r and m, packed.
    pub pairs: Records,
    /// Output.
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

        let message = sampling::message::<S>(coins, workspace);
        pack_ternary(message, pair.at(S::TERNARY_BYTES), workspace);
        let (lifted, blinding) = (sampling::lift(message).bytes(), sampling::uniform(coins));
        pack_ternary(blinding, pair, workspace);

        let product =
            multiplier.multiply::<Self>(0, record, unpack_balanced(self.public_keys.get(record)), blinding)?;
        pack_wide(product.zip(lifted.signed(), u32::wrapping_add), self.ciphertexts.get(record), workspace);
        Some(())
    }
}
