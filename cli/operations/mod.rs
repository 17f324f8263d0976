//! `tensorkem keygen`, `encaps` and `decaps`.

mod decaps;
mod encaps;
mod keygen;
mod keys;
mod refusals;
mod summary;

pub use decaps::decaps;
pub use encaps::encaps;
pub use keygen::keygen;
