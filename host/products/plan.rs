//! From a product and a method to the kernels that run.

use tensorkem_device::arch::Precision;
use tensorkem_device::math::modular::Modulus;
use tensorkem_device::products::{Polynomials, Results};

use super::checks::Checks;
use super::packed::{self, Packing};
use super::product::{Form, Product};
use super::splits;
use super::work::{Factor, Work};
use super::{direct, ntt, sparse};
use crate::data::{Method, Role};
use crate::runtime::{CommandList, Records};

/// Multiplies one chunk by a method that suits, and gives each record a verdict on its operands.
pub fn plan(commands: &mut CommandList, product: &Product, method: Method, operands: [Records; 3], results: Records) {
    let (ring, [rows, inner, columns]) = (product.ring(), product.shape());
    let [left, right, addends] = Role::ALL.map(|role| {
        let wide = product.operand(role).is_none_or(|operand| !operand.is_small());
        let across = if role == Role::Left { inner } else { columns };
        Polynomials::new(operands[role as usize], across, product.polynomial_length(role), wide)
    });
    let products = Polynomials::new(results, columns, ring.product_length(), true);
    let results = Results { products, addends, modulus: Modulus::new(ring.q()) };
    let dense = |commands: &mut CommandList, side: usize| {
        let given = [left, right][side];
        let (polynomials, bound) = match product.factors[side].form {
            Form::Wide => (given, None),
            Form::Small { bound } => (given, Some(bound)),
            Form::Positions { weights } => sparse::expand(commands, product, Role::ALL[side], given, weights),
        };
        let given_as = product.factors[side].weights().is_none().then_some(Role::ALL[side]);
        match side {
            0 => Factor { polynomials, lines: rows, bound, given_as },
            _ => Factor { polynomials: polynomials.transposed(), lines: columns, bound, given_as },
        }
    };

    let mut checks = Checks::new(commands, product, operands);
    if method.is_constant_time() {
        let work = Work { ring, generators: dense(commands, 0), vectors: dense(commands, 1), inner, results };
        multiply_and_check(commands, method, work, &mut checks);
    } else {
        let side = sparse::sparse_side(product, method).expect("the method suits");
        let other = dense(commands, 1 - side).polynomials;
        sparse::multiply(commands, ring, product.factors[side].form, [other, [left, right][side]], results);
    }
    checks.finish(commands);
}

/// Multiplies by a constant-time method, for operands that are known to be within their bounds.
pub fn multiply(commands: &mut CommandList, method: Method, work: Work) {
    multiply_and_check(commands, method, work, &mut Checks::default());
}

/// The same, and takes over those of the `checks` that the method's kernels can make on the way.
fn multiply_and_check(commands: &mut CommandList, method: Method, work: Work, checks: &mut Checks) {
    let packing = match method {
        Method::Auto | Method::Fused => return direct::fused(commands, work, checks),
        Method::Schoolbook => return direct::schoolbook(commands, work),
        Method::Tmvp2Integer if work.ring.n() == 1 => return direct::schoolbook(commands, work),
        Method::DotProduct => return direct::dot_product(commands, work),
        Method::Ntt => return ntt::multiply(commands, work),
        Method::TensorCrypto => Packing::TensorCrypto(Precision::Half),
        Method::TensorCryptoInt8 => Packing::TensorCrypto(Precision::Byte),
        Method::TensorCryptoHybrid => Packing::Hybrid,
        Method::Restructured => Packing::Restructured,
        Method::MultiplyThenReduce => Packing::Unreduced,
        Method::Tmvp2 => Packing::Split(&splits::TWO_WAY),
        Method::Tmvp3 => Packing::Split(&splits::THREE_WAY),
        Method::Tmvp4 => Packing::Split(&splits::FOUR_WAY),
        Method::Tmvp2Integer => Packing::SplitOnIntegerUnits,
        Method::VariableTimeTernary | Method::VariableTimeProductForm => unreachable!("{method} has its own plan"),
    };
    packed::multiply(commands, packing, work, checks);
}
