//! Polynomials in device memory, of any length and at any address.

use core::array::from_fn;

use super::Bound;
use crate::arch::{Global, LINE, Records, Vector, Word, funnel_right};
use crate::codec::octets::{SmallOctet, limbs};
use crate::codec::packing::{Octet, from_halves, low_bytes, to_halves};
use crate::codec::unaligned::Unaligned;
use crate::ring::dot::pad;

/// A matrix of polynomials in each record. Strides are in coefficients.
#[derive(Clone, Copy, PartialEq)]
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

    /// Tells the compiler what holds for all but plain matrices, so that offsets become constants.
    pub(super) fn consecutive(self) -> Self {
        Self { step: 1, ..self }
    }

    /// Runs one of two copies of `work`, in each of which the compiler knows the width.
    pub(super) fn by_width<T>(self, work: impl FnOnce(Self) -> T) -> T {
        if self.wide { work(Self { wide: true, ..self }) } else { work(Self { wide: false, ..self }) }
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

    /// Its coefficients from `first` up to `end`.
    pub fn between(self, first: u32, end: u32) -> Self {
        Self { first: self.address(first), length: end.saturating_sub(first), ..self }
    }

    /// Whether it has a coefficient number `index`.
    pub fn has(self, index: u32) -> bool {
        index < self.length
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

    /// Eight coefficients from `first` on.
    pub fn octet(self, first: i32) -> Octet {
        self.unpack(self.packed(first))
    }

    /// The coefficients of an octet that lay in memory as `words`.
    pub fn unpack(self, words: Vector) -> Octet {
        if self.wide { from_halves(words) } else { SmallOctet::from_registers(words).values() }
    }

    /// Whether its coefficients are wide, and its octets are aligned and whole.
    pub fn is_aligned(self) -> bool {
        self.step_bytes == 2 && self.wide && (self.first.address() as u32 | (2 * self.length)).is_multiple_of(16)
    }

    /// [`octet`](Self::octet), if it [is aligned](Self::is_aligned) and `first` is a multiple of eight.
    pub fn aligned_octet(self, first: i32) -> Octet {
        from_halves(if (first as u32) < self.length { self.address(first as u32).load() } else { [0; 4] })
    }

    /// Octet number `octet` as it lies in memory, with no branch, so that several can wait for memory together.
    /// The coefficients must be consecutive.
    pub fn words(self, octet: usize) -> Vector {
        let (bytes, offset) = (self.length * self.step_bytes, 8 * octet * self.step_bytes as usize);
        let string = Unaligned::new(self.first, bytes as usize);
        let words = if self.wide { string.words(offset) } else { pad(string.words(offset)) };
        from_fn(|i| words[i] & low_bytes(bytes as i32 - offset as i32 - 4 * i as i32))
    }

    /// Whether it has any of the eight coefficients from `first` on.
    pub fn overlaps(self, first: i32) -> bool {
        (first as u32).wrapping_add(7) < self.length + 7
    }

    /// [`octet`](Self::octet), which makes `excess` other than zero if a coefficient is out of bounds. It takes few
    /// instructions for an octet that is whole and aligned.
    pub fn checked_octet(self, first: i32, bound: Bound, excess: &mut u32) -> Octet {
        let mut read = |wide: bool| {
            let (size, polynomial) = (1 << u32::from(wide), Self { wide, ..self });
            let start = self.first.at((first as u32).wrapping_mul(size) as usize);
            let is_whole = first >= 0 && first as u32 + 8 <= self.length;
            let words = if !is_whole || self.step_bytes != size || start.address() as u32 & (8 * size - 1) != 0 {
                polynomial.packed(first)
            } else if wide {
                start.cast().load()
            } else {
                pad(start.cast().load())
            };
            *excess |= bound.excess(words, wide);
            polynomial.unpack(words)
        };
        if self.wide { read(true) } else { read(false) }
    }

    /// The lines of memory from its first coefficient to its last.
    pub fn lines(self) -> usize {
        ((self.length - 1) * self.step_bytes) as usize / LINE + 1
    }

    /// Starts to fetch one of those, if it has so many.
    pub fn prefetch_line(self, index: usize) {
        if index < self.lines() {
            self.first.at(index * LINE).prefetch_line();
        }
    }

    /// Eight coefficients from `first` on, as they lie in memory.
    fn packed(self, first: i32) -> Vector {
        let size = 1 << u32::from(self.wide);
        if self.step_bytes != size as u32 {
            let values = from_fn(|i| self.coefficient(first + i as i32));
            return if self.wide { to_halves(values) } else { pad(limbs(values)[0]) };
        }
        // The octet's bytes from `low` to `high` lie within the polynomial.
        let [low, high] = [-first, self.length as i32 - first].map(|index| index.clamp(0, 8) * size);
        let start = self.first.address().wrapping_add_signed((first * size).into());
        if low >= high {
            return [0; 4];
        } else if high - low == 16 && start.is_multiple_of(16) {
            return Global::new(start).load();
        }
        let (covering, skew) = (Global::<u32>::new(start & !3), start as i32 & 3);
        let is_needed = |i: i32| 4 * i < high + skew && 4 * i + 4 > low + skew;
        let words: [u32; 5] = from_fn(|i| if is_needed(i as i32) { covering.at(i).load_padded() } else { 0 });
        let words: Vector = from_fn(|i| funnel_right(words[i], words[i + 1], 8 * skew as u32));
        if high - low == 8 * size {
            return words;
        }
        from_fn(|i| words[i] & low_bytes(high - 4 * i as i32) & !low_bytes(low - 4 * i as i32))
    }
}
