//! What the driver knows of an address that other code has allocated.

use std::ptr;

use cust::sys::CUpointer_attribute::{self, *};
use cust::sys::{self, CUmemorytype};

use super::failures::to_result;

/// The end of the allocation that holds `address`, if it is device memory that the current context of GPU `ordinal` can
/// use. An error ends a sentence about the bytes there.
pub fn end_of_allocation(address: u64, ordinal: u32) -> Result<u64, String> {
    let unknown = || "are not in a GPU's memory".to_owned();
    let query = |which: CUpointer_attribute| attribute(address, which).ok_or_else(unknown);
    if query(CU_POINTER_ATTRIBUTE_MEMORY_TYPE)? != CUmemorytype::CU_MEMORYTYPE_DEVICE as u64 {
        return Err(unknown());
    }
    let theirs = query(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)?;
    if theirs != u64::from(ordinal) {
        return Err(format!("are on GPU {theirs}, and the engine's device memory is on GPU {ordinal}"));
    }
    // Memory from a pool, or mapped by hand, belongs to no context.
    let (owner, mut current) = (attribute(address, CU_POINTER_ATTRIBUTE_CONTEXT).unwrap_or(0), ptr::null_mut());
    // SAFETY: the pointer outlives the call.
    unsafe { sys::cuCtxGetCurrent(&mut current) };
    if ![0, current.addr() as u64].contains(&owner) {
        return Err("belong to another CUDA context; allocate them in the GPU's primary context".to_owned());
    }
    Ok(query(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)? + query(CU_POINTER_ATTRIBUTE_RANGE_SIZE)?)
}

/// An attribute of 32 or 64 bits. The hosts that CUDA runs on are little-endian.
fn attribute(address: u64, which: CUpointer_attribute) -> Option<u64> {
    let mut value = 0u64;
    // SAFETY: each attribute that is asked for fits the value, which outlives the call.
    to_result(unsafe { sys::cuPointerGetAttribute((&raw mut value).cast(), which, address) }).ok().map(|()| value)
}
