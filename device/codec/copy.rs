//! Short copies and wipes, which a kernel has done before the copy engine would have started.

use crate::arch::{Global, Kernel, Vector, WARP, block, export_kernels, thread, thread_per_record, thread_record};

/// Its records are the bytes.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct CopyBytes {
    /// The bytes.
    pub from: Global<u8>,
    /// Output, which may be pinned host memory.
    pub to: Global<u8>,
}

impl Kernel for CopyBytes {
    thread_per_record!(warps: 4);

    fn run(self, count: usize) {
        let byte = thread_record::<Self>();
        if byte < count {
            self.to.at(byte).store(self.from.at(byte).load());
        }
    }
}

/// Its records are the bytes.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct ZeroBytes {
    /// Output, at a multiple of [`ALIGNMENT`](Self::ALIGNMENT).
    pub at: Global<u8>,
}

impl ZeroBytes {
    /// The bytes that a thread writes at once.
    pub const ALIGNMENT: usize = size_of::<Vector>();
}

impl Kernel for ZeroBytes {
    const THREADS: usize = 16 * WARP;
    const RECORDS_PER_BLOCK: usize = Self::THREADS * Self::ALIGNMENT;

    fn run(self, count: usize) {
        let (vector, vectors) = (block() * Self::THREADS + thread(), count / Self::ALIGNMENT);
        if vector < vectors {
            self.at.cast::<Vector>().at(vector).store([0; 4]);
        }
        if vector < count % Self::ALIGNMENT {
            self.at.at(vectors * Self::ALIGNMENT + vector).store(0);
        }
    }
}

export_kernels!("copy": CopyBytes, ZeroBytes);
