//! A memory that is chosen at run time, as bindings to other languages need.

use std::marker::PhantomData;
use std::ops::Range;

use super::batch::Batch;
use super::error::{Error, Result};
use super::kind::Kind;
use super::memory::{Borrowed, Memory, OwnedMemory, Place, sealed};
use super::scheme::Scheme;
use crate::runtime::{Source, Storage};

/// Host, pinned or device memory, chosen at run time.
///
/// On its own, it is the bytes that [`Batch::into_memory`] took from a batch. It still wipes them if they are secret.
pub struct AnyMemory(pub(crate) Storage);

impl Memory for AnyMemory {
    type Owner = Self;
}

impl OwnedMemory for AnyMemory {}

#[allow(private_interfaces)]
impl sealed::Readable for AnyMemory {
    fn source(&self) -> Source<'_> {
        self.0.source()
    }
}

#[allow(private_interfaces)]
impl sealed::Owned for AnyMemory {
    fn empty(secret: bool) -> Self {
        Self(Storage::empty(Place::Host, secret))
    }

    fn storage(&mut self) -> &mut Storage {
        &mut self.0
    }
}

impl AnyMemory {
    /// The memory that was chosen. On the CPU back end, each is ordinary memory.
    pub fn place(&self) -> Place {
        self.0.place()
    }

    /// The bytes, if the host can reach them.
    pub fn host_bytes_mut(&mut self) -> Option<&mut [u8]> {
        self.0.target().on_host()
    }

    /// The address of the bytes, if they are on a GPU.
    pub fn device_address(&self) -> Option<u64> {
        self.0.source().on_device().map(|start| start.address())
    }
}

impl<S: Scheme, K: Kind> Batch<S, K, AnyMemory> {
    /// [`empty`](Self::empty), in the memory `place`.
    pub fn empty_in(scheme: S, place: Place) -> Self {
        Self::unchecked(scheme, AnyMemory(Storage::empty(place, K::SECRET)))
    }
}

impl<S: Scheme, K: Kind, M: OwnedMemory> Batch<S, K, M> {
    /// The same batch, with a type that does not say which memory it is in.
    pub fn into_any(self) -> Batch<S, K, AnyMemory> {
        Batch::unchecked(self.scheme(), self.into_memory())
    }

    /// Its bytes, where they are.
    pub fn into_memory(mut self) -> AnyMemory {
        AnyMemory(self.storage().take())
    }
}

impl<S: Scheme, K: Kind, M: Memory> Batch<S, K, M> {
    /// A view of the batch, with a type that does not say which memory it is in.
    pub fn as_any(&self) -> Batch<S, K, Borrowed<'_, AnyMemory>> {
        Batch::unchecked(self.scheme(), Borrowed(self.source(), PhantomData))
    }
}

impl<'a, S: Scheme, K: Kind> Batch<S, K, Borrowed<'a, AnyMemory>> {
    /// Views these `bytes` of `memory`, which must start at a record and hold a whole number of them.
    pub fn from_memory(scheme: S, memory: &'a AnyMemory, bytes: Range<usize>) -> Result<Self> {
        let (source, record_bytes) = (memory.0.source(), K::bytes(scheme.any().sizes()));
        // Kernels rely on the alignment that whole records have.
        if bytes.start > bytes.end || bytes.end > source.len() || !bytes.start.is_multiple_of(record_bytes) {
            return Err(Error::OutOfRange { range: bytes, len: source.len() });
        }
        Self::checked(scheme, Borrowed(source.slice(bytes), PhantomData))
    }
}
