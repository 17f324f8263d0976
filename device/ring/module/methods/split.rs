//! The two-way Toeplitz split modulo x^256 + 1.
//!
//! The matrix has the blocks X₁ and X₀ above X₂ and X₁, and the vector Y₀ above Y₁. With the parts P₀ = X₁ · (Y₀ + Y₁),
//! P₁ = (X₀ − X₁) · Y₁ and P₂ = (X₁ − X₂) · Y₀, the product is P₀ + P₁ above P₀ − P₂.

use core::array::from_fn;

use super::Task;
use super::shifts::{HALF, Shifts, store_sums};
use crate::arch::{Shared, TILE, Tile, TileSums, Vector, WARP, lane, rolled, shuffle, sync_block, sync_warp, warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{Octet, from_halves, low_bits, to_halves};
use crate::ring::STEP_OCTETS;
use crate::ring::dot::{Dot, to_fp16};

const PARTS: usize = 3;

/// Coefficients in a part, and its octets.
const TERMS: usize = 128;
const OCTETS: usize = TERMS / 8;

/// A part's coefficients fill only eight rows of a tile, so a second limb costs no product.
pub const LIMB_BITS: usize = 8;

/// A line has a row of sixteen low limbs, one of their high limbs, and so on. An odd multiple of 16 bytes from one row to
/// the next avoids bank conflicts.
const ROW_BYTES: usize = TILE * HALF.bytes() + 16;
const LINE_BYTES: usize = 2 * (2 * TERMS / TILE) * ROW_BYTES;

/// Which half of a polynomial this lane holds, and which octet of that.
fn place() -> (usize, usize) {
    (lane() / OCTETS, lane() % OCTETS)
}

/// What the lane at the same place in the other half holds.
fn opposite<const N: usize>(words: [u32; N]) -> [u32; N] {
    words.map(|word| shuffle(word, lane() ^ OCTETS))
}

/// This lane's octet of the diagonals of each part's matrix, from its octet of a = a₀ + x^128 · a₁. From diagonal −128 on,
/// X₂ has a₀ and a₁, X₁ has −a₁ and a₀, and X₀ is −X₂.
fn matrix_parts(x_2: Octet) -> [Octet; PARTS] {
    let sign = if place().0 == 0 { u32::MAX } else { 1 };
    let x_1 = from_halves(opposite(to_halves(x_2))).map(|value| value.wrapping_mul(sign));
    [x_1, from_fn(|i| x_2[i].wrapping_add(x_1[i]).wrapping_neg()), from_fn(|i| x_1[i].wrapping_sub(x_2[i]))]
}

/// Calls `stage(part, octet, values)` for this lane's share of the parts' vectors.
fn stage_vector_parts(own: SmallOctet, stage: impl Fn(usize, usize, Octet)) {
    let ((half, octet), [own, other]) = (place(), [own, SmallOctet(opposite(own.0))].map(SmallOctet::values));
    stage(2 - half, octet, own);
    if half == 0 {
        stage(0, octet, from_fn(|i| own[i].wrapping_add(other[i])));
    }
}

/// The two halves of the product.
fn recombine([p_0, p_1, p_2]: [Octet; PARTS]) -> [Octet; 2] {
    [from_fn(|i| p_0[i].wrapping_add(p_1[i])), from_fn(|i| p_0[i].wrapping_sub(p_2[i]))]
}

/// The sums take the place of the lines.
pub const fn shared_bytes(task: Task) -> usize {
    Shifts::bytes(PARTS, TERMS) + task.rows * PARTS * LINE_BYTES
}

pub fn on_tensor_cores(
    task: Task,
    space: Shared<u8>,
    wide: impl Fn(usize, usize, usize) -> Octet,
    mut small: impl FnMut(usize) -> SmallOctet,
) -> Octet {
    let (shifts, lines) = (Shifts::new(space, PARTS, TERMS), space.at(shared_bytes(Task { rows: warp(), ..task })));
    let row = |part: usize, tile: usize, limb: usize| lines.at(part * LINE_BYTES + (2 * tile + limb) * ROW_BYTES);
    let mut sums = [TileSums::default(); PARTS];
    for column in rolled(task.columns) {
        let a = wide(warp(), column, lane());
        if warp() == 0 {
            stage_vector_parts(small(column), |part, octet, values| shifts.stage(part, octet, values));
        }
        let diagonals = matrix_parts(a);
        for part in 0..PARTS {
            for limb in 0..2 {
                let digits = diagonals[part].map(|value| value >> (LIMB_BITS * limb) & low_bits(LIMB_BITS));
                row(part, lane() / 2, limb).cast().at(lane() % 2).store(to_fp16(digits));
            }
        }
        shifts.lay_out(task.threads());
        for step in 0..shifts.steps() {
            for part in 0..PARTS {
                shifts.add_step(&mut sums[part], Tile::load(HALF, row(part, step, 0), ROW_BYTES), part, step);
            }
        }
        sync_warp();
    }
    let (halves, staged) = (recombine(sums.map(|sums| sums.integers(HALF))), lines.cast::<Octet>());
    (0..2).for_each(|half| store_sums(staged.at(half * WARP), halves[half]));
    sync_warp();
    let [low, high] = [0, 1].map(|limb| staged.at(2 * (lane() / 2 * 2 + limb) + lane() % 2).load_octet());
    from_fn(|i| low[i].wrapping_add(high[i] << LIMB_BITS))
}

/// The parts' vectors, and then each row's diagonals.
pub const fn integer_shared_bytes(task: Task) -> usize {
    PARTS * (1 + 2 * task.rows) * OCTETS * size_of::<Vector>()
}

/// Two lanes share each octet of a part, and take half of the terms each.
pub fn on_integer_units(
    task: Task,
    space: Shared<u8>,
    wide: impl Fn(usize, usize, usize) -> Octet,
    mut small: impl FnMut(usize) -> SmallOctet,
) -> Octet {
    let (half, octet) = place();
    let (lines, mut sums) = (space.at(integer_shared_bytes(Task { rows: warp(), ..task })), [[0; 8]; PARTS]);
    for column in rolled(task.columns) {
        let a = wide(warp(), column, lane());
        if warp() == 0 {
            let stage =
                |part: usize, octet: usize, values| Dot::<1>::stage_vector(space, part * OCTETS + octet, values);
            stage_vector_parts(small(column), stage);
        }
        let diagonals = matrix_parts(a);
        (0..PARTS).for_each(|part| Dot::<1>::UNSIGNED.store(lines, part * WARP + lane(), diagonals[part]));
        sync_block();
        for part in 0..PARTS {
            let steps = OCTETS / 2 / STEP_OCTETS;
            let origin = part * WARP + octet + (1 - half) * OCTETS / 2;
            Dot::<1>::convolve(&mut sums[part], (lines, origin), (space, (2 * part + half) * steps), steps, |_, _| {});
        }
        sync_block();
    }
    let [upper, lower] = recombine(sums);
    let choose = |first: Octet, second: Octet| from_fn(|i| if half == 0 { first[i] } else { second[i] });
    let (own, received): (Octet, Octet) = (choose(upper, lower), opposite(choose(lower, upper)));
    from_fn(|i| own[i].wrapping_add(received[i]))
}
