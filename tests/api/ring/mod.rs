//! Ring products.

mod case;
mod errors;
mod products;
mod unpadded_ntru;
