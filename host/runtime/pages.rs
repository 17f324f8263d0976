//! Host memory that comes straight from the operating system, and that can be pinned for a device.
//!
//! Pinning huge pages that are already there is about ten times as fast as having the driver allocate pinned memory.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use memmap2::{MmapMut, MmapRaw};

use super::driver::Driver;
use super::error::{Error, Result};
use super::fork::ProcessBound;
use super::host_copy::wipe_on_host;
#[cfg(target_os = "linux")]
use super::inheritance::Inheritance;
use super::place::Place;

/// Linux aligns a mapping for huge pages if its length is a multiple of theirs.
const HUGE_PAGE: usize = 2 << 20;

/// The mapping is the last field, because the others must be dropped while it is still there.
pub struct Pages {
    #[cfg(target_os = "linux")]
    inheritance: Option<Inheritance>,
    pinning: Option<ProcessBound<Pinning>>,
    bytes: usize,
    mapping: MmapRaw,
}

struct Pinning {
    driver: Arc<dyn Driver>,
    memory: NonNull<[u8]>,
}

// SAFETY: the pointer only names the memory to the driver, which takes it on any thread.
unsafe impl Send for Pinning {}
// SAFETY: as above.
unsafe impl Sync for Pinning {}

impl Drop for Pinning {
    fn drop(&mut self) {
        self.driver.unpin(self.memory);
    }
}

impl Pages {
    /// Zeros in ordinary memory.
    pub fn new(bytes: usize) -> Result<Self> {
        Self::map(bytes, Place::Host)
    }

    /// Zeros in pinned memory.
    pub fn pinned(driver: &Arc<dyn Driver>, bytes: usize) -> Result<Self> {
        let mut pages = Self::map(bytes, Place::Pinned)?;
        pages.pin(driver).map(|()| pages)
    }

    fn map(bytes: usize, memory: Place) -> Result<Self> {
        let length = if bytes < HUGE_PAGE { Some(bytes) } else { bytes.checked_next_multiple_of(HUGE_PAGE) };
        let mapping = length.and_then(|length| MmapMut::map_anon(length).ok());
        let mapping = MmapRaw::from(mapping.ok_or(Error::OutOfMemory { memory, bytes })?);
        // A kernel without huge pages refuses this, and its small ones serve as well.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        Ok(Self {
            #[cfg(target_os = "linux")]
            inheritance: None,
            pinning: None,
            bytes,
            mapping,
        })
    }

    /// Zeroes the pages and pins them. A forked child then lacks them, unless they are [inherited](Self::set_inherited).
    pub fn pin(&mut self, driver: &Arc<dyn Driver>) -> Result {
        // Several threads bring the pages in faster than the driver's one would.
        wipe_on_host(self);
        // SAFETY: the pinning is dropped before the mapping.
        unsafe { driver.pin(self.raw()) }?;
        let pinning = ProcessBound::new(Pinning { driver: driver.clone(), memory: self.raw() });
        // After a fork, copy-on-write could move this process to new pages and leave the device with the old ones.
        // The rest of the mapping stays with a child, which would otherwise put other things where it later unmaps.
        #[cfg(target_os = "linux")]
        (self.mapping.advise_range(memmap2::Advice::DontFork, 0, self.bytes))
            .map_err(|_| Error::OutOfMemory { memory: Place::Pinned, bytes: self.bytes })?;
        self.pinning = Some(pinning);
        Ok(())
    }

    /// The driver that has pinned them, if one has.
    pub fn driver(&self) -> Option<&Arc<dyn Driver>> {
        self.pinning.as_ref().map(|pinning| &pinning.driver)
    }

    /// Whether a forked child gets a copy of pinned pages. Ordinary ones it always has.
    #[cfg_attr(not(target_os = "linux"), allow(unused, reason = "only Linux keeps memory from a child"))]
    pub fn set_inherited(&mut self, is_inherited: bool) {
        #[cfg(target_os = "linux")]
        {
            self.inheritance = None;
            // SAFETY: the inheritance is dropped before the mapping.
            self.inheritance =
                (is_inherited && self.pinning.is_some()).then(|| unsafe { Inheritance::new(self.raw()) });
        }
    }

    /// The memory, without a reference to it: parts of it may be in the device's hands.
    pub fn raw(&self) -> NonNull<[u8]> {
        let start = NonNull::new(self.mapping.as_mut_ptr()).expect("no mapping is at address zero");
        NonNull::slice_from_raw_parts(start, self.bytes)
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the memory is initialised, private to this value, and lives as long.
        unsafe { self.raw().as_ref() }
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and the value is borrowed exclusively.
        unsafe { self.raw().as_mut() }
    }
}
