//! The driver's calls, with plain numbers for their results.
//!
//! `cust`'s result type is an enum of the codes that CUDA 11 had, so a newer code would be undefined behaviour. Every
//! call that can return one is declared again here.

use std::ffi::{c_char, c_int, c_void};

use cust::sys::{CUcontext, CUdevice, CUfunction, CUfunction_attribute, CUmodule, CUstream};

unsafe extern "C" {
    pub fn cuInit(flags: u32) -> c_int;
    pub fn cuGetErrorName(code: c_int, name: *mut *const c_char) -> c_int;
    pub fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice) -> c_int;
    pub fn cuDevicePrimaryCtxRelease_v2(device: CUdevice) -> c_int;
    pub fn cuCtxGetCurrent(context: *mut CUcontext) -> c_int;
    pub fn cuCtxSetCurrent(context: CUcontext) -> c_int;
    pub fn cuModuleLoadDataEx(
        module: *mut CUmodule,
        image: *const c_void,
        count: u32,
        options: *mut c_int,
        values: *mut *mut c_void,
    ) -> c_int;
    pub fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char) -> c_int;
    pub fn cuFuncGetAttribute(value: *mut c_int, attribute: CUfunction_attribute, function: CUfunction) -> c_int;
    pub fn cuModuleUnload(module: CUmodule) -> c_int;
    pub fn cuMemAlloc_v2(address: *mut u64, bytes: usize) -> c_int;
    pub fn cuMemFree_v2(address: u64) -> c_int;
    pub fn cuMemHostAlloc(start: *mut *mut c_void, bytes: usize, flags: u32) -> c_int;
    pub fn cuMemFreeHost(start: *mut c_void) -> c_int;
    pub fn cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, bytes: usize, stream: CUstream) -> c_int;
    pub fn cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, bytes: usize, stream: CUstream) -> c_int;
    pub fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: CUstream) -> c_int;
    pub fn cuMemsetD8Async(at: u64, value: u8, bytes: usize, stream: CUstream) -> c_int;
    pub fn cuStreamSynchronize(stream: CUstream) -> c_int;
    #[rustfmt::skip]
    pub fn cuLaunchKernel(
        function: CUfunction,
        blocks_x: u32,
        blocks_y: u32,
        blocks_z: u32,
        threads_x: u32,
        threads_y: u32,
        threads_z: u32,
        shared_bytes: u32,
        stream: CUstream,
        parameters: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> c_int;
}
