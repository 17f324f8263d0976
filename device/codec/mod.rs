//! Between coefficients and bytes: packing, and moving records through shared memory.

#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "copy"))]
pub mod copy;
pub mod octets;
pub mod packing;
pub mod rows;
pub mod span;
pub mod staging;
pub mod unaligned;
