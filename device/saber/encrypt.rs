//! The inner encryption, for encapsulation and for decapsulation's check.
//!
//! Stacking the public vector b under the matrix A makes it one product with RANK + 1 rows: u = Round(A · r) comes from
//! the upper rows, and c from b · r and the message.

use core::array::from_fn;

use super::{H1, P_BITS, Params, Q_BITS, WARP_KERNEL_THREADS, WARPS, round, wide_octet};
use crate::arch::{Global, Kernel, Records, Shared, WARP};
use crate::arch::{block, lane, or_across_warp, sync_block, sync_warp, thread, uniform_warp, warp, warp_record};
use crate::packing::{Octet, Packed};
use crate::ring::fixed::{self, Table, Vectors};
use crate::ring::{OCTETS, STEPS, each};
use crate::sampling::binomial;
use crate::staging::{compare, copy_out};
use crate::unfused::{Arithmetic, Fused, Multiplier};

/// What to encrypt, and what to do with the ciphertexts.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ciphertexts<S> {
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

impl<S: Params> Ciphertexts<S> {
    fn noise(self, record: usize) -> Global<u8> {
        self.noise.at(record * S::NOISE_BYTES)
    }

    /// Starts to fetch what is read only after the product.
    fn prefetch(self, record: usize) {
        self.messages.prefetch(record, 1);
        if self.comparing {
            self.records.prefetch(record, S::CIPHERTEXT_BYTES);
        }
    }

    /// Packs one octet of u.
    fn stage_rounded(staged: Shared<u8>, row: usize, octet: usize, sums: Octet) {
        round(sums).store(staged, row * OCTETS + octet);
    }

    /// Packs one octet of c: the top t bits of (b · r + h1 − 2^9 · message) mod p.
    fn stage_masked(self, staged: Shared<u8>, record: usize, octet: usize, sums: Octet) {
        let bits = u32::from(self.messages.get::<u8>(record).at(octet).load());
        // Modulo p, only the lowest of the shifted bits counts.
        let masked =
            from_fn(|i| sums[i].wrapping_add(H1).wrapping_sub(bits >> i << (P_BITS - 1)) >> (P_BITS - S::T_BITS));
        Packed::new(masked, S::T_BITS).store(staged.at(S::ROUNDED_BYTES), octet);
    }

    /// Writes or compares a staged ciphertext. The whole warp must call it.
    fn deliver(self, staged: Shared<u8>, record: usize) {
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
fn key_octet<S: Params>(matrix: Global<u8>, public_key: Global<u8>, row: usize, column: usize, octet: usize) -> Octet {
    if row < S::RANK {
        wide_octet(matrix, Q_BITS, row * S::RANK + column, octet)
    } else {
        wide_octet(public_key, P_BITS, column, octet)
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
    pub ciphertexts: Ciphertexts<S>,
}

impl<S: Params> Kernel for EncryptEach<S> {
    const THREADS: usize = WARP_KERNEL_THREADS;
    const RECORDS_PER_BLOCK: usize = WARPS;
    const SHARED_BYTES: usize = WARPS * each::workspace_bytes(S::RANK + 1);
    const REGISTERS: usize = if S::RANK < 4 { 128 } else { 168 };

    fn run(self, count: usize) {
        self.run_with(count, Fused);
    }
}

impl<S: Params> Arithmetic for EncryptEach<S> {
    const SHAPE: (usize, usize) = (S::RANK + 1, S::RANK);

    fn run_with(self, count: usize, multiplier: impl Multiplier) {
        const { assert!(S::CIPHERTEXT_BYTES <= each::workspace_bytes(S::RANK + 1)) };
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        let (matrix, public_key) = (self.matrices.get(record), self.public_keys.get(record));
        let noise = self.ciphertexts.noise(record);
        self.matrices.prefetch(record, S::MATRIX_BYTES);
        self.public_keys.prefetch(record, S::ROUNDED_BYTES);
        noise.prefetch(S::NOISE_BYTES);
        self.ciphertexts.prefetch(record);

        let workspace = Shared::base().at(warp() * each::workspace_bytes(S::RANK + 1));
        let products = multiplier.multiply::<Self>(
            record,
            workspace,
            |row, column| key_octet::<S>(matrix, public_key, row, column, lane()),
            |column| binomial(noise.cast(), S::ETA, column * OCTETS + lane()),
        );
        let Some(products) = products else { return };
        for row in 0..S::RANK {
            Ciphertexts::<S>::stage_rounded(workspace, row, lane(), products[row]);
        }
        self.ciphertexts.stage_masked(workspace, record, lane(), products[S::RANK]);
        sync_warp();
        self.ciphertexts.deliver(workspace, record);
    }
}

/// Prepares one public key for [`EncryptFixed`]. Its records are the key's [`TABLES`](Self::TABLES) polynomials.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PrepareTables<S> {
    /// The public key.
    pub public_key: Global<u8>,
    /// Its packed matrix.
    pub matrix: Global<u8>,
    /// Output: a table for each polynomial, row by row.
    pub tables: Global<Table>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> PrepareTables<S> {
    /// The polynomials of A and b.
    pub const TABLES: usize = (S::RANK + 1) * S::RANK;
}

impl<S: Params> Kernel for PrepareTables<S> {
    const THREADS: usize = fixed::TABLE_THREADS;
    const RECORDS_PER_BLOCK: usize = 1;

    fn run(self, _count: usize) {
        let (row, column) = (block() / S::RANK, block() % S::RANK);
        let wide = |octet: usize| key_octet::<S>(self.matrix, self.public_key, row, column, octet);
        fixed::prepare(self.tables.at(block()), thread(), wide);
    }
}

/// Encrypts under one prepared key. A block takes sixteen records, and each of its warps one part of one row.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncryptFixed<S> {
    /// The output of [`PrepareTables`].
    pub tables: Global<Table>,
    /// The rest.
    pub ciphertexts: Ciphertexts<S>,
}

impl<S: Params> EncryptFixed<S> {
    const WARPS: usize = (S::RANK + 1) * fixed::PARTS;
    /// An odd number of 16-byte units, which spreads eight records over the banks.
    const STAGED_STRIDE: usize = S::CIPHERTEXT_BYTES | 16;
}

impl<S: Params> Kernel for EncryptFixed<S> {
    const THREADS: usize = Self::WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = fixed::RECORDS;
    const SHARED_BYTES: usize = fixed::RECORDS * Self::STAGED_STRIDE;
    /// The assembler fills any cap with early loads of the tables, and then may spill. At this one it does not.
    const REGISTERS: usize = 120;

    fn run(self, count: usize) {
        const { assert!(Vectors::bytes(S::RANK * STEPS) <= Self::SHARED_BYTES) };
        let group = Group::of(count);
        group.share(Self::WARPS).for_each(|place| self.ciphertexts.prefetch(group.record(place)));
        let vectors = Vectors::new(Shared::base(), S::RANK * STEPS);
        vectors.stage(Self::WARPS, |half, octet| {
            binomial(self.ciphertexts.noise(group.record(fixed::record(half))).cast(), S::ETA, octet)
        });
        sync_block();
        let products = vectors.multiply(self.tables.at(group.row() * S::RANK), group.part());
        // The ciphertexts take the vectors' place, which leaves more of the cache to the tables.
        sync_block();

        let (group, staged) = (Group::of(count), |place: usize| Shared::base().at(place * Self::STAGED_STRIDE));
        if group.row() < S::RANK {
            products.for_each(group.part(), |place, octet, sums| {
                Ciphertexts::<S>::stage_rounded(staged(place), group.row(), octet, sums)
            });
        } else {
            products.for_each(group.part(), |place, octet, sums| {
                self.ciphertexts.stage_masked(staged(place), group.record(place), octet, sums)
            });
        }
        sync_block();
        group.share(Self::WARPS).for_each(|place| self.ciphertexts.deliver(staged(place), group.record(place)));
    }
}

/// A warp's view of its block's sixteen places for records.
#[derive(Clone, Copy)]
struct Group {
    present: u32,
    warp: usize,
}

impl Group {
    /// The compiler cannot merge two calls, so a second one frees the registers of the first during the product.
    fn of(count: usize) -> Self {
        let present = (count - block() * fixed::RECORDS).min(fixed::RECORDS);
        Self { present: or_across_warp(present as u32), warp: uniform_warp() }
    }

    /// Places past the end of the batch repeat its last record.
    fn record(self, place: usize) -> usize {
        block() * fixed::RECORDS + (place as u32).min(self.present - 1) as usize
    }

    /// The row of the product that this warp works on.
    fn row(self) -> usize {
        self.warp / fixed::PARTS
    }

    /// Its part of that row.
    fn part(self) -> usize {
        self.warp % fixed::PARTS
    }

    /// The places that this warp, of `warps`, delivers.
    fn share(self, warps: usize) -> impl Iterator<Item = usize> {
        (self.warp..self.present as usize).step_by(warps)
    }
}
