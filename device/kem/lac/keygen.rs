//! The arithmetic of key generation.

use super::Params;
use super::ring::{multiply, scatter, stage_noisy, workspace_bytes};
use crate::arch::{Kernel, Records, sync_warp, warp_per_record, warp_record, warp_workspace};
use crate::codec::staging::{copy_in, copy_out};
use crate::hash::SEED_BYTES;

/// Works out b = a · s + e, and writes both keys.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Keygen<S> {
    /// The seeds of a.
    pub seeds: Records,
    /// a.
    pub polynomials: Records,
    /// The positions of s and of e.
    pub positions: Records,
    /// Output: the public keys.
    pub public_keys: Records,
    /// Output: the secret keys.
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
        let [product, _] = multiply::<S>(workspace, [self.polynomials.get(record); 2], scatter::<S>(positions));
        let public_key = workspace.at(S::POSITIONS_BYTES);
        copy_in(positions.cast(), workspace, S::POSITIONS_BYTES);
        copy_in(self.seeds.get(record), public_key, SEED_BYTES);
        stage_noisy::<S>(public_key.at(SEED_BYTES), product, positions.at(S::POSITIONS_BYTES));
        sync_warp();
        copy_out(workspace, self.secret_keys.get(record), S::SECRET_KEY_BYTES);
        copy_out(public_key, self.public_keys.get(record), S::PUBLIC_KEY_BYTES);
    }
}
