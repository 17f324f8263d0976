//! Ternary and product-form operands.

use tensorkem_device::math::modular::Modulus;
use tensorkem_device::products::{ExpandProductForm, Polynomials, ProductFormProduct, Results, Sparse, TernaryProduct};

use super::product::Form;
use super::{Product, Ring};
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

/// Multiplies a dense factor by a sparse one of this `form`, in variable time.
pub fn multiply(commands: &mut CommandList, ring: Ring, form: Form, factors: [Polynomials; 2], results: Results) {
    match form {
        Form::Positions { weights } => commands.launch(ProductFormProduct(arguments(ring, weights, factors, results))),
        _ => commands.launch(TernaryProduct(arguments(ring, [0; 3], factors, results))),
    }
}

/// Writes a factor in product form out in full, in constant time. Returns its coefficients, and their bound if small.
pub fn expand(
    commands: &mut CommandList,
    product: &Product,
    role: Role,
    positions: Polynomials,
    weights: [usize; 3],
) -> (Polynomials, Option<u32>) {
    let (ring, count) = (product.ring(), product.polynomials(role));
    // At worst, every term falls on one place.
    let bound = Some((4 * weights[0] * weights[1] + 2 * weights[2]) as u32).filter(|&bound| bound <= 127);
    let record_bytes = (count * ring.n()) << u32::from(bound.is_none());
    let expanded = commands.secret_records(record_bytes, positions.records.is_repeated());

    // The kernel takes each polynomial of a matrix as a record.
    let one_by_one = |records: Records, length: usize, wide: bool| {
        Polynomials::new(Records::new(records.get(0), length << u32::from(wide)), 1, length, wide)
    };
    let (from, to) = (
        one_by_one(positions.records, positions.length as usize, true),
        one_by_one(expanded, ring.n(), bound.is_none()),
    );
    let results = Results::new(to, Modulus::new(ring.q()));
    commands.launch_over(
        commands.distinct(expanded) * count,
        ExpandProductForm(arguments(ring, weights, [from; 2], results)),
    );
    let across = (positions.strides[0] / positions.length) as usize;
    (Polynomials::new(expanded, across, ring.n(), bound.is_none()), bound)
}
