//! The inner encryption, for encapsulation and for decapsulation's check.

use core::array::from_fn;

use super::ring::{MODULUS, blocks, is_unreduced, multiply, scatter, stage_noisy, workspace_bytes};
use super::{Params, Q};
use crate::arch::{Global, Kernel, Records, WARP, lane, sync_warp, warp_per_record, warp_record, warp_workspace};
use crate::codec::packing::Packed;
use crate::hash::SEED_BYTES;
use crate::kem::output::KemOutput;
use crate::kem::verdict::NOT_REDUCED;

/// The ciphertext is a · r + e₁, and the top four bits of b · r + e₂ with the code word added twice over.
/// Unless it compares, it also checks each key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Encrypt<S> {
    /// The public keys.
    pub public_keys: Records,
    /// Their a.
    pub polynomials: Records,
    /// The positions of r, e₁ and e₂.
    pub positions: Records,
    /// The code words.
    pub codes: Records,
    /// Output, unless it compares: the verdict on each key.
    pub verdicts: Global<u8>,
    /// Where the ciphertexts go.
    pub output: KemOutput,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for Encrypt<S> {
    warp_per_record!(warps: 4, workspace: workspace_bytes::<S>());
    const REGISTERS: usize = 168;

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        let staged = warp_workspace::<Self>();
        let positions = |index: usize| self.positions.field(index * S::POSITIONS_BYTES).get(record);
        let key = [self.polynomials.get(record), self.public_keys.field(SEED_BYTES).get(record)];
        let [first, second] = multiply::<S>(staged, key, scatter::<S>(positions(0)));
        stage_noisy::<S>(staged, first, positions(1));

        let error = scatter::<S>(positions(2));
        for block in 0..blocks::<S>() {
            let octet = block * WARP + lane();
            if octet < 2 * S::CODE_BYTES {
                let bits = u32::from(
                    self.codes.get::<u8>(record).at(octet.checked_sub(S::CODE_BYTES).unwrap_or(octet)).load(),
                );
                let nibbles = from_fn(|i| {
                    // The reference lets this sum wrap in a byte, and that shows in its ciphertexts.
                    let added = (MODULUS.reduce_signed(error[block][i]) + (bits >> i & 1) * (Q / 2)) & 0xff;
                    MODULUS.reduce_signed(second[block][i].wrapping_add(added)) >> 4
                });
                Packed::new(nibbles, 4).store(staged.at(S::N), octet);
            }
        }
        sync_warp();
        let verdict = || if is_unreduced::<S>(key[1]) { NOT_REDUCED } else { 0 };
        self.output.check_key_and_finish(
            staged,
            record,
            [S::CIPHERTEXT_BYTES, S::MESSAGE_BYTES],
            self.verdicts,
            verdict,
        );
    }
}
