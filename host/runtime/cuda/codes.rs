//! What the driver's result codes mean to a user.

use std::ffi::{CStr, c_int};
use std::ptr;

use cust::sys::CUresult;

use super::raw;
use crate::runtime::Place;
use crate::{Error, Result};

pub const SUCCESS: c_int = CUresult::CUDA_SUCCESS as c_int;

pub fn check(doing: &str, code: c_int) -> Result {
    if code == SUCCESS { Ok(()) } else { Err(Error::device(format!("{doing}: {}", explain(code)))) }
}

pub fn check_allocation(memory: Place, bytes: usize, code: c_int) -> Result {
    // A size that no machine could have is an invalid value to the driver.
    let refusals = [CUresult::CUDA_ERROR_OUT_OF_MEMORY as c_int, CUresult::CUDA_ERROR_INVALID_VALUE as c_int];
    if refusals.contains(&code) { Err(Error::OutOfMemory { memory, bytes }) } else { check("allocating memory", code) }
}

pub fn explain(code: c_int) -> String {
    const CAUSES: [(CUresult, &str); 5] = [
        (CUresult::CUDA_ERROR_NOT_INITIALIZED, "the driver cannot start, as in a fork of a process that has used it"),
        (CUresult::CUDA_ERROR_STUB_LIBRARY, "no NVIDIA driver is installed, only its link stub"),
        (CUresult::CUDA_ERROR_NO_DEVICE, "the driver sees no GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES"),
        (CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "libcuda and the kernel's driver differ in version; reboot"),
        (CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the NVIDIA driver is too old for these kernels; update it"),
    ];
    if let Some((_, cause)) = CAUSES.iter().find(|(known, _)| *known as c_int == code) {
        return (*cause).to_owned();
    }
    let mut name = ptr::null();
    // SAFETY: the pointer outlives the call, and on success the driver sets it to a static string.
    let name = unsafe { (raw::cuGetErrorName(code, &mut name) == SUCCESS).then(|| CStr::from_ptr(name)) };
    format!("the driver reports {} ({code})", name.unwrap_or(c"an unknown error").to_string_lossy())
}
