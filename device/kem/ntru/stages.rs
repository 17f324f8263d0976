//! Running a kernel around products that other kernels compute, as [`unfused`](crate::kem::unfused) does for one.
//!
//! A kernel of k products runs k + 1 times. Each run loads the products that are done, stores the factors of the next,
//! and stops there.

use super::Params;
use crate::arch::{Kernel, Records, warp_workspace};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{from_halves, low_bits, to_halves};
use crate::codec::unaligned::Unaligned;
use crate::kem::unfused::Fused;
use crate::ring::cyclic::{Length, Polynomial};

/// The kinds of a product's two factors, of which one comes from the key. A wide factor is modulo q. So is the product,
/// unless both factors are ternary: then it is modulo 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factors {
    /// The key's factor is wide and the other is ternary: r · h.
    WideKey,
    /// The key's factor is ternary and the other is wide: c · f.
    TernaryKey,
    /// Both are ternary: a · f₃.
    BothTernary,
    /// Both are wide: (c − Lift(m)) · h⁻¹.
    BothWide,
}

impl Factors {
    /// Whether the key's factor is wide, and whether the other is.
    pub fn are_wide(self) -> [bool; 2] {
        [Self::WideKey, Self::TernaryKey].map(|alone| self == alone || self == Self::BothWide)
    }
}

/// A kernel in which each record's warp computes a series of products.
pub trait Staged: Kernel {
    /// The parameter set.
    type Set: Params;
    /// The products, in order.
    const PRODUCTS: &[Factors];

    /// [`Kernel::run`], with `multiplier` for the products. `None` if it stopped short.
    fn run_with(self, count: usize, multiplier: impl Multiplier) -> Option<()>;
}

/// How a [`Staged`] kernel gets its products: [`Fused`] or through [`StageBuffers`].
pub trait Multiplier: Copy {
    /// Numbers congruent to product number `index`, or `None` if the kernel is to stop here.
    fn multiply<K: Staged>(
        self,
        index: usize,
        record: usize,
        key: Polynomial<K::Set>,
        other: Polynomial<K::Set>,
    ) -> Option<Polynomial<K::Set>>;
}

impl Multiplier for Fused {
    fn multiply<K: Staged>(
        self,
        index: usize,
        _record: usize,
        key: Polynomial<K::Set>,
        other: Polynomial<K::Set>,
    ) -> Option<Polynomial<K::Set>> {
        let workspace = warp_workspace::<K>();
        Some(match K::PRODUCTS[index] {
            Factors::WideKey => key.wide().times(other.bytes(), workspace),
            Factors::TernaryKey => other.wide().times(key.bytes(), workspace),
            // One factor must be unsigned.
            Factors::BothTernary => other.map(|value| value.wrapping_add(3)).bytes().times(key.bytes(), workspace),
            Factors::BothWide => key.wide().times_wide(other, workspace),
        })
    }
}

/// Device memory for the factors and the products between the runs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct StageBuffers {
    /// The key's factor and the other, in 16 bits or in signed bytes. If all the records share a factor, only the
    /// first record stores it.
    pub factors: [Records; 2],
    /// Every product, in 16 bits.
    pub products: Records,
    /// The number of products that are done.
    pub done: u32,
}

impl StageBuffers {
    /// The length of each polynomial in the buffers.
    pub const fn polynomial_bytes<L: Length>() -> usize {
        L::N.next_multiple_of(8) * size_of::<u16>()
    }
}

impl Multiplier for StageBuffers {
    fn multiply<K: Staged>(
        self,
        index: usize,
        record: usize,
        key: Polynomial<K::Set>,
        other: Polynomial<K::Set>,
    ) -> Option<Polynomial<K::Set>> {
        let bytes = Self::polynomial_bytes::<K::Set>();
        if index < self.done as usize {
            let product = Unaligned::new(self.products.field(index * bytes).get(record), bytes);
            return Some(Polynomial::from_octets(|octet| from_halves(product.words(16 * octet))));
        }
        for side in 0..2 {
            let (records, is_wide) = (self.factors[side], K::PRODUCTS[index].are_wide()[side]);
            [key, other][side].for_each_octet(|octet, values| match is_wide {
                _ if 8 * octet >= K::Set::N || (record > 0 && records.is_repeated()) => {}
                true => records.get(record).at(octet).store(to_halves(values.map(|c| c & low_bits(K::Set::Q_BITS)))),
                false => records.get(record).at(octet).store(SmallOctet::truncating(values)),
            });
        }
        None
    }
}

/// One of the runs of `K`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stage<K>(pub K, pub StageBuffers);

impl<K: Staged> Kernel for Stage<K> {
    const THREADS: usize = K::THREADS;
    const RECORDS_PER_BLOCK: usize = K::RECORDS_PER_BLOCK;
    const SHARED_BYTES: usize = K::SHARED_BYTES;

    fn run(self, count: usize) {
        self.0.run_with(count, self.1);
    }
}
