//! What the driver's failures mean to a user.

use std::ffi::c_int;

use cust::error::{CudaError, CudaResult};
use cust::sys::CUresult;

use super::loader::{last_failure, name_of};
use crate::runtime::error::{Error, Result};
use crate::runtime::place::Place;

/// The outcome of this thread's latest call, which was `doing` something.
pub fn check<T>(doing: &str, outcome: CudaResult<T>) -> Result<T> {
    outcome.map_err(|_| Error::Device(format!("{doing}: {}", explain_last_failure())))
}

pub fn check_allocation<T>(memory: Place, bytes: usize, outcome: CudaResult<T>) -> Result<T> {
    match outcome {
        // A size that no machine could have is an invalid value to the driver.
        Err(CudaError::OutOfMemory | CudaError::InvalidValue) => Err(Error::OutOfMemory { memory, bytes }),
        outcome => check("allocating memory", outcome),
    }
}

/// For the calls that `cust` declares and does not wrap.
pub fn to_result(code: CUresult) -> CudaResult<()> {
    match code {
        CUresult::CUDA_SUCCESS => Ok(()),
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(CudaError::OutOfMemory),
        _ => Err(CudaError::UnknownError),
    }
}

pub fn explain_last_failure() -> String {
    const CAUSES: [(CUresult, &str); 6] = [
        (CUresult::CUDA_ERROR_NOT_INITIALIZED, "the driver cannot start, as in a fork of a process that has used it"),
        (CUresult::CUDA_ERROR_DEINITIALIZED, "the process is exiting"),
        (CUresult::CUDA_ERROR_STUB_LIBRARY, "no NVIDIA driver is installed, only its link stub"),
        (CUresult::CUDA_ERROR_NO_DEVICE, "the driver sees no GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES"),
        (CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "libcuda and the kernel's driver differ in version; reboot"),
        (CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the NVIDIA driver is too old for these kernels; update it"),
    ];
    let code = last_failure();
    if let Some((_, cause)) = CAUSES.iter().find(|(known, _)| *known as c_int == code) {
        return (*cause).to_owned();
    }
    format!("the driver reports {} ({code})", name_of(code).unwrap_or(c"an unknown error").to_string_lossy())
}
