//! The bytes behind a batch, wherever they are.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use zeroize::Zeroize;

use super::Global;
use super::buffer::DeviceBuffer;
use super::cache::{HostCache, Loan, SHORTEST_CACHED};
use super::devices::Runtime;
use super::driver::Driver;
use super::error::{Error, Result};
use super::external::{ExternalHostMemory, ExternalMemory};
use super::fork::ProcessBound;
use super::host_copy::wipe_on_host;
use super::pages::Pages;
use super::place::Place;
use super::transfer::copy_strided;
use super::view::{Source, Target};

/// From this length on, ordinary memory is mapped in huge pages.
const SHORTEST_MAPPED: usize = 2 << 20;

enum Buffer {
    Heap(Heap),
    // The boxes keep a single record small.
    Pages(Box<Loan>),
    Device(Box<ProcessBound<DeviceBuffer>>),
}

impl From<DeviceBuffer> for Buffer {
    fn from(buffer: DeviceBuffer) -> Self {
        Self::Device(Box::new(ProcessBound::new(buffer)))
    }
}

/// A caller's bytes, or our own, which are aligned for 16-bit coefficients.
enum Heap {
    Given(Vec<u8>),
    Aligned(Vec<u16>),
    Borrowed(ExternalHostMemory),
}

impl Deref for Heap {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Given(bytes) => bytes,
            Self::Borrowed(bytes) => bytes,
            Self::Aligned(halves) => bytemuck::cast_slice(halves),
        }
    }
}

impl DerefMut for Heap {
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Given(bytes) => bytes,
            Self::Borrowed(bytes) => bytes,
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
        Self { place, secret, buffer: Buffer::Heap(Heap::Aligned(Vec::new())), len: 0 }
    }

    pub fn from_vec(mut bytes: Vec<u8>, secret: bool) -> Self {
        if secret {
            bytes.spare_capacity_mut().zeroize();
        }
        Self { place: Place::Host, secret, len: bytes.len(), buffer: Buffer::Heap(Heap::Given(bytes)) }
    }

    /// Bytes that are only read, in memory that other code owns, or a gathered copy of a strided array there.
    pub fn external_input(runtime: Option<&Runtime>, memory: ExternalMemory, alignment: usize) -> Result<Self> {
        let Some((runtime, (first, strides))) = runtime.zip(memory.array_to_gather(alignment)) else {
            return Self::borrow(runtime, memory, alignment);
        };
        let (span, mut gathered) = (Self::borrow(Some(runtime), memory, 1)?, Self::empty(Place::Device, true));
        let target = gathered.resize(Some(runtime), strides.bytes())?;
        copy_strided(runtime, span.source(), Global::new(first), &strides, target).map(|()| gathered)
    }

    /// No bytes yet, and memory that other code owns to put them in. Its owner can read past the length, so even public
    /// records are wiped when they are removed.
    pub fn external_output(runtime: Option<&Runtime>, memory: ExternalMemory, alignment: usize) -> Result<Self> {
        if memory.array.as_ref().is_some_and(|(_, strides)| !strides.is_contiguous()) {
            return Err(Error::ExternalMemory("an output must be contiguous".to_owned()));
        }
        let mut storage = Self::borrow(runtime, memory, alignment)?;
        (storage.len, storage.secret) = (0, true);
        Ok(storage)
    }

    /// See [`DeviceBuffer::borrow`].
    fn borrow(runtime: Option<&Runtime>, memory: ExternalMemory, alignment: usize) -> Result<Self> {
        let without_device = || Error::ExternalMemory("the engine runs on the CPU, and reaches no GPU".to_owned());
        let buffer = DeviceBuffer::borrow(runtime.ok_or_else(without_device)?.first_driver()?, memory, alignment)?;
        Ok(Self { place: Place::Device, secret: false, len: buffer.bytes, buffer: buffer.into() })
    }

    /// As [`external_output`](Self::external_output), in host memory.
    pub fn external_host_output(memory: ExternalHostMemory) -> Self {
        Self { place: Place::Host, secret: true, len: 0, buffer: Buffer::Heap(Heap::Borrowed(memory)) }
    }

    /// No bytes yet, and memory to [`append`](Self::append) so many to.
    pub fn with_room(bytes: usize, secret: bool) -> Self {
        Self { place: Place::Host, secret, len: 0, buffer: Buffer::Heap(Heap::Given(Vec::with_capacity(bytes))) }
    }

    /// Adds `bytes` to a storage that [`with_room`](Self::with_room) made for them.
    pub fn append(&mut self, bytes: &[u8]) {
        self.room_for(bytes.len()).extend_from_slice(bytes);
    }

    /// The same with zeros, which it returns to be overwritten.
    pub fn append_zeros(&mut self, count: usize) -> &mut [u8] {
        let room = self.room_for(count);
        let start = room.len();
        room.resize(start + count, 0);
        &mut room[start..]
    }

    fn room_for(&mut self, count: usize) -> &mut Vec<u8> {
        let Buffer::Heap(Heap::Given(room)) = &mut self.buffer else { unreachable!("`with_room` made it") };
        room.truncate(self.len);
        self.len += count;
        assert!(self.len <= room.capacity(), "growing would leave a copy behind");
        room
    }

    /// Sets the length, and returns the bytes to be overwritten. New host memory holds zeros.
    pub fn resize(&mut self, runtime: Option<&Runtime>, len: usize) -> Result<Target<'_>> {
        self.resize_from(runtime, None, len)
    }

    /// The same, but new ordinary memory may come from `cache`, and then holds old public records.
    pub fn resize_from(
        &mut self,
        runtime: Option<&Runtime>,
        cache: Option<&HostCache>,
        len: usize,
    ) -> Result<Target<'_>> {
        let driver = runtime.map(Runtime::first_driver).transpose()?;
        if let Some(room) = self.borrowed_bytes() {
            if self.place == Place::Device {
                self.source().make_readable(driver.ok_or(Error::ForeignBatch)?)?;
            }
            if len > room {
                return Err(Error::ExternalMemory(format!("the output has {room} bytes, and the results take {len}")));
            }
        } else if len > self.capacity(driver) {
            // The old memory goes first, so that the two are never held together.
            *self = Self::empty(self.place, self.secret);
            self.buffer = match (self.place, driver, cache) {
                (Place::Device, Some(driver), _) => DeviceBuffer::new(driver, len)?.into(),
                (Place::Pinned, Some(driver), _) => Buffer::Pages(Box::new(Pages::pinned(driver, len)?.into())),
                (.., Some(cache)) if len >= SHORTEST_CACHED => Buffer::Pages(Box::new(cache.lend(len)?)),
                _ if len >= SHORTEST_MAPPED => Buffer::Pages(Box::new(Pages::new(len)?.into())),
                _ => Buffer::Heap(Heap::Aligned(zeroed_halves(len)?)),
            };
        }
        self.set_len(len);
        Ok(self.target())
    }

    /// The bytes that its present memory offers to a call on `driver`, or on the CPU.
    fn capacity(&self, driver: Option<&Arc<dyn Driver>>) -> usize {
        let (bytes, owner) = match &self.buffer {
            Buffer::Heap(bytes) => (bytes.len(), None),
            Buffer::Pages(pages) => (pages.len(), pages.driver()),
            Buffer::Device(buffer) => (buffer.bytes, Some(&buffer.driver)),
        };
        let suits = match (owner, driver) {
            (Some(owner), Some(driver)) => Arc::ptr_eq(owner, driver),
            (Some(_), None) => false,
            (None, driver) => driver.is_none() || self.place == Place::Host,
        };
        if suits { bytes } else { 0 }
    }

    /// The length of its memory, if other code owns that.
    fn borrowed_bytes(&self) -> Option<usize> {
        match &self.buffer {
            Buffer::Heap(Heap::Borrowed(bytes)) => Some(bytes.len()),
            Buffer::Device(buffer) if buffer.is_borrowed() => Some(buffer.bytes),
            _ => None,
        }
    }

    pub fn place(&self) -> Place {
        self.place
    }

    /// Moves its memory and its bytes out, and leaves it with neither.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::empty(self.place, self.secret))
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
                Buffer::Heap(bytes) => wipe_on_host(&mut bytes[dropped]),
                Buffer::Pages(pages) => wipe_on_host(&mut pages[dropped]),
                // A forked child has no copy of device memory: it would wipe the parent's.
                Buffer::Device(buffer) => _ = buffer.usable().map(|buffer| buffer.wipe(&[dropped])),
            }
        }
        self.len = len;
    }

    pub fn source(&self) -> Source<'_> {
        match &self.buffer {
            Buffer::Heap(bytes) => Source::Ordinary(&bytes[..self.len]),
            Buffer::Pages(pages) if pages.driver().is_some() => Source::Pinned(&pages[..self.len]),
            Buffer::Pages(pages) => Source::Ordinary(&pages[..self.len]),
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
            Buffer::Heap(bytes) => Target::Ordinary(&mut bytes[..self.len]),
            Buffer::Pages(pages) => match pages.driver() {
                Some(_) => Target::Pinned(&mut pages[..self.len]),
                None => Target::Ordinary(&mut pages[..self.len]),
            },
            Buffer::Device(buffer) => Target::Device(Global::new(buffer.address)),
        }
    }
}

impl Drop for Storage {
    /// Results in borrowed memory stay there for its owner.
    fn drop(&mut self) {
        if self.borrowed_bytes().is_none() {
            self.clear();
        }
    }
}

/// At least `bytes` zeros, and no abort when memory runs out.
fn zeroed_halves(bytes: usize) -> Result<Vec<u16>> {
    bytemuck::try_zeroed_vec(bytes.div_ceil(2)).map_err(|()| Error::OutOfMemory { memory: Place::Host, bytes })
}
