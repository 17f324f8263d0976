//! The arithmetic of KeyGen.

use super::multiplier::{Arithmetic, Multiplier};
use super::{Params, round_and_pack, task, unpack};
use crate::arch::{Global, Kernel, Records, WARP, lane, sync_warp, warp_per_record, warp_workspace};
use crate::codec::packing::Packed;
use crate::codec::staging::copy_out;
use crate::math::sampling::binomial;
use crate::ring::module::methods::Task;

/// Samples s, and writes b = Round(Aᵀ · s) to the public key and s ‖ b to the secret key.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct KeygenProduct<S> {
    /// A for each record, packed, end to end.
    pub matrices: Global<u8>,
    /// The SHAKE outputs from which s is sampled, end to end.
    pub noise: Global<u8>,
    /// Output: pk, of which this writes b.
    pub public_keys: Records,
    /// Output: sk, of which this writes s and b.
    pub secret_keys: Records,
    /// Whether the keys are for the key exchange, whose secret keys get s alone.
    pub ephemeral: bool,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> KeygenProduct<S> {
    /// The packed s comes first. The product's workspace follows it, and later holds the packed b.
    const WARP_BYTES: usize = S::SECRET_BYTES + S::RING.workspace_bytes(S::RANK);
}

impl<S: Params> Kernel for KeygenProduct<S> {
    warp_per_record!(warps: 4, workspace: Self::WARP_BYTES);

    fn run(self, count: usize) {
        self.run_fused(count);
    }
}

impl<S: Params> Arithmetic for KeygenProduct<S> {
    const TASK: Task = task::<S>(S::RANK, S::Q_BITS);
    const KEPT_BYTES: usize = S::SECRET_BYTES;

    fn serve(self, record: usize, multiplier: impl Multiplier) {
        let (a, noise) = (self.matrices.at(record * S::MATRIX_BYTES), self.noise.at(record * S::NOISE_BYTES));
        a.prefetch(S::MATRIX_BYTES);
        noise.prefetch(S::NOISE_BYTES);
        let packed_s = warp_workspace::<Self>();
        let workspace = packed_s.at(S::SECRET_BYTES);

        // Aᵀ · s. Each block of s = Secret(σ) is packed as it is sampled.
        let a_s = multiplier.multiply::<Self>(
            |i, j, octet| unpack::<S>(a, S::Q_BITS, j * S::RANK + i, octet),
            |block| {
                let s = binomial(noise.cast(), S::ETA, block * WARP + lane());
                Packed::new(s.values(), S::SECRET_BITS).store(packed_s, block * WARP + lane());
                s
            },
        );
        let Some(a_s) = a_s else { return };
        // b = Round(Aᵀ · s).
        S::RING.for_each(S::RANK, a_s, |i, octet, sums| round_and_pack::<S>(workspace, i, octet, sums));
        sync_warp();
        copy_out(workspace, self.public_keys.get(record), S::ROUNDED_BYTES);
        // A copy is unrolled only if its length is a constant.
        if self.ephemeral {
            copy_out(packed_s, self.secret_keys.get(record), S::SECRET_BYTES);
        } else {
            copy_out(packed_s, self.secret_keys.get(record), S::SECRET_BYTES + S::ROUNDED_BYTES);
        }
    }
}
