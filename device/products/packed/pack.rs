//! Making a fixed operand's lines once, for all the blocks that multiply by it.

use super::Lines;
use crate::arch::{Global, Kernel, Precision, Vector, lane, or_across_warp, thread_per_record, thread_record};
use crate::math::modular::Radices;
use crate::ring::dot::pad;

/// The lines of a fixed operand in device memory, each padded with zeros to whole octets.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct PackedRows {
    /// Null if there are none.
    first: Global<u8>,
    /// The octets in all of a limb's lines, and in one.
    octets: [u32; 2],
}

impl PackedRows {
    /// For lines that are made as they are needed.
    pub fn none() -> Self {
        Self { first: Global::new(0), octets: [0; 2] }
    }

    pub(super) fn exist(self) -> bool {
        self.first.address() != 0
    }

    /// One octet of a line, counted from the first that is kept, or zeros outside those.
    pub(super) fn load(self, precision: Precision, [limb, row, octet]: [u32; 3]) -> Vector {
        let index = (limb * self.octets[0] + row * self.octets[1]).wrapping_add(octet) as usize;
        match precision {
            _ if octet >= self.octets[1] || row * self.octets[1] >= self.octets[0] => [0; 4],
            Precision::Half => self.first.cast().at(index).load(),
            Precision::Byte => pad(self.first.cast().at(index).load()),
        }
    }
}

/// Writes the kept elements of a fixed operand's lines, with a thread for each octet.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct PackLines {
    /// The operand.
    pub lines: Lines,
    /// The type of the elements.
    pub precision: Precision,
    /// The operand's rows and columns, the parts of each polynomial, and the octets in a line.
    pub units: Radices<4>,
    /// Output.
    pub target: Global<u8>,
}

impl PackLines {
    /// The number of threads.
    pub fn octets(self) -> usize {
        self.lines.limbs.count as usize * self.units.units()
    }

    /// The length of its output.
    pub fn bytes(self) -> usize {
        self.octets() * 8 * self.precision.bytes()
    }

    /// What it writes.
    pub fn rows(self) -> PackedRows {
        PackedRows { first: self.target, octets: [self.units.units() as u32, self.units.count(3)] }
    }
}

impl Kernel for PackLines {
    thread_per_record!(warps: 8);
    const REGISTERS: usize = 64;

    fn run(self, count: usize) {
        let (unit, mut excess) = (thread_record::<Self>(), 0);
        if unit < count {
            let (limb, [row, k, part, octet]) = self.units.split(unit);
            let first = self.lines.kept[0] + 8 * octet as i32;
            let words = self.lines.get([0, row, k], part, limb).elements(self.precision, first, &mut excess);
            match self.precision {
                Precision::Half => self.target.cast().at(unit).store(words),
                Precision::Byte => self.target.cast().at(unit).store([words[0], words[1]]),
            }
        }
        let excess = or_across_warp(excess);
        if lane() == 0 {
            self.lines.bound.report(0, excess);
        }
    }
}
