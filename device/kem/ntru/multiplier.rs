//! The products as a parameter of the kernels, so that every method shares their sampling, checks and packing.

use super::Params;
use crate::arch::{Kernel, WARP, block, uniform_warp, warp_record, warp_workspace};
use crate::ring::cyclic::Polynomial;
use crate::ring::cyclic::methods::{self, Method, Pairs, WARPS};

/// The kinds of a product's two factors, of which one comes from the key. A wide factor is modulo q. So is the product,
/// unless both factors are ternary: then it is modulo 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factors {
    /// The key's factor is wide and the other is ternary: r · h.
    WideKey,
    /// The key's factor is ternary and the other is wide: c · f.
    TernaryKey,
    /// Both are ternary: a · f₃.
    BothTernary,
    /// Both are wide: (c − Lift(m)) · h⁻¹.
    BothWide,
}

/// A kernel in which each record's warp computes a series of products.
pub trait Arithmetic: Kernel {
    /// The parameter set.
    type Set: Params;
    /// The least limit on its registers under [`ByMethod`]. With 128, a multiprocessor holds two blocks.
    const REGISTERS_BY_METHOD: usize = 128;

    /// This warp's work on `record`, with `multiplier` for the products.
    fn serve(self, record: usize, multiplier: impl Multiplier);

    /// [`Kernel::run`], with the fused products.
    fn run_fused(self, count: usize) {
        let record = warp_record::<Self>();
        if record < count {
            self.serve(record, Fused);
        }
    }
}

/// How an [`Arithmetic`] kernel gets its products.
pub trait Multiplier: Copy {
    /// Whether the record is this warp's own. If not, the warp only helps to multiply, and must store nothing.
    fn owns_record(self) -> bool;

    /// Numbers congruent to the product.
    fn multiply<K: Arithmetic>(
        self,
        factors: Factors,
        key: Polynomial<K::Set>,
        other: Polynomial<K::Set>,
    ) -> Polynomial<K::Set>;
}

#[derive(Clone, Copy)]
struct Fused;

impl Multiplier for Fused {
    fn owns_record(self) -> bool {
        true
    }

    fn multiply<K: Arithmetic>(
        self,
        factors: Factors,
        key: Polynomial<K::Set>,
        other: Polynomial<K::Set>,
    ) -> Polynomial<K::Set> {
        let workspace = warp_workspace::<K>();
        match factors {
            Factors::WideKey => key.wide().times(other.bytes(), workspace),
            Factors::TernaryKey => other.wide().times(key.bytes(), workspace),
            // One factor must be unsigned.
            Factors::BothTernary => other.map(|value| value.wrapping_add(3)).bytes().times(key.bytes(), workspace),
            Factors::BothWide => key.wide().times_wide(other, workspace),
        }
    }
}

#[derive(Clone, Copy)]
struct Together {
    method: Method,
    pairs: Pairs,
    owns_record: bool,
}

impl Multiplier for Together {
    fn owns_record(self) -> bool {
        self.owns_record
    }

    /// A product of ternary factors is below q / 2, so its centred residue is exact.
    fn multiply<K: Arithmetic>(
        self,
        _: Factors,
        key: Polynomial<K::Set>,
        other: Polynomial<K::Set>,
    ) -> Polynomial<K::Set> {
        self.method.multiply(self.pairs, key, other)
    }
}

/// Whether a set has the papers' methods. Those of a longer one would not fit a block's shared memory.
pub const fn has_methods<S: Params>() -> bool {
    S::Q_BITS == methods::BITS && S::TILES <= 3
}

/// `K` with one of the papers' methods, for a set that [has them](has_methods). The first warps of a block have a record
/// each, and all its warps multiply.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct ByMethod<K> {
    kernel: K,
    method: Method,
    /// Records in a block.
    records: u32,
    one_key: bool,
}

impl<K: Arithmetic> ByMethod<K> {
    /// For a batch of `count` records.
    pub fn new(kernel: K, method: Method, count: usize, one_key: bool) -> Self {
        // A small batch is spread over the 132 multiprocessors of an H100.
        Self { kernel, method, records: count.div_ceil(128).clamp(1, WARPS) as u32, one_key }
    }

    /// The warps' workspaces share their place with the method's.
    const fn bytes(method: Method) -> usize {
        let (workspaces, product) = (WARPS * K::SHARED_BYTES / K::RECORDS_PER_BLOCK, method.shared_bytes::<K::Set>());
        if has_methods::<K::Set>() && product > workspaces { product } else { workspaces }
    }
}

impl<K: Arithmetic> Kernel for ByMethod<K> {
    const THREADS: usize = WARPS * WARP;
    const RECORDS_PER_BLOCK: usize = WARPS;
    const SHARED_BYTES: usize = 48 << 10;
    const REGISTERS: usize = if K::REGISTERS > K::REGISTERS_BY_METHOD { K::REGISTERS } else { K::REGISTERS_BY_METHOD };

    fn records_per_block(&self) -> usize {
        self.records as usize
    }

    fn shared_bytes(&self) -> usize {
        Self::bytes(self.method)
    }

    fn run(self, count: usize) {
        if has_methods::<K::Set>() {
            let (first, warp) = (block() as u32 * self.records, uniform_warp() as u32);
            let present = self.records.min(count as u32 - first);
            let pairs = Pairs { count: present as usize, share_first: self.one_key };
            let together = Together { method: self.method, pairs, owns_record: warp < present };
            self.kernel.serve((first + warp.min(present - 1)) as usize, together);
        }
    }
}
