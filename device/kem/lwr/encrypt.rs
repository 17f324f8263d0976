//! Encrypt(pk, m, σ), for encapsulation and for the re-encryption in decapsulation.
//!
//! A with bᵀ as an extra row is a matrix of l + 1 rows, so one product with r gives both A · r and bᵀ · r.

use core::array::from_fn;

use super::multiplier::{Arithmetic, Multiplier};
use super::{Params, message, round_and_pack, task, unpack};
use crate::arch::{Global, Kernel, Records, Shared, WARP, lane, sync_warp, warp_per_record, warp_workspace};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{Octet, Packed};
use crate::codec::staging::{compare, copy_out};
use crate::kem::one_key::Encryption;
use crate::math::sampling::binomial;
use crate::ring::module::Ring;
use crate::ring::module::methods::Task;

/// The arguments of Encrypt other than the key. Both encryption kernels take them.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct EncryptionArgs<S> {
    /// m.
    pub messages: Records,
    /// The SHAKE outputs from which r is sampled, end to end.
    pub noise: Global<u8>,
    /// ct: an output, or an input when comparing.
    pub records: Records,
    /// Output when comparing: a word for each record, which is zero only if all its bytes agree.
    pub differences: Global<u32>,
    /// Whether to compare instead of write.
    pub comparing: bool,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> EncryptionArgs<S> {
    /// The arguments of an encryption that writes its ciphertexts to `records`.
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

    /// r = Secret(σ).
    fn secret(self, record: usize, octet: usize) -> SmallOctet {
        binomial(self.noise(record).cast(), S::ETA, octet)
    }

    /// u\[i\] = Round((A · r)\[i\]).
    fn stage_vector(self, ct: Shared<u8>, _record: usize, i: usize, octet: usize, a_r: Octet) {
        round_and_pack::<S>(ct, i, octet, a_r);
    }

    /// c = ((bᵀ · r + h₁ − 2^(εp − B) · Encode(m)) mod p) >> (εp − t).
    fn stage_masked(self, ct: Shared<u8>, record: usize, octet: usize, b_r: Octet) {
        let m = message::encode::<S>(self.messages.get(record), octet);
        let c = from_fn(|n| {
            let sum = b_r[n].wrapping_add(S::H1).wrapping_sub(m[n] << (S::P_BITS - S::MESSAGE_BITS));
            sum >> (S::P_BITS - S::T_BITS)
        });
        Packed::new(c, S::T_BITS).store(ct.at(S::ROUNDED_BYTES), octet);
    }

    fn finish(self, ct: Shared<u8>, record: usize) {
        if self.comparing {
            let difference = compare(ct, self.records.get(record), S::CIPHERTEXT_BYTES);
            if lane() == 0 {
                self.differences.at(record).store(difference);
            }
        } else {
            copy_out(ct, self.records.get(record), S::CIPHERTEXT_BYTES);
        }
    }
}

/// One octet of A\[`i`, `j`\], or of b\[`j`\] if `i` is l.
pub(super) fn a_above_b<S: Params>(a: Global<u8>, b: Global<u8>, i: usize, j: usize, octet: usize) -> Octet {
    if i < S::RANK { unpack::<S>(a, S::Q_BITS, i * S::RANK + j, octet) } else { unpack::<S>(b, S::P_BITS, j, octet) }
}

/// ct = Encrypt(pk, m, σ), with a key and a warp for each record.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct EncryptEach<S> {
    /// pk, of which only b is read.
    pub public_keys: Records,
    /// A, from [`ExpandMatrix`](super::ExpandMatrix).
    pub matrices: Records,
    /// m, the noise, and where ct goes.
    pub args: EncryptionArgs<S>,
}

impl<S: Params> Kernel for EncryptEach<S> {
    warp_per_record!(warps: 4, workspace: S::RING.workspace_bytes(S::RANK + 1));
    const REGISTERS: usize = if S::RING.blocks(S::RANK + 1) <= 4 { 128 } else { 168 };

    fn run(self, count: usize) {
        self.run_fused(count);
    }
}

impl<S: Params> Arithmetic for EncryptEach<S> {
    const TASK: Task = task::<S>(S::RANK + 1, S::Q_BITS);

    fn serve(self, record: usize, multiplier: impl Multiplier) {
        const { assert!(S::CIPHERTEXT_BYTES <= S::RING.workspace_bytes(S::RANK + 1)) };
        let (a, b) = (self.matrices.get(record), self.public_keys.get(record));
        self.matrices.prefetch(record, S::MATRIX_BYTES);
        self.public_keys.prefetch(record, S::ROUNDED_BYTES);
        self.args.noise(record).prefetch(S::NOISE_BYTES);
        self.args.prefetch(record);

        let workspace = warp_workspace::<Self>();
        // A · r and bᵀ · r.
        let products = multiplier.multiply::<Self>(
            |i, j, octet| a_above_b::<S>(a, b, i, j, octet),
            |block| self.args.secret(record, block * WARP + lane()),
        );
        let Some(products) = products else { return };
        // ct = u ‖ c, where u = Round(A · r), and c comes from bᵀ · r and m.
        S::RING.for_each(S::RANK + 1, products, |i, octet, sums| {
            if i < S::RANK {
                round_and_pack::<S>(workspace, i, octet, sums);
            } else {
                self.args.stage_masked(workspace, record, octet, sums);
            }
        });
        sync_warp();
        self.args.finish(workspace, record);
    }
}
