//! The product as a parameter of the arithmetic kernels, so that every method shares their sampling, rounding and packing.

use core::array::from_fn;

use crate::arch::{Kernel, Shared, Vector, WARP, block, lane, sync_block, sync_warp, thread, warp};
use crate::arch::{warp_record, warp_workspace};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{Octet, from_halves, to_halves};
use crate::ring::module::Blocks;
use crate::ring::module::methods::{Method, Task};

/// A kernel in which each record's warp multiplies a matrix by a vector.
pub trait Arithmetic: Kernel {
    /// The product.
    const TASK: Task;
    /// The bytes at the start of the warp's workspace that the product must leave alone.
    const KEPT_BYTES: usize = 0;

    /// This warp's work on `record`, with `multiplier` for the product.
    fn serve(self, record: usize, multiplier: impl Multiplier);

    /// [`Kernel::run`], with the fused product.
    fn run_fused(self, count: usize) {
        let record = warp_record::<Self>();
        if record < count {
            self.serve(record, Fused);
        }
    }
}

/// How an [`Arithmetic`] kernel gets its product.
pub trait Multiplier: Copy {
    /// Like [`Ring::multiply`](crate::ring::module::Ring::multiply), or `None` in a warp that only helps to multiply.
    fn multiply<K: Arithmetic>(
        self,
        wide: impl Fn(usize, usize, usize) -> Octet,
        small: impl FnMut(usize) -> SmallOctet,
    ) -> Option<Blocks>;
}

#[derive(Clone, Copy)]
struct Fused;

impl Multiplier for Fused {
    fn multiply<K: Arithmetic>(
        self,
        wide: impl Fn(usize, usize, usize) -> Octet,
        small: impl FnMut(usize) -> SmallOctet,
    ) -> Option<Blocks> {
        let Task { ring, rows, columns, .. } = K::TASK;
        Some(ring.multiply(warp_workspace::<K>().at(K::KEPT_BYTES), (rows, columns), wide, small))
    }
}

impl Multiplier for Method {
    fn multiply<K: Arithmetic>(
        self,
        wide: impl Fn(usize, usize, usize) -> Octet,
        small: impl FnMut(usize) -> SmallOctet,
    ) -> Option<Blocks> {
        let space = Shared::base().at(ByMethod::<K>::SPACE_AT);
        let (own, staged) = (K::TASK.multiply(self, space, wide, small), space.cast::<Vector>());
        sync_block();
        staged.at(thread()).store(to_halves(own));
        sync_block();
        (warp() == 0).then(|| {
            let last = K::TASK.threads() / WARP - 1;
            let blocks = from_fn(|block| from_halves(staged.at(block.min(last) * WARP + lane()).load()));
            sync_warp();
            blocks
        })
    }
}

/// `K` with one of the papers' methods, and a block for each record. All its warps multiply, and the first does the rest.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ByMethod<K> {
    kernel: K,
    method: Method,
    shared_bytes: u32,
}

impl<K: Arithmetic> ByMethod<K> {
    const SPACE_AT: usize = K::KEPT_BYTES.next_multiple_of(32);

    /// The `method` must suit the kernel's task.
    pub fn new(kernel: K, method: Method) -> Self {
        Self { kernel, method, shared_bytes: Self::bytes(K::TASK.shared_bytes(method)) as u32 }
    }

    /// The first warp's workspace shares its place with the method's.
    const fn bytes(for_method: usize) -> usize {
        let (workspace, product) = (K::SHARED_BYTES / K::RECORDS_PER_BLOCK, Self::SPACE_AT + for_method);
        if workspace > product { workspace } else { product }
    }
}

impl<K: Arithmetic> Kernel for ByMethod<K> {
    const THREADS: usize = K::TASK.threads();
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = Self::bytes(K::TASK.most_shared_bytes());

    fn shared_bytes(&self) -> usize {
        self.shared_bytes as usize
    }

    fn run(self, _count: usize) {
        self.kernel.serve(block(), self.method);
    }
}
