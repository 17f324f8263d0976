//! Borrowing another library's array, by the buffer protocol or by DLPack.

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDeviceType};
use dlpark::python::{ImportedDlpack, from_dlpack};
use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMemoryView};
use tensorkem::memory::{Axis, Strides};

use crate::errors::{DTypeError, DeviceError, Result, ShapeError, raise};
use crate::layout::Layout;

/// CUDA's legacy default stream, as both DLPack and the driver name it. The owner of a device array makes this stream
/// wait for its own work, and each call then waits for this stream.
pub const IMPORT_STREAM: usize = 1;

pub struct Import {
    pub layout: Layout,
    /// The ordinal of its GPU, if it is on one.
    pub gpu: Option<usize>,
    pub is_writable: bool,
    pub loan: Loan,
}

/// Keeps the memory allocated.
#[allow(dead_code, reason = "it is only held")]
pub enum Loan {
    Buffer(PyUntypedBuffer),
    Tensor(ImportedDlpack),
}

// SAFETY: a shared reference to it is never used.
#[allow(unsafe_code, reason = "a tensor is a pointer")]
unsafe impl Sync for Loan {}

impl Import {
    /// `None` if the argument `name` has neither protocol.
    pub fn of(name: &str, object: &Bound<'_, PyAny>) -> Result<Option<Self>> {
        match PyMemoryView::from(object) {
            Ok(view) => Self::of_buffer(name, &view).map(Some),
            Err(_) if object.hasattr("__dlpack__")? => Self::of_tensor(name, object).map(Some),
            Err(error) if error.is_instance_of::<PyTypeError>(object.py()) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn of_buffer(name: &str, view: &Bound<'_, PyMemoryView>) -> Result<Self> {
        if view.getattr("ndim")?.eq(0)? {
            raise!(ShapeError, "`{name}` must be an array, and is a scalar");
        }
        let buffer = PyUntypedBuffer::get(view)?;
        if buffer.suboffsets().is_some() {
            raise!(PyBufferError, "`{name}` is an array of pointers to rows, which is not supported");
        }
        let (format, bits) = (buffer.format(), 8 * buffer.item_size());
        let dtype = match ElementType::from_format(format) {
            _ if bits > 8 && matches!(format.to_bytes(), [b'>' | b'!', ..]) => "big-endian".to_owned(),
            ElementType::UnsignedInteger { .. } => format!("uint{bits}"),
            ElementType::SignedInteger { .. } => format!("int{bits}"),
            ElementType::Float { .. } => format!("float{bits}"),
            ElementType::Bool => "bool".to_owned(),
            ElementType::Unknown => format!("of the format {format:?}"),
        };
        let axes = buffer.shape().iter().zip(buffer.strides()).map(|(&len, &stride)| Axis { len, stride });
        let strides = Strides { element_bytes: buffer.item_size(), axes: axes.collect() };
        let layout = Layout { address: buffer.buf_ptr().expose_provenance() as u64, dtype: dtype.into(), strides };
        Ok(Self { layout, gpu: None, is_writable: !buffer.readonly(), loan: Loan::Buffer(buffer) })
    }

    fn of_tensor(name: &str, object: &Bound<'_, PyAny>) -> Result<Self> {
        let imported = from_dlpack(capsule_of(object)?.as_borrowed(), None, None)?;
        let tensor = imported.validate().map_err(|error| PyBufferError::new_err(format!("`{name}`: {error}")))?;
        let gpu = match tensor.device().device_type {
            DLDeviceType::CPU | DLDeviceType::CUDAHOST => None,
            DLDeviceType::CUDA => Some(tensor.device().device_id as usize),
            DLDeviceType(other) => {
                raise!(
                    DeviceError,
                    "`{name}` must be in host memory or in CUDA device memory, and has DLPack's device type {other}"
                )
            }
        };
        let DLDataType { code, bits, lanes: 1 } = tensor.dtype() else {
            raise!(DTypeError, "`{name}` must hold single numbers, and holds vectors");
        };
        let dtype = match code {
            DLDataTypeCode::UINT => format!("uint{bits}"),
            DLDataTypeCode::INT => format!("int{bits}"),
            DLDataTypeCode::FLOAT => format!("float{bits}"),
            DLDataTypeCode::BOOL => "bool".to_owned(),
            DLDataTypeCode(other) => format!("of DLPack's type {other}"),
        };
        let shape: Vec<usize> = tensor.shape().iter().map(|&len| len as usize).collect();
        let mut strides = Strides::contiguous(usize::from(bits).div_ceil(8), &shape);
        for (axis, &elements) in strides.axes.iter_mut().zip(tensor.strides().unwrap_or_default()) {
            axis.stride = (elements as isize).wrapping_mul(strides.element_bytes as isize);
        }
        let address = (tensor.data_ptr().expose_provenance() as u64).wrapping_add(tensor.byte_offset());
        let is_writable = !imported.flags().intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED);
        Ok(Self {
            layout: Layout { address, dtype: dtype.into(), strides },
            gpu,
            is_writable,
            loan: Loan::Tensor(imported),
        })
    }
}

/// Calls `__dlpack__` as the array API standard tells consumers to.
fn capsule_of<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (device_type, _): (u32, i32) = object.call_method0("__dlpack_device__")?.extract()?;
    let options = PyDict::new(object.py());
    if DLDeviceType(device_type) == DLDeviceType::CUDA {
        options.set_item("stream", IMPORT_STREAM)?;
    }
    options.set_item("max_version", (1, 0))?;
    match object.call_method("__dlpack__", (), Some(&options)) {
        Err(error) if error.is_instance_of::<PyTypeError>(object.py()) => {
            options.del_item("max_version")?;
            object.call_method("__dlpack__", (), Some(&options))
        }
        outcome => outcome,
    }
}
