#![doc = include_str!("../../docs/ring.md")]

mod coefficients;
#[cfg(feature = "ntru")]
#[doc(hidden)]
pub mod insecure_unpadded_ntru;
mod multiply;
mod prepared;

pub use coefficients::{Coefficient, Coefficients, Operands, Values};
pub use prepared::{OtherOperands, PreparedOperand};

pub use crate::data::Role;
pub use crate::products::{Operand, Product, Reduction, Ring};
