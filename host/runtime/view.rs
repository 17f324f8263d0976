//! Borrowed bytes in any memory.

use std::ops::Range;
use std::sync::Arc;

use super::Global;
use super::buffer::DeviceBuffer;
use super::driver::Driver;
use super::error::{Error, Result};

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

    /// Fails if the bytes are on another device. If they are borrowed, it waits until their owner has written them.
    pub(super) fn make_readable(self, driver: &Arc<dyn Driver>) -> Result {
        match self {
            Self::Device { buffer, .. } if Arc::ptr_eq(&buffer.driver, driver) => buffer.wait_for_owner(),
            Self::Device { .. } => Err(Error::ForeignBatch),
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
