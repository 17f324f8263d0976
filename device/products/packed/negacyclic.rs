//! Hafeez et al.'s methods in the ring that they were made for, by the code of the KEMs' kernels.

use crate::arch::{Kernel, Shared, WARP, block, sync_block, warp};
use crate::products::NegacyclicProduct;
use crate::ring::module::methods::{Method, Task};

/// A [`NegacyclicProduct`], with a warp for each row. The verdicts must start as zeros.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct NegacyclicByMethod {
    /// The product.
    pub product: NegacyclicProduct,
    /// The rows of its matrices.
    pub rows: u32,
    /// It must suit the task.
    pub method: Method,
}

impl NegacyclicByMethod {
    fn task(&self) -> Task {
        let NegacyclicProduct { inner, results, bound, .. } = self.product;
        Task {
            ring: NegacyclicProduct::RING,
            rows: self.rows as usize,
            columns: inner as usize,
            bits: (results.modulus.get() - 1).count_ones() as usize,
            bound: bound.most as usize,
        }
    }
}

impl Kernel for NegacyclicByMethod {
    const THREADS: usize = NegacyclicProduct::MOST_ROWS * WARP;
    const RECORDS_PER_BLOCK: usize = NegacyclicProduct::MOST_TURNS;
    const SHARED_BYTES: usize =
        Task { ring: NegacyclicProduct::RING, rows: NegacyclicProduct::MOST_ROWS, columns: 1, bits: 1, bound: 1 }
            .most_shared_bytes();
    const REGISTERS: usize = 96;

    fn records_per_block(&self) -> usize {
        self.product.turns as usize
    }

    fn threads(&self) -> usize {
        self.task().threads()
    }

    fn shared_bytes(&self) -> usize {
        self.task().shared_bytes(self.method)
    }

    fn run(self, count: usize) {
        let task = self.task();
        self.product.take_turns(
            block(),
            count,
            task.rows,
            #[inline(always)]
            |turn| {
                let wide = |row: usize, k: usize, octet: usize| turn.wide(row, k, octet);
                turn.write(warp(), task.multiply(self.method, Shared::base(), wide, |k| turn.small(k)));
                turn.report(|at, verdict| at.set_bits(verdict));
                sync_block();
            },
        );
    }
}
