//! Multiplying a point that is known in advance, in a quarter of the ladder's time.
//!
//! A scalar is Σ dᵢ · 16^i, with digits from −7 to 8. Window i of the table has 16^i times the point, and its multiples up to
//! eight. So a multiplication is 64 additions, each of which reads a whole window and keeps one entry.

use core::array::from_fn;

use super::edwards::{Addend, Point};
use super::{BYTES, Element, Multiplication, THREADS};
use crate::arch::carry::add_long;
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Kernel, Vector, declassify, funnel_right, lane, rolled, strided, thread};

/// The windows of a table.
pub const WINDOWS: usize = 64;
const MULTIPLES: usize = 8;
const ENTRY_BYTES: usize = 3 * BYTES;
const TWIST_AT: usize = WINDOWS * MULTIPLES * ENTRY_BYTES;

/// The length of a table. The windows are followed by a word that is zero unless the point lies on the twist.
pub const TABLE_BYTES: usize = TWIST_AT + size_of::<Vector>();

/// Whether a table is that of a point on the curve. The point is a public key.
pub(super) fn is_usable(table: Global<u8>) -> bool {
    declassify(table.at(TWIST_AT).cast().load()) == 0
}

/// Gives `store` each entry of one window of the table of `point`, with its offset in the table.
pub fn window(point: Point, index: usize, mut store: impl FnMut(usize, Addend)) {
    let first = strided(0, 4 * index, 1).fold(point, |point, _| point.plus(point));
    let mut multiple = Point::IDENTITY;
    for place in rolled(MULTIPLES) {
        multiple = multiple.plus(first);
        store((index * MULTIPLES + place) * ENTRY_BYTES, multiple.to_addend());
    }
}

/// Writes the table of one point, with a thread for each window.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct PrepareComb {
    /// The u-coordinate.
    pub point: Global<u8>,
    /// Output.
    pub table: Global<u8>,
}

impl Kernel for PrepareComb {
    const THREADS: usize = WINDOWS;
    const RECORDS_PER_BLOCK: usize = 1;
    const REGISTERS: usize = 255;

    fn run(self, _count: usize) {
        let (point, is_on_twist) = Point::from_u(Element::load(self.point).without_top_bit());
        if thread() == 0 {
            self.table.at(TWIST_AT).cast().store([is_on_twist.select(1, 0); 4]);
        }
        window(
            point,
            thread(),
            #[inline(always)]
            |offset, entry| (0..3).for_each(|part| entry[part].store(self.table.at(offset + part * BYTES))),
        );
    }
}

/// X25519(k, u) for the u of a table, up to the division. If that lies on the twist, the results are arbitrary.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Comb {
    /// k, and where the results go.
    pub multiplication: Multiplication,
    /// It starts on a multiple of 16 bytes.
    pub table: Global<u8>,
}

impl Comb {
    /// `magnitude` times the point of a window.
    fn look_up(self, window: usize, magnitude: u32) -> Addend {
        let first = self.table.at(window * MULTIPLES * ENTRY_BYTES).cast::<Vector>();
        rolled(MULTIPLES).fold(Point::IDENTITY_ADDEND, |kept, place| {
            let vectors: [Vector; 6] = first.at(6 * place).load_array();
            let differs = Mask::nonzero(magnitude ^ (place as u32 + 1));
            from_fn(|part| Element::select(differs, kept[part], Element(from_fn(|i| vectors[2 * part + i / 4][i % 4]))))
        })
    }
}

impl Kernel for Comb {
    const THREADS: usize = THREADS;
    const RECORDS_PER_BLOCK: usize = THREADS;
    /// At 128, ptxas spills for sm_120. With this limit it uses under 128 on every card, so occupancy does not fall.
    const REGISTERS: usize = 136;

    fn records_per_block(&self) -> usize {
        self.multiplication.records_per_block()
    }

    /// The threads of a record take the windows in turn, and then add up their sums.
    fn run(self, count: usize) {
        let Some(record) = self.multiplication.source(count) else { return };
        let (part, levels) = (self.multiplication.part(), self.multiplication.threads as usize);
        // Each nibble becomes its digit plus seven. The scalar is below 2^255, so nothing carries out.
        let mut nibbles = self.multiplication.scalar(record);
        add_long(&mut nibbles, [0x7777_7777; 8]);

        let mut sum = Point::IDENTITY;
        for window in strided(part, WINDOWS, 1 << levels) {
            let digit = (nibbles[0] >> (4 * part) & 15).wrapping_sub(7);
            let is_negative = Mask::negative(digit);
            sum = sum.plus_addend(self.look_up(window, is_negative.select(digit.wrapping_neg(), digit)), is_negative);
            nibbles = from_fn(|i| funnel_right(nibbles[i], nibbles.get(i + 1).copied().unwrap_or(0), 4 << levels));
        }
        for level in strided(0, levels, 1) {
            sum = sum.plus(sum.shuffle(lane() ^ (1 << level)));
        }
        self.multiplication.store(count, sum.u());
    }
}
