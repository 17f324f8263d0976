//! Products by the number-theoretic transform. One kernel transforms both factors, multiplies and transforms back.

mod general;
mod known;
mod residues;
mod runtime;

pub use general::GeneralNtt;
pub use known::KnownNtt;
pub use residues::Residues;
pub use runtime::{MOST_LENGTH, PrepareRoots, RuntimeTransform};

use super::{Polynomials, Results};
use crate::math::modular::Radices;

/// results\[row\]\[column\] = Σ_k factors\[0\]\[row\]\[k\] · factors\[1\]\[column\]\[k\]. A launch's records are those results.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct NttProduct {
    /// The factors.
    pub factors: [Polynomials; 2],
    /// The number of values of k.
    pub inner: u32,
    /// The rows and the columns.
    pub shape: Radices<2>,
    /// Output.
    pub results: Results,
}
