//! Launch plans for ring products: which method suits a product, and the kernels that it runs.

mod checks;
mod digits;
mod direct;
mod gather;
mod lines;
mod ntt;
mod sparse;
mod splits;
mod stored;
mod work;

use tensorkem_device::math::modular::Modulus;
use tensorkem_device::products::{Polynomials, Results};

use self::checks::Checks;
pub(super) use self::checks::first_culprit;
use self::splits::Split;
use self::stored::Packing;
pub(crate) use self::work::{Factor, Work};
use super::product::Form;
use super::{Product, Role};
use crate::Method;
use crate::runtime::{Pass, Records};

/// Why `method` cannot give `product` exactly, if it cannot.
pub(super) fn objection(product: &Product, method: Method) -> Option<String> {
    let q = product.ring().q();
    match method {
        Method::Tmvp4 if product.ring().n() > 1 => {
            Some(splits::FOUR_WAY.excess(q)).filter(|excess| excess * q > 1 << 16).map(|excess| {
                format!("it divides by {excess}, so it works modulo {excess} · {q}, which is more than 65536")
            })
        }
        Method::Ntt => ntt::tree(product.ring()).err(),
        _ if method.is_constant_time() => None,
        _ => sparse::sparse_side(product, method).err().map(str::to_owned),
    }
}

/// What [`Method::Auto`] stands for. `docs/methods.md` has the measurements.
pub(super) fn fastest(product: &Product) -> Method {
    let ([rows, inner, columns], [left, right], q) = (product.shape(), product.factors, product.ring().q());
    let under_fixed_matrix = |lines: usize, bound: u32| {
        if ![lines, inner].iter().all(|side| (512..=1024).contains(side)) {
            return Method::Fused;
        }
        let limbs = digits::for_wmma([None, Some(bound)].map(|bound| digits::range(bound, 1, q)), q, inner, false);
        if limbs.iter().all(|limbs| limbs.count == 1) { Method::TensorCrypto } else { Method::TensorCryptoInt8 }
    };
    match [left, right].map(|factor| (factor.form, factor.fixed)) {
        // A second wide factor doubles the tensor cores' work, and costs a transform nothing.
        [(Form::Wide, false), (Form::Wide, false)] if ntt::is_known(product.ring()) => Method::Ntt,
        _ if product.ring().n() > 1 => Method::Fused,
        // A fused block works out 64 × 64 plain results, and fills that from several records only under a fixed factor.
        [(_, false), (_, false)] if rows.max(columns) <= 8 => Method::TensorCryptoInt8,
        // It also unpacks a fixed matrix again for every 64 columns, where a stored method converts it once.
        [(Form::Wide, true), (Form::Small { bound }, false)] => under_fixed_matrix(rows, bound),
        [(Form::Small { bound }, false), (Form::Wide, true)] => under_fixed_matrix(columns, bound),
        _ => Method::Fused,
    }
}

/// Roughly, how many bytes a method moves for each that the operands and the results have.
pub(super) fn traffic(method: Method) -> usize {
    if matches!(method, Method::Fused | Method::Schoolbook | Method::DotProduct | Method::Ntt)
        || !method.is_constant_time()
    {
        1
    } else {
        8
    }
}

/// Multiplies one chunk by a method that suits, and gives each record a verdict on its operands.
pub(crate) fn plan(pass: &mut Pass, product: &Product, method: Method, operands: [Records; 3], results: Records) {
    let (ring, [rows, inner, columns]) = (product.ring(), product.shape());
    let [left, right, addends] = Role::ALL.map(|role| {
        let wide = product.operand(role).is_none_or(|operand| !operand.is_small());
        let across = if role == Role::Left { inner } else { columns };
        Polynomials::new(operands[role as usize], across, product.polynomial_length(role), wide)
    });
    let products = Polynomials::new(results, columns, ring.product_length(), true);
    let results = Results { products, addends, modulus: Modulus::new(ring.q()) };
    let dense = |pass: &mut Pass, side: usize| {
        let given = [left, right][side];
        let (polynomials, bound) = match product.factors[side].form {
            Form::Wide => (given, None),
            Form::Small { bound } => (given, Some(bound)),
            Form::Positions { weights } => sparse::expand(pass, product, Role::ALL[side], given, weights),
        };
        let given_as = product.factors[side].weights().is_none().then_some(Role::ALL[side]);
        match side {
            0 => Factor { polynomials, lines: rows, bound, given_as },
            _ => Factor { polynomials: polynomials.transposed(), lines: columns, bound, given_as },
        }
    };

    let mut checks = Checks::new(pass, product, operands);
    if method.is_constant_time() {
        let work = Work { ring, generators: dense(pass, 0), vectors: dense(pass, 1), inner, results };
        if method == Method::Fused { direct::fused(pass, work, &mut checks) } else { multiply(pass, method, work) }
    } else {
        let side = sparse::sparse_side(product, method).expect("the method suits");
        let other = dense(pass, 1 - side).polynomials;
        sparse::multiply(pass, ring, product.factors[side].form, [other, [left, right][side]], results);
    }
    checks.finish(pass);
}

/// Multiplies by a constant-time method, for operands that are known to be within their bounds.
pub(crate) fn multiply(pass: &mut Pass, method: Method, work: Work) {
    let split = |split: &'static Split| Packing { split, ..Packing::TENSOR_CRYPTO };
    let packing = match method {
        Method::Auto | Method::Fused => return direct::fused(pass, work, &mut Checks::default()),
        Method::Schoolbook => return direct::schoolbook(pass, work),
        Method::DotProduct => return direct::dot_product(pass, work),
        Method::Ntt => return ntt::multiply(pass, work),
        Method::Tmvp2Integer => return stored::split_on_integer_units(pass, &splits::TWO_WAY, work),
        Method::TensorCrypto => Packing::TENSOR_CRYPTO,
        Method::TensorCryptoInt8 => Packing { bytes: true, ..Packing::TENSOR_CRYPTO },
        Method::TensorCryptoHybrid => Packing { hybrid: true, ..Packing::TENSOR_CRYPTO },
        Method::Restructured => Packing { restructured: true, ..Packing::TENSOR_CRYPTO },
        Method::MultiplyThenReduce => Packing { restructured: true, reduce_last: true, ..Packing::TENSOR_CRYPTO },
        Method::Tmvp2 => split(&splits::TWO_WAY),
        Method::Tmvp3 => split(&splits::THREE_WAY),
        Method::Tmvp4 => split(&splits::FOUR_WAY),
        Method::VariableTimeTernary | Method::VariableTimeProductForm => unreachable!("{method} has its own plan"),
    };
    stored::multiply(pass, packing, work);
}
