//! Sparse operands, modulo x^n − 1 or x^n + 1, and the constant-time way to multiply by a product form.
//!
//! A product form r1 · r2 + r3 is six lists of positions: those of +1 and those of −1 in each factor.

use core::array::from_fn;

use super::operand::Polynomial;
use super::{MAX_DEGREE, Polynomials, Results};
use crate::arch::constant_time::Mask;
use crate::arch::{Kernel, WARP, block, lane, rolled, warp};

/// Coefficients that a warp works out.
pub(super) const SPAN: usize = 8 * WARP;

/// The operands of a sparse product, with a block for each record.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Sparse {
    /// One polynomial a record.
    pub dense: Polynomials,
    /// Ternary coefficients, or positions.
    pub sparse: Polynomials,
    /// Output.
    pub results: Results,
    /// Coefficients in a polynomial.
    pub n: u32,
    /// x^n: 1 or −1.
    pub wrap: i32,
    /// The positions of each sign in r1, r2 and r3.
    pub weights: [u32; 3],
}

impl Sparse {
    pub(super) fn warps(self) -> usize {
        (self.n as usize).div_ceil(SPAN)
    }

    /// Calls `visit(position, sign)` for each term of factor `factor`. A position that is out of range is reported
    /// elsewhere, and is only kept harmless here.
    pub(super) fn for_each_term(self, positions: Polynomial, factor: usize, mut visit: impl FnMut(u32, u32)) {
        let (first, weight) = (2 * self.weights[..factor].iter().sum::<u32>(), self.weights[factor]);
        for index in rolled(2 * weight as usize).map(|index| index as u32) {
            let position = u32::from(positions.address::<u16>(first + index).load()).min(self.n - 1);
            visit(position, if index < weight { 1 } else { u32::MAX });
        }
    }
}

/// Writes r1 · r2 + r3 out in full, in constant time: every term is compared with every place. The results are signed
/// bytes unless they are declared wide.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ExpandProductForm(pub Sparse);

impl Kernel for ExpandProductForm {
    const THREADS: usize = MAX_DEGREE / SPAN * WARP;
    const RECORDS_PER_BLOCK: usize = 1;

    fn threads(&self) -> usize {
        self.0.warps() * WARP
    }

    fn run(self, _count: usize) {
        let (work, n, mut sums) = (self.0, self.0.n, [0u32; SPAN / WARP]);
        let (positions, place) =
            (work.sparse.get(block() as u32, 0, 0), |i: usize| (warp() * SPAN + i * WARP + lane()) as u32);
        let mut add = |position: u32, sign: u32| {
            sums = from_fn(|i| sums[i].wrapping_add(Mask::nonzero(position ^ place(i)).select(0, sign)));
        };
        work.for_each_term(positions, 0, |first, first_sign| {
            work.for_each_term(positions, 1, |second, second_sign| {
                let (wrapped, sign) = (Mask::exceeds(first + second, n - 1), first_sign.wrapping_mul(second_sign));
                add(first + second - wrapped.select(n, 0), wrapped.select(sign.wrapping_mul(work.wrap as u32), sign));
            });
        });
        work.for_each_term(positions, 2, add);

        let Results { products, modulus, .. } = work.results;
        let expanded = products.get(block() as u32, 0, 0);
        for i in 0..SPAN / WARP {
            match (place(i) < n, products.wide) {
                (true, true) => expanded.address(place(i)).store(modulus.reduce_signed(sums[i]) as u16),
                (true, false) => expanded.address(place(i)).store(sums[i] as u8),
                (false, _) => {}
            }
        }
    }
}
