//! What can go wrong on a device, or with memory. The public error has a variant for each, with its message.

use super::place::Place;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The driver or the emulator reported a fault.
    Device(String),
    /// The GPU cannot run a kernel safely, for this reason.
    Unusable(String),
    OutOfMemory {
        memory: Place,
        bytes: usize,
    },
    /// The limit on working memory leaves no room for a single record.
    WorkingMemory {
        needed: usize,
        limit: usize,
    },
    /// A batch lies in the memory of another runtime's device.
    ForeignBatch,
    /// Borrowed device memory cannot be used, for this reason.
    ExternalMemory(String),
    /// This process is a child of the one that opened the device.
    Forked,
    /// The call's [`Interrupt`](super::Interrupt) was raised.
    Interrupted,
    /// The operating system's random source failed.
    Randomness(String),
}
