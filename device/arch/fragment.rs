//! The tensor cores' 16 × 8 × 32 product of bytes, as typed fragments. A wrong pairing of types does not compile.
//!
//! Each lane of a warp holds a part of every matrix, and [`FragmentCoordinates`] says which part. A *term* is an index
//! along the dimension of 32 that the product sums over. The hardware numbers a lane's terms differently, but it does
//! so alike in both operands, so the sums are the same.

use core::marker::PhantomData;

use super::{Vector, Word, isa, lane};

/// Which operand of a product is signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    /// `i8` times `u8`.
    SignedByUnsigned,
    /// `u8` times `i8`.
    UnsignedBySigned,
}

/// A pair of element types that the tensor cores multiply.
pub trait Pairing {
    const OPERANDS: Operands;
}

impl Pairing for (i8, u8) {
    const OPERANDS: Operands = Operands::SignedByUnsigned;
}

impl Pairing for (u8, i8) {
    const OPERANDS: Operands = Operands::UnsignedBySigned;
}

/// Where one lane's parts of the fragments lie in their matrices.
#[derive(Clone, Copy)]
pub struct FragmentCoordinates {
    /// The lane's group. The four lanes of a group hold the same rows of A and of the sums, and the same column of B.
    group: usize,
    /// The lane's index in its group.
    member: usize,
}

impl FragmentCoordinates {
    /// Those of this lane.
    #[inline(always)]
    pub fn own() -> Self {
        Self { group: lane() / 4, member: lane() % 4 }
    }

    /// Its row in the upper half of A and of the sums. Its other row is eight further down.
    #[inline(always)]
    pub fn row(self) -> usize {
        self.group
    }

    /// Its column of B.
    #[inline(always)]
    pub fn b_column(self) -> usize {
        self.group
    }

    /// The first of its two neighbouring columns of the sums.
    #[inline(always)]
    pub fn sum_column(self) -> usize {
        self.offset(2)
    }

    /// The first of its eight consecutive terms of A and B.
    #[inline(always)]
    pub fn first_term(self) -> usize {
        self.offset(8)
    }

    /// The start of its part of a row that is divided into parts of `length` elements, one for each lane that holds it.
    #[inline(always)]
    pub fn offset(self, length: usize) -> usize {
        length * self.member
    }
}

/// A lane's part of a 16 × 32 left operand: the same eight terms of one row in the upper half and one in the lower.
#[derive(Clone, Copy)]
pub struct FragmentA<E>(Vector, PhantomData<E>);

impl<E> FragmentA<E> {
    /// From this lane's terms of its two rows, first byte first.
    pub fn new(upper_row: [u32; 2], lower_row: [u32; 2]) -> Self {
        Self([upper_row[0], lower_row[0], upper_row[1], lower_row[1]], PhantomData)
    }
}

impl<E: Copy> Word for FragmentA<E> {
    fn from_registers(registers: Vector) -> Self {
        Self(registers, PhantomData)
    }

    fn to_registers(self) -> Vector {
        self.0
    }
}

/// A lane's part of a 32 × 8 right operand: eight terms of one column.
#[derive(Clone, Copy)]
pub struct FragmentB<E>([u32; 2], PhantomData<E>);

impl<E> FragmentB<E> {
    /// From this lane's terms, first byte first.
    pub fn new(column: [u32; 2]) -> Self {
        Self(column, PhantomData)
    }
}

/// A lane's part of 16 × 8 sums of 32 bits: two neighbouring columns, of one row in each half.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Accumulator(Vector);

impl Accumulator {
    /// Adds `a · b`. The whole warp must call it.
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn add_product<A, B>(&mut self, a: FragmentA<A>, b: FragmentB<B>)
    where
        (A, B): Pairing,
    {
        self.0 = isa::mma(<(A, B)>::OPERANDS, a.0, b.0, self.0);
    }

    /// The sum in this lane's upper or lower row (`half` 0 or 1) and its first or second `column`, in two's complement.
    pub fn get(self, half: usize, column: usize) -> u32 {
        self.0[2 * half + column]
    }

    /// Replaces every sum by what `change` makes of it.
    pub fn update(&mut self, change: impl Fn(u32) -> u32) {
        self.0 = self.0.map(change);
    }
}
