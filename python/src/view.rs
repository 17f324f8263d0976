//! An argument's memory, held for the length of a call so that it can be used without the GIL.
#![allow(unsafe_code, reason = "the memory belongs to Python objects")]

use std::sync::Arc;
use std::{ptr, slice};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use tensorkem::Backend;
use tensorkem::memory::{ExternalHostMemory, ExternalMemory, Host};
use tensorkem::ring::Coefficients;
use zeroize::Zeroizing;

use crate::array::Array;
use crate::engine::Engine;
use crate::errors::{DTypeError, DeviceError, KindError, OutOfMemoryError, Result, raise};
use crate::import::{IMPORT_STREAM, Import, Loan};
use crate::layout::{Dtype, Layout};
use crate::memory::{Allocation, Label};

/// As with NumPy's own functions, nothing stops another thread from writing to the array meanwhile. The manual tells
/// callers not to.
pub struct View {
    /// The argument's name, for messages.
    pub name: &'static str,
    pub layout: Layout,
    /// The engine that reaches it, if it is on a GPU.
    pub gpu: Option<Engine>,
    pub is_writable: bool,
    keeper: Keeper,
}

enum Keeper {
    Ours(Arc<Allocation>),
    Theirs(#[allow(dead_code, reason = "it is only held")] Loan),
}

/// The elements of a view, end to end and aligned if they are on the host.
pub enum Contents<H> {
    Host(H),
    Device(ExternalMemory),
}

impl View {
    /// Fails unless `object` is an array that `engine` can reach.
    pub fn of(name: &'static str, object: &Bound<'_, PyAny>, engine: &Engine) -> Result<Self> {
        if let Ok(array) = object.cast::<Array>() {
            let view = Self::of_array(name, array.get());
            let gpu = view.gpu.as_ref().map(|owner| reach(name, owner.first_device, Some(engine))).transpose()?;
            return Ok(Self { gpu, ..view });
        }
        let Some(view) = Self::of_foreign(name, object, Some(engine))? else {
            let found = object.get_type().name()?;
            raise!(PyTypeError, "`{name}` must be bytes or an array with the buffer protocol or DLPack, not {found}");
        };
        Ok(view)
    }

    pub fn of_array(name: &'static str, Array { allocation, layout, .. }: &Array) -> Self {
        let (gpu, keeper) = (allocation.gpu.clone(), Keeper::Ours(allocation.clone()));
        Self { name, layout: layout.clone(), gpu, is_writable: true, keeper }
    }

    /// `None` if `object` is no array.
    pub fn of_foreign(name: &'static str, object: &Bound<'_, PyAny>, engine: Option<&Engine>) -> Result<Option<Self>> {
        let Some(Import { layout, gpu, is_writable, loan }) = Import::of(name, object)? else { return Ok(None) };
        let gpu = gpu.map(|ordinal| reach(name, ordinal, engine)).transpose()?;
        Ok(Some(Self { name, layout, gpu, is_writable, keeper: Keeper::Theirs(loan) }))
    }

    pub fn shape(&self) -> Vec<usize> {
        self.layout.strides.shape()
    }

    pub fn bytes(&self) -> usize {
        self.layout.strides.bytes()
    }

    /// Its memory, if it is one of our arrays.
    pub fn allocation(&self) -> Option<&Allocation> {
        if let Keeper::Ours(allocation) = &self.keeper { Some(allocation) } else { None }
    }

    /// Fails if it has another type of element, or is known to hold other records than those `wanted`.
    pub fn require(&self, dtype: Dtype, wanted: &Label) -> Result {
        let Self { name, layout, .. } = self;
        if let Some(Label { scheme: Some(scheme), kind, .. }) = self.allocation().map(|allocation| &allocation.label)
            && (Some(*scheme), kind) != (wanted.scheme, &wanted.kind)
        {
            let theirs = wanted.scheme.map(|scheme| format!("{scheme} ")).unwrap_or_default();
            raise!(KindError, "each record of `{name}` must be a {theirs}{}, not a {scheme} {kind}", wanted.kind);
        }
        if layout.dtype != dtype.name {
            raise!(DTypeError, "the dtype of `{name}` must be {}, and is {}", dtype.name, layout.dtype);
        }
        Ok(())
    }

    pub fn read<T>(&self, use_contents: impl FnOnce(Contents<&[u8]>) -> Result<T>) -> Result<T> {
        let Layout { address, strides, .. } = &self.layout;
        if self.gpu.is_some() {
            use_contents(Contents::Device(self.on_device()?))
        } else if strides.is_contiguous() && address.is_multiple_of(strides.element_bytes as u64) && self.bytes() > 0 {
            // SAFETY: the array has these bytes.
            use_contents(Contents::Host(unsafe { self.host_bytes(0, self.bytes()) }))
        } else {
            use_contents(Contents::Host(&bytemuck::cast_slice(&self.gather()?)[..self.bytes()]))
        }
    }

    /// [`read`](Self::read), through a wiped copy if it is on a GPU. That copy is aligned only to two bytes.
    pub fn read_on_host<T>(&self, use_bytes: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        self.read(|contents| match contents {
            Contents::Host(bytes) => use_bytes(bytes),
            Contents::Device(memory) => {
                let engine = &self.gpu.as_ref().expect("it is on a GPU").engine;
                let copy = Coefficients::<i8, _>::borrow_input(engine, memory)?.copy_with::<Host>(engine)?;
                use_bytes(bytemuck::cast_slice(copy.as_slice()))
            }
        })
    }

    /// Its memory, to be overwritten.
    ///
    /// # Safety
    /// It is writable and contiguous, overlaps no other argument, and outlives what is made of the result.
    pub unsafe fn write(&self) -> Result<Contents<ExternalHostMemory>> {
        if self.gpu.is_some() {
            return self.on_device().map(Contents::Device);
        }
        let start = match self.bytes() {
            0 => ptr::dangling_mut::<u64>().cast(),
            _ => ptr::with_exposed_provenance_mut(self.layout.address as usize),
        };
        // SAFETY: the terms are the same.
        Ok(Contents::Host(unsafe { ExternalHostMemory::new(slice::from_raw_parts_mut(start, self.bytes())) }))
    }

    fn on_device(&self) -> Result<ExternalMemory> {
        self.allocation().map_or(Ok(()), Allocation::wait_for_importers)?;
        // SAFETY: the callers use it while the view keeps the memory allocated, and the default stream is always valid.
        Ok(unsafe { ExternalMemory::strided(self.layout.address, self.layout.strides.clone(), IMPORT_STREAM) })
    }

    /// # Safety
    /// The view is on the host, and has `len` bytes at `offset` from its first element.
    unsafe fn host_bytes(&self, offset: isize, len: usize) -> &[u8] {
        let start = ptr::with_exposed_provenance::<u8>(self.layout.address as usize).wrapping_offset(offset);
        // SAFETY: the keeper keeps them allocated.
        unsafe { slice::from_raw_parts(start, len) }
    }

    /// A copy of the elements of a view on the host, in words so that it is aligned for any of them.
    fn gather(&self) -> Result<Zeroizing<Vec<u64>>> {
        let (strides, mut copy) = (&self.layout.strides, zeroed(self.bytes().div_ceil(size_of::<u64>()))?);
        let (row, mut rest) = (strides.row(), bytemuck::cast_slice_mut::<u64, u8>(&mut copy));
        let is_dense = row.stride == strides.element_bytes as isize;
        let (runs, run_bytes) =
            if is_dense { (1, row.len * strides.element_bytes) } else { (row.len, strides.element_bytes) };
        for offset in
            strides.row_offsets().flat_map(|first| (0..runs as isize).map(move |run| first + run * row.stride))
        {
            let place = rest.split_off_mut(..run_bytes).expect("the copy was sized for them");
            // SAFETY: the layout has a run of elements there.
            place.copy_from_slice(unsafe { self.host_bytes(offset, run_bytes) });
        }
        Ok(copy)
    }
}

/// Memory that is wiped when it is dropped, and no abort if there is too little.
pub fn zeroed<T: bytemuck::Zeroable + zeroize::Zeroize>(len: usize) -> Result<Zeroizing<Vec<T>>> {
    let Ok(zeros) = bytemuck::try_zeroed_vec(len) else {
        raise!(OutOfMemoryError, "cannot allocate {} bytes of host memory", len.saturating_mul(size_of::<T>()));
    };
    Ok(Zeroizing::new(zeros))
}

/// The engine, if its device memory is that of the GPU with this `ordinal`.
fn reach(name: &str, ordinal: usize, engine: Option<&Engine>) -> Result<Engine> {
    match engine.filter(|engine| engine.engine.backend() != Backend::Cpu) {
        Some(engine) if engine.first_device == ordinal => Ok(engine.clone()),
        Some(Engine { first_device, .. }) => {
            raise!(DeviceError, "`{name}` must be on the host or on GPU {first_device}, and is on GPU {ordinal}")
        }
        None => raise!(DeviceError, "`{name}` must be on the host, where this call runs, and is on GPU {ordinal}"),
    }
}
