#![doc = include_str!("../../docs/ring.md")]

mod algebra;
mod coefficients;
mod multiply;
pub(crate) mod plans;
mod product;
pub(crate) mod reference;

pub(crate) use self::multiply::LeftOperand;
pub use algebra::{Reduction, Ring};
pub use coefficients::{Coefficient, Coefficients, Operands, Values};
pub use product::{Operand, Product, Role};
