//! The inner encryption, for encapsulation and for decapsulation's check.
//!
//! Stacking the public vector b under the matrix A makes it one product with RANK + 1 rows: u = Round(A · r) comes from
//! the upper rows, and c from b · r and the message.

use core::array::from_fn;

use super::{Params, message, stage_rounded, wide_octet};
use crate::arch::{
    Global, Kernel, Records, Shared, WARP, lane, sync_warp, warp_per_record, warp_record, warp_workspace,
};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{Octet, Packed};
use crate::codec::staging::{compare, copy_out};
use crate::kem::one_key::Encryption;
use crate::kem::unfused::{Arithmetic, Fused, Multiplier};
use crate::math::sampling::binomial;
use crate::ring::module::Ring;

/// What to encrypt, and what to do with the ciphertexts.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncryptionArgs<S> {
    /// The messages.
    pub messages: Records,
    /// The bits of the secret vectors, end to end.
    pub noise: Global<u8>,
    /// The output, or else the ciphertexts to compare with.
    pub records: Records,
    /// Output when comparing: a word for each record, which is zero only if all its bytes agree.
    pub differences: Global<u32>,
    /// Whether to compare instead of write.
    pub comparing: bool,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> EncryptionArgs<S> {
    /// EncryptionArgs to be written to `records`.
    pub fn written(messages: Records, noise: Global<u8>, records: Records) -> Self {
        Self { messages, noise, records, differences: Global::new(0), comparing: false, set: S::default() }
    }

    fn noise(self, record: usize) -> Global<u8> {
        self.noise.at(record * S::NOISE_BYTES)
    }
}

impl<S: Params> Encryption for EncryptionArgs<S> {
    const RING: Ring = S::RING;
    const RANK: usize = S::RANK;
    const CIPHERTEXT_BYTES: usize = S::CIPHERTEXT_BYTES;
    const REGISTERS: usize = if S::RING.parts() == 1 { 72 } else { 120 };

    fn prefetch(self, record: usize) {
        self.messages.prefetch(record, 1);
        if self.comparing {
            self.records.prefetch(record, S::CIPHERTEXT_BYTES);
        }
    }

    fn secret(self, record: usize, octet: usize) -> SmallOctet {
        binomial(self.noise(record).cast(), S::ETA, octet)
    }

    fn stage_vector(self, staged: Shared<u8>, _record: usize, row: usize, octet: usize, sums: Octet) {
        stage_rounded::<S>(staged, row, octet, sums);
    }

    /// c is the top t bits of (b · r + h1 − message) mod p, with the message in the top bits of p.
    fn stage_masked(self, staged: Shared<u8>, record: usize, octet: usize, sums: Octet) {
        let message = message::encode::<S>(self.messages.get(record), octet);
        let masked = from_fn(|i| {
            let sum = sums[i].wrapping_add(S::H1).wrapping_sub(message[i] << (S::P_BITS - S::MESSAGE_BITS));
            sum >> (S::P_BITS - S::T_BITS)
        });
        Packed::new(masked, S::T_BITS).store(staged.at(S::ROUNDED_BYTES), octet);
    }

    fn finish(self, staged: Shared<u8>, record: usize) {
        if self.comparing {
            let difference = compare(staged, self.records.get(record), S::CIPHERTEXT_BYTES);
            if lane() == 0 {
                self.differences.at(record).store(difference);
            }
        } else {
            copy_out(staged, self.records.get(record), S::CIPHERTEXT_BYTES);
        }
    }
}

/// An octet of A stacked on b.
pub(super) fn key_octet<S: Params>(
    matrix: Global<u8>,
    public_key: Global<u8>,
    row: usize,
    column: usize,
    octet: usize,
) -> Octet {
    if row < S::RANK {
        wide_octet::<S>(matrix, S::Q_BITS, row * S::RANK + column, octet)
    } else {
        wide_octet::<S>(public_key, S::P_BITS, column, octet)
    }
}

/// Encrypts with a key for each record, and a warp for each.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncryptEach<S> {
    /// The public keys.
    pub public_keys: Records,
    /// Their packed matrices.
    pub matrices: Records,
    /// The rest.
    pub ciphertexts: EncryptionArgs<S>,
}

impl<S: Params> Kernel for EncryptEach<S> {
    warp_per_record!(warps: 4, workspace: S::RING.workspace_bytes(S::RANK + 1));
    const REGISTERS: usize = if S::RING.blocks(S::RANK + 1) <= 4 { 128 } else { 168 };

    fn run(self, count: usize) {
        self.run_with(count, Fused);
    }
}

impl<S: Params> Arithmetic for EncryptEach<S> {
    const RING: Ring = S::RING;
    const SHAPE: (usize, usize) = (S::RANK + 1, S::RANK);

    fn run_with(self, count: usize, multiplier: impl Multiplier) {
        const { assert!(S::CIPHERTEXT_BYTES <= S::RING.workspace_bytes(S::RANK + 1)) };
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        let (matrix, public_key) = (self.matrices.get(record), self.public_keys.get(record));
        self.matrices.prefetch(record, S::MATRIX_BYTES);
        self.public_keys.prefetch(record, S::ROUNDED_BYTES);
        self.ciphertexts.noise(record).prefetch(S::NOISE_BYTES);
        self.ciphertexts.prefetch(record);

        let workspace = warp_workspace::<Self>();
        let products = multiplier.multiply::<Self>(
            record,
            workspace,
            |row, column, octet| key_octet::<S>(matrix, public_key, row, column, octet),
            |block| self.ciphertexts.secret(record, block * WARP + lane()),
        );
        let Some(products) = products else { return };
        S::RING.for_each(S::RANK + 1, products, |row, octet, sums| {
            if row < S::RANK {
                stage_rounded::<S>(workspace, row, octet, sums);
            } else {
                self.ciphertexts.stage_masked(workspace, record, octet, sums);
            }
        });
        sync_warp();
        self.ciphertexts.finish(workspace, record);
    }
}
