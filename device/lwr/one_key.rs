//! The inner encryption under one prepared key.

use super::encrypt::{Ciphertexts, key_octet};
use super::{Params, stage_rounded};
use crate::arch::{Global, Kernel, Shared, WARP, block, or_across_warp, sync_block, thread, uniform_warp};
use crate::ring::fixed::{self, Vectors};
use crate::ring::module::Ring;
use crate::ring::module::tables::Tables;
use crate::sampling::binomial;

fn tables<S: Params>(first: Global<u8>) -> Tables {
    Tables { first, ring: S::RING, columns: S::RANK }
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
    pub tables: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> PrepareTables<S> {
    /// The polynomials of A and b.
    pub const TABLES: usize = (S::RANK + 1) * S::RANK;
}

impl<S: Params> Kernel for PrepareTables<S> {
    const THREADS: usize = S::RING.table_threads();
    const RECORDS_PER_BLOCK: usize = 1;

    fn run(self, _count: usize) {
        let (row, column) = (block() as u32 / S::RANK as u32, block() as u32 % S::RANK as u32);
        let wide = |octet: usize| key_octet::<S>(self.matrix, self.public_key, row as usize, column as usize, octet);
        tables::<S>(self.tables).prepare(block(), thread(), wide);
    }
}

/// Encrypts under one prepared key. A block takes sixteen records, and each of its warps one part of one row.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EncryptFixed<S> {
    /// The output of [`PrepareTables`].
    pub tables: Global<u8>,
    /// The rest.
    pub ciphertexts: Ciphertexts<S>,
}

impl<S: Params> EncryptFixed<S> {
    const WARPS: usize = (S::RANK + 1) * S::RING.parts();
    const STEPS: usize = S::RANK * S::RING.steps();
    /// An odd number of 16-byte units, which spreads eight records over the banks.
    const STAGED_STRIDE: usize = S::CIPHERTEXT_BYTES.next_multiple_of(16) | 16;
}

impl<S: Params> Kernel for EncryptFixed<S> {
    const THREADS: usize = Self::WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = fixed::RECORDS;
    const SHARED_BYTES: usize = fixed::RECORDS * Self::STAGED_STRIDE;
    /// The assembler fills any cap with early loads of the tables, and then may spill. At these it does not.
    const REGISTERS: usize = if S::RING.parts() == 1 { 72 } else { 120 };

    fn run(self, count: usize) {
        const { assert!(Vectors::bytes(Self::STEPS) <= Self::SHARED_BYTES) };
        let group = Group::of(S::RING, count);
        group.share(Self::WARPS).for_each(|place| self.ciphertexts.prefetch(group.record(place)));
        let vectors = Vectors::new(Shared::base(), Self::STEPS);
        vectors.stage(Self::WARPS, |half, octet| {
            binomial(self.ciphertexts.noise(group.record(fixed::record(half))).cast(), S::ETA, octet)
        });
        sync_block();
        let products = tables::<S>(self.tables).multiply(group.row(), group.part(), vectors);
        // The ciphertexts take the vectors' place, which leaves more of the cache to the tables.
        sync_block();

        let (group, staged) =
            (Group::of(S::RING, count), |place: usize| Shared::base().at(place * Self::STAGED_STRIDE));
        if group.row() < S::RANK {
            products.for_each(group.part(), S::RING.part_steps(), |place, octet, sums| {
                stage_rounded::<S>(staged(place), group.row(), octet, sums)
            });
        } else {
            products.for_each(group.part(), S::RING.part_steps(), |place, octet, sums| {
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
