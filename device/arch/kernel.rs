//! What a kernel is. Its type is its argument list and its name, for the GPU and the host alike.

use super::{Shared, Vector, WARP, isa, sync_block, thread};

/// A kernel, whose fields are its arguments. It must be `#[repr(C)]`.
pub trait Kernel: Copy + PartialEq + Send + 'static {
    /// The most threads in a block: a multiple of [`WARP`].
    const THREADS: usize;
    /// The most records that one block serves.
    const RECORDS_PER_BLOCK: usize;
    /// The most bytes of shared memory in a block: a multiple of 16.
    const SHARED_BYTES: usize = 0;
    /// The most registers that a thread may use. At 128, sixteen warps fit on a multiprocessor.
    const REGISTERS: usize = 128;

    /// Records that each block of this launch serves.
    fn records_per_block(&self) -> usize {
        Self::RECORDS_PER_BLOCK
    }

    /// Threads in each block of this launch.
    fn threads(&self) -> usize {
        Self::THREADS
    }

    /// Bytes of shared memory in each block of this launch.
    fn shared_bytes(&self) -> usize {
        Self::SHARED_BYTES
    }

    /// One thread's share of the work on `count` records.
    fn run(self, count: usize);
}

/// The shape of a [`Kernel`] that gives each record a warp: the warps in a block, and the bytes of each one's
/// [`warp_workspace`](super::warp_workspace).
macro_rules! warp_per_record {
    (warps: $warps:expr $(, workspace: $bytes:expr)?) => {
        const THREADS: usize = $warps * $crate::arch::WARP;
        const RECORDS_PER_BLOCK: usize = $warps;
        $(const SHARED_BYTES: usize = Self::RECORDS_PER_BLOCK * $bytes;)?
    };
}
pub(crate) use warp_per_record;

/// The shape of a [`Kernel`] that gives each record a thread: the warps in a block.
macro_rules! thread_per_record {
    (warps: $warps:expr) => {
        const THREADS: usize = $warps * $crate::arch::WARP;
        const RECORDS_PER_BLOCK: usize = Self::THREADS;
    };
}
pub(crate) use thread_per_record;

/// A kernel that is in a PTX module. `export_kernels!` implements it.
pub trait Exported: Kernel {
    /// The module's name.
    const MODULE: &'static str;
    /// The kernel's name in it.
    const NAME: &'static str;
}

/// A thread's whole life: the kernel, then wiping shared memory, so that no kernel can leave a secret there.
pub fn run_thread<K: Kernel>(kernel: K, count: u32) {
    const {
        assert!(K::THREADS.is_multiple_of(WARP) && K::SHARED_BYTES.is_multiple_of(size_of::<Vector>()));
        assert!(K::SHARED_BYTES <= 48 << 10, "the runtime does not ask the driver for more shared memory");
        // A multiprocessor has four files of 16,384 registers, deals a block's warps among them, and gives out eights.
        assert!((K::THREADS / WARP).div_ceil(4) * WARP * K::REGISTERS.next_multiple_of(8) <= 16_384);
    }
    isa::launch_bounds::<K>();
    kernel.run(count as usize);
    if K::SHARED_BYTES > 0 {
        sync_block();
        let [vectors, threads, thread] =
            [kernel.shared_bytes() / size_of::<Vector>(), kernel.threads(), thread()].map(|n| n as u32);
        let mut first = 0;
        while first < vectors {
            if first + threads <= vectors || first + thread < vectors {
                Shared::<Vector>::base().at((first + thread) as usize).store([0; 4]);
            }
            first += threads;
        }
    }
}

/// Puts kernels in a PTX module, each under the name of its type. One in a wrapper, as `Wrapper<C>`, goes by its own.
///
/// `export_kernels!("name": A, B)` is for plain kernels. `export_kernels!(<S: Bound = Set> S::NAME: A, B)` is for kernels
/// that are generic over a parameter set, with a module for each; `Set` is the one being compiled for the GPU.
macro_rules! export_kernels {
    ($module:literal: $($kernel:ident $(<$inner:ident>)?),+ $(,)?) => {$(
        $crate::arch::export_kernels!(@wrap [] [] [] $module, $kernel $($inner)?);
    )+};
    (<$set:ident: $bound:path = $compiled:ty> $module:path: $($kernel:ident $(<$inner:ident>)?),+ $(,)?) => {$(
        $crate::arch::export_kernels!(@wrap [$set: $bound] [$set] [$compiled] $module, $kernel $($inner)?);
    )+};
    (@wrap $bounds:tt [$($set:ty)?] [$($compiled:ty)?] $module:expr, $kernel:ident) => {
        $crate::arch::export_kernels!(@name $bounds $module, $kernel, $kernel$(<$set>)?, $kernel$(<$compiled>)?);
    };
    (@wrap $bounds:tt [$($set:ty)?] [$($compiled:ty)?] $module:expr, $outer:ident $kernel:ident) => {
        $crate::arch::export_kernels!(
            @name $bounds $module, $kernel, $outer<$kernel$(<$set>)?>, $outer<$kernel$(<$compiled>)?>
        );
    };
    (@name [$($bounds:tt)*] $module:expr, $name:ident, $generic:ty, $compiled:ty) => {
        impl<$($bounds)*> $crate::arch::Exported for $generic {
            const MODULE: &'static str = $module;
            const NAME: &'static str = stringify!($name);
        }
        $crate::arch::export_kernels!(@entry $name, $compiled);
    };
    (@entry $name:ident, $kernel:ty) => {
        #[cfg(target_arch = "nvptx64")]
        #[allow(unsafe_code, improper_ctypes_definitions)]
        const _: () = {
            // SAFETY: type names are unique within a module's list, or the `Exported` implementations would clash.
            #[unsafe(export_name = stringify!($name))]
            extern "ptx-kernel" fn entry(kernel: $kernel, count: u32) {
                $crate::arch::run_thread(kernel, count);
            }
        };
    };
}
pub(crate) use export_kernels;
