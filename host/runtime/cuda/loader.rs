//! Loads the driver when it is first called, so that a program starts on a machine that has none.
//!
//! `cust` links against the driver's functions by name. `build.rs` gives the linker an empty `libcuda.so`, and this file
//! defines each of those names as a function that calls the real one. They are hidden, so they never stand in for the
//! driver in another library of the process. All that `cust`'s safe interface calls are here, so a program can use that
//! too.
//!
//! `cust` takes each result for an enum of CUDA 11's codes, in which a newer code would be undefined behaviour. So it
//! gets "unknown" for any code that it has no name for, and the real one is kept for the message.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::LazyLock;

use cust::sys::CUresult;
use libloading::Library;

use super::exit::unless_exiting;

/// The driver, or why it cannot be loaded. It is never unloaded.
// SAFETY: the driver's initialisers are safe to run on any thread.
static DRIVER: LazyLock<Result<Library, libloading::Error>> = LazyLock::new(|| unsafe { Library::new("libcuda.so.1") });

thread_local! {
    static LAST_FAILURE: Cell<c_int> = const { Cell::new(0) };
}

/// Fails with the system's reason if there is no driver.
///
/// It is not inlined because calling it is what makes the linker take this file's symbols out of the archive.
#[inline(never)]
pub fn load_driver() -> Result<(), String> {
    DRIVER.as_ref().map(drop).map_err(ToString::to_string)
}

/// The driver's own code for this thread's latest call that failed.
pub fn last_failure() -> c_int {
    LAST_FAILURE.get()
}

/// The driver's name for any `code`. `cust` could ask only for those in its enum.
pub fn name_of(code: c_int) -> Option<&'static CStr> {
    let mut name = ptr::null();
    // SAFETY: that is the function's type, the pointer outlives the call, and the driver sets it to a static string.
    unsafe {
        let get_name: unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int = find("cuGetErrorName")?;
        (get_name(code, &mut name) == 0).then(|| CStr::from_ptr(name))
    }
}

/// # Safety
/// `F` is the type of the driver's function of this name.
unsafe fn find<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: the terms are the same, and the library stays loaded.
    unsafe { DRIVER.as_ref().ok()?.get(name.as_bytes()) }.ok().map(|symbol| *symbol)
}

/// The code that `cust` gets for the driver's, which is `None` if the driver or the function is missing.
fn code_for_cust(code: Option<c_int>) -> c_int {
    let code = code.unwrap_or(CUresult::CUDA_ERROR_NO_DEVICE as c_int);
    if code != 0 {
        LAST_FAILURE.set(code);
    }
    // Those that `cust::error::CudaError` has.
    let is_known = matches!(
        code,
        0..=8 | 100 | 101 | 200..=202 | 205..=220 | 300..=304 | 400 | 500 | 600 | 700..=705 | 708..=719 | 800 | 801
    );
    if is_known { code } else { CUresult::CUDA_ERROR_UNKNOWN as c_int }
}

/// Every argument of these functions is an integer or a pointer, and so is passed as one word whatever its type.
type Word = *mut c_void;

/// Defines the driver's functions, grouped by the number of their arguments. The compiler holds that number against
/// `cust`'s declaration.
macro_rules! forward {
    ($($arguments:tt: $($name:ident),+;)+) => {$($(forward!(@one $name $arguments);)+)+};
    (@one $name:ident ($($argument:ident),*)) => {
        const _: () = _ = cust::sys::$name as unsafe extern "C" fn($(forward!(@type $argument _)),*) -> CUresult;

        #[allow(non_snake_case, reason = "it is the driver's name")]
        unsafe extern "C" fn $name($($argument: Word),*) -> c_int {
            type Function = unsafe extern "C" fn($(forward!(@type $argument Word)),*) -> c_int;
            // SAFETY: see `Word`.
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| unsafe { find(stringify!($name)) });
            // SAFETY: the caller keeps the terms of the driver's function.
            let call = |function: Function| unless_exiting(|| unsafe { function($($argument),*) });
            code_for_cust(FUNCTION.map(|function| call(function).unwrap_or(CUresult::CUDA_ERROR_DEINITIALIZED as c_int)))
        }

        // Rust exports every function that it gives a plain name, so the name goes to a jump written in assembly.
        std::arch::global_asm!(
            concat!(".pushsection .text.", stringify!($name), ", \"ax\", %progbits"),
            concat!(".weak ", stringify!($name)),
            concat!(".hidden ", stringify!($name)),
            concat!(".type ", stringify!($name), ", %function"),
            ".balign 4",
            concat!(stringify!($name), ": ", jump!(), " {}"),
            ".popsection",
            sym $name,
        );
    };
    (@type $argument:ident $type:ty) => { $type };
}

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b"
    };
}

forward! {
    ():
        cuCtxSynchronize;
    (a):
        cuArrayDestroy, cuCtxDestroy_v2, cuCtxGetCacheConfig, cuCtxGetCurrent, cuCtxGetDevice, cuCtxGetFlags,
        cuCtxGetSharedMemConfig, cuCtxPopCurrent_v2, cuCtxPushCurrent_v2, cuCtxSetCacheConfig, cuCtxSetCurrent,
        cuCtxSetSharedMemConfig, cuDestroyExternalMemory, cuDeviceGetCount, cuDevicePrimaryCtxRelease_v2,
        cuDevicePrimaryCtxReset_v2, cuDriverGetVersion, cuEventDestroy_v2, cuEventQuery, cuEventSynchronize,
        cuGraphDestroy, cuGraphExecDestroy, cuInit, cuLinkDestroy, cuMemFreeHost, cuMemFree_v2, cuMemHostUnregister,
        cuMemcpy2D_v2, cuModuleUnload, cuStreamDestroy_v2, cuStreamSynchronize;
    (a, b):
        cuArray3DCreate_v2, cuArray3DGetDescriptor_v2, cuCtxGetApiVersion, cuCtxGetLimit,
        cuCtxGetStreamPriorityRange, cuCtxSetLimit, cuDeviceGet, cuDevicePrimaryCtxRetain,
        cuDevicePrimaryCtxSetFlags_v2, cuDeviceTotalMem_v2, cuEventCreate, cuEventRecord, cuFuncSetCacheConfig,
        cuFuncSetSharedMemConfig, cuGetErrorString, cuGraphCreate, cuGraphLaunch, cuGraphUpload,
        cuImportExternalMemory, cuMemAllocHost_v2, cuMemAlloc_v2, cuMemFreeAsync, cuMemGetInfo_v2, cuModuleLoad,
        cuModuleLoadData, cuStreamGetFlags, cuStreamGetPriority;
    (a, b, c):
        cuCtxCreate_v2, cuDeviceGetAttribute, cuDeviceGetName, cuEventElapsedTime, cuExternalMemoryGetMappedBuffer,
        cuFuncGetAttribute, cuGraphExecKernelNodeSetParams, cuGraphInstantiateWithFlags, cuLaunchHostFunc,
        cuLinkComplete, cuMemAllocAsync, cuMemAllocManaged, cuMemcpyDtoD_v2, cuMemcpyDtoH_v2, cuMemcpyHtoD_v2,
        cuMemsetD16_v2, cuMemsetD32_v2, cuMemsetD8_v2, cuModuleGetFunction, cuMemHostRegister_v2, cuPointerGetAttribute,
        cuStreamCreateWithPriority, cuStreamWaitEvent;
    (a, b, c, d):
        cuLinkCreate_v2, cuMemAdvise, cuMemPrefetchAsync, cuMemcpyAtoH_v2, cuMemcpyDtoDAsync_v2,
        cuMemcpyDtoHAsync_v2, cuMemcpyHtoA_v2, cuMemcpyHtoDAsync_v2, cuMemsetD16Async, cuMemsetD32Async,
        cuMemsetD8Async, cuModuleGetGlobal_v2, cuOccupancyAvailableDynamicSMemPerBlock,
        cuOccupancyMaxActiveBlocksPerMultiprocessor;
    (a, b, c, d, e):
        cuGraphAddKernelNode, cuModuleLoadDataEx;
    (a, b, c, d, e, f):
        cuOccupancyMaxPotentialBlockSize;
    (a, b, c, d, e, f, g, h):
        cuLinkAddData_v2;
    (a, b, c, d, e, f, g, h, i, j, k):
        cuLaunchKernel;
}

#[test]
fn a_code_that_is_newer_than_cust_reaches_it_as_unknown_and_is_kept() {
    const CUDA_ERROR_MPS_CLIENT_TERMINATED: c_int = 810;
    assert_eq!(code_for_cust(Some(CUDA_ERROR_MPS_CLIENT_TERMINATED)), CUresult::CUDA_ERROR_UNKNOWN as c_int);
    assert_eq!((code_for_cust(Some(0)), last_failure()), (0, CUDA_ERROR_MPS_CLIENT_TERMINATED));
    assert_eq!(code_for_cust(Some(2)), CUresult::CUDA_ERROR_OUT_OF_MEMORY as c_int);
}
