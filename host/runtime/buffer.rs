//! Allocations that a driver owns.

use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;
use std::sync::Arc;

use super::driver::{Command, Driver, SPARE_STREAM};
use super::error::Result;
#[cfg(target_os = "linux")]
use super::inheritance::Inheritance;

/// Device memory.
pub struct DeviceBuffer {
    pub driver: Arc<dyn Driver>,
    pub address: u64,
    pub bytes: usize,
}

impl DeviceBuffer {
    /// Kernels read the whole word around a byte, so the last one is allocated whole.
    pub fn new(driver: &Arc<dyn Driver>, bytes: usize) -> Result<Self> {
        Ok(Self {
            address: driver.allocate(bytes.checked_next_multiple_of(4).unwrap_or(bytes))?,
            driver: driver.clone(),
            bytes,
        })
    }

    /// Zeroes `range`, and tries again if that fails. A device that fails twice has lost its context, and no command
    /// reaches its memory any more, so no error is returned.
    pub fn wipe(&mut self, range: Range<usize>) {
        let attempt = || {
            let command = Command::Zero { at: self.address + range.start as u64, bytes: range.len() };
            // SAFETY: the command touches no host memory.
            unsafe { self.driver.submit(SPARE_STREAM, command) }.and(self.driver.synchronize(SPARE_STREAM))
        };
        let _ = attempt().or_else(|_| attempt());
    }
}

impl Drop for DeviceBuffer {
    fn drop(&mut self) {
        self.driver.free(self.address);
    }
}

/// Pinned host memory.
pub struct PinnedBuffer {
    pub driver: Arc<dyn Driver>,
    memory: NonNull<[u8]>,
    #[cfg(target_os = "linux")]
    inheritance: Option<Inheritance>,
}

// SAFETY: the buffer owns its memory, as a `Box<[u8]>` does.
unsafe impl Send for PinnedBuffer {}
// SAFETY: as above.
unsafe impl Sync for PinnedBuffer {}

impl PinnedBuffer {
    pub fn new(driver: &Arc<dyn Driver>, bytes: usize) -> Result<Self> {
        Ok(Self {
            memory: driver.allocate_pinned(bytes)?,
            driver: driver.clone(),
            #[cfg(target_os = "linux")]
            inheritance: None,
        })
    }

    /// The same for a batch, which a forked child can still read.
    pub fn inherited(driver: &Arc<dyn Driver>, bytes: usize) -> Result<Self> {
        #[cfg_attr(not(target_os = "linux"), allow(unused_mut, reason = "only Linux keeps memory from a child"))]
        let mut buffer = Self::new(driver, bytes)?;
        #[cfg(target_os = "linux")]
        {
            // SAFETY: the buffer drops this before it frees the memory.
            buffer.inheritance = Some(unsafe { Inheritance::new(buffer.memory) });
        }
        Ok(buffer)
    }

    /// The memory, without a reference to it: parts of it may be in the device's hands.
    pub fn raw(&self) -> NonNull<[u8]> {
        self.memory
    }
}

impl Deref for PinnedBuffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the memory is initialised, and lives as long as the buffer.
        unsafe { self.memory.as_ref() }
    }
}

impl DerefMut for PinnedBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and the buffer is borrowed exclusively.
        unsafe { self.memory.as_mut() }
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        drop(self.inheritance.take());
        // SAFETY: the memory came from this driver, and its only owner is going.
        unsafe { self.driver.free_pinned(self.memory) }
    }
}
