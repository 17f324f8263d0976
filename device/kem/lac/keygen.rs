//! The arithmetic of KeyGen.

use super::Params;
use super::ring::{add_error_and_stage, multiply, scatter, workspace_bytes};
use crate::arch::{Kernel, Records, sync_warp, warp_per_record, warp_record, warp_workspace};
use crate::codec::staging::{copy_in, copy_out};
use crate::hash::SEED_BYTES;

/// Computes b = a · s + e, and writes both keys.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Keygen<S> {
    /// σ_a, the seed of a.
    pub seeds: Records,
    /// a.
    pub polynomials: Records,
    /// The positions of s and of e.
    pub positions: Records,
    /// Output: pk.
    pub public_keys: Records,
    /// Output: sk.
    pub secret_keys: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for Keygen<S> {
    warp_per_record!(warps: 4, workspace: workspace_bytes::<S>());
    const REGISTERS: usize = 168;

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        let (workspace, positions) = (warp_workspace::<Self>(), self.positions.get(record));
        let [a_s, _] = multiply::<S>(workspace, [self.polynomials.get(record); 2], scatter::<S>(positions));
        // The workspace now becomes sk = s ‖ σ_a ‖ b.
        let pk = workspace.at(S::POSITIONS_BYTES);
        copy_in(positions.cast(), workspace, S::POSITIONS_BYTES);
        copy_in(self.seeds.get(record), pk, SEED_BYTES);
        add_error_and_stage::<S>(pk.at(SEED_BYTES), a_s, positions.at(S::POSITIONS_BYTES));
        sync_warp();
        copy_out(workspace, self.secret_keys.get(record), S::SECRET_KEY_BYTES);
        copy_out(pk, self.public_keys.get(record), S::PUBLIC_KEY_BYTES);
    }
}
