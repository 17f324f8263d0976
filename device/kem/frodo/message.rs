//! The two products that carry μ, S′ · P and C₁ · S. Both are m̄ × n̄, and each warp computes eight rows of one.

use core::array::from_fn;

use super::noise::Noise;
use super::{MATRIX_SEED_BYTES, Params, packing};
use crate::arch::constant_time::Mask;
use crate::arch::{
    FragmentCoordinates, Global, Kernel, Records, WARP, lane, or_across_warp, rolled, warp_per_record, warp_record,
};
use crate::codec::octets::limbs;
use crate::codec::packing::{Octet, from_halves, low_bits};
use crate::codec::unaligned::Unaligned;
use crate::family::verdict::SECRET_OUT_OF_RANGE;
use crate::ring::STEP;
use crate::ring::matrix::{ProductTile, SmallTile, TILE_SIDE, WideTile};

/// This lane's two entries of the product of an 8 × n wide matrix and an n × 8 small one. `wide(first)` gives eight
/// terms of this lane's row, from term `first` on, and `small(first)` gives those of its column.
fn product<S: Params>(wide: impl Fn(usize) -> Octet, mut small: impl FnMut(usize) -> [u32; 2]) -> [u32; 2] {
    let mut sums = ProductTile::default();
    for first in rolled(S::N.div_ceil(STEP)).map(|step| step * STEP + FragmentCoordinates::own().first_term()) {
        sums.add_product(WideTile::new(wide(first)), SmallTile::new(small(first)));
    }
    [0, 1].map(|offset| sums.get(offset))
}

/// The operation that warp number `unit` of the launch works on, and the first of its eight rows.
fn record_and_row<S: Params>(unit: usize) -> [usize; 2] {
    let tiles = S::M_BAR.div_ceil(TILE_SIDE) as u32;
    [unit as u32 / tiles, unit as u32 % tiles * TILE_SIDE as u32].map(|index| index as usize)
}

/// S′ · P + Encode(μ), for C₂ in Encaps. Each record of the launch is eight rows of it.
///
/// P is the wide operand and so must be on the left. The tiles therefore hold the transpose, Pᵀ · S′ᵀ.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct MaskMessage<S> {
    /// pk, of which only P is read.
    pub public_keys: Records,
    /// The noise, which starts with S′.
    pub noise: Records,
    /// μ.
    pub messages: Records,
    /// Output: the result, at 32 bits an entry, after that of S′ · A.
    pub sums: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for MaskMessage<S> {
    warp_per_record!(warps: 4);

    fn run(self, count: usize) {
        let unit = warp_record::<Self>();
        if unit >= count {
            return;
        }
        let ([record, first_row], own) = (record_and_row::<S>(unit), FragmentCoordinates::own());
        let p = Unaligned::new(
            self.public_keys.field(MATRIX_SEED_BYTES).get(record),
            S::PUBLIC_KEY_BYTES - MATRIX_SEED_BYTES,
        );
        let mu = Unaligned::new(self.messages.get(record), S::MESSAGE_BYTES);
        Noise::<S>::of(self.noise, record).at(first_row * S::N).prefetch(TILE_SIDE * S::N);
        self.public_keys.prefetch(record, S::PUBLIC_KEY_BYTES);
        let s = Noise::<S>::of(self.noise, record).at((first_row + own.b_column()).min(S::M_BAR - 1) * S::N);
        for column in rolled(S::N_BAR.div_ceil(TILE_SIDE)).map(|tile| TILE_SIDE * tile + own.row()) {
            let p_column = |first: usize| from_fn(|i| packing::entry::<S>(p, (first + i) * S::N_BAR + column));
            let s_p = product::<S>(p_column, |first| s.in_row::<2>(first));
            for offset in 0..2 {
                let row = first_row + own.sum_column() + offset;
                if row < S::M_BAR && column < S::N_BAR {
                    let index = row * S::N_BAR + column;
                    // Encode(μ) puts the next B bits of μ at the top of each entry.
                    let bits = mu.words::<1>(index * S::MESSAGE_BITS / 8)[0] >> (index * S::MESSAGE_BITS % 8);
                    let sum = s_p[offset].wrapping_add(bits << (S::SCALE_BITS + S::Q_BITS - S::MESSAGE_BITS));
                    self.sums.get(record).at(S::WIDE_ENTRIES + index).store(sum);
                }
            }
        }
    }
}

/// μ′ = Decode(C₂ − C₁ · S), and the check that S is small. Each record of the launch is eight rows of C₂.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Decrypt<S> {
    /// sk, of which only Sᵀ is read.
    pub secret_keys: Records,
    /// c.
    pub ciphertexts: Records,
    /// Output: μ′.
    pub messages: Records,
    /// Output: the verdict on each key.
    pub verdicts: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Decrypt<S> {
    /// The length of the part of μ′ that eight rows carry.
    const PART_BYTES: usize = S::N_BAR * S::MESSAGE_BITS;

    /// Assembles that part from every lane's `bits`, which belong at bit `at`. Lane l gets the word that holds byte l.
    /// The whole warp must call it.
    fn gather(bits: u32, at: usize) -> u32 {
        (0..Self::PART_BYTES.div_ceil(4)).fold(0, |own, word| {
            let share = match at / 32 {
                start if start == word => bits << (at % 32),
                start if start + 1 == word => bits >> 1 >> (31 - at % 32),
                _ => 0,
            };
            let whole = or_across_warp(share);
            if lane() / 4 == word { whole } else { own }
        })
    }
}

impl<S: Params> Kernel for Decrypt<S> {
    warp_per_record!(warps: 4);

    fn run(self, count: usize) {
        const { assert!(Self::PART_BYTES <= WARP) };
        let unit = warp_record::<Self>();
        if unit >= count {
            return;
        }
        let ([record, first_row], own) = (record_and_row::<S>(unit), FragmentCoordinates::own());
        let c = Unaligned::new(self.ciphertexts.get(record), S::SALT_AT);
        let s = Unaligned::new(self.secret_keys.field(S::SECRET_AT).get(record), 2 * S::KEY_ENTRIES);
        self.ciphertexts.field(first_row * S::N * S::Q_BITS / 8).prefetch(record, S::N * S::Q_BITS);
        self.secret_keys.field(S::SECRET_AT).prefetch(record, 2 * S::KEY_ENTRIES);
        let (row, mut largest_biased, mut word) = (first_row + own.row(), 0, 0);
        for first_column in rolled(S::N_BAR.div_ceil(TILE_SIDE)).map(|tile| TILE_SIDE * tile) {
            let column_start = (first_column + own.b_column()).min(S::N_BAR - 1) * S::N;
            let c1_s = product::<S>(
                |first| packing::octet::<S>(c, row * S::N + first),
                |first| {
                    let stored = from_halves(s.words(2 * (column_start + first)));
                    let values: Octet = from_fn(|i| if first + i < S::N { stored[i] } else { 0 });
                    // Adding the bound maps exactly the valid entries to 0..=2 · bound. The GPU's `max` does not
                    // branch.
                    largest_biased = values
                        .into_iter()
                        .fold(largest_biased, |largest: u32, value| largest.max((value + S::BOUND as u32) & 0xffff));
                    limbs(values)[0]
                },
            );
            for offset in 0..2 {
                let (column, dropped) = (first_column + own.sum_column() + offset, S::Q_BITS - S::MESSAGE_BITS);
                let c2 = packing::entry::<S>(c, S::WIDE_ENTRIES + row * S::N_BAR + column);
                // Decode rounds each entry to its top B bits.
                let bits =
                    (c2 + (1 << (dropped - 1))).wrapping_sub(c1_s[offset]) >> dropped & low_bits(S::MESSAGE_BITS);
                let bits = if row < S::M_BAR && column < S::N_BAR { bits } else { 0 };
                word |= Self::gather(bits, (own.row() * S::N_BAR + column) * S::MESSAGE_BITS);
            }
        }
        let byte = first_row / TILE_SIDE * Self::PART_BYTES + lane();
        if lane() < Self::PART_BYTES && byte < S::MESSAGE_BYTES {
            self.messages.get(record).at(byte).store((word >> (8 * (lane() % 4))) as u8);
        }

        // Whether the key is valid is public from here on.
        let verdict =
            or_across_warp(Mask::exceeds(largest_biased, 2 * S::BOUND as u32).select(SECRET_OUT_OF_RANGE.into(), 0));
        if first_row == 0 && lane() == 0 {
            self.verdicts.at(record).store(verdict as u8);
        }
    }
}
