//! The multiplication methods: which of them suit a product of polynomials, their launch plans, and the CPU's product.

mod checks;
mod choice;
mod digits;
mod direct;
mod negacyclic;
mod ntt;
mod packed;
mod parts;
mod plan;
mod preparation;
mod product;
pub mod reference;
mod ring;
mod sparse;
mod splits;
mod work;

pub use checks::first_culprit;
pub use plan::{Prepared, plan};
pub use preparation::{packed_bytes, plan_packing};
pub use product::{Operand, Product};
pub use ring::{Reduction, Ring};
use work::{Factor, Work};
