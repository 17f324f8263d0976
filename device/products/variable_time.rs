//! Hermans et al.'s convolutions, which add one rotation of the wide operand for each non-zero coefficient of the sparse
//! one. **Their branches and addresses depend on the sparse operand.**

use core::array::from_fn;

use super::MAX_DEGREE;
use super::sparse::{SPAN, Sparse};
use crate::arch::{Kernel, Shared, WARP, block, lane, or_across_warp, strided, sync_block, thread, warp};
use crate::math::modular::Modulus;

/// Words of two coefficients that a thread works out, a warp's width apart.
const WORDS: usize = SPAN / WARP / 2;

impl Sparse {
    /// Staged diagonals before diagonal zero.
    fn lead(self) -> usize {
        self.n.next_multiple_of(8) as usize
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
        #[derive(Clone, Copy, PartialEq)]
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
