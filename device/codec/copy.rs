//! Short copies, which a kernel has done before the copy engine would have started.

use crate::arch::{Global, Kernel, export_kernels, thread_per_record, thread_record};

/// Its records are the bytes.
#[derive(Clone, Copy, Default)]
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

export_kernels!("copy": CopyBytes);
