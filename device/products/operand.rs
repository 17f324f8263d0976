//! Polynomials in device memory, of any length and at any address.

use core::array::from_fn;

use crate::arch::{Global, Records, Vector, funnel_right};
use crate::modular::Modulus;
use crate::packing::{Octet, from_halves};

/// A matrix of polynomials in each record. Strides are in coefficients.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Polynomials {
    /// Each record's first coefficient.
    pub records: Records,
    /// From one row to the next, and from one column to the next.
    pub strides: [u32; 2],
    /// From one coefficient to the next.
    pub step: u32,
    /// Coefficients in a polynomial.
    pub length: u32,
    /// Whether a coefficient is a `u16`, or else an `i8`.
    pub wide: bool,
}

impl Polynomials {
    /// Records of `columns` polynomials a row, end to end.
    pub fn new(records: Records, columns: usize, length: usize, wide: bool) -> Self {
        Self { records, strides: [(columns * length) as u32, length as u32], step: 1, length: length as u32, wide }
    }

    /// With rows and columns exchanged.
    pub fn transposed(self) -> Self {
        Self { strides: [self.strides[1], self.strides[0]], ..self }
    }

    /// For polynomials of one coefficient: each row of `columns` of them as one polynomial.
    pub fn rows_as_polynomials(self, columns: usize) -> Self {
        Self { step: self.strides[1], length: self.length * columns as u32, ..self }
    }

    /// Up to `length` coefficients of each polynomial, from `first` on.
    pub fn part(self, first: u32, length: u32) -> Self {
        let records = self.records.field(((first * self.step) as usize) << usize::from(self.wide));
        Self { records, length: length.min(self.length.saturating_sub(first)), ..self }
    }

    pub(super) fn get(self, record: u32, row: u32, column: u32) -> Polynomial {
        let offset = (row * self.strides[0] + column * self.strides[1]) << u32::from(self.wide);
        Polynomial {
            first: self.records.get::<u8>(record as usize).at(offset as usize),
            step_bytes: self.step << u32::from(self.wide),
            length: self.length,
            wide: self.wide,
        }
    }
}

/// One polynomial. It reads as zero outside its length, and its coefficients come in two's complement.
#[derive(Clone, Copy)]
pub(super) struct Polynomial {
    first: Global<u8>,
    step_bytes: u32,
    length: u32,
    wide: bool,
}

impl Polynomial {
    pub fn address<T>(self, index: u32) -> Global<T> {
        self.first.at(index as usize * self.step_bytes as usize).cast()
    }

    /// Has the warp start to fetch it. Its coefficients must be consecutive.
    pub fn prefetch(self) {
        self.first.prefetch((self.length * self.step_bytes) as usize);
    }

    pub fn coefficient(self, index: i32) -> u32 {
        let (index, inside) = (index as u32, (index as u32) < self.length);
        let wide = if inside && self.wide { self.address::<u16>(index).load().into() } else { 0 };
        if inside && !self.wide { self.address::<u8>(index).load() as i8 as u32 } else { wide }
    }

    /// Eight coefficients from `first` on, with as few loads as their address allows.
    pub fn octet(self, first: i32) -> Octet {
        let (end, length) = (first + 8, self.length as i32);
        if end <= 0 || first >= length {
            return [0; 8];
        }
        let (start, bytes) = (self.address::<u8>(first.max(0) as u32), 8 << u32::from(self.wide));
        let (address, consecutive) = (start.address() as u32, 8 * self.step_bytes == bytes);
        let words = if consecutive && first >= 0 && end <= length && address & (bytes - 1) == 0 {
            if self.wide { start.cast::<Vector>().load() } else { pad(start.cast().load()) }
        } else if consecutive && first >= 3 && end + 4 <= length {
            // The words that cover the octet, which then lie within the polynomial.
            let covering = Global::<u32>::new(start.address() & !3);
            let words: [u32; 5] = from_fn(|i| if i < 3 || self.wide { covering.at(i).load() } else { 0 });
            from_fn(|i| funnel_right(words[i], words[i + 1], 8 * address))
        } else {
            return from_fn(|i| self.coefficient(first + i as i32));
        };
        if self.wide { from_halves(words) } else { from_bytes(words) }
    }
}

pub(super) fn pad([low, high]: [u32; 2]) -> Vector {
    [low, high, 0, 0]
}

/// Eight signed bytes.
pub(super) fn from_bytes(words: Vector) -> Octet {
    from_fn(|i| (words[i / 4] >> (8 * (i % 4))) as i8 as u32)
}

/// Where a product goes, and what is added to it on the way.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Results {
    /// Output: residues, which are wide.
    pub products: Polynomials,
    /// Of length zero if there is nothing to add.
    pub addends: Polynomials,
    /// q.
    pub modulus: Modulus,
}

impl Results {
    /// With nothing added.
    pub fn new(products: Polynomials, modulus: Modulus) -> Self {
        Self { products, addends: Polynomials { length: 0, ..products }, modulus }
    }

    /// The same change to the products and the addends.
    pub fn map(self, change: impl Fn(Polynomials) -> Polynomials) -> Self {
        Self { products: change(self.products), addends: change(self.addends), ..self }
    }

    /// Writes `(index, residue)` pairs to one polynomial, and leaves out those at `end` and beyond.
    pub(super) fn put(self, [record, row, column]: [u32; 3], end: u32, values: impl Iterator<Item = (u32, u32)>) {
        let (product, addend) = (self.products.get(record, row, column), self.addends.get(record, row, column));
        let store = |index: u32, residue: u32| {
            if index < end {
                product.address(index).store(residue as u16);
            }
        };
        if self.addends.length == 0 {
            values.for_each(|(index, residue)| store(index, residue));
        } else {
            let add = |index: u32, residue: u32| residue.wrapping_add(addend.coefficient(index as i32));
            values.for_each(|(index, residue)| store(index, self.modulus.reduce_signed(add(index, residue))));
        }
    }
}
