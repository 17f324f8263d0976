//! Where a [`Batch`](crate::Batch) keeps its records.
//!
//! | memory | the host can read it | to and from the GPU |
//! |---|---|---|
//! | [`Host`] | yes | directly if the engine has [reused](crate::EngineBuilder::cached_memory) it, and else through a copy |
//! | [`Pinned`] | yes | at the full rate of the bus |
//! | [`Device`] | no | already there |
//!
//! On the CPU back end all three are ordinary memory, so one program runs with or without a GPU. To choose among
//! them at run time, use [`AnyMemory`].

use std::marker::PhantomData;

pub use super::any_memory::AnyMemory;
pub use crate::runtime::{Axis, ExternalHostMemory, ExternalMemory, Place, Strides};
use crate::runtime::{Source, Storage};

/// Any of the memories in this module.
pub trait Memory: Send + Sync + sealed::Readable {
    /// The memory that holds the bytes, so that a view of a view is of the same type as the view.
    type Owner: OwnedMemory;
}

/// A memory that the batch owns, and so can be an output.
pub trait OwnedMemory: Memory<Owner = Self> + sealed::Owned + 'static {}

/// A memory that the host can read.
pub trait HostMemory: Memory {}

#[allow(private_interfaces, reason = "no other crate can name these traits")]
pub(crate) mod sealed {
    use super::{Source, Storage};

    pub trait Readable {
        fn source(&self) -> Source<'_>;
    }

    pub trait Owned {
        fn empty(secret: bool) -> Self;
        fn storage(&mut self) -> &mut Storage;
    }
}

macro_rules! owned_memories {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub struct $name(pub(crate) Storage);

        impl Memory for $name {
            type Owner = Self;
        }

        impl OwnedMemory for $name {}

        #[allow(private_interfaces)]
        impl sealed::Readable for $name {
            fn source(&self) -> Source<'_> {
                self.0.source()
            }
        }

        #[allow(private_interfaces)]
        impl sealed::Owned for $name {
            fn empty(secret: bool) -> Self {
                Self(Storage::empty(Place::$name, secret))
            }

            fn storage(&mut self) -> &mut Storage {
                &mut self.0
            }
        }
    )*};
}

owned_memories! {
    /// Host memory that needs no thought, and the default.
    Host;
    /// Host memory that the GPU can reach directly. It is slow to allocate, so reuse it.
    Pinned;
    /// The memory of the GPU. Only the engine that filled the batch, or a clone of it, can use it.
    Device;
}

impl HostMemory for Host {}
impl HostMemory for Pinned {}

/// A view of records in memory `M` that something else owns.
pub struct Borrowed<'a, M = Host>(pub(crate) Source<'a>, pub(crate) PhantomData<M>);

impl<M: OwnedMemory> Memory for Borrowed<'_, M> {
    type Owner = M;
}

impl<M: OwnedMemory + HostMemory> HostMemory for Borrowed<'_, M> {}

#[allow(private_interfaces)]
impl<M> sealed::Readable for Borrowed<'_, M> {
    fn source(&self) -> Source<'_> {
        self.0
    }
}

/// Device memory that other code owns, and that the batch only reads. See [`ExternalMemory`].
pub struct External(pub(crate) Storage);

impl Memory for External {
    type Owner = Device;
}

#[allow(private_interfaces)]
impl sealed::Readable for External {
    fn source(&self) -> Source<'_> {
        self.0.source()
    }
}
