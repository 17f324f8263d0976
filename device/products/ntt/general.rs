//! The product by any tree, modulo any odd prime below 2^16. A block works out each result in shared memory.

use super::NttProduct;
use super::runtime::{Buffer, RuntimeTransform};
use crate::arch::{Kernel, Shared, block, rolled, strided, sync_block, thread};
use crate::ntt::Direction;
use crate::products::Band;

/// A block for each result.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GeneralNtt {
    /// What to multiply.
    pub product: NttProduct,
    /// In the ring itself, or else in one so long that nothing is reduced.
    pub transform: RuntimeTransform,
    /// What is then left of the reduction.
    pub bands: [Band; 2],
}

impl Kernel for GeneralNtt {
    const THREADS: usize = RuntimeTransform::MOST_THREADS;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = 3 * RuntimeTransform::MOST_LENGTH * size_of::<u32>();

    fn threads(&self) -> usize {
        self.transform.threads()
    }

    fn shared_bytes(&self) -> usize {
        3 * self.transform.words() * size_of::<u32>()
    }

    fn run(self, _count: usize) {
        let Self { product: NttProduct { factors, inner, shape, results }, transform, bands } = self;
        let (record, [row, column]) = shape.split(block());
        let [left, right, sums] = [0, 1, 2].map(|index| Buffer(Shared::base()).later(index * transform.words()));
        let own = |length: u32| strided(thread(), length as usize, transform.threads());

        own(transform.tree.n).for_each(|index| sums.store(index, 0));
        for k in rolled(inner as usize) {
            for index in own(transform.tree.n) {
                left.store(index, factors[0].get(record, row, k as u32).coefficient(index as i32) as i32);
                right.store(index, factors[1].get(record, column, k as u32).coefficient(index as i32) as i32);
            }
            sync_block();
            transform.run(Direction::Forward, left, 2);
            for index in own(transform.tree.n) {
                let sum = sums.load(index) + transform.slot_product(left, right, index);
                sums.store(index, results.modulus.reduce_signed(sum as u32) as i32);
            }
            sync_block();
        }
        transform.run(Direction::Inverse, sums, 1);

        for index in 0..bands.len() {
            let band = bands[index];
            for index in own(band.rows).map(|offset| band.first_row + offset as u32) {
                let terms = band.terms().map(|term| match index.wrapping_add_signed(term.shift) {
                    source if source < transform.tree.n => term.sign * sums.load(source as usize),
                    _ => 0,
                });
                let scaled = transform.scaled(terms.sum());
                results.put(
                    [record, row, column],
                    [index, 1, index + 1],
                    [results.modulus.reduce_signed(scaled as u32)],
                );
            }
        }
    }
}
