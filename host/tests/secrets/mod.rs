//! That no secret shows in timing, or is left in memory.

pub mod counters;
pub mod traces;
pub mod wiping;
