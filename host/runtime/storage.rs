//! The bytes behind a batch, wherever they are.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use zeroize::Zeroize;

use super::Global;
use super::buffer::{DeviceBuffer, PinnedBuffer};
use super::devices::Runtime;
use super::driver::Driver;
use super::error::{Error, Result};
use super::fork::ProcessBound;
use super::host_copy::wipe_on_host;
use super::place::Place;

enum Buffer {
    Ordinary(Heap),
    Pinned(ProcessBound<PinnedBuffer>),
    Device(ProcessBound<DeviceBuffer>),
}

/// A caller's bytes, or our own, which are aligned for 16-bit coefficients.
enum Heap {
    Given(Vec<u8>),
    Aligned(Vec<u16>),
}

impl Deref for Heap {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Given(bytes) => bytes,
            Self::Aligned(halves) => bytemuck::cast_slice(halves),
        }
    }
}

impl DerefMut for Heap {
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Given(bytes) => bytes,
            Self::Aligned(halves) => bytemuck::cast_slice_mut(halves),
        }
    }
}

/// A growable buffer. If it is for secrets, no byte past its length holds one.
pub struct Storage {
    /// Where to allocate, given a device. With none, it is always in ordinary memory.
    place: Place,
    secret: bool,
    buffer: Buffer,
    len: usize,
}

impl Storage {
    pub fn empty(place: Place, secret: bool) -> Self {
        Self { place, secret, buffer: Buffer::Ordinary(Heap::Aligned(Vec::new())), len: 0 }
    }

    pub fn from_vec(mut bytes: Vec<u8>, secret: bool) -> Self {
        if secret {
            bytes.spare_capacity_mut().zeroize();
        }
        Self { place: Place::Host, secret, len: bytes.len(), buffer: Buffer::Ordinary(Heap::Given(bytes)) }
    }

    /// No bytes yet, and memory for [`fill`](Self::fill) to put so many in.
    pub fn with_room(bytes: usize, secret: bool) -> Self {
        Self { place: Place::Host, secret, len: 0, buffer: Buffer::Ordinary(Heap::Given(Vec::with_capacity(bytes))) }
    }

    /// Copies `bytes` into a storage that [`with_room`](Self::with_room) made for them.
    pub fn fill(&mut self, bytes: &[u8]) {
        self.room_for(bytes.len()).extend_from_slice(bytes);
    }

    /// The same with zeros, which it returns to be overwritten.
    pub fn fill_with_zeros(&mut self, len: usize) -> &mut [u8] {
        let room = self.room_for(len);
        room.resize(len, 0);
        room
    }

    fn room_for(&mut self, len: usize) -> &mut Vec<u8> {
        let Buffer::Ordinary(Heap::Given(room)) = &mut self.buffer else { unreachable!("`with_room` made it") };
        room.clear();
        self.len = len;
        room
    }

    /// Sets the length, and returns the bytes to be overwritten.
    pub fn resize(&mut self, runtime: Option<&Runtime>, len: usize) -> Result<Target<'_>> {
        let driver = runtime.map(Runtime::first_driver).transpose()?;
        let ours = |owner: &Arc<dyn Driver>| driver.is_some_and(|driver| Arc::ptr_eq(driver, owner));
        let capacity = match (&self.buffer, self.place, driver) {
            (Buffer::Ordinary(bytes), Place::Host, _) | (Buffer::Ordinary(bytes), _, None) => bytes.len(),
            (Buffer::Pinned(buffer), ..) if ours(&buffer.driver) => buffer.len(),
            (Buffer::Device(buffer), ..) if ours(&buffer.driver) => buffer.bytes,
            _ => 0,
        };
        if len > capacity {
            // The old memory goes first, so that the two are never held together.
            *self = Self::empty(self.place, self.secret);
            self.buffer = match (self.place, driver) {
                (Place::Pinned, Some(driver)) => {
                    Buffer::Pinned(ProcessBound::new(PinnedBuffer::inherited(driver, len)?))
                }
                (Place::Device, Some(driver)) => Buffer::Device(ProcessBound::new(DeviceBuffer::new(driver, len)?)),
                _ => Buffer::Ordinary(Heap::Aligned(zeroed_halves(len)?)),
            };
        }
        self.set_len(len);
        Ok(self.target())
    }

    pub fn clear(&mut self) {
        self.set_len(0);
    }

    pub fn truncate(&mut self, len: usize) {
        self.set_len(len.min(self.len));
    }

    fn set_len(&mut self, len: usize) {
        if self.secret && len < self.len {
            let dropped = len..self.len;
            match &mut self.buffer {
                Buffer::Ordinary(bytes) => wipe_on_host(&mut bytes[dropped]),
                Buffer::Pinned(buffer) => wipe_on_host(&mut buffer[dropped]),
                // A forked child has no copy of device memory: it would wipe the parent's.
                Buffer::Device(buffer) => _ = buffer.usable_mut().map(|buffer| buffer.wipe(dropped)),
            }
        }
        self.len = len;
    }

    pub fn source(&self) -> Source<'_> {
        match &self.buffer {
            Buffer::Ordinary(bytes) => Source::Ordinary(&bytes[..self.len]),
            Buffer::Pinned(buffer) => Source::Pinned(&buffer[..self.len]),
            Buffer::Device(buffer) => Source::Device { buffer, offset: 0, len: self.len },
        }
    }

    /// The bytes of a storage that is not on a device.
    pub fn host_bytes(&self) -> &[u8] {
        self.source().on_host().expect("the storage is on the host")
    }

    /// As [`host_bytes`](Self::host_bytes).
    pub fn host_bytes_mut(&mut self) -> &mut [u8] {
        self.target().on_host().expect("the storage is on the host")
    }

    pub fn target(&mut self) -> Target<'_> {
        match &mut self.buffer {
            Buffer::Ordinary(bytes) => Target::Ordinary(&mut bytes[..self.len]),
            Buffer::Pinned(buffer) => Target::Pinned(&mut buffer[..self.len]),
            Buffer::Device(buffer) => Target::Device(Global::new(buffer.address)),
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.clear();
    }
}

/// At least `bytes` zeros, with fresh pages left untouched, and no abort when memory runs out.
fn zeroed_halves(bytes: usize) -> Result<Vec<u16>> {
    bytemuck::try_zeroed_vec(bytes.div_ceil(2)).map_err(|()| Error::OutOfMemory { memory: Place::Host, bytes })
}

/// Bytes to read.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Ordinary(&'a [u8]),
    Pinned(&'a [u8]),
    Device { buffer: &'a DeviceBuffer, offset: usize, len: usize },
}

impl<'a> Source<'a> {
    pub fn len(self) -> usize {
        match self {
            Self::Ordinary(bytes) | Self::Pinned(bytes) => bytes.len(),
            Self::Device { len, .. } => len,
        }
    }

    /// `range` must lie within the bytes.
    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Ordinary(bytes) => Self::Ordinary(&bytes[range]),
            Self::Pinned(bytes) => Self::Pinned(&bytes[range]),
            Self::Device { buffer, offset, .. } => {
                Self::Device { buffer, offset: offset + range.start, len: range.len() }
            }
        }
    }

    pub fn on_host(self) -> Option<&'a [u8]> {
        match self {
            Self::Ordinary(bytes) | Self::Pinned(bytes) => Some(bytes),
            Self::Device { .. } => None,
        }
    }

    pub fn on_device(self) -> Option<Global<u8>> {
        match self {
            Self::Device { buffer, offset, .. } => Some(Global::new(buffer.address).at(offset)),
            _ => None,
        }
    }

    /// Fails if the bytes are on another device.
    pub fn require_reachable(self, driver: &Arc<dyn Driver>) -> Result {
        match self {
            Self::Device { buffer, .. } if !Arc::ptr_eq(&buffer.driver, driver) => Err(Error::ForeignBatch),
            _ => Ok(()),
        }
    }
}

/// Bytes to overwrite.
pub enum Target<'a> {
    Ordinary(&'a mut [u8]),
    Pinned(&'a mut [u8]),
    Device(Global<u8>),
}

impl<'a> Target<'a> {
    pub fn reborrow(&mut self) -> Target<'_> {
        match self {
            Self::Ordinary(bytes) => Target::Ordinary(bytes),
            Self::Pinned(bytes) => Target::Pinned(bytes),
            Self::Device(address) => Target::Device(*address),
        }
    }

    pub fn on_host(self) -> Option<&'a mut [u8]> {
        match self {
            Self::Ordinary(bytes) | Self::Pinned(bytes) => Some(bytes),
            Self::Device(_) => None,
        }
    }
}
