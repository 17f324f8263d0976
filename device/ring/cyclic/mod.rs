//! Polynomials modulo x^n − 1, for an n known at compile time, in the registers of one warp.
//!
//! A tile is 256 coefficients, of which each lane holds an octet. Whatever lies beyond coefficient n − 1 is arbitrary.
//! The whole warp must make every call, and a workspace is free again when a call returns.

mod inverse;
#[cfg(any(not(target_arch = "nvptx64"), ptx_family = "ntru", ptx_module = "ees1171ep1", ptx_module = "probes"))]
pub mod methods;
mod product;
mod quotient;

use core::array::from_fn;
use core::marker::PhantomData;

pub use inverse::{conjugate_products, inverse_modulo_three, lift_inverse};
pub use product::{Bytes, Wide};
pub use quotient::{Denominator, SharedInversion};

use super::{STEP, STEP_OCTETS};
use crate::arch::{Shared, WARP, add_across_warp, lane, prefix_sum, shuffle, sync_warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Octet;

const TILE: usize = 8 * WARP;

/// Arrays have room for the longest polynomial. The tiles that a shorter one leaves unused take no registers.
const MAX_TILES: usize = 5;

/// The ring. n is an odd prime.
pub trait Length: Copy {
    /// Coefficients in a polynomial.
    const N: usize;

    /// Tiles in one.
    const TILES: usize = Self::N.div_ceil(TILE);
    /// Steps in one.
    const STEPS: usize = Self::N.div_ceil(STEP);
    /// The shared memory that a warp needs: three rows of bytes, each of whole tiles and a lead-in.
    const WORKSPACE_BYTES: usize = 3 * Self::TILES * TILE + (2 * Self::STEPS + 2) * STEP_OCTETS * 8;
}

/// The number, within the polynomial, of this lane's octet of a tile.
fn octet_of(tile: usize) -> usize {
    tile * WARP + lane()
}

fn by_tile<L: Length, T: Default>(mut make: impl FnMut(usize) -> T) -> [T; MAX_TILES] {
    const { assert!(L::TILES <= MAX_TILES) };
    from_fn(|tile| if tile < L::TILES { make(tile) } else { T::default() })
}

/// Coefficients of 32 bits, in two's complement.
#[derive(Clone, Copy)]
pub struct Polynomial<L>([Octet; MAX_TILES], PhantomData<L>);

impl<L: Length> Polynomial<L> {
    fn from_tiles(tile: impl FnMut(usize) -> Octet) -> Self {
        Self(by_tile::<L, _>(tile), PhantomData)
    }

    /// From each octet's number, which may lie beyond the polynomial.
    pub fn from_octets(octet: impl Fn(usize) -> Octet) -> Self {
        Self::from_tiles(|tile| octet(octet_of(tile)))
    }

    /// From n signed bytes in shared memory, padded to a whole octet.
    pub fn from_staged(bytes: Shared<u8>) -> Self {
        Self::from_octets(|octet| bytes.cast::<SmallOctet>().at(octet.min(L::N / 8)).load().values())
    }

    /// Writes the low byte of every coefficient to shared memory, in whole tiles.
    pub fn stage(self, bytes: Shared<u8>) {
        self.for_each_octet(|octet, values| bytes.cast().at(octet).store(SmallOctet::truncating(values)));
    }

    /// Visits each of this lane's octets, with its number.
    pub fn for_each_octet(self, mut visit: impl FnMut(usize, Octet)) {
        for tile in 0..L::TILES {
            visit(octet_of(tile), self.0[tile]);
        }
    }

    /// Changes each coefficient, given its index.
    pub fn map_indexed(self, change: impl Fn(usize, u32) -> u32) -> Self {
        Self::from_tiles(|tile| from_fn(|i| change(8 * octet_of(tile) + i, self.0[tile][i])))
    }

    /// Changes each coefficient.
    pub fn map(self, change: impl Fn(u32) -> u32) -> Self {
        self.map_indexed(|_, value| change(value))
    }

    /// Combines the coefficients of equal index.
    pub fn zip(self, other: Self, combine: impl Fn(u32, u32) -> u32) -> Self {
        Self::from_tiles(|tile| from_fn(|i| combine(self.0[tile][i], other.0[tile][i])))
    }

    /// With zeros from coefficient `end` on.
    pub fn below(self, end: usize) -> Self {
        self.map_indexed(|index, value| if index < end { value } else { 0 })
    }

    /// The wrapping sum of the coefficients.
    pub fn sum(self) -> u32 {
        add_across_warp(self.below(L::N).0.as_flattened().iter().fold(0, |sum, &value| sum.wrapping_add(value)))
    }

    /// One coefficient, in every lane.
    pub fn coefficient(self, index: usize) -> u32 {
        shuffle(self.0[index / TILE][index % 8], index % TILE / 8)
    }

    /// The remainder modulo Φ = 1 + x + … + x^(n − 1), whose last coefficient is zero.
    pub fn modulo_phi(self) -> Self {
        let last = self.coefficient(L::N - 1);
        self.map(|value| value.wrapping_sub(last))
    }

    /// The polynomial that is congruent to this one modulo (2^16, Φ), and whose coefficients sum to zero.
    pub fn balanced(self) -> Self {
        // The odd numbers modulo 2^16 form a group of exponent 2^14.
        let mean = self.sum().wrapping_mul(const { (L::N as u32).wrapping_pow((1 << 14) - 1) });
        self.map(|value| value.wrapping_sub(mean))
    }

    /// Times x, if the last coefficient is zero.
    pub fn times_x(self) -> Self {
        let received = by_tile::<L, _>(|tile| shuffle(self.0[tile][7], (lane() + WARP - 1) % WARP));
        Self::from_tiles(|tile| {
            let from_last_tile = if tile > 0 { received[tile - 1] } else { 0 };
            let carried = if lane() > 0 { received[tile] } else { from_last_tile };
            from_fn(|i| if i > 0 { self.0[tile][i - 1] } else { carried })
        })
    }

    /// In the place of each coefficient, the sum of those before it.
    pub fn prefix_sums(self) -> Self {
        let mut earlier_tiles = 0u32;
        Self::from_tiles(|tile| {
            let first = |count: usize| self.0[tile][..count].iter().fold(0u32, |sum, &value| sum.wrapping_add(value));
            let so_far = prefix_sum::<WARP>(first(8));
            let before = earlier_tiles.wrapping_add(so_far).wrapping_sub(first(8));
            earlier_tiles = earlier_tiles.wrapping_add(shuffle(so_far, WARP - 1));
            from_fn(|i| before.wrapping_add(first(i)))
        })
    }

    /// Coefficient i becomes the low byte of coefficient i · `stride` mod n. The stride is public, and below n.
    fn permuted(self, workspace: Shared<u8>, stride: u32) -> Self {
        let n = L::N as u32;
        self.stage(workspace);
        sync_warp();
        let permuted = Self::from_octets(|octet| {
            let mut source = 8 * octet as u32 * stride % n;
            from_fn(|_| {
                let value = workspace.at(source as usize).load();
                source = (source + stride).min((source + stride).wrapping_sub(n));
                value.into()
            })
        });
        sync_warp();
        permuted
    }
}

/// The residue of a value of magnitude below 2^26, as 0, 1 or 2.
pub fn modulo_three(value: u32) -> u32 {
    // The wrapping product is the fractional part of value / 3. A sixteenth keeps its error from crossing zero.
    value.wrapping_mul(0x5555_5556).wrapping_add(1 << 28) >> 30
}

/// The same residue, as −1, 0 or 1.
pub fn ternary(value: u32) -> u32 {
    modulo_three(value.wrapping_add(1)).wrapping_sub(1)
}
