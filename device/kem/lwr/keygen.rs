//! The arithmetic of key generation.

use super::{Params, stage_rounded, wide_octet};
use crate::arch::{Global, Kernel, Records, WARP, lane, sync_warp, warp_per_record, warp_record, warp_workspace};
use crate::codec::packing::Packed;
use crate::codec::staging::copy_out;
use crate::kem::unfused::{Arithmetic, Fused, Multiplier};
use crate::math::sampling::binomial;
use crate::ring::module::Ring;

/// Samples s, and writes b = Round(Aᵀs) to the public key and s ‖ b to the secret key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeygenProduct<S> {
    /// The packed matrices, end to end.
    pub matrices: Global<u8>,
    /// The bits of the secret vectors, end to end.
    pub noise: Global<u8>,
    /// Output: the public keys.
    pub public_keys: Records,
    /// Output: the secret keys.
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
        self.run_with(count, Fused);
    }
}

impl<S: Params> Arithmetic for KeygenProduct<S> {
    const RING: Ring = S::RING;
    const SHAPE: (usize, usize) = (S::RANK, S::RANK);

    fn run_with(self, count: usize, multiplier: impl Multiplier) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        let (matrix, noise) = (self.matrices.at(record * S::MATRIX_BYTES), self.noise.at(record * S::NOISE_BYTES));
        matrix.prefetch(S::MATRIX_BYTES);
        noise.prefetch(S::NOISE_BYTES);
        let packed_secret = warp_workspace::<Self>();
        let workspace = packed_secret.at(S::SECRET_BYTES);

        let products = multiplier.multiply::<Self>(
            record,
            workspace,
            |row, column, octet| wide_octet::<S>(matrix, S::Q_BITS, column * S::RANK + row, octet),
            |block| {
                let secret = binomial(noise.cast(), S::ETA, block * WARP + lane());
                Packed::new(secret.values(), S::SECRET_BITS).store(packed_secret, block * WARP + lane());
                secret
            },
        );
        let Some(products) = products else { return };
        S::RING.for_each(S::RANK, products, |row, octet, sums| stage_rounded::<S>(workspace, row, octet, sums));
        sync_warp();
        copy_out(workspace, self.public_keys.get(record), S::ROUNDED_BYTES);
        // A copy is unrolled only if its length is a constant.
        if self.ephemeral {
            copy_out(packed_secret, self.secret_keys.get(record), S::SECRET_BYTES);
        } else {
            copy_out(packed_secret, self.secret_keys.get(record), S::SECRET_BYTES + S::ROUNDED_BYTES);
        }
    }
}
