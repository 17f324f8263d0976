//! Running a scheme's arithmetic kernel around a product that other kernels compute.
//!
//! The kernel runs twice. First it unpacks and samples, and stores the operands where it would multiply them. Then it
//! loads the products in their place, and rounds and packs. So every method shares all the code but the product's.

use core::array::from_fn;

use crate::arch::{Kernel, Records, Shared, WARP, lane, rolled, sync_warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{Octet, from_halves, to_halves};
use crate::ring::module::{Blocks, Ring};

/// A kernel in which each record's warp multiplies a matrix by a vector.
pub trait Arithmetic: Kernel {
    /// The ring.
    const RING: Ring;
    /// The matrix's rows and columns.
    const SHAPE: (usize, usize);

    /// [`Kernel::run`], with `multiplier` for the product.
    fn run_with(self, count: usize, multiplier: impl Multiplier);
}

/// How an [`Arithmetic`] kernel gets its product: [`Fused`] or through [`UnfusedBuffers`].
pub trait Multiplier: Copy {
    /// Like [`Ring::multiply`], or `None` if the kernel is to stop here.
    fn multiply<K: Arithmetic>(
        self,
        record: usize,
        workspace: Shared<u8>,
        wide: impl Fn(usize, usize, usize) -> Octet,
        small: impl FnMut(usize) -> SmallOctet,
    ) -> Option<Blocks>;
}

/// The kernel computes the product itself, on the tensor cores.
#[derive(Clone, Copy)]
pub struct Fused;

impl Multiplier for Fused {
    fn multiply<K: Arithmetic>(
        self,
        _record: usize,
        workspace: Shared<u8>,
        wide: impl Fn(usize, usize, usize) -> Octet,
        small: impl FnMut(usize) -> SmallOctet,
    ) -> Option<Blocks> {
        Some(K::RING.multiply(workspace, K::SHAPE, wide, small))
    }
}

/// Device memory for the operands and the products between the two runs. If all the records share an operand, only the
/// first record stores it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct UnfusedBuffers {
    /// The matrices, row by row, in 16 bits.
    pub wide: Records,
    /// The vectors, in signed bytes.
    pub small: Records,
    /// The products, in 16 bits.
    pub products: Records,
    /// Whether this is the second run.
    pub multiplied: bool,
}

impl Multiplier for UnfusedBuffers {
    fn multiply<K: Arithmetic>(
        self,
        record: usize,
        _workspace: Shared<u8>,
        wide: impl Fn(usize, usize, usize) -> Octet,
        mut small: impl FnMut(usize) -> SmallOctet,
    ) -> Option<Blocks> {
        let (ring, (rows, columns)) = (K::RING, K::SHAPE);
        let stores = |operand: Records| !self.multiplied && (record == 0 || !operand.is_repeated());
        for block in rolled(ring.blocks(columns)) {
            // `small` has side effects, such as checking the vector, so both runs call it.
            let octet = small(block);
            if stores(self.small) {
                self.small.get(record).at(block * WARP + lane()).store(octet);
            }
        }
        if stores(self.wide) {
            for column in rolled(columns) {
                for block in 0..ring.blocks(rows) {
                    let Some((row, octet)) = ring.place(rows, block) else { continue };
                    let place = (row * columns + column) * ring.octets() + octet;
                    self.wide.get(record).at(place).store(to_halves(wide(row, column, octet)));
                }
            }
        }
        sync_warp();
        let product = |(row, octet): (usize, usize)| {
            from_halves(self.products.get(record).at(row * ring.octets() + octet).load())
        };
        self.multiplied.then(|| from_fn(|block| ring.place(rows, block).map_or([0; 8], product)))
    }
}

/// One of the two runs of `K`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Unfused<K>(pub K, pub UnfusedBuffers);

impl<K: Arithmetic> Kernel for Unfused<K> {
    const THREADS: usize = K::THREADS;
    const RECORDS_PER_BLOCK: usize = K::RECORDS_PER_BLOCK;
    const SHARED_BYTES: usize = K::SHARED_BYTES;

    fn run(self, count: usize) {
        self.0.run_with(count, self.1);
    }
}
