//! Device memory: our own allocations, and what another user of the GPU lends us.

use std::ops::Range;
use std::sync::Arc;

use super::driver::{Command, Driver, SPARE_STREAM};
use super::error::{Error, Result};
use super::external::ExternalMemory;

pub struct DeviceBuffer {
    pub driver: Arc<dyn Driver>,
    pub address: u64,
    pub bytes: usize,
    /// The stream of its owner, if it is borrowed.
    owners_stream: Option<usize>,
}

impl DeviceBuffer {
    /// Kernels read the whole word around a byte, so the last one is allocated whole.
    pub fn new(driver: &Arc<dyn Driver>, bytes: usize) -> Result<Self> {
        let address = driver.allocate(bytes.checked_next_multiple_of(4).unwrap_or(bytes))?;
        Ok(Self { driver: driver.clone(), address, bytes, owners_stream: None })
    }

    /// Fails unless the memory lies within one allocation on the driver's device, at a multiple of `alignment`.
    pub fn borrow(driver: &Arc<dyn Driver>, memory: ExternalMemory, alignment: usize) -> Result<Self> {
        let ExternalMemory { address, bytes, stream, .. } = memory;
        let refusal = |reason: String| Error::ExternalMemory(format!("{bytes} bytes at {address:#x} {reason}"));
        if bytes > 0 {
            let room = driver.end_of_allocation(address).map_err(refusal)? - address;
            if room < bytes as u64 {
                return Err(refusal(format!("do not fit: their allocation ends after {room}")));
            }
            if !address.is_multiple_of(alignment as u64) {
                return Err(refusal(format!("do not start at a multiple of {alignment}, as such records must")));
            }
        }
        Ok(Self { driver: driver.clone(), address, bytes, owners_stream: Some(stream) })
    }

    pub fn is_borrowed(&self) -> bool {
        self.owners_stream.is_some()
    }

    /// If it is borrowed, waits for the work that its owner has queued. Our calls block until they are done anyway, so
    /// waiting on the host costs no more than an event would, and holds up no stream that other threads could use.
    pub fn wait_for_owner(&self) -> Result {
        // SAFETY: whoever made the `ExternalMemory` keeps the stream valid.
        self.owners_stream.map_or(Ok(()), |stream| unsafe { self.driver.synchronize_external(stream) })
    }

    pub fn zero(&self, ranges: &[Range<usize>]) -> Result {
        self.wait_for_owner()?;
        let queued = ranges.iter().try_for_each(|range| {
            let command = Command::Zero { at: self.address + range.start as u64, bytes: range.len() };
            // SAFETY: the command touches no host memory.
            unsafe { self.driver.submit(SPARE_STREAM, vec![command]) }
        });
        queued.and(self.driver.synchronize(SPARE_STREAM))
    }

    /// Zeroes the `ranges`, and tries again if that fails. After two failures the context is lost or the process is
    /// exiting, and no command reaches the memory any more, so no error is returned.
    pub fn wipe(&self, ranges: &[Range<usize>]) {
        let _ = self.zero(ranges).or_else(|_| self.zero(ranges));
    }
}

impl Drop for DeviceBuffer {
    fn drop(&mut self) {
        if !self.is_borrowed() {
            self.driver.free(self.address);
        }
    }
}
