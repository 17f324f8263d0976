//! What the kernels are built from.

pub mod building_blocks;
pub mod ntt;
pub mod products;
