//! The product by any tree, modulo any odd prime below 2^32. A block works out each result in shared memory.

use super::NttProduct;
use super::residues::Residues;
use super::runtime::{Buffer, MOST_LENGTH, MOST_THREADS, RuntimeTransform};
use crate::arch::{Kernel, Shared, block, rolled, strided, sync_block, thread};
use crate::ntt::Direction;
use crate::products::Band;

/// A block for each result.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct GeneralNtt<F> {
    /// What to multiply.
    pub product: NttProduct,
    /// In the ring itself, or else in one so long that nothing is reduced.
    pub transform: RuntimeTransform<F>,
    /// What is then left of the reduction.
    pub bands: [Band; 2],
}

impl<F: Residues> Kernel for GeneralNtt<F> {
    const THREADS: usize = MOST_THREADS;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = 3 * MOST_LENGTH * size_of::<u32>();

    fn threads(&self) -> usize {
        self.transform.threads()
    }

    fn shared_bytes(&self) -> usize {
        3 * self.transform.words() * size_of::<u32>()
    }

    fn run(self, _count: usize) {
        let Self { product: NttProduct { factors, inner, shape, results }, transform, bands } = self;
        let ((record, [row, column]), field) = (shape.split(block()), transform.field());
        let [left, right, sums] = [0, 1, 2].map(|index| Buffer(Shared::base()).later(index * transform.words()));
        let own = |length: u32| strided(thread(), length as usize, transform.threads());

        own(transform.tree.n).for_each(|index| sums.store(index, 0));
        for k in rolled(inner as usize) {
            for index in own(transform.tree.n) {
                left.store(index, field.read(factors[0], [record, row, k as u32], index as u32));
                right.store(index, field.read(factors[1], [record, column, k as u32], index as u32));
            }
            sync_block();
            transform.run(Direction::Forward, left, 2);
            for index in own(transform.tree.n) {
                let sum = field.add(sums.load(index), transform.slot_product(left, right, index));
                sums.store(index, F::residue(results, sum));
            }
            sync_block();
        }
        transform.run(Direction::Inverse, sums, 1);

        for index in 0..bands.len() {
            let band = bands[index];
            for index in own(band.rows).map(|offset| band.first_row + offset as u32) {
                let sum = band.terms().fold(0, |sum, term| match index.wrapping_add_signed(term.shift) {
                    source if source >= transform.tree.n => sum,
                    source if term.sign < 0 => field.subtract(sum, sums.load(source as usize)),
                    source => field.add(sum, sums.load(source as usize)),
                });
                field.write(results, [record, row, column], index, F::residue(results, transform.scaled(sum)));
            }
        }
    }
}
