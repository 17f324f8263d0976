//! The fused product in Saber's ring, where no diagonal needs working out: [`Ring::multiply`], as in the KEM's kernels.

use core::array::from_fn;
use core::cell::Cell;

use super::{Bound, Polynomials, Results, Verdict};
use crate::arch::{Kernel, Shared, Vector, WARP, block, lane, rolled, uniform_warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{from_halves, to_halves};
use crate::ring::module::Ring;

const RING: Ring = Ring::Negacyclic(256);

const WARPS: usize = 4;

/// Records that a warp serves in turn, which share the cost of starting and of wiping.
const TURNS: usize = 4;

/// A matrix of wide polynomials times a vector of small ones, modulo x^256 + 1 and a power of two. Every polynomial is
/// aligned to 16 bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NegacyclicProduct {
    /// The matrices.
    pub wide: Polynomials,
    /// The vectors.
    pub small: Polynomials,
    /// The length of a vector.
    pub inner: u32,
    /// Output.
    pub results: Results,
    /// The bound of the small factor. This kernel writes each verdict whole.
    pub bound: Bound,
    /// The bit that stands for the wide factor.
    pub wide_verdict: Verdict,
}

/// A [`NegacyclicProduct`] of `ROWS` rows. Memory binds it, so it checks the factors itself, to read them only once.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Negacyclic<const ROWS: usize>(pub NegacyclicProduct);

impl NegacyclicProduct {
    fn serve<const ROWS: usize>(self, record: u32, workspace: Shared<u8>) {
        let (wide_bits, mut small_excess) = (Cell::new(0), 0);
        let products = RING.multiply(
            workspace,
            (ROWS, self.inner as usize),
            |row, k, octet| {
                let words = Polynomials { wide: true, ..self.wide }
                    .get(record, row as u32, k as u32)
                    .address::<Vector>(0)
                    .at(octet)
                    .load();
                wide_bits.set(words.into_iter().fold(wide_bits.get(), |bits, word| bits | word));
                from_halves(words)
            },
            |k| {
                let octet = Polynomials { wide: false, ..self.small }
                    .get(record, 0, k as u32)
                    .address::<SmallOctet>(0)
                    .at(lane())
                    .load();
                small_excess |= octet.excess(self.bound.most);
                octet
            },
        );

        let residue_bits = (self.results.modulus.get() - 1) * 0x1_0001;
        for row in 0..ROWS {
            let addends = self.results.addends.get(record, row as u32, 0);
            let addend = match self.results.addends {
                Polynomials { length: 0, .. } => [0; 8],
                Polynomials { wide: true, .. } => from_halves(addends.address::<Vector>(0).at(lane()).load()),
                _ => addends.address::<SmallOctet>(0).at(lane()).load().values(),
            };
            let words =
                to_halves(from_fn(|i| products[row][i].wrapping_add(addend[i]))).map(|word| word & residue_bits);
            Polynomials { wide: true, ..self.results.products }
                .get(record, row as u32, 0)
                .address(0)
                .at(lane())
                .store(words);
        }
        let verdict =
            self.wide_verdict.if_any(wide_bits.get() & !residue_bits) | self.bound.verdict.if_any(small_excess);
        if lane() == 0 {
            self.bound.verdicts.at(record as usize).store(verdict);
        }
    }
}

impl<const ROWS: usize> Kernel for Negacyclic<ROWS> {
    const THREADS: usize = WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = WARPS * TURNS;
    const SHARED_BYTES: usize = WARPS * RING.workspace_bytes(ROWS);
    const REGISTERS: usize = [64, 104, 128, 168][ROWS - 1];

    fn run(self, count: usize) {
        let warp = uniform_warp();
        let first = (block() * WARPS + warp) * TURNS;
        let turns = count.saturating_sub(first).min(TURNS);
        let vector_bytes = turns * self.0.inner as usize * RING.degree();
        self.0.wide.records.prefetch(first, ROWS * vector_bytes * size_of::<u16>());
        self.0.small.records.prefetch(first, vector_bytes);
        for turn in rolled(turns) {
            self.0.serve::<ROWS>((first + turn) as u32, Shared::base().at(warp * RING.workspace_bytes(ROWS)));
        }
    }
}
