//! Ring products.

mod case;
mod errors;
mod products;
