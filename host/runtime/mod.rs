//! Runs launch plans on devices: cuts a batch into chunks, and overlaps their copies and kernels on several streams.
//!
//! Nothing here knows a scheme. On the CPU, the [`Executor`] runs the same inputs and outputs through a function, record
//! by record.

mod buffer;
mod chunk;
mod coins;
mod columns;
mod cpu;
mod crews;
#[cfg(feature = "cuda")]
mod cuda;
mod declassify;
mod driver;
#[cfg(feature = "emulator")]
pub mod emulator;
mod executor;
mod fork;
mod host_copy;
#[cfg(target_os = "linux")]
mod inheritance;
mod lanes;
mod pass;
mod pipeline;
mod storage;
mod valgrind;
mod zeros;

use std::sync::Arc;

pub use coins::{CoinSeed, Purpose, fill_randomly};
pub use columns::{Columns, Input, Output};
pub use crews::SpongeLimits;
pub use declassify::{declassify, reveal_whether_zero};
pub use driver::Driver;
#[cfg(test)]
pub use driver::{Command, LANES, SPARE_STREAM};
pub use executor::Executor;
pub use fork::{Process, ProcessBound};
#[cfg(test)]
pub use host_copy::{copy_on_host, wipe_on_host};
pub use pass::{ALIGNMENT, Pass};
pub use pipeline::Extent;
pub use storage::{Source, Storage, Target};
pub use tensorkem_device::arch::{Global, Records};
pub use zeros::{ZeroCheck, is_all_zeros};

pub use crate::memory::Place;
use crate::{Error, Result};

/// One or more devices. The first holds the batches that are in device memory.
pub struct Runtime {
    devices: ProcessBound<Vec<Arc<Device>>>,
    /// The limit for each device.
    working_memory: usize,
}

/// A device, and the streams and working memory that its callers share.
struct Device {
    driver: Arc<dyn Driver>,
    lanes: lanes::Pool,
}

impl Runtime {
    /// There must be at least one driver.
    pub fn new(drivers: Vec<Arc<dyn Driver>>, working_memory: usize) -> Self {
        let device = |driver| Arc::new(Device { lanes: lanes::Pool::new(&driver), driver });
        Self { devices: ProcessBound::new(drivers.into_iter().map(device).collect()), working_memory }
    }

    /// A view of each device alone, in order.
    pub fn each_device(&self) -> Result<Vec<Self>> {
        let alone = |device: &Arc<Device>| Self { devices: ProcessBound::new(vec![device.clone()]), ..*self };
        Ok(self.devices.usable()?.iter().map(alone).collect())
    }

    /// Every use of a device starts here, and so fails in a forked child.
    fn first_driver(&self) -> Result<&Arc<dyn Driver>> {
        Ok(&self.devices.usable()?[0].driver)
    }

    pub fn device_name(&self) -> String {
        self.devices.iter().map(|device| device.driver.name()).collect::<Vec<_>>().join(" + ")
    }

    /// Gives every idle lane the memory of the largest on its device, as far as there is any.
    pub fn level_lanes(&self) -> Result {
        self.devices.iter().try_for_each(|device| match device.lanes.lease(driver::LANES).level() {
            Err(Error::OutOfMemory { .. }) => Ok(()),
            outcome => outcome,
        })
    }

    #[cfg(test)]
    pub fn held_bytes(&self) -> [usize; 2] {
        self.devices[0].lanes.held_bytes()
    }

    /// Runs `plan` over a batch, and returns the index and the value of every verdict that is not zero.
    ///
    /// When it returns, with or without an error, the device is done with every argument and no secret is left in the
    /// working memory.
    pub fn run<const I: usize, const O: usize>(
        &self,
        extent: Extent,
        inputs: [Input<'_>; I],
        mut outputs: [Output<'_>; O],
        plan: impl Fn(&mut Pass, [Records; I], [Records; O]),
    ) -> Result<Vec<(usize, u8)>> {
        pipeline::run(self, extent, &inputs, &mut outputs, &|pass, inputs, outputs| {
            plan(pass, std::array::from_fn(|i| inputs[i]), std::array::from_fn(|i| outputs[i]));
        })
    }
}

/// Copies records between any two memories.
///
/// A copy to or from the device goes through the lanes, and never through the driver's own staging memory, which cannot
/// be wiped.
pub fn copy(runtime: Option<&Runtime>, source: Source<'_>, mut output: Output<'_>) -> Result {
    if let (Some(from), Some(to)) = (source.on_host(), output.target.reborrow().on_host()) {
        host_copy::copy_on_host(from, to);
        return Ok(());
    }
    let Output { record_bytes, secret, .. } = output;
    let extent = Extent::of_records(source.len() / record_bytes, record_bytes);
    let input = Input::Records { source, record_bytes, secret };
    let plan = |pass: &mut Pass, [from]: [Records; 1], [to]: [Records; 1]| pass.copy(from, to, record_bytes);
    runtime.ok_or(Error::ForeignBatch)?.run(extent, [input], [output], plan).map(drop)
}

/// The GPU with this ordinal, or why it cannot be used.
pub fn open_cuda(ordinal: usize) -> Result<Arc<dyn Driver>, String> {
    #[cfg(feature = "cuda")]
    return Ok(Arc::new(cuda::Cuda::open(ordinal)?));
    #[cfg(not(feature = "cuda"))]
    Err(format!("this build has no GPU support; to use GPU {ordinal}, build with `--features cuda`"))
}

/// A new emulated device, or why there is none.
pub fn open_emulator() -> Result<Arc<dyn Driver>, String> {
    #[cfg(feature = "emulator")]
    return Ok(Arc::new(emulator::Emulator::default()));
    #[cfg(not(feature = "emulator"))]
    Err("this build has no emulator; build with `--features emulator`".to_owned())
}

/// Locks `mutex`. Nothing here is left half-changed by a panic, so a poisoned lock is as good as any.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
