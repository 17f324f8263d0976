//! The back ends.

use std::fmt::{self, Display};

/// What does the work. Every back end gives the same bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The GPU if there is a usable one, else the CPU. [`Engine::fallback_reason`](crate::Engine::fallback_reason) says why not.
    #[default]
    Auto,
    /// An NVIDIA GPU, or an error. Needs the `cuda` feature.
    Cuda,
    /// Constant-time code on every core.
    Cpu,
    /// The GPU's kernels, run slowly on one core with every access checked. For testing: it is not constant-time.
    /// Needs the `emulator` feature.
    Emulator,
}

impl Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Auto => "auto",
            Self::Cuda => "cuda",
            Self::Cpu => "cpu",
            Self::Emulator => "emulator",
        })
    }
}
