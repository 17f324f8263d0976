//! The tensor cores' 16 × 8 × 32 product of bytes, as typed fragments. A wrong pairing of types does not compile.
//!
//! Each lane of a warp holds a part of every matrix. Below, `group` is `lane / 4` and `member` is `lane % 4`.

use core::marker::PhantomData;

use super::{Vector, Word, isa};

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

/// A lane's part of a 16 × 32 left operand: eight terms of row `group`, and the same terms of row `group + 8`.
#[derive(Clone, Copy)]
pub struct FragmentA<E>(Vector, PhantomData<E>);

impl<E> FragmentA<E> {
    /// Byte `p` of each row meets byte `p` of the [`FragmentB`] of the lanes with the same `member`.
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

/// A lane's part of a 32 × 8 right operand: eight terms of column `group`.
#[derive(Clone, Copy)]
pub struct FragmentB<E>([u32; 2], PhantomData<E>);

impl<E> FragmentB<E> {
    /// The eight terms, first byte first.
    pub fn new(column: [u32; 2]) -> Self {
        Self(column, PhantomData)
    }
}

/// A lane's part of 16 × 8 sums of 32 bits: columns `2 · member` and the next, of rows `group` and `group + 8`.
#[derive(Clone, Copy, Default)]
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

    /// The sum in row `group + 8 · half` and column `2 · member + column`, in two's complement.
    pub fn get(self, half: usize, column: usize) -> u32 {
        self.0[2 * half + column]
    }

    /// Replaces every sum by what `change` makes of it.
    pub fn update(&mut self, change: impl Fn(u32) -> u32) {
        self.0 = self.0.map(change);
    }
}
