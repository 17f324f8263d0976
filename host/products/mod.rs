//! The multiplication methods: which of them suit a product of polynomials, their launch plans, and the CPU's product.

mod checks;
mod choice;
mod digits;
mod direct;
mod ntt;
mod packed;
mod parts;
mod plan;
mod product;
pub mod reference;
mod ring;
mod sparse;
mod splits;
mod work;

pub use checks::first_culprit;
pub use plan::{multiply, plan};
pub use product::{Operand, Product};
pub use ring::{Reduction, Ring};
pub use work::{Factor, Work};
