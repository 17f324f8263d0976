//! Arithmetic on single values and across a warp: fields, reductions, noise and sorting.

pub mod binary_field;
pub mod modular;
pub mod sampling;
pub mod sort;
