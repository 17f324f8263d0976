//! The real device, through `cust`.
//!
//! `cust` supplies the device, the context, the streams and the types. The other calls are in [`raw`].

mod codes;
mod kernels;
mod modules;
mod raw;
mod registers;

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Mutex;

use cust::context::Context;
use cust::device::{Device, DeviceAttribute};
use cust::stream::{Stream, StreamFlags};
use cust::sys::{self, CUcontext};
use tensorkem_device::codec::copy::CopyBytes;

use self::codes::{SUCCESS, check, check_allocation, explain};
use self::kernels::Kernels;
use super::driver::{Command, Driver, Launch, SPARE_STREAM};
use super::{SpongeLimits, Global, Place, lock};
use crate::{Error, Result};

/// The INT8 tensor instruction that the kernels use came with compute capability 8.0.
const OLDEST_MAJOR_VERSION: i32 = 8;

/// For each multiprocessor. More warps on a sponge each would wait for its one unit for shuffles, and more pairs would
/// put a second warp on one of its four schedulers.
const CREWS_EACH: SpongeLimits = SpongeLimits { warps: 8, pairs: 64 };

/// Gives the thread back the context that it had, which may be the caller's own.
struct Restore(CUcontext);

impl Restore {
    fn current() -> Self {
        let mut context = ptr::null_mut();
        // SAFETY: the pointer outlives the call. If it fails, there is no context to restore.
        unsafe { raw::cuCtxGetCurrent(&mut context) };
        Self(context)
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: the context was current on this thread a moment ago.
        unsafe { raw::cuCtxSetCurrent(self.0) };
    }
}

pub struct Cuda {
    name: String,
    multiprocessors: usize,
    kernels: Mutex<Kernels>,
    streams: Vec<Stream>,
    /// Last, so that it outlives the streams.
    context: Context,
}

// SAFETY: the driver's handles are valid on every thread on which the context is bound, and each call binds it.
unsafe impl Send for Cuda {}
// SAFETY: as above, and the driver's calls are thread-safe.
unsafe impl Sync for Cuda {}

impl Cuda {
    pub fn open(ordinal: usize) -> Result<Self, String> {
        // SAFETY: takes no pointer.
        match unsafe { raw::cuInit(0) } {
            SUCCESS => {}
            code => return Err(explain(code)),
        }
        let failed = |error: cust::error::CudaError| format!("GPU {ordinal} cannot be opened: {error:?}");
        let present = Device::num_devices().map_err(failed)?;
        let Some(ordinal) = u32::try_from(ordinal).ok().filter(|&ordinal| ordinal < present) else {
            return Err(format!("there is no GPU {ordinal}: the driver sees {present}, numbered from 0"));
        };
        let device = Device::get_device(ordinal).map_err(failed)?;
        let name = device.name().map_err(failed)?;
        let major = device.get_attribute(DeviceAttribute::ComputeCapabilityMajor).map_err(failed)?;
        if major < OLDEST_MAJOR_VERSION {
            return Err(format!("{name} has compute capability {major}.x, and the kernels need 8.0 or later"));
        }
        let multiprocessors = device.get_attribute(DeviceAttribute::MultiprocessorCount).map_err(failed)? as usize;
        let (_restore, mut retained) = (Restore::current(), ptr::null_mut());
        // A busy or broken GPU shows here, with a code that `Context::new` could not hold.
        // SAFETY: the pointer outlives the call.
        match unsafe { raw::cuDevicePrimaryCtxRetain(&mut retained, device.as_raw()) } {
            SUCCESS => {}
            code => return Err(format!("{name} cannot be opened: {}", explain(code))),
        }
        let context = Context::new(device);
        // SAFETY: balances the call above.
        unsafe { raw::cuDevicePrimaryCtxRelease_v2(device.as_raw()) };
        let context = context.map_err(failed)?;
        let streams = (0..=SPARE_STREAM).map(|_| Stream::new(StreamFlags::NON_BLOCKING, None));
        // Any call may need it, so that no warming up could be sure to load it.
        let mut kernels = Kernels::default();
        kernels
            .function(&Launch::new(CopyBytes::default(), 0))
            .map_err(|error| format!("{name} cannot be used: {error}"))?;
        Ok(Self {
            multiprocessors,
            name,
            kernels: Mutex::new(kernels),
            streams: streams.collect::<Result<_, _>>().map_err(failed)?,
            context,
        })
    }

    /// A context is current on each thread separately, and the caller's thread may be new or may have switched.
    fn bind(&self) -> Result<Restore> {
        let restore = Restore::current();
        // SAFETY: the context lives as long as `self`.
        check("binding the context", unsafe { raw::cuCtxSetCurrent(self.context.as_raw()) }).map(|()| restore)
    }

    fn launch(&self, stream: sys::CUstream, launch: &Launch) -> Result {
        let function = lock(&self.kernels).function(launch)?;
        let mut parameters: [*mut c_void; 2] =
            [ptr::from_ref(&*launch.arguments).cast_mut().cast(), ptr::from_ref(&launch.count).cast_mut().cast()];
        let [blocks, threads, shared_bytes] =
            [launch.blocks, launch.threads, launch.shared_bytes].map(|size| size as u32);
        let (parameters, extra) = (parameters.as_mut_ptr(), ptr::null_mut());
        // SAFETY: `export_kernels!` gave the kernel these two parameters, which the driver copies before it returns.
        let code = unsafe {
            raw::cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, parameters, extra)
        };
        check(launch.name, code)
    }
}

impl Driver for Cuda {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn crews(&self) -> SpongeLimits {
        SpongeLimits { warps: CREWS_EACH.warps * self.multiprocessors, pairs: CREWS_EACH.pairs * self.multiprocessors }
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        let _bound = self.bind()?;
        let mut address = 0;
        // SAFETY: the pointer outlives the call.
        check_allocation(Place::Device, bytes, unsafe { raw::cuMemAlloc_v2(&mut address, bytes) })?;
        Ok(address)
    }

    fn free(&self, address: u64) {
        let _bound = self.bind();
        // SAFETY: takes no host pointer. It fails only if the context is lost, and the memory with it.
        unsafe { raw::cuMemFree_v2(address) };
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<NonNull<[u8]>> {
        let _bound = self.bind()?;
        let mut start = ptr::null_mut();
        // SAFETY: the pointer outlives the call.
        let code = unsafe { raw::cuMemHostAlloc(&mut start, bytes, sys::CU_MEMHOSTALLOC_PORTABLE) };
        check_allocation(Place::Pinned, bytes, code)?;
        let start = NonNull::new(start.cast::<u8>()).ok_or(Error::OutOfMemory { memory: Place::Pinned, bytes })?;
        // SAFETY: the driver has just allocated this many bytes.
        unsafe { start.write_bytes(0, bytes) };
        Ok(NonNull::slice_from_raw_parts(start, bytes))
    }

    unsafe fn free_pinned(&self, memory: NonNull<[u8]>) {
        let _bound = self.bind();
        // SAFETY: the caller is done with memory from `cuMemHostAlloc`.
        unsafe { raw::cuMemFreeHost(memory.as_ptr().cast()) };
    }

    unsafe fn submit(&self, stream: usize, command: Command) -> Result {
        let _bound = self.bind()?;
        let stream = self.streams[stream].as_inner();
        // SAFETY: the caller keeps the host memory as the copy needs it.
        let code = unsafe {
            match command {
                Command::Upload { from, to, bytes } => raw::cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, stream),
                Command::Download { from, to, bytes, is_short: true } => {
                    // Pinned memory has the same address on the GPU.
                    let [from, to] = [from, to.expose_provenance() as u64].map(Global::new);
                    return self.launch(stream, &Launch::new(CopyBytes { from, to }, bytes));
                }
                Command::Download { from, to, bytes, .. } => raw::cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream),
                Command::Copy { from, to, bytes } => raw::cuMemcpyDtoDAsync_v2(to, from, bytes, stream),
                Command::Zero { at, bytes } => raw::cuMemsetD8Async(at, 0, bytes, stream),
                Command::Launch(launch) => return self.launch(stream, &launch),
            }
        };
        check("queueing a copy", code)
    }

    fn synchronize(&self, stream: usize) -> Result {
        // It waits even without the context, which a stream knows for itself.
        let _bound = self.bind();
        // SAFETY: the stream lives as long as `self`.
        check("running a batch", unsafe { raw::cuStreamSynchronize(self.streams[stream].as_inner()) })
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        let _bound = self.bind();
        // SAFETY: every call has returned.
        unsafe { lock(&self.kernels).unload() };
    }
}
