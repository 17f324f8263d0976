//! A module scheme's inner encryption under one prepared key, on the tensor cores.

use crate::arch::{Global, Kernel, Shared, WARP, block, or_across_warp, sync_block, uniform_warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Octet;
use crate::ring::fixed::{self, Vectors};
use crate::ring::module::Ring;
use crate::ring::module::tables::Tables;

/// All that an encryption does but multiply the key's matrix, with its vector as a last row, by a secret vector.
pub trait Encryption: Copy + Send + 'static {
    /// The ring.
    const RING: Ring;
    /// Polynomials in a vector.
    const RANK: usize;
    /// The length of a ciphertext.
    const CIPHERTEXT_BYTES: usize;
    /// The assembler fills any cap with early loads of the tables, and then may spill. At this one it must not.
    const REGISTERS: usize;

    /// Starts to fetch what is read only after the product.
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
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncryptFixed<E> {
    /// The key's [`Tables`]: those of the matrix, and then those of the vector.
    pub tables: Global<u8>,
    /// The rest.
    pub ciphertexts: E,
}

impl<E: Encryption> EncryptFixed<E> {
    const WARPS: usize = (E::RANK + 1) * E::RING.parts();
    const STEPS: usize = E::RANK * E::RING.steps();
    /// An odd number of 16-byte units, which spreads eight records over the banks.
    const STAGED_STRIDE: usize = E::CIPHERTEXT_BYTES.next_multiple_of(16) | 16;
}

impl<E: Encryption> Kernel for EncryptFixed<E> {
    const THREADS: usize = Self::WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = fixed::RECORDS;
    const SHARED_BYTES: usize = fixed::RECORDS * Self::STAGED_STRIDE;
    const REGISTERS: usize = E::REGISTERS;

    fn run(self, count: usize) {
        const { assert!(Vectors::bytes(Self::STEPS) <= Self::SHARED_BYTES) };
        let group = Group::of(E::RING, count);
        group.share(Self::WARPS).for_each(|place| self.ciphertexts.prefetch(group.record(place)));
        let vectors = Vectors::new(Shared::base(), Self::STEPS);
        vectors.stage(Self::WARPS, |half, octet| self.ciphertexts.secret(group.record(fixed::record(half)), octet));
        sync_block();
        let products =
            Tables { first: self.tables, ring: E::RING, columns: E::RANK }.multiply(group.row(), group.part(), vectors);
        // The ciphertexts take the vectors' place, which leaves more of the cache to the tables.
        sync_block();

        let (group, staged) =
            (Group::of(E::RING, count), |place: usize| Shared::base().at(place * Self::STAGED_STRIDE));
        if group.row() < E::RANK {
            products.for_each(group.part(), E::RING.part_steps(), |place, octet, sums| {
                self.ciphertexts.stage_vector(staged(place), group.record(place), group.row(), octet, sums)
            });
        } else {
            products.for_each(group.part(), E::RING.part_steps(), |place, octet, sums| {
                self.ciphertexts.stage_masked(staged(place), group.record(place), octet, sums)
            });
        }
        sync_block();
        group.share(Self::WARPS).for_each(|place| self.ciphertexts.finish(staged(place), group.record(place)));
    }
}

/// A warp's view of its block's sixteen places for records.
#[derive(Clone, Copy)]
struct Group {
    parts: u32,
    present: u32,
    warp: usize,
}

impl Group {
    /// The compiler cannot merge two calls, so a second one frees the registers of the first during the product.
    fn of(ring: Ring, count: usize) -> Self {
        let present = (count - block() * fixed::RECORDS).min(fixed::RECORDS);
        Self { parts: ring.parts() as u32, present: or_across_warp(present as u32), warp: uniform_warp() }
    }

    /// Places past the end of the batch repeat its last record.
    fn record(self, place: usize) -> usize {
        block() * fixed::RECORDS + (place as u32).min(self.present - 1) as usize
    }

    /// The row of the product that this warp works on.
    fn row(self) -> usize {
        (self.warp as u32 / self.parts) as usize
    }

    /// Its part of that row.
    fn part(self) -> usize {
        (self.warp as u32 % self.parts) as usize
    }

    /// The places that this warp, of `warps`, delivers.
    fn share(self, warps: usize) -> impl Iterator<Item = usize> {
        (self.warp..self.present as usize).step_by(warps)
    }
}
