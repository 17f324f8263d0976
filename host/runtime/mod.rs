//! Runs launch plans on devices: cuts a batch into chunks, and overlaps their copies and kernels on several streams.
//!
//! Nothing here knows a scheme. [`cpu`] runs the same inputs and outputs through a function, record by record.

mod buffer;
mod chunk;
pub mod cpu;
mod crews;
#[cfg(feature = "cuda")]
mod cuda;
mod declassify;
mod driver;
#[cfg(feature = "emulator")]
pub mod emulator;
mod fork;
mod host_copy;
mod lanes;
mod pass;
mod pipeline;
mod storage;
mod valgrind;

use std::sync::Arc;

pub use crews::Crews;
#[cfg(all(test, feature = "cuda"))]
pub use cuda::MODULES;
pub use declassify::{declassify, reveal_whether_zero};
pub use driver::Driver;
#[cfg(test)]
pub use driver::{Command, LANES, SPARE_STREAM};
pub use fork::{Process, ProcessBound};
#[cfg(test)]
pub use host_copy::{copy_on_host, wipe_on_host};
pub use pass::Pass;
pub use pipeline::Extent;
pub use storage::{Source, Storage, Target};
pub use tensorkem_device::arch::{Global, Records};
use zeroize::Zeroizing;

pub use crate::memory::Place;
use crate::{Error, Result};

/// One column of a batch's inputs.
pub enum Input<'a> {
    /// A record for each operation.
    Records { source: Source<'a>, record_bytes: usize, secret: bool },
    /// One record for all. If it is on the host, each chunk takes it to the device as a secret.
    Repeated(Source<'a>),
    /// One record for all, with a copy on each of the runtime's devices or, on the CPU back end, one on the host.
    Replicated(&'a [Storage]),
    /// Record i is SHAKE256(seed ‖ i), with i as eight little-endian bytes. The box keeps moves from copying the seed.
    Coins { seed: Box<Zeroizing<[u8; 32]>>, record_bytes: usize },
}

impl<'a> Input<'a> {
    /// A column that the operation does not use.
    pub const ABSENT: Self = Self::Repeated(Source::Ordinary(&[]));

    /// Coins from one new seed of the operating system's.
    pub fn fresh_coins(record_bytes: usize) -> Result<Self> {
        let mut seed = Box::new(Zeroizing::new([0; 32]));
        fill_randomly(&mut **seed)?;
        Ok(Self::Coins { seed, record_bytes })
    }

    /// The caller's bytes, if there is one copy of them.
    fn source(&self) -> Option<Source<'a>> {
        match *self {
            Self::Records { source, .. } | Self::Repeated(source) => Some(source),
            Self::Replicated(_) | Self::Coins { .. } => None,
        }
    }
}

/// Fills `bytes` from the operating system's random source.
pub fn fill_randomly(bytes: &mut [u8]) -> Result {
    getrandom::fill(bytes).map_err(|error| Error::Randomness(error.to_string()))
}

/// One column of a batch's outputs.
pub struct Output<'a> {
    pub target: Target<'a>,
    pub record_bytes: usize,
    pub secret: bool,
}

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
