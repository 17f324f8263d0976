//! The devices of an engine, each with the streams that its callers share.

use std::sync::Arc;

use super::cache::HostCache;
use super::driver::{Driver, STREAMS};
use super::error::{Error, Result};
use super::fork::ProcessBound;
use super::streams::{Stream, StreamPool};

/// One or more devices. The first holds the batches that are in device memory.
pub struct Runtime {
    pub(super) devices: ProcessBound<Vec<Arc<Device>>>,
    /// The limit for each device.
    pub(super) working_memory: usize,
}

pub(super) struct Device {
    driver: Arc<dyn Driver>,
    pub streams: StreamPool,
}

impl Runtime {
    /// There must be at least one driver.
    pub fn new(drivers: Vec<Arc<dyn Driver>>, working_memory: usize) -> Self {
        let device = |driver| Arc::new(Device { streams: StreamPool::new(&driver), driver });
        Self { devices: ProcessBound::new(drivers.into_iter().map(device).collect()), working_memory }
    }

    /// A view of each device alone, in order.
    pub fn each_device(&self) -> Result<Vec<Self>> {
        let alone = |device: &Arc<Device>| Self { devices: ProcessBound::new(vec![device.clone()]), ..*self };
        Ok(self.devices.usable()?.iter().map(alone).collect())
    }

    /// Every use of a device starts here, and so fails in a forked child.
    pub(super) fn first_driver(&self) -> Result<&Arc<dyn Driver>> {
        Ok(&self.devices.usable()?[0].driver)
    }

    /// A cache of host memory that these devices can reach.
    pub fn host_cache(&self, limit: usize) -> HostCache {
        HostCache::new(Some(self.devices[0].driver.clone()), limit)
    }

    /// Waits for the work that other code has queued on the first device.
    pub fn wait_for_other_code(&self) -> Result {
        self.first_driver()?.synchronize_all_external()
    }

    pub fn device_name(&self) -> String {
        self.devices.iter().map(|device| device.driver.name()).collect::<Vec<_>>().join(" + ")
    }

    /// Gives every idle stream as much memory as the largest on its device has, as far as there is any.
    pub fn level_streams(&self) -> Result {
        self.devices.iter().try_for_each(|device| match device.streams.lease(STREAMS).level() {
            Err(Error::OutOfMemory { .. }) => Ok(()),
            outcome => outcome,
        })
    }

    /// Frees the memory of every idle stream.
    pub fn release_streams(&self) -> Result {
        let release =
            |device: &Arc<Device>| device.streams.lease(STREAMS).streams.iter_mut().try_for_each(Stream::release);
        self.devices.usable()?.iter().try_for_each(release)
    }

    #[cfg(test)]
    pub fn held_bytes(&self) -> [usize; 2] {
        self.devices[0].streams.held_bytes()
    }
}
