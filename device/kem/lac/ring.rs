//! Polynomials modulo x^n + 1 and 251 on the tensor cores. A lane holds its own octet of each block of 256 coefficients.

use core::array::from_fn;

use super::{Params, Q};
use crate::arch::{FragmentA, FragmentB, FragmentCoordinates, Global, Shared, Vector, WARP, lane, rolled, sync_warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{EACH_BYTE, Octet, Packed, limb_of_halves};
use crate::math::modular::Modulus;
use crate::ring::each::{add_step, hankel, join_limbs};
use crate::ring::{STEP, STEP_OCTETS, StepSums, TILES, step_coefficient};

pub const MODULUS: Modulus = Modulus::new(Q);

const MAX_BLOCKS: usize = 4;

/// A lane's octet of each block.
pub type Blocks = [Octet; MAX_BLOCKS];

pub const fn blocks<S: Params>() -> usize {
    S::N / (8 * WARP)
}

/// The shared memory of [`multiply`]: both factors, each beside its negative.
pub const fn workspace_bytes<S: Params>() -> usize {
    2 * S::N / 8 * (size_of::<SmallOctet>() + size_of::<FragmentA<u8>>())
}

/// This lane's octet of one block of a polynomial of bytes.
pub fn coefficients(polynomial: Global<u8>, block: usize) -> Octet {
    Packed::load(polynomial.cast(), 8, block * WARP + lane()).values()
}

/// Whether any byte of `polynomial` that this lane holds is above q.
pub fn is_unreduced<S: Params>(polynomial: Global<u8>) -> bool {
    (0..blocks::<S>()).fold(0, |largest, block| coefficients(polynomial, block).into_iter().fold(largest, u32::max)) > Q
}

/// The small polynomial with these `positions`, in two's complement. Terms at one position add up. The whole warp must call it.
///
/// Storing each term at its position would make an address depend on a secret. So the polynomial is laid out in rows of
/// 32 coefficients, and computed as the product of two matrices: one marks each term's row, and the other its column.
pub fn scatter<S: Params>(positions: Global<u8>) -> Blocks {
    // A mark is 0x80, which is −128 in the signed operand and 128 in the unsigned one. So each term counts as −2^14.
    let marks = |bytes: [u32; 2], wanted: usize| {
        bytes.map(|word| (0x80 * EACH_BYTE - (word ^ (wanted as u32 * EACH_BYTE))) & (0x80 * EACH_BYTE))
    };
    let (own, mut sums) = (FragmentCoordinates::own(), [StepSums::default(); MAX_BLOCKS / 2]);
    for sign in rolled(2) {
        sums.as_flattened_mut().iter_mut().for_each(|sums| sums.update(u32::wrapping_neg));
        for step in 0..S::WEIGHT / STEP {
            let octet = sign * S::WEIGHT / 8 + step * STEP_OCTETS + FragmentCoordinates::own().offset(1);
            let words: Vector = positions.cast().at(octet).load();
            let [columns, rows] = [0, 5].map(|shift| {
                [0, 2].map(|i| limb_of_halves([words[i] >> shift, words[i + 1] >> shift], 0) & (31 * EACH_BYTE))
            });
            for pair in 0..blocks::<S>() / 2 {
                let in_rows =
                    FragmentA::<i8>::new(marks(rows, 16 * pair + own.row()), marks(rows, 16 * pair + 8 + own.row()));
                for tile in 0..TILES {
                    sums[pair][tile].add_product(
                        in_rows,
                        FragmentB::<u8>::new(marks(columns, step_coefficient(tile, own.b_column()))),
                    );
                }
            }
        }
    }
    from_fn(|block| from_fn(|i| (sums[block / 2][i / 2].get(block % 2, i % 2) as i32 >> 14) as u32))
}

/// Two polynomials of bytes, each times `small`, whose coefficients lie in −127..=127. The sums are not reduced.
/// The whole warp must call it, and the workspace is free again on return.
///
/// The two take the place of the two limbs in [`add_step`], so the second costs nothing.
pub fn multiply<S: Params>(workspace: Shared<u8>, wide: [Global<u8>; 2], small: Blocks) -> [Blocks; 2] {
    let (octets, steps) = (S::N / 8, S::N / STEP);
    let staged_small = workspace.cast::<SmallOctet>();
    let staged_wide = |block: usize| staged_small.at(2 * octets).cast::<FragmentA<u8>>().at(block * WARP + lane());
    for block in 0..blocks::<S>() {
        let (own, [first, second]) =
            (staged_small.at(block * WARP + lane()), wide.map(|polynomial| coefficients(polynomial, block)));
        own.store(SmallOctet::truncating(small[block].map(u32::wrapping_neg)));
        own.at(octets).store(SmallOctet::truncating(small[block]));
        let both: Octet = from_fn(|i| first[i] | second[i] << 8);
        staged_wide(block).store(hankel(both));
        // A byte above q borrows from its neighbour. It comes only in a key that is refused or a ciphertext that is rejected.
        staged_wide(block).at(octets).store(hankel(both.map(|pair| (Q << 8 | Q).wrapping_sub(pair))));
    }
    sync_warp();
    let mut sums = [StepSums::default(); MAX_BLOCKS];
    for iteration in rolled(steps / UNROLLED) {
        for step in (0..UNROLLED).map(|step| iteration * UNROLLED + step) {
            let small = staged_small.at(STEP_OCTETS * (steps - 1 - step));
            add_step(&mut sums[..blocks::<S>()], |block| staged_wide(block).at(STEP_OCTETS * step).load(), small);
        }
    }
    sync_warp();
    [sums.map(|sums| join_limbs(sums, |first, _| first)), sums.map(|sums| join_limbs(sums, |_, second| second))]
}

/// Steps in one iteration of the loop, which lets the loads of one overlap the products of another.
const UNROLLED: usize = 4;

/// Stages `product` + e modulo q, where e is the small polynomial with these `positions`. The whole warp must call it.
pub fn add_error_and_stage<S: Params>(staged: Shared<u8>, product: Blocks, positions: Global<u8>) {
    let e = scatter::<S>(positions);
    for block in 0..blocks::<S>() {
        let residues = from_fn(|i| MODULUS.reduce_signed(product[block][i].wrapping_add(e[block][i])));
        staged.cast().at(block * WARP + lane()).store(SmallOctet::truncating(residues));
    }
}
