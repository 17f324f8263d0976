//! The two products that have only m̄ × n̄ results. A warp takes eight rows of a ciphertext.

use core::array::from_fn;

use super::matrix::joined;
use super::noise::Noise;
use super::{MATRIX_SEED_BYTES, Params, packing};
use crate::arch::constant_time::Mask;
use crate::arch::{
    Accumulator, FragmentA, FragmentB, Global, Kernel, Records, WARP, lane, or_across_warp, rolled, warp_per_record,
    warp_record,
};
use crate::codec::octets::limbs;
use crate::codec::packing::{Octet, from_halves, low_bits};
use crate::codec::unaligned::Unaligned;
use crate::kem::verdict::SECRET_OUT_OF_RANGE;
use crate::ring::STEP;

/// The inner products of eight wide lines of n entries with eight small ones. Each closure gives the octet of line
/// `lane / 4` from an entry on. The lane gets that wide line times small lines 2 · (`lane % 4`) and the next.
fn inner_products<S: Params>(wide: impl Fn(usize) -> Octet, mut small: impl FnMut(usize) -> [u32; 2]) -> [u32; 2] {
    let mut sums = Accumulator::default();
    for first in rolled(S::N.div_ceil(STEP)).map(|step| step * STEP + 8 * (lane() % 4)) {
        let [low, high] = limbs(wide(first));
        sums.add_product(FragmentA::<u8>::new(low, high), FragmentB::<i8>::new(small(first)));
    }
    [0, 1].map(|column| joined(sums, column))
}

/// The record and the first row of warp number `unit`.
fn place<S: Params>(unit: usize) -> [usize; 2] {
    let groups = S::M_BAR.div_ceil(8) as u32;
    [unit as u32 / groups, unit as u32 % groups * 8].map(|index| index as usize)
}

/// S′ · P, with the message in its top bits. Its records are the groups of eight rows.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MaskMessage<S> {
    /// The public keys.
    pub public_keys: Records,
    /// The noise, which starts with S′.
    pub noise: Records,
    /// The messages.
    pub messages: Records,
    /// Output: the sums, which follow those of S′ · A.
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
        let ([record, first_row], group) = (place::<S>(unit), lane() / 4);
        let key = Unaligned::new(
            self.public_keys.field(MATRIX_SEED_BYTES).get(record),
            S::PUBLIC_KEY_BYTES - MATRIX_SEED_BYTES,
        );
        let message = Unaligned::new(self.messages.get(record), S::MESSAGE_BYTES);
        Noise::<S>::of(self.noise, record).at(first_row * S::N).prefetch(8 * S::N);
        self.public_keys.prefetch(record, S::PUBLIC_KEY_BYTES);
        let secret = Noise::<S>::of(self.noise, record).at((first_row + group).min(S::M_BAR - 1) * S::N);
        for column in rolled(S::N_BAR.div_ceil(8)).map(|tile| 8 * tile + group) {
            let wide = |first: usize| from_fn(|i| packing::entry::<S>(key, (first + i) * S::N_BAR + column));
            let sums = inner_products::<S>(wide, |first| secret.in_row::<2>(first));
            for side in 0..2 {
                let row = first_row + 2 * (lane() % 4) + side;
                if row < S::M_BAR && column < S::N_BAR {
                    let index = row * S::N_BAR + column;
                    let bits = message.words::<1>(index * S::MESSAGE_BITS / 8)[0] >> (index * S::MESSAGE_BITS % 8);
                    let masked = sums[side].wrapping_add(bits << (S::SCALE_BITS + S::Q_BITS - S::MESSAGE_BITS));
                    self.sums.get(record).at(S::WIDE_ENTRIES + index).store(masked);
                }
            }
        }
    }
}

/// The message is in the top bits of C₂ − C₁ · S. It also checks S. Its records are the groups of eight rows.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Decrypt<S> {
    /// The secret keys.
    pub secret_keys: Records,
    /// The ciphertexts.
    pub ciphertexts: Records,
    /// Output: the messages.
    pub messages: Records,
    /// Output: the verdict on each key.
    pub verdicts: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Decrypt<S> {
    /// The part of the message that eight rows carry.
    const PART_BYTES: usize = S::N_BAR * S::MESSAGE_BITS;

    /// Word `lane / 4` of that part, if each lane has `bits` to put at bit `at`. The whole warp must call it.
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
        let ([record, first_row], group) = (place::<S>(unit), lane() / 4);
        let ciphertext = Unaligned::new(self.ciphertexts.get(record), S::SALT_AT);
        let secret = Unaligned::new(self.secret_keys.field(S::SECRET_AT).get(record), 2 * S::KEY_ENTRIES);
        self.ciphertexts.field(first_row * S::N * S::Q_BITS / 8).prefetch(record, S::N * S::Q_BITS);
        self.secret_keys.field(S::SECRET_AT).prefetch(record, 2 * S::KEY_ENTRIES);
        let (row, mut largest_biased, mut word) = (first_row + group, 0, 0);
        for first_column in rolled(S::N_BAR.div_ceil(8)).map(|tile| 8 * tile) {
            let line = (first_column + group).min(S::N_BAR - 1) * S::N;
            let sums = inner_products::<S>(
                |first| packing::octet::<S>(ciphertext, row * S::N + first),
                |first| {
                    let stored = from_halves(secret.words(2 * (line + first)));
                    let values: Octet = from_fn(|i| if first + i < S::N { stored[i] } else { 0 });
                    // Adding the bound maps exactly the valid entries to 0..=2 · bound. The GPU's `max` does not branch.
                    largest_biased = values
                        .into_iter()
                        .fold(largest_biased, |largest: u32, value| largest.max((value + S::BOUND as u32) & 0xffff));
                    limbs(values)[0]
                },
            );
            for side in 0..2 {
                let (column, dropped) = (first_column + 2 * (lane() % 4) + side, S::Q_BITS - S::MESSAGE_BITS);
                let masked = packing::entry::<S>(ciphertext, S::WIDE_ENTRIES + row * S::N_BAR + column);
                let bits =
                    (masked + (1 << (dropped - 1))).wrapping_sub(sums[side]) >> dropped & low_bits(S::MESSAGE_BITS);
                let bits = if row < S::M_BAR && column < S::N_BAR { bits } else { 0 };
                word |= Self::gather(bits, (group * S::N_BAR + column) * S::MESSAGE_BITS);
            }
        }
        let byte = first_row / 8 * Self::PART_BYTES + lane();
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
