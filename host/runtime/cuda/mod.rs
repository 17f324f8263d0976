//! The real device, through `cust`.

mod exit;
mod failures;
mod graphs;
mod kernels;
mod loader;
pub mod modules;
mod pointers;
mod registers;
mod short_commands;
pub mod turing;

use std::ptr::{self, NonNull};
use std::sync::{Mutex, Once};
use std::{mem, slice};

use cust::CudaFlags;
use cust::context::legacy::UnownedContext;
use cust::context::{Context, CurrentContext, legacy};
use cust::device::{Device, DeviceAttribute};
use cust::error::CudaResult;
use cust::event::{Event, EventFlags};
use cust::memory::{self, AsyncCopyDestination, DevicePointer, DeviceSlice};
use cust::stream::{Stream, StreamFlags};
use cust::sys::{self, CUstream};
use tensorkem_device::codec::copy::{CopyBytes, ZeroBytes};

use self::exit::close_the_driver_at_exit;
use self::failures::{check, check_allocation, explain_last_failure, to_result};
use self::graphs::{Graphs, LoadedLaunch};
use self::kernels::Kernels;
use super::driver::{Command, Driver, Launch, SPARE_STREAM};
use super::error::{Error, Result};
use super::lock::lock;
use super::place::Place;
use super::sponge_limits::SpongeLimits;

/// The compute capability with which tensor cores first multiplied bytes.
const TURING: [i32; 2] = [7, 5];

/// For each multiprocessor. More warps on a sponge each would wait for its one unit for shuffles, and more pairs would
/// put a second warp on one of its four schedulers.
const SPONGE_LIMITS_EACH: SpongeLimits = SpongeLimits { warps: 8, pairs: 64 };

/// Gives the thread back the context that it had, which may be the caller's own, or none.
struct Restore(UnownedContext);

impl Restore {
    fn current() -> CudaResult<Self> {
        legacy::CurrentContext::get_current().map(Self)
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        // It fails only if the driver has shut down.
        let _ = legacy::CurrentContext::set_current(&self.0);
    }
}

pub struct Cuda {
    name: String,
    ordinal: u32,
    multiprocessors: usize,
    /// Whether kernels find pinned memory at the host's own addresses.
    shares_host_addresses: bool,
    kernels: Mutex<Kernels>,
    streams: Vec<Stream>,
    /// Those of each stream.
    graphs: [Mutex<Graphs>; SPARE_STREAM + 1],
    /// One for each stream. A thread that waits for one sleeps, whatever the flags of the context say.
    events: Vec<Event>,
    /// The device's primary context, which other users of CUDA in the process may share. Nothing here resets it
    /// or changes its flags, and no operation waits for the whole of it.
    context: Context,
}

impl Cuda {
    pub fn open(ordinal: usize) -> Result<Self, String> {
        static AFTER_START: Once = Once::new();
        static AFTER_FIRST_MODULE: Once = Once::new();
        loader::load_driver().map_err(|reason| format!("no NVIDIA driver can be loaded: {reason}"))?;
        cust::init(CudaFlags::empty()).map_err(|_| explain_last_failure())?;
        close_the_driver_at_exit(&AFTER_START);
        let failed = |_| format!("GPU {ordinal} cannot be opened: {}", explain_last_failure());
        let present = Device::num_devices().map_err(failed)?;
        let Some(ordinal) = u32::try_from(ordinal).ok().filter(|&ordinal| ordinal < present) else {
            return Err(format!("there is no GPU {ordinal}: the driver sees {present}, numbered from 0"));
        };
        let device = Device::get_device(ordinal).map_err(failed)?;
        let name = device.name().map_err(failed)?;
        let attribute = |attribute: DeviceAttribute| device.get_attribute(attribute).map_err(failed);
        let capability @ [major, minor] =
            [attribute(DeviceAttribute::ComputeCapabilityMajor)?, attribute(DeviceAttribute::ComputeCapabilityMinor)?];
        if capability < TURING {
            return Err(format!("{name} has compute capability {major}.{minor}, and the kernels need 7.5 or later"));
        }
        let kernels = Mutex::new(Kernels::new(capability == TURING));
        let multiprocessors = attribute(DeviceAttribute::MultiprocessorCount)? as usize;
        let shares_host_addresses = attribute(DeviceAttribute::CanUseHostPointerForRegisteredMem)? != 0;
        let _restore = Restore::current().map_err(failed)?;
        let context = Context::new(device).map_err(failed)?;
        let streams = (0..=SPARE_STREAM).map(|_| non_blocking_stream()).collect::<Result<_, _>>().map_err(failed)?;
        let event = |_| Event::new(EventFlags::BLOCKING_SYNC | EventFlags::DISABLE_TIMING);
        let events = (0..=SPARE_STREAM).map(event).collect::<Result<_, _>>().map_err(failed)?;
        let graphs = Default::default();
        let cuda =
            Self { ordinal, multiprocessors, shares_host_addresses, name, kernels, streams, graphs, events, context };
        // Any call may need these kernels, so that no warming up could be sure to load them.
        let short = [Launch::new(CopyBytes::default(), 0), Launch::new(ZeroBytes::default(), 0)];
        let loaded = short.iter().try_for_each(|launch| lock(&cuda.kernels).get(launch).map(drop));
        close_the_driver_at_exit(&AFTER_FIRST_MODULE);
        match loaded {
            Err(Error::Device(reason) | Error::Unusable(reason)) => {
                Err(format!("{} cannot be used: {reason}", cuda.name))
            }
            _ => Ok(cuda),
        }
    }

    /// Has a later GPU run Turing's kernels.
    #[cfg(test)]
    pub fn with_kernels_for_turing(self) -> Self {
        let _restore = self.bind().unwrap();
        *lock(&self.kernels) = Kernels::new(true);
        self
    }

    /// A context is current on each thread separately, and the caller's thread may be new or may have switched.
    fn bind(&self) -> Result<Restore> {
        let bind = |restore: Restore| CurrentContext::set_current(&self.context).map(|()| restore);
        check("binding the context", Restore::current().and_then(bind))
    }
}

/// A stream that neither waits for the default stream, where other users of the context work, nor holds it up.
/// `Stream::new` drops that flag.
fn non_blocking_stream() -> CudaResult<Stream> {
    let mut stream = ptr::null_mut();
    // SAFETY: the pointer outlives the call. A `Stream` is its handle and nothing else, as its size shows.
    unsafe {
        to_result(sys::cuStreamCreateWithPriority(&mut stream, StreamFlags::NON_BLOCKING.bits(), 0))?;
        Ok(mem::transmute::<CUstream, Stream>(stream))
    }
}

/// # Safety
/// The bytes lie within one allocation of device memory.
unsafe fn on_device(address: u64, bytes: usize) -> DeviceSlice<u8> {
    // SAFETY: the terms are the same.
    unsafe { DeviceSlice::from_raw_parts(DevicePointer::from_raw(address), bytes) }
}

impl Driver for Cuda {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn sponge_limits(&self) -> SpongeLimits {
        let SpongeLimits { warps, pairs } = SPONGE_LIMITS_EACH;
        SpongeLimits { warps: warps * self.multiprocessors, pairs: pairs * self.multiprocessors }
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        let _bound = self.bind()?;
        // SAFETY: only kernels and copies reach the memory, and any bytes are valid there.
        Ok(check_allocation(Place::Device, bytes, unsafe { memory::cuda_malloc::<u8>(bytes) })?.as_raw())
    }

    fn free(&self, address: u64) {
        let _bound = self.bind();
        // SAFETY: takes no host pointer. It fails only if the context is lost, and the memory with it.
        let _ = unsafe { memory::cuda_free(DevicePointer::<u8>::from_raw(address)) };
    }

    fn end_of_allocation(&self, address: u64) -> Result<u64, String> {
        let _bound = self.bind();
        pointers::end_of_allocation(address, self.ordinal)
    }

    /// Every GPU of the process can then reach the memory.
    unsafe fn pin(&self, memory: NonNull<[u8]>) -> Result {
        let (_bound, flags) = (self.bind()?, sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP);
        // SAFETY: the terms are the same.
        let outcome = to_result(unsafe { sys::cuMemHostRegister_v2(memory.as_ptr().cast(), memory.len(), flags) });
        check_allocation(Place::Pinned, memory.len(), outcome)
    }

    fn unpin(&self, memory: NonNull<[u8]>) {
        let _bound = self.bind();
        // SAFETY: the driver only looks the address up. It fails only if the context is lost, and the pinning with it.
        unsafe { sys::cuMemHostUnregister(memory.as_ptr().cast()) };
    }

    unsafe fn submit(&self, stream: usize, mut commands: Vec<Command>) -> Result {
        let (_bound, mut graphs, stream) = (self.bind()?, lock(&self.graphs[stream]), &self.streams[stream]);
        short_commands::replace_by_kernels(&mut commands, self.shares_host_addresses);
        let mut launches = Vec::new();
        for command in commands {
            if !matches!(command, Command::Launch(_)) {
                graphs.launch(stream, mem::take(&mut launches))?;
            }
            // SAFETY: a command's addresses lie within its allocations, and the caller keeps the host memory as it needs.
            let outcome = unsafe {
                match command {
                    Command::Upload { from, to, bytes, .. } => {
                        on_device(to, bytes).async_copy_from(slice::from_raw_parts(from, bytes), stream)
                    }
                    Command::Download { from, to, bytes, .. } => {
                        on_device(from, bytes).async_copy_to(slice::from_raw_parts_mut(to, bytes), stream)
                    }
                    Command::Copy { from, to, bytes } => {
                        on_device(to, bytes).async_copy_from(&on_device(from, bytes), stream)
                    }
                    Command::Zero { at, bytes } => on_device(at, bytes).set_8_async(0, stream),
                    Command::Launch(launch) => {
                        launches.push(LoadedLaunch { kernel: lock(&self.kernels).get(&launch)?, launch });
                        continue;
                    }
                }
            };
            check("queueing a copy", outcome)?;
        }
        graphs.launch(stream, launches)
    }

    fn synchronize(&self, stream: usize) -> Result {
        // It waits even without the context, which a stream knows for itself.
        let _bound = self.bind();
        check("running a batch", self.streams[stream].synchronize())
    }

    fn sleep_until_idle(&self, stream: usize) {
        let (_bound, event) = (self.bind(), &self.events[stream]);
        let _ = event.record(&self.streams[stream]).and_then(|()| event.synchronize());
    }

    unsafe fn synchronize_external(&self, handle: usize) -> Result {
        // The handle of the default stream stands for that of the current context.
        let _bound = self.bind()?;
        // SAFETY: the terms are the same.
        let outcome = to_result(unsafe { sys::cuStreamSynchronize(ptr::with_exposed_provenance_mut(handle)) });
        check("waiting for the stream of borrowed memory", outcome)
    }

    fn synchronize_all_external(&self) -> Result {
        let _bound = self.bind()?;
        check("waiting for other work on the GPU", CurrentContext::synchronize())
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        let _bound = self.bind();
        self.graphs = Default::default();
        *lock(&self.kernels) = Kernels::default();
        self.events.clear();
        self.streams.clear();
    }
}
