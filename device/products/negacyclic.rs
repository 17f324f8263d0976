//! Products in Saber's ring, by the code of the KEMs' kernels, to which the ring is a constant.

use core::array::from_fn;
use core::cell::Cell;

use super::{Bound, Polynomials, Results, Verdict};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Kernel, Shared, Vector, WARP, block, lane, or_across_warp, strided, uniform_warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{Octet, from_halves, to_halves};
use crate::ring::module::Ring;

/// A matrix of wide polynomials times a vector of small ones, modulo x^256 + 1 and a power of two. Every polynomial is
/// aligned to 16 bytes. Its kernels check the factors themselves, so as to read them only once.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct NegacyclicProduct {
    /// The matrices.
    pub wide: Polynomials,
    /// The vectors.
    pub small: Polynomials,
    /// The length of a vector.
    pub inner: u32,
    /// Output.
    pub results: Results,
    /// The bound of the small factor.
    pub bound: Bound,
    /// The bit that stands for the wide factor.
    pub wide_verdict: Verdict,
    /// Records that are served in turn, and so share the cost of starting and of wiping.
    pub turns: u32,
}

impl NegacyclicProduct {
    /// The ring.
    pub const RING: Ring = Ring::Negacyclic(256);
    /// The most rows of a matrix.
    pub const MOST_ROWS: usize = 4;
    /// The most [`turns`](Self::turns).
    pub const MOST_TURNS: usize = 16;

    /// Has `serve` work on each record of turn-taker number `taker`, while the next one's `rows` are fetched.
    pub(super) fn take_turns(self, taker: usize, count: usize, rows: usize, serve: impl Fn(&Turn)) {
        let (first, vector_bytes) = (taker as u32 * self.turns, self.inner as usize * Self::RING.degree());
        let end = (count as u32).min(first + self.turns) as usize;
        let prefetch = |record: usize| {
            if record < end {
                self.wide.records.prefetch(record, rows * vector_bytes * size_of::<u16>());
                self.small.records.prefetch(record, vector_bytes);
            }
        };
        prefetch(first as usize);
        for record in strided(first as usize, end, 1) {
            prefetch(record + 1);
            serve(&Turn { product: self, record: record as u32, wide_bits: Cell::new(0), small_excess: Cell::new(0) });
        }
    }
}

/// A warp's reading and writing of one record.
pub(super) struct Turn {
    product: NegacyclicProduct,
    record: u32,
    /// Every bit that is set in a wide word that the lane has read.
    wide_bits: Cell<u32>,
    small_excess: Cell<u32>,
}

impl Turn {
    /// Numbers whose low halves are the coefficients.
    pub fn wide(&self, row: usize, k: usize, octet: usize) -> Octet {
        let polynomial = Polynomials { wide: true, ..self.product.wide }.get(self.record, row as u32, k as u32);
        let words = polynomial.address::<Vector>(0).at(octet).load();
        self.wide_bits.set(words.into_iter().fold(self.wide_bits.get(), |bits, word| bits | word));
        from_fn(|i| words[i / 2] >> (16 * (i % 2)))
    }

    pub fn small(&self, k: usize) -> SmallOctet {
        let polynomial = Polynomials { wide: false, ..self.product.small }.get(self.record, 0, k as u32);
        let octet = polynomial.address::<SmallOctet>(0).at(lane()).load();
        self.small_excess.set(self.small_excess.get() | octet.excess(self.product.bound.most));
        octet
    }

    fn residue_bits(&self) -> u32 {
        (self.product.results.modulus.get() - 1) * 0x1_0001
    }

    /// Writes the lane's octet of one row, with its addends.
    pub fn write(&self, row: usize, sums: Octet) {
        let Results { products, addends, .. } = self.product.results;
        let polynomial = addends.get(self.record, row as u32, 0);
        let addend = match addends {
            Polynomials { length: 0, .. } => [0; 8],
            Polynomials { wide: true, .. } => from_halves(polynomial.address::<Vector>(0).at(lane()).load()),
            _ => polynomial.address::<SmallOctet>(0).at(lane()).load().values(),
        };
        let words = to_halves(from_fn(|i| sums[i].wrapping_add(addend[i]))).map(|word| word & self.residue_bits());
        Polynomials { wide: true, ..products }.get(self.record, row as u32, 0).address(0).at(lane()).store(words);
    }

    /// Gives `store` the place of the record's verdict, and the verdict on what the warp has read, which is public.
    pub fn report(&self, store: impl FnOnce(Global<u8>, u8)) {
        let NegacyclicProduct { bound, wide_verdict, .. } = self.product;
        let bit = |verdict: Verdict, excess: u32| Mask::nonzero(excess).select(verdict as u32, 0);
        let wide = bit(wide_verdict, self.wide_bits.get() & !self.residue_bits());
        let verdict = or_across_warp(wide | bit(bound.verdict, self.small_excess.get()));
        if lane() == 0 {
            store(bound.verdicts.at(self.record as usize), verdict as u8);
        }
    }
}

/// A [`NegacyclicProduct`] of `ROWS` rows by the fused method, with a warp for each record.
///
/// If `LONE`, it is of single polynomials and has no addends. That product is so short that the code for those counts.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Negacyclic<const ROWS: usize, const LONE: bool = false>(pub NegacyclicProduct);

const WARPS: usize = 4;

impl<const ROWS: usize, const LONE: bool> Kernel for Negacyclic<ROWS, LONE> {
    const THREADS: usize = WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = WARPS * NegacyclicProduct::MOST_TURNS;
    const SHARED_BYTES: usize = WARPS * NegacyclicProduct::RING.workspace_bytes(ROWS);
    const REGISTERS: usize = if LONE { 64 } else { [72, 104, 128, 168][ROWS - 1] };

    fn records_per_block(&self) -> usize {
        WARPS * self.0.turns as usize
    }

    fn run(self, count: usize) {
        let (Self(mut product), warp) = (self, uniform_warp());
        if LONE {
            (product.inner, product.results.addends.length) = (1, 0);
        }
        product.take_turns(block() * WARPS + warp, count, ROWS, |turn| {
            let sums = NegacyclicProduct::RING.multiply(
                Shared::base().at(warp * (Self::SHARED_BYTES / WARPS)),
                (ROWS, product.inner as usize),
                |row, k, octet| turn.wide(row, k, octet),
                |k| turn.small(k),
            );
            (0..ROWS).for_each(|row| turn.write(row, sums[row]));
            turn.report(|at, verdict| at.store(verdict));
        });
    }
}
