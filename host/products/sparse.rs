//! Ternary and product-form operands.

use tensorkem_device::math::modular::Modulus;
use tensorkem_device::products::{ExpandProductForm, Polynomials, ProductFormProduct, Results, Sparse, TernaryProduct};

use super::product::Form;
use super::{Product, Ring, Work};
use crate::data::Method;
use crate::data::Role;
use crate::runtime::{CommandList, Records};

/// The factor whose terms a variable-time method visits, or why it has none.
pub fn sparse_side(product: &Product, method: Method) -> Result<usize, &'static str> {
    let side = |is_sparse: fn(Form) -> bool| product.factors.iter().rposition(|factor| is_sparse(factor.form));
    match method {
        _ if product.ring().wrap().is_none() => Err("it adds up rotations, so it needs x^n − 1 or x^n + 1"),
        _ if product.shape() != [1; 3] => Err("it multiplies single polynomials, not matrices"),
        Method::VariableTimeTernary => {
            side(|form| matches!(form, Form::Small { bound: ..=1 })).ok_or("neither factor is small with the bound 1")
        }
        _ => side(|form| matches!(form, Form::Positions { .. })).ok_or("neither factor is in product form"),
    }
}

fn arguments(ring: Ring, weights: [usize; 3], [dense, sparse]: [Polynomials; 2], results: Results) -> Sparse {
    let wrap = ring.wrap().expect("sparse operands are only accepted in rings that rotate");
    Sparse { dense, sparse, results, n: ring.n() as u32, wrap, weights: weights.map(|weight| weight as u32) }
}

/// Multiplies in variable time. The factor on this `side` is the sparse one, and is read as it was `given`.
pub fn multiply(commands: &mut CommandList, product: &Product, work: Work, side: usize, given: Records) {
    let (operand, length) = (product.factors[side], product.polynomial_length(Role::ALL[side]));
    let factors =
        [[work.vectors, work.generators][side].polynomials, Polynomials::new(given, 1, length, !operand.is_small())];
    match operand.weights() {
        Some(weights) => commands.launch(ProductFormProduct(arguments(work.ring, weights, factors, work.results))),
        None => commands.launch(TernaryProduct(arguments(work.ring, [0; 3], factors, work.results))),
    }
}

/// An operand's coefficients. If it was `given` in product form, they are written out in constant time.
pub fn written_out(commands: &mut CommandList, product: &Product, role: Role, given: Records) -> Records {
    let Some((operand, weights)) = product.operand(role).and_then(|operand| Some((operand, operand.weights()?))) else {
        return given;
    };
    let (ring, count, is_wide) = (product.ring(), product.polynomials(role), operand.small_bound().is_none());
    let expanded = commands.secret_records((count * ring.n()) << u32::from(is_wide), given.is_repeated());

    // The kernel takes each polynomial of a matrix as a record.
    let one_by_one = |records: Records, length: usize, wide: bool| {
        Polynomials::new(Records::new(records.get(0), length << u32::from(wide)), 1, length, wide)
    };
    let from = one_by_one(given, product.polynomial_length(role), true);
    let results = Results::new(one_by_one(expanded, ring.n(), is_wide), Modulus::new(ring.q()));
    let kernel = ExpandProductForm(arguments(ring, weights, [from; 2], results));
    commands.launch_over(commands.distinct(expanded) * count, kernel);
    expanded
}
