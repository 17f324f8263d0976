//! One factor of a stored product, on its way from polynomials to tiles.

use std::ops::{Range, RangeInclusive};

use tensorkem_device::arch::TILE;
use tensorkem_device::math::modular::{Divisor, Modulus, Radices};
use tensorkem_device::products::stored::{Arrange, Format, Matrices, Split, Weights};
use tensorkem_device::products::{Band, Limbs, Polynomials};

use super::splits::{self, Table};
use super::{Factor, digits};
use crate::runtime::{CommandList, Global, Records};

/// The lines that [`Split`] makes of a factor. The fields are explained there.
#[derive(Clone)]
pub struct Lines {
    pub factor: Factor,
    pub inner: usize,
    pub band: Band,
    pub weights: Table,
    pub block: usize,
    pub origin: i32,
    pub kept: Range<usize>,
    pub length: usize,
    pub q: u32,
    pub limbs: Limbs,
    pub format: Format,
    pub stacked: bool,
    /// Whether one record's lines serve them all.
    pub shared: bool,
}

/// The `count` rows of `terms` elements that [`Arrange`] makes of a line. The fields are explained there.
pub struct Rows {
    pub count: usize,
    pub terms: usize,
    pub origin: usize,
    pub skip: usize,
    pub direction: i32,
}

impl Lines {
    /// The values of the elements, before they are cut into digits.
    pub fn range(&self) -> RangeInclusive<i32> {
        digits::range(self.factor.bound, splits::growth(self.weights) * self.band.count, self.q)
    }

    /// Diagonals from −`before` to just below `after`.
    pub fn diagonals(&self, before: usize, after: usize) -> Self {
        Self { kept: 0..before + after, ..self.padded(before, before + after) }
    }

    /// With `before` zeros first, and zeros last up to `length`.
    pub fn padded(&self, before: usize, length: usize) -> Self {
        let (origin, kept) = (self.origin - before as i32, before..before + self.block);
        Self { origin, kept, length: length.next_multiple_of(TILE), ..self.clone() }
    }

    /// The number of matrices for `records` records.
    pub fn matrices(&self, records: usize) -> usize {
        self.weights.len() * if self.stacked { 1 } else { records }
    }

    /// The lines down each of those.
    pub fn rows(&self, records: usize) -> usize {
        self.factor.lines * self.limbs.count as usize * if self.stacked { records } else { 1 }
    }

    /// How many of a chunk's `records` get lines of their own.
    fn distinct(&self, records: usize) -> usize {
        if self.shared { 1 } else { records }
    }

    /// Space for matrices in which each line takes `height` rows of `length`.
    fn reserve(&self, commands: &mut CommandList, height: usize, length: usize, tiled: bool) -> Matrices {
        let shaped = |records: usize, first: Global<u8>| {
            let (rows, across) = (self.rows(self.distinct(records)) * height, self.inner * length / TILE);
            Matrices { first, format: self.format, rows: rows as u32, across: across as u32, tiled }
        };
        let largest = shaped(commands.capacity(), Global::new(0));
        let first = commands.secret_space(self.matrices(self.distinct(commands.capacity())) * largest.bytes());
        shaped(commands.count(), first)
    }

    /// Writes the lines, as the rows of tiles or else end to end.
    pub fn write(&self, commands: &mut CommandList, tiled: bool) -> Matrices {
        let target = self.reserve(commands, 1, self.length, tiled);
        let units = Radices::new([self.weights.len(), self.factor.lines, self.inner, self.length / 8]);
        let kernel = Split {
            source: self.factor.polynomials,
            band: self.band,
            origin: self.origin,
            block: self.block as u32,
            weights: Weights::new(self.weights),
            kept: [self.kept.start as u32, self.kept.end as u32],
            length: self.length as u32,
            modulus: Modulus::new(self.q),
            limbs: self.limbs,
            stacked: self.stacked,
            units,
            target,
        };
        commands.launch_over(self.distinct(commands.count()) * units.units(), kernel);
        target
    }

    /// Writes the lines, and gives each part's as polynomials.
    pub fn write_polynomials(&self, commands: &mut CommandList) -> Vec<Polynomials> {
        let (lines, parts) = (self.write(commands, false), self.weights.len());
        let records = Records::new(lines.first, if self.shared { 0 } else { parts * lines.bytes() });
        (0..parts)
            .map(|part| Polynomials::new(records.field(part * lines.bytes()), self.inner, self.length, true))
            .collect()
    }

    /// Writes the lines, and makes each into `rows` of tiles.
    pub fn arrange(&self, commands: &mut CommandList, rows: Rows) -> Matrices {
        let (lines, target) = (self.write(commands, false), self.reserve(commands, rows.count, rows.terms, true));
        let units = Radices::new([(target.down() as usize).max(1), self.inner, rows.terms / TILE]);
        let kernel = Arrange {
            lines,
            length: self.length as u32,
            origin: rows.origin as u32,
            skip: rows.skip as u32,
            direction: rows.direction,
            rows: Divisor::new(rows.count),
            units,
            target,
        };
        commands.launch_over(self.matrices(self.distinct(commands.count())) * units.units(), kernel);
        target
    }
}
