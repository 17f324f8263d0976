//! What the runtime needs of a device, real or emulated.

use std::any::Any;
use std::ptr::NonNull;

use tensorkem_device::arch::{self, Exported};

use super::error::Result;
use super::sponge_limits::SpongeLimits;

/// Streams for chunks. One can copy in and one copy out while two compute, each filling the other's gaps.
pub const STREAMS: usize = 4;

/// The stream for work that is no chunk's, such as wiping a batch.
pub const SPARE_STREAM: usize = STREAMS;

/// One step of a stream's work. Host memory `is_mapped` if this device's kernels are sure to reach it, so that one may do
/// the copying.
pub enum Command {
    Upload { from: *const u8, to: u64, bytes: usize, is_mapped: bool },
    Download { from: u64, to: *mut u8, bytes: usize, is_mapped: bool },
    Copy { from: u64, to: u64, bytes: usize },
    Zero { at: u64, bytes: usize },
    Launch(Launch),
}

// SAFETY: the pointers are only used as `Driver::submit` allows, and that holds on any thread.
unsafe impl Send for Command {}

/// A device with streams `0..=SPARE_STREAM`, each of which runs its commands in order, except for a launch that
/// [`is_beside`](Launch::is_beside) another.
pub trait Driver: Send + Sync {
    fn name(&self) -> String;

    fn sponge_limits(&self) -> SpongeLimits;

    /// Device memory, aligned to 256 bytes. `bytes` is not zero.
    fn allocate(&self, bytes: usize) -> Result<u64>;
    fn free(&self, address: u64);

    /// Where the allocation ends that holds `address`, whoever made it. If this device has none there, the error ends a
    /// sentence about the bytes at that address.
    fn end_of_allocation(&self, address: u64) -> Result<u64, String>;

    /// Lets the device copy to and from `memory` while the host goes on.
    ///
    /// # Safety
    /// The memory stays mapped until it is unpinned.
    unsafe fn pin(&self, memory: NonNull<[u8]>) -> Result;
    fn unpin(&self, memory: NonNull<[u8]>);

    /// Queues the `commands` in order. If it fails, some may have been queued.
    ///
    /// # Safety
    /// Until the stream is next synchronised, host memory that they read must stay unchanged, and host memory
    /// that they write must be neither read nor written.
    unsafe fn submit(&self, stream: usize, commands: Vec<Command>) -> Result;

    /// Waits for the stream. Even after an error, none of its commands is still running, unless the process is exiting.
    fn synchronize(&self, stream: usize) -> Result;

    /// Sleeps until the stream is idle, so that [`synchronize`](Self::synchronize) need not spin. It may return sooner, and
    /// leaves any fault for that call to report.
    fn sleep_until_idle(&self, _stream: usize) {}

    /// Waits for a stream that other code has made.
    ///
    /// # Safety
    /// `handle` is a valid `CUstream`.
    unsafe fn synchronize_external(&self, handle: usize) -> Result;

    /// Waits for every stream that other code has made.
    fn synchronize_all_external(&self) -> Result;
}

/// A kernel with its arguments, ready to launch.
pub struct Launch {
    pub module: &'static str,
    pub name: &'static str,
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
    pub count: u32,
    /// Whether it is in a side chain, which may run during the launch before the chain. See
    /// [`CommandList::beside_last_launch`](super::CommandList::beside_last_launch).
    pub is_beside: bool,
    /// Points at the kernel's first parameter.
    pub arguments: Box<dyn Arguments>,
}

impl Launch {
    /// Chunks are small enough for `count` to fit 31 bits.
    pub fn new<K: Exported>(kernel: K, count: usize) -> Self {
        debug_assert!(count < 1 << 31 && kernel.threads() <= K::THREADS && kernel.shared_bytes() <= K::SHARED_BYTES);
        Self {
            module: K::MODULE,
            name: K::NAME,
            blocks: count.div_ceil(kernel.records_per_block()),
            threads: kernel.threads(),
            shared_bytes: kernel.shared_bytes(),
            count: count as u32,
            is_beside: false,
            arguments: Box::new(kernel),
        }
    }
}

/// Whether the two do the same. The kernel's type and arguments determine its sizes.
impl PartialEq for Launch {
    fn eq(&self, other: &Self) -> bool {
        self.count == other.count && self.arguments.equals(&*other.arguments)
    }
}

/// A kernel of any type.
pub trait Arguments: Any + Send {
    fn equals(&self, other: &dyn Any) -> bool;

    /// Runs one thread of it on the host.
    #[cfg(feature = "emulator")]
    fn run_thread(&self, count: u32);
}

impl<K: arch::Kernel> Arguments for K {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    #[cfg(feature = "emulator")]
    fn run_thread(&self, count: u32) {
        arch::run_thread(*self, count);
    }
}
