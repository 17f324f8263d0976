//! Opens a back end, and runs any operation on it from one description.

mod builder;
mod copy;
mod cpu;
mod gpu;
mod handle;
mod operation;
mod prepared;
mod refusal;
mod run;

pub use builder::EngineBuilder;
pub use handle::{Engine, Executor};
pub use operation::{Column, Form, MOST_INPUTS, MOST_OUTPUTS, Operation};
pub use prepared::PreparedKey;
pub use refusal::{Refusal, Refusals};
pub use run::all_or_nothing;
