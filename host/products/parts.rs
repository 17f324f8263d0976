//! One band of a product, split into parts and cut into digits that keep every sum exact.

use std::ops::RangeInclusive;

use tensorkem_device::arch::Precision;
use tensorkem_device::math::modular::{Divisor, Modulus, Radices};
use tensorkem_device::products::packed::{Lines, PackLines, Recombination, SplitProduct, Weights};
use tensorkem_device::products::{Band, Bound, Limbs};

use super::splits::{self, Split};
use super::{Work, digits};
use crate::runtime::Global;

#[derive(Clone, Copy)]
pub struct Parts {
    /// With only the band's coefficients as its results.
    pub work: Work,
    pub split: &'static Split,
    pub band: Band,
    /// What the generators and the vectors are checked against.
    bounds: [Bound; 2],
    /// The coefficients in a block of the vectors, and in a part of the results.
    block: usize,
    rows: usize,
    /// How many of each of those are multiplied.
    pub terms: usize,
    pub summed: usize,
}

impl Parts {
    pub fn new(work: Work, split: &'static Split, band: Band, bounds: [Bound; 2]) -> Self {
        let block = work.ring.n().div_ceil(split.ways());
        let rows = if split.ways() == 1 { band.rows as usize } else { block.min(band.rows as usize) };
        let results = work.results.map(|polynomials| polynomials.part(band.first_row, band.rows));
        Self { work: Work { results, ..work }, split, band, bounds, block, rows, terms: block, summed: rows }
    }

    /// For plain matrices: each line of a factor is one polynomial, and so is each column of the results.
    pub fn of_matrices(work: Work, bounds: [Bound; 2]) -> Self {
        let (terms, rows, mut work) = (work.inner, work.generators.lines, work.with_lines_as_polynomials());
        work.results = work.results.map(|results| results.transposed().rows_as_polynomials(rows).transposed());
        work.generators.lines = 1;
        Self {
            work,
            split: &splits::WHOLE,
            band: Band::identity(terms),
            bounds,
            block: terms,
            rows,
            terms,
            summed: rows,
        }
    }

    pub fn for_wmma(self, precision: Precision) -> SplitProduct {
        self.with_limbs(digits::for_wmma(self.ranges(), self.q(), self.work.inner * self.block, precision))
    }

    /// The launch that writes the generators' lines to `target`.
    pub fn packer(self, precision: Precision, target: Global<u8>) -> PackLines {
        let lines = self.for_wmma(precision).generators;
        let rows = if self.work.ring.n() == 1 { self.rows } else { self.work.generators.lines };
        let octets = ((lines.kept[1] - lines.kept[0]) as usize).div_ceil(8);
        PackLines { lines, precision, units: Radices::new([rows, self.work.inner, self.split.parts(), octets]), target }
    }

    pub fn for_integer_units(self) -> SplitProduct {
        let [_, vectors] = self.ranges();
        self.with_limbs([Limbs::new(self.q(), 1, 16), digits::for_integer_units(vectors, self.q())])
    }

    /// The modulus of the parts.
    fn q(self) -> u32 {
        self.work.ring.q() * self.split.excess(self.work.ring.q())
    }

    /// The values of the generators' and of the vectors' lines, before they are cut into digits.
    fn ranges(self) -> [RangeInclusive<i32>; 2] {
        let Self { work, split, band, .. } = self;
        [
            digits::range(work.generators.bound, splits::growth(split.matrix) * band.count, self.q()),
            digits::range(work.vectors.bound, splits::growth(split.vector), self.q()),
        ]
    }

    fn with_limbs(self, limbs: [Limbs; 2]) -> SplitProduct {
        let Self { work, split, band, bounds, block, rows, terms, .. } = self;
        let (q, modulus) = (work.ring.q(), Modulus::new(self.q()));
        let vectors = Lines {
            source: work.vectors.polynomials,
            band: Band::identity(block),
            origin: 0,
            block: block as u32,
            weights: Weights::new(split.vector),
            kept: [0, terms as i32],
            modulus,
            limbs: limbs[1],
            bound: bounds[1],
        };
        let diagonals = [-(block.next_multiple_of(8) as i32), rows as i32];
        let generators = Lines {
            source: work.generators.polynomials,
            band,
            origin: -(((split.ways() - 1) * block) as i32),
            weights: Weights::new(split.matrix),
            // With nothing to reduce or to split, the diagonals are the coefficients themselves.
            kept: if (band.count, split.ways()) == (1, 1) { [0, block as i32] } else { diagonals },
            limbs: limbs[0],
            bound: bounds[0],
            ..vectors
        };
        let recombination = Recombination {
            limbs,
            parts: split.parts() as u32,
            weights: Weights::new(split.result),
            modulus,
            factor: split.inverse(q),
            excess: Divisor::new(split.excess(q) as usize),
        };
        SplitProduct {
            generators,
            vectors,
            inner: work.inner as u32,
            rows: rows as u32,
            recombination,
            results: work.results,
        }
    }
}
