//! Hermans et al.'s convolutions, which add one rotation of the wide operand for each non-zero coefficient of the sparse
//! one. **Their branches and addresses depend on the sparse operand.** [`ExpandProductForm`] is the constant-time way in.
//!
//! All are modulo x^n − 1 or x^n + 1. A product form r1 · r2 + r3 is six lists of positions: those of +1 and those of −1
//! in each factor.

use core::array::from_fn;

use super::operand::Polynomial;
use super::{MAX_DEGREE, Polynomials, Results};
use crate::arch::{Kernel, Shared, WARP, block, lane, or_across_warp, rolled, strided, sync_block, thread, warp};
use crate::constant_time::Mask;
use crate::modular::Modulus;

/// Words of two coefficients that a thread works out, a warp's width apart.
const WORDS: usize = 4;

/// Coefficients that a warp works out.
const SPAN: usize = 2 * WORDS * WARP;

/// The operands of a sparse product, with a block for each record.
#[derive(Clone, Copy)]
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
    /// Staged diagonals before diagonal zero.
    fn lead(self) -> usize {
        self.n.next_multiple_of(8) as usize
    }

    fn warps(self) -> usize {
        (self.n as usize).div_ceil(SPAN)
    }

    /// Half-words in one copy of the diagonals, with room for the other copy's shift.
    fn copy_length(self) -> usize {
        self.lead() + self.warps() * SPAN + 8
    }

    /// The second copy is one place further on, so that a pair of coefficients is one word at every rotation.
    fn stage(self, index: usize, residue: u32) {
        let first = Shared::<u16>::base().at(index);
        first.store(residue as u16);
        first.at(self.copy_length() + 1).store(residue as u16);
    }

    fn stage_dense(self) {
        let dense = self.dense.get(block() as u32, 0, 0);
        for index in strided(thread(), self.copy_length() - 8, self.warps() * WARP) {
            let position = index as i32 - self.lead() as i32;
            let (plain, wrapped) = (dense.coefficient(position), dense.coefficient(position + self.n as i32));
            let diagonal = plain.wrapping_add(wrapped.wrapping_mul(self.wrap as u32));
            self.stage(index, self.results.modulus.reduce_signed(diagonal));
        }
        sync_block();
    }

    /// Calls `visit(position, sign)` for each term of factor `factor`. A position that is out of range is reported
    /// elsewhere, and is only kept harmless here.
    fn for_each_term(self, positions: Polynomial, factor: usize, mut visit: impl FnMut(u32, u32)) {
        let (first, weight) = (2 * self.weights[..factor].iter().sum::<u32>(), self.weights[factor]);
        for index in rolled(2 * weight as usize).map(|index| index as u32) {
            let position = u32::from(positions.address::<u16>(first + index).load()).min(self.n - 1);
            visit(position, if index < weight { 1 } else { u32::MAX });
        }
    }

    fn finish(self, sums: Sums) {
        let residues = sums.residues(self.results.modulus);
        for parity in 0..2 {
            let places = [residues[parity].0, 2 * WARP as u32, self.n];
            self.results.put::<WORDS>([block() as u32, 0, 0], places, from_fn(|i| residues[2 * i + parity].1));
        }
    }
}

/// Sums of whole words, and of their high halves. Each half's sum is below 2^28, so the difference is the low half's.
#[derive(Clone, Copy, Default)]
struct Sums([[u32; 2]; WORDS]);

impl Sums {
    fn first_word() -> usize {
        warp() * WORDS * WARP + lane()
    }

    /// Adds `sign` · x^`position` times what is staged.
    fn add_rotation(&mut self, work: Sparse, position: u32, sign: u32) {
        let offset = work.lead() - position as usize;
        let start = Shared::<u16>::base().at(offset + offset % 2 * (work.copy_length() + 1)).cast::<u32>();
        for (index, sums) in self.0.iter_mut().enumerate() {
            let word = start.at(Self::first_word() + index * WARP).load();
            *sums = [0, 1].map(|half| sums[half].wrapping_add((word >> (16 * half)).wrapping_mul(sign)));
        }
    }

    /// Each coefficient's index and residue.
    fn residues(self, modulus: Modulus) -> [(u32, u32); 2 * WORDS] {
        from_fn(|i| {
            let [words, high] = self.0[i / 2];
            let sum = if i % 2 == 0 { words.wrapping_sub(high << 16) } else { high };
            ((2 * (Self::first_word() + i / 2 * WARP) + i % 2) as u32, modulus.reduce_signed(sum))
        })
    }
}

macro_rules! sparse_kernel {
    ($(#[$doc:meta])* $name:ident, |$work:ident, $sparse:ident| $body:block) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name(pub Sparse);

        impl Kernel for $name {
            const THREADS: usize = MAX_DEGREE / SPAN * WARP;
            const RECORDS_PER_BLOCK: usize = 1;
            const SHARED_BYTES: usize = 2 * (2 * MAX_DEGREE + 8) * size_of::<u16>();
            const REGISTERS: usize = 64;

            fn threads(&self) -> usize {
                self.0.warps() * WARP
            }

            fn shared_bytes(&self) -> usize {
                2 * self.0.copy_length() * size_of::<u16>()
            }

            fn run(self, _count: usize) {
                let ($work, $sparse) = (self.0, self.0.sparse.get(block() as u32, 0, 0));
                $body
            }
        }
    };
}

sparse_kernel! {
    /// Packs 32 ternary coefficients at a time into two bits each, and visits those that are set.
    TernaryProduct, |work, ternary| {
        work.stage_dense();
        let mut sums = Sums::default();
        for first in strided(0, work.n as usize, WARP) {
            let coefficient = ternary.coefficient((first + lane()) as i32);
            let [mut set, negative] = [0, 1].map(|bit| or_across_warp((coefficient >> bit & 1) << lane()));
            while set != 0 {
                let place = set.trailing_zeros();
                sums.add_rotation(work, first as u32 + place, 1u32.wrapping_sub(2 * (negative >> place & 1)));
                set &= set - 1;
            }
        }
        work.finish(sums);
    }
}

sparse_kernel! {
    /// r1 · (r2 · h) + r3 · h.
    ProductFormProduct, |work, positions| {
        work.stage_dense();
        let (mut inner, mut sums, modulus) = (Sums::default(), Sums::default(), work.results.modulus);
        work.for_each_term(positions, 1, |position, sign| inner.add_rotation(work, position, sign));
        work.for_each_term(positions, 2, |position, sign| sums.add_rotation(work, position, sign));
        sync_block();
        let residues = inner.residues(modulus);
        for (index, residue) in (0..2 * WORDS).map(|i| residues[i]) {
            if index < work.n {
                let place = work.lead() + index as usize;
                work.stage(place, residue);
                work.stage(place - work.n as usize, modulus.reduce_signed(residue.wrapping_mul(work.wrap as u32)));
            }
        }
        sync_block();
        work.for_each_term(positions, 0, |position, sign| sums.add_rotation(work, position, sign));
        work.finish(sums);
    }
}

/// Writes r1 · r2 + r3 out in full, in constant time: every term is compared with every place. The results are signed
/// bytes unless they are declared wide.
#[derive(Clone, Copy)]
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
