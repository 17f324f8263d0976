//! Encrypt(pk, m, seed), for encapsulation and for the re-encryption in decapsulation.

use core::array::from_fn;

use super::ring::{MODULUS, add_error_and_stage, blocks, is_unreduced, multiply, scatter, workspace_bytes};
use super::{Params, Q};
use crate::arch::{Global, Kernel, Records, WARP, lane, sync_warp, warp_per_record, warp_record, warp_workspace};
use crate::codec::packing::Packed;
use crate::family::verdict::NOT_REDUCED;
use crate::hash::SEED_BYTES;
use crate::kem::output::KemOutput;

/// c = Encrypt(pk, m, seed), with a warp for each record. In encapsulation it also checks pk.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Encrypt<S> {
    /// pk, of which only b is read.
    pub public_keys: Records,
    /// a, from [`Uniform`](super::Uniform).
    pub polynomials: Records,
    /// The positions of r, e₁ and e₂.
    pub positions: Records,
    /// The code word of each m.
    pub codes: Records,
    /// Output, in encapsulation: the verdict on each key.
    pub verdicts: Global<u8>,
    /// Where c and the shared secret go.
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
        let [a, b] = [self.polynomials.get(record), self.public_keys.field(SEED_BYTES).get(record)];
        let [a_r, b_r] = multiply::<S>(staged, [a, b], scatter::<S>(positions(0)));
        // c₁ = a · r + e₁.
        add_error_and_stage::<S>(staged, a_r, positions(1));

        // v = b · r + e₂ + ⌊q/2⌋ · (the code word, twice in a row), and c₂ is the top four bits of each coefficient.
        let e2 = scatter::<S>(positions(2));
        for block in 0..blocks::<S>() {
            let octet = block * WARP + lane();
            if octet < 2 * S::CODE_BYTES {
                let bits = u32::from(
                    self.codes.get::<u8>(record).at(octet.checked_sub(S::CODE_BYTES).unwrap_or(octet)).load(),
                );
                let c2 = from_fn(|i| {
                    // The reference code lets this sum wrap modulo 256. That changes its ciphertexts, so this does too.
                    let u = (MODULUS.reduce_signed(e2[block][i]) + (bits >> i & 1) * (Q / 2)) & 0xff;
                    MODULUS.reduce_signed(b_r[block][i].wrapping_add(u)) >> 4
                });
                Packed::new(c2, 4).store(staged.at(S::N), octet);
            }
        }
        sync_warp();
        let verdict = || if is_unreduced::<S>(b) { NOT_REDUCED } else { 0 };
        let lengths = [S::CIPHERTEXT_BYTES, S::MESSAGE_BYTES];
        // Decapsulation has checked its key already.
        if self.output.comparing || !self.output.refuse_if_invalid(record, lengths, self.verdicts, verdict()) {
            self.output.finish(staged, record, lengths);
        }
    }
}
