//! Products of plain matrices, read where they lie. A block works out 64 × 64 results, a step of 32 terms at a time.

use core::array::from_fn;
use core::marker::PhantomData;

use super::{Limbs, Polynomials, Results};
use crate::arch::{Accumulator, FragmentA, FragmentB, Kernel, Shared, WARP, block, lane, rolled, sync_block, thread};
use crate::codec::octets::limbs;
use crate::codec::packing::Octet;
use crate::math::modular::{Divisor, Modulus, Radices};
use crate::ring::dot::{Dot, STEPS_BETWEEN_REDUCTIONS};
use crate::ring::{STEP, STEP_OCTETS};

const SIDE: usize = 64;

/// Each thread loads one octet of each operand's step.
const THREADS: usize = SIDE * STEP_OCTETS;

/// Results in a thread.
const SUMS: usize = SIDE * SIDE / THREADS;

/// results\[row\]\[column\] = Σ_k unsigned\[row\]\[k\] · signed\[column\]\[k\], where each row and column is one polynomial.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct MatrixProduct {
    /// Taken as residues.
    pub unsigned: Polynomials,
    /// Taken as signed digits.
    pub signed: Polynomials,
    /// Polynomials of one coefficient.
    pub results: Results,
    /// The digits.
    pub limbs: Limbs,
}

/// A thread's sums, and the way to add to them.
pub trait TileCore: Copy + PartialEq + Send + 'static {
    /// Shared memory for one step.
    const SHARED_BYTES: usize;

    /// Sums of zero.
    fn new() -> Self;
    /// Adds step number `step`, given octet t mod 4 of row and of column ⌊t/4⌋ in thread t. The whole block must call it.
    fn add(&mut self, step: usize, unsigned: Octet, signed: Octet, modulus: Modulus);
    /// Replaces every sum by what `change` makes of it.
    fn update(&mut self, change: impl Fn(u32) -> u32);
    /// The row, the column and the residue of one of the sums.
    fn result(self, index: usize, modulus: Modulus) -> (usize, usize, u32);
}

/// A [`MatrixProduct`]. Records that share their unsigned matrix form one group, with their columns side by side.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Multiply<C> {
    work: MatrixProduct,
    rows: u32,
    /// Columns in a record, and in a group.
    columns: Divisor,
    group_columns: u32,
    /// A group's blocks, across and down.
    tiles: Radices<2>,
    core: PhantomData<C>,
}

impl<C> Multiply<C> {
    /// The kernel for `records` records of `rows` × `columns` results, and its number of blocks.
    pub fn new(work: MatrixProduct, [rows, columns]: [usize; 2], records: usize) -> (Self, usize) {
        let shared = work.unsigned.records.is_repeated();
        let (groups, group_columns) = if shared { (1, records.max(1) * columns) } else { (records, columns) };
        let tiles = Radices::new([group_columns.div_ceil(SIDE), rows.div_ceil(SIDE)]);
        let (rows, columns, group_columns) = (rows as u32, Divisor::new(columns), group_columns as u32);
        (Self { work, rows, columns, group_columns, tiles, core: PhantomData }, groups * tiles.units())
    }
}

impl<C: TileCore> Kernel for Multiply<C> {
    const THREADS: usize = THREADS;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = C::SHARED_BYTES;

    fn run(self, _count: usize) {
        let MatrixProduct { unsigned, signed, results, limbs } = self.work;
        let ((group, [across, down]), modulus) = (self.tiles.split(block()), results.modulus);
        let [first_row, first_column] = [down, across].map(|tile| tile * SIDE as u32);
        let locate = |column: u32| self.columns.divide(group * self.group_columns + column);

        // Rows and columns past the last repeat it.
        let line = (thread() / STEP_OCTETS) as u32;
        let row = unsigned.get(group, (first_row + line).min(self.rows - 1), 0);
        let (record, column) = locate((first_column + line).min(self.group_columns - 1));
        let column = signed.get(record, column, 0);

        let mut sums = C::new();
        for round in rolled(limbs.count as usize) {
            // Horner's rule, high limb first.
            sums.update(|sum| modulus.reduce_signed(sum) << limbs.bits);
            for step in rolled((signed.length as usize).div_ceil(STEP)) {
                let first = (STEP * step + 8 * (thread() % STEP_OCTETS)) as i32;
                let (values, digits) =
                    (row.octet(first), limbs.digits(column.octet(first), limbs.count - 1 - round as u32));
                let residues = if unsigned.wide { values } else { values.map(|value| modulus.reduce_signed(value)) };
                sums.add(step, residues, digits, modulus);
            }
        }
        for index in 0..SUMS {
            let (row, column, residue) = sums.result(index, modulus);
            let (row, column) = (first_row + row as u32, first_column + column as u32);
            if row < self.rows && column < self.group_columns {
                let (record, column) = locate(column);
                results.put([record, row, column], [0, 1, 1], [residue]);
            }
        }
    }
}

/// A warp takes both limbs of eight rows, so the octet that a thread loaded is already its fragment.
#[derive(Clone, Copy, PartialEq)]
pub struct TensorTile([Accumulator; SUMS / 2]);

impl TileCore for TensorTile {
    const SHARED_BYTES: usize = THREADS * size_of::<[u32; 2]>();

    fn new() -> Self {
        Self(Default::default())
    }

    fn add(&mut self, _step: usize, unsigned: Octet, signed: Octet, _modulus: Modulus) {
        let (columns, [low, high]) = (Shared::<[u32; 2]>::base(), limbs(unsigned));
        columns.at(thread()).store(limbs(signed)[0]);
        sync_block();
        for tile in 0..SUMS / 2 {
            let terms = FragmentB::<i8>::new(columns.at(tile * WARP + lane()).load());
            self.0[tile].add_product(FragmentA::<u8>::new(low, high), terms);
        }
        sync_block();
    }

    fn update(&mut self, change: impl Fn(u32) -> u32) {
        self.0.iter_mut().for_each(|sums| sums.update(&change));
    }

    fn result(self, index: usize, modulus: Modulus) -> (usize, usize, u32) {
        let (sums, parity) = (self.0[index / 2], index % 2);
        (
            thread() / 4,
            8 * (index / 2) + 2 * (thread() % 4) + parity,
            modulus.join_bytes(sums.get(0, parity), sums.get(1, parity)),
        )
    }
}

/// Schoolbook. A thread has 4 × 4 results, sixteen rows and columns apart, so eight loads feed 128 products.
#[derive(Clone, Copy, PartialEq)]
pub struct IntegerTile<const TERMS: usize>([u32; SUMS]);

impl<const TERMS: usize> IntegerTile<TERMS> {
    /// Octets from one octet of every line to the next. The two spare ones spread the stores over the banks.
    const STRIDE: usize = SIDE + 2;
    const UNSIGNED_BYTES: usize = STEP_OCTETS * Self::STRIDE * Dot::<TERMS>::UNSIGNED.bytes();

    fn place(index: usize) -> (usize, usize) {
        (thread() / 16 + 16 * (index / 4), thread() % 16 + 16 * (index % 4))
    }
}

impl<const TERMS: usize> TileCore for IntegerTile<TERMS> {
    const SHARED_BYTES: usize = Self::UNSIGNED_BYTES + STEP_OCTETS * Self::STRIDE * Dot::<TERMS>::SIGNED.bytes();

    fn new() -> Self {
        Self([0; SUMS])
    }

    fn add(&mut self, step: usize, unsigned: Octet, signed: Octet, modulus: Modulus) {
        let (rows, columns) = (Shared::base(), Shared::base().at(Self::UNSIGNED_BYTES));
        let own = thread() % STEP_OCTETS * Self::STRIDE + thread() / STEP_OCTETS;
        Dot::<TERMS>::UNSIGNED.store(rows, own, unsigned);
        Dot::<TERMS>::SIGNED.store(columns, own, signed);
        sync_block();
        for first in rolled(STEP_OCTETS).map(|octet| octet * Self::STRIDE) {
            let unsigned: [_; 4] = from_fn(|i| Dot::<TERMS>::UNSIGNED.load(rows, first + Self::place(4 * i).0));
            let signed: [_; 4] = from_fn(|i| Dot::<TERMS>::SIGNED.load(columns, first + Self::place(i).1));
            self.0 = from_fn(|index| Dot::<TERMS>::add(self.0[index], unsigned[index / 4], signed[index % 4]));
        }
        sync_block();
        if step.is_multiple_of(STEPS_BETWEEN_REDUCTIONS) && !modulus.wraps() {
            self.update(|sum| modulus.reduce_signed(sum));
        }
    }

    fn update(&mut self, change: impl Fn(u32) -> u32) {
        self.0 = self.0.map(change);
    }

    fn result(self, index: usize, modulus: Modulus) -> (usize, usize, u32) {
        let (row, column) = Self::place(index);
        (row, column, modulus.reduce_signed(self.0[index]))
    }
}
