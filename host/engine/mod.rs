//! Opens a back end, and runs any operation on it from one description.

mod builder;
mod copy;
mod cpu;
mod external;
mod gpu;
mod handle;
mod operation;
mod refusal;
mod resident;
mod run;

pub use builder::EngineBuilder;
pub use handle::{Engine, Executor};
pub use operation::{Column, Form, MOST_INPUTS, MOST_OUTPUTS, Operation};
pub use refusal::{Refusal, Refusals};
pub use resident::ResidentKeys;
pub use run::all_or_nothing;
