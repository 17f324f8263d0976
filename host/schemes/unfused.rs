//! Launching a scheme's arithmetic with any method's product.

use tensorkem_device::arch::Exported;
use tensorkem_device::kem::unfused::{Arithmetic, Unfused, UnfusedBuffers};
use tensorkem_device::math::modular::Modulus;
use tensorkem_device::products::{Polynomials, Results};
use tensorkem_device::ring::module;

use crate::data::Method;
use crate::products::{self, Factor, Reduction, Ring, Work};
use crate::runtime::CommandList;

/// The product within an [`Arithmetic`] kernel.
#[derive(Clone, Copy)]
pub struct Multiplication {
    pub method: Method,
    /// A power of two, so that the wide coefficients need only be congruent.
    pub q: u32,
    /// Of the small coefficients.
    pub bound: u32,
    /// Whether every record has the same matrix, or the same vector.
    pub fixed_wide: bool,
    pub fixed_small: bool,
}

/// Launches `kernel` as it is for the fused method, and else before and after the method's own kernels.
pub fn launch_arithmetic<K: Arithmetic + Exported>(
    commands: &mut CommandList,
    multiplication: Multiplication,
    kernel: K,
) where
    Unfused<K>: Exported,
{
    let (Multiplication { method, q, bound, fixed_wide, fixed_small }, (rows, inner)) = (multiplication, K::SHAPE);
    if method == Method::Fused {
        return commands.launch(kernel);
    }
    let reduction = match K::RING {
        module::Ring::Negacyclic(_) => Reduction::Negacyclic,
        module::Ring::Trinomial => Reduction::Trinomial,
    };
    let n = K::RING.degree();
    let handover = UnfusedBuffers {
        wide: commands.secret_records(rows * inner * n * size_of::<u16>(), fixed_wide),
        small: commands.secret_records(inner * n, fixed_small),
        products: commands.secret_scratch(rows * n * size_of::<u16>()),
        multiplied: false,
    };
    let work = Work {
        ring: Ring::new(reduction, n, q).expect("a scheme's ring is supported"),
        generators: Factor::made(handover.wide, [rows, inner, n], None),
        vectors: Factor::made(handover.small, [1, inner, n], Some(bound)),
        inner,
        results: Results::new(Polynomials::new(handover.products, 1, n, true), Modulus::new(q)),
    };
    commands.launch(Unfused(kernel, handover));
    products::multiply(commands, method, work);
    commands.launch(Unfused(kernel, UnfusedBuffers { multiplied: true, ..handover }));
}
