//! A module scheme's inner encryption under one prepared key, on the tensor cores.

use crate::arch::{Global, Kernel, Shared, WARP, block, or_across_warp, sync_block, uniform_warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Octet;
use crate::ring::fixed::{self, Vectors};
use crate::ring::module::Ring;
use crate::ring::module::tables::Tables;

/// The steps of a scheme's encryption before and after its product, which [`EncryptFixed`] computes.
///
/// That product is a matrix times the secret vector. The matrix is the key's, with the key's vector as an extra row.
pub trait Encryption: Copy + PartialEq + Send + 'static {
    /// The ring.
    const RING: Ring;
    /// Polynomials in a vector.
    const RANK: usize;
    /// The length of a ciphertext.
    const CIPHERTEXT_BYTES: usize;
    /// The register limit. ptxas hoists loads of the tables until it reaches any limit, and then sometimes spills, so
    /// this must be a limit at which it does not.
    const REGISTERS: usize;

    /// Prefetches the inputs that are read only after the product.
    fn prefetch(self, record: usize);
    /// One octet of the secret vector.
    fn secret(self, record: usize, octet: usize) -> SmallOctet;
    /// Packs one octet of the ciphertext's vector, from the `sums` of a row of the matrix.
    fn stage_vector(self, staged: Shared<u8>, record: usize, row: usize, octet: usize, sums: Octet);
    /// Packs one octet of the masked message, from the `sums` of the last row.
    fn stage_masked(self, staged: Shared<u8>, record: usize, octet: usize, sums: Octet);
    /// Writes or compares a staged ciphertext. The whole warp must call it.
    fn finish(self, staged: Shared<u8>, record: usize);
}

/// Encrypts under one prepared key. A block takes sixteen records, and each of its warps one part of one row.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct EncryptFixed<E> {
    /// The key's [`Tables`]: those of the matrix, and then those of the vector.
    pub tables: Global<u8>,
    /// The scheme's messages, noise and outputs.
    pub args: E,
}

impl<E: Encryption> EncryptFixed<E> {
    const WARPS: usize = (E::RANK + 1) * E::RING.parts();
    const STEPS: usize = E::RANK * E::RING.steps();
    /// The distance between ciphertexts in shared memory. As an odd multiple of 16 bytes, it puts eight consecutive
    /// records in different banks.
    const STAGED_STRIDE: usize = E::CIPHERTEXT_BYTES.next_multiple_of(16) | 16;
}

impl<E: Encryption> Kernel for EncryptFixed<E> {
    const THREADS: usize = Self::WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = fixed::RECORDS;
    const SHARED_BYTES: usize = fixed::RECORDS * Self::STAGED_STRIDE;
    const REGISTERS: usize = E::REGISTERS;

    fn run(self, count: usize) {
        const { assert!(Vectors::bytes(Self::STEPS) <= Self::SHARED_BYTES) };
        let records = BlockRecords::of(E::RING, count);
        records.indices_of_warp(Self::WARPS).for_each(|index| self.args.prefetch(records.record(index)));
        let vectors = Vectors::new(Shared::base(), Self::STEPS);
        vectors.stage(Self::WARPS, |half, octet| self.args.secret(records.record(fixed::record(half)), octet));
        sync_block();
        let products = Tables { first: self.tables, ring: E::RING, columns: E::RANK }.multiply(
            records.row(),
            records.part(),
            vectors,
        );
        // The ciphertexts reuse the vectors' shared memory, which leaves more L1 cache for the tables.
        sync_block();

        let (records, staged) =
            (BlockRecords::of(E::RING, count), |index: usize| Shared::base().at(index * Self::STAGED_STRIDE));
        if records.row() < E::RANK {
            products.for_each(records.part(), E::RING.part_steps(), |index, octet, sums| {
                self.args.stage_vector(staged(index), records.record(index), records.row(), octet, sums)
            });
        } else {
            products.for_each(records.part(), E::RING.part_steps(), |index, octet, sums| {
                self.args.stage_masked(staged(index), records.record(index), octet, sums)
            });
        }
        sync_block();
        records.indices_of_warp(Self::WARPS).for_each(|index| self.args.finish(staged(index), records.record(index)));
    }
}

/// The sixteen records of a block, as one of its warps sees them. The last block may have fewer `present`.
#[derive(Clone, Copy)]
struct BlockRecords {
    parts: u32,
    present: u32,
    warp: usize,
}

impl BlockRecords {
    /// The compiler cannot merge two calls. So calling this again after the product frees its registers meanwhile.
    fn of(ring: Ring, count: usize) -> Self {
        let present = (count - block() * fixed::RECORDS).min(fixed::RECORDS);
        Self { parts: ring.parts() as u32, present: or_across_warp(present as u32), warp: uniform_warp() }
    }

    /// The number in the batch of the block's record `index`. Indices past the end give the last record.
    fn record(self, index: usize) -> usize {
        block() * fixed::RECORDS + (index as u32).min(self.present - 1) as usize
    }

    /// The row of the product that this warp works on.
    fn row(self) -> usize {
        (self.warp as u32 / self.parts) as usize
    }

    /// Its part of that row.
    fn part(self) -> usize {
        (self.warp as u32 % self.parts) as usize
    }

    /// The indices of the records that this warp prefetches and finishes, in a block of `warps` warps.
    fn indices_of_warp(self, warps: usize) -> impl Iterator<Item = usize> {
        (self.warp..self.present as usize).step_by(warps)
    }
}
