//! Cyclic products by the two methods that Lee et al. compare, modulo a power of two up to 2^11.
//!
//! The first warps of a block each bring a pair of factors in their registers, and all its warps multiply them.

use core::array::from_fn;

use super::{Length, MAX_TILES, Polynomial, TILE, by_tile, octet_of};
use crate::arch::constant_time::Mask;
use crate::arch::{self, Precision, Shared, Tile, TileSums, Vector, WARP, lane, rolled, strided, sync_block, warp};
use crate::codec::packing::{Octet, from_halves, sign_extend, to_halves};
use crate::ring::STEP_OCTETS;
use crate::ring::dot::{Dot, to_fp16};
use crate::ring::toeplitz::{Toeplitz, row_stride};

/// Warps in a block.
pub const WARPS: usize = 8;

/// The bits of the modulus.
pub const BITS: usize = 11;

/// A way to multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Method {
    /// 32-bit multiplications.
    Schoolbook,
    /// The first factor as a whole matrix in FP16, times the second factors of all the pairs that share it.
    TensorCrypto,
}

/// The pairs of factors that one block multiplies.
#[derive(Clone, Copy)]
pub struct Pairs {
    /// Their number.
    pub count: usize,
    /// Whether they have the same first factor.
    pub share_first: bool,
}

impl Method {
    /// The shared memory that a block needs.
    pub const fn shared_bytes<L: Length>(self) -> usize {
        match self {
            Self::Schoolbook => WARPS * 4 * L::TILES * WARP * size_of::<Vector>(),
            Self::TensorCrypto => LINE_AT + 2 * L::TILES * TILE * HALF.bytes(),
        }
    }

    /// The product of this warp's factors, centred modulo 2^[`BITS`]. A warp beyond the `pairs` may bring any factors,
    /// and gets any result.
    ///
    /// The whole block must call it. It uses the start of shared memory, which is free again on return.
    pub fn multiply<L: Length>(self, pairs: Pairs, first: Polynomial<L>, second: Polynomial<L>) -> Polynomial<L> {
        let [first, second] =
            [first, second.below(L::N)].map(|factor| by_tile::<L, _>(|tile| to_halves(factor.0[tile])));
        sync_block();
        let product = match self {
            Self::Schoolbook => schoolbook::<L>(pairs.count, first, second),
            Self::TensorCrypto => tensor_crypto::<L>(pairs, first, second),
        };
        sync_block();
        Polynomial::from_tiles(|tile| centred(product[tile]))
    }
}

/// A lane's octet of each tile, in 16 bits.
type Halves = [Vector; MAX_TILES];

fn centred(halves: Vector) -> Octet {
    from_halves(halves).map(|value| sign_extend(value, BITS))
}

/// Calls `store(d, value)` for this lane's share of the diagonals of a polynomial's matrix. With T coefficients in whole
/// tiles, d runs from 0 to 2T, and diagonal zero is number T. Those more than n from there meet only zeros.
fn for_each_diagonal<L: Length>(polynomial: Halves, store: impl Fn(usize, u16)) {
    let padded = L::TILES * TILE;
    for tile in 0..L::TILES {
        for i in 0..8 {
            let (index, value) = (8 * octet_of(tile) + i, from_halves(polynomial[tile])[i] as u16);
            store(padded + index, value);
            store(if tile + 1 < L::TILES || index < L::N { padded + index - L::N } else { index - L::N }, value);
        }
    }
}

fn schoolbook<L: Length>(pairs: usize, first: Halves, second: Halves) -> Halves {
    let octets = L::TILES * WARP;
    // Each pair has its diagonals, its vector and its product.
    let spaces = |pair: usize| [0, 2, 3].map(|at| Shared::<Vector>::base().at((4 * pair + at) * octets));
    let [diagonals, vector, product] = spaces(warp());
    if warp() < pairs {
        for_each_diagonal::<L>(first, |index, value| diagonals.cast().at(index).store(value));
        (0..L::TILES).for_each(|tile| Dot::<1>::stage_vector(vector.cast(), octet_of(tile), from_halves(second[tile])));
    }
    sync_block();
    for unit in strided(warp(), pairs * L::TILES, WARPS) {
        let (pair, tile) = (unit as u32 / L::TILES as u32, unit as u32 % L::TILES as u32);
        let ([diagonals, vector, product], octet, mut sums) = (spaces(pair as usize), octet_of(tile as usize), [0; 8]);
        let origin = octet + octets - L::STEPS * STEP_OCTETS;
        Dot::<1>::convolve(&mut sums, (diagonals.cast(), origin), (vector.cast(), 0), L::STEPS, |_, _| {});
        product.at(octet).store(to_halves(sums));
    }
    sync_block();
    by_tile::<L, _>(|tile| if warp() < pairs { product.at(octet_of(tile)).load() } else { [0; 4] })
}

const HALF: Precision = Precision::Half;

/// Each second factor goes in as two limbs, so eight of them fill a tile. A sum of 256 terms then stays within 2^23.
const LIMB_BITS: usize = 6;

/// The matrix is laid out 256 × 256 at a time. Its rows are followed by the limbs, their sums and its diagonals.
const ROW_LENGTH: usize = 2 * TILE - arch::TILE;
const LIMB_STRIDE: usize = row_stride(HALF, TILE);
const SUM_STRIDE: usize = TILE + 8;
const LIMBS_AT: usize = Toeplitz::bytes(HALF, ROW_LENGTH);
const SUMS_AT: usize = LIMBS_AT + 2 * WARPS * LIMB_STRIDE;
const LINE_AT: usize = SUMS_AT + 2 * WARPS * SUM_STRIDE * size_of::<u32>();

fn tensor_crypto<L: Length>(pairs: Pairs, first: Halves, second: Halves) -> Halves {
    let (line, padded) = (Shared::<u8>::base().at(LINE_AT).cast::<u16>(), L::TILES * TILE);
    let mut product = Halves::default();
    for owner in rolled(if pairs.share_first { 1 } else { pairs.count }) {
        if warp() == owner {
            let converted = by_tile::<L, _>(|tile| to_fp16(centred(first[tile])));
            for_each_diagonal::<L>(converted, |index, value| line.at(2 * padded - 1 - index).store(value));
        }
        sync_block();
        for down in rolled(L::TILES) {
            let mut sums: Octet = [0; 8];
            for across in rolled(L::TILES) {
                let vector = (1..L::TILES).fold(second[0], |others, tile| choose(tile == across, second[tile], others));
                let terms = TILE.min(L::N - across * TILE);
                let more = multiply_square(line.at(padded + across * TILE - (down + 1) * TILE), vector, terms);
                sums = from_fn(|i| sums[i].wrapping_add(more[i]));
            }
            let (sums, is_own) = (to_halves(sums), pairs.share_first || warp() == owner);
            product = by_tile::<L, _>(|tile| choose(is_own && tile == down, sums, product[tile]));
        }
    }
    product
}

/// By a mask. The compiler would turn a plain choice among tiles into an index, and so put them in local memory.
fn choose(condition: bool, if_true: Vector, if_false: Vector) -> Vector {
    let mask = Mask::nonzero(condition.into());
    from_fn(|i| mask.select(if_true[i], if_false[i]))
}

/// This lane's octet of a 256 × 256 Toeplitz matrix times the first `terms` of its warp's vector. `diagonals` has those from
/// 255 down to −256.
fn multiply_square(diagonals: Shared<u16>, vector: Vector, terms: usize) -> Octet {
    let (toeplitz, limbs) = (Toeplitz::new(HALF, Shared::base(), ROW_LENGTH), Shared::<u8>::base().at(LIMBS_AT));
    let values = from_halves(vector);
    let low = values.map(|value| sign_extend(value, LIMB_BITS));
    let high = from_fn(|i| sign_extend(values[i].wrapping_sub(low[i]) >> LIMB_BITS, BITS - LIMB_BITS));
    for (limb, digits) in [low, high].into_iter().enumerate() {
        limbs.at((2 * warp() + limb) * LIMB_STRIDE).cast().at(lane()).store(to_fp16(digits));
    }
    toeplitz.with_line(diagonals.cast()).fill_rows(WARPS * WARP);
    sync_block();

    // The warp has two tiles of rows. At each step, the lower one needs the tile that the upper one had before.
    let matrix = |step: usize| Tile::load(HALF, toeplitz.tile(2 * (WARPS - 1 - warp()) + step), toeplitz.stride());
    let (mut lower, mut sums) = (matrix(0), [TileSums::default(); 2]);
    for step in strided(0, terms.div_ceil(arch::TILE), 1) {
        let (upper, vectors) =
            (matrix(step + 1), Tile::load(HALF, limbs.at(step * arch::TILE * HALF.bytes()), LIMB_STRIDE));
        sums[0].add_product(HALF, vectors, upper);
        sums[1].add_product(HALF, vectors, lower);
        lower = upper;
    }
    let staged = Shared::<u8>::base().at(SUMS_AT).cast::<u32>();
    for tile in 0..2 {
        let at = staged.at((2 * warp() + tile) * arch::TILE);
        TileSums::store_in_place_of_sums(HALF, sums[tile].integers(HALF), at, SUM_STRIDE);
    }
    sync_block();
    let [low, high] =
        [0, 1].map(|limb| staged.at((2 * warp() + limb) * SUM_STRIDE).cast::<Octet>().at(lane()).load_octet());
    from_fn(|i| low[i].wrapping_add(high[i] << LIMB_BITS))
}
