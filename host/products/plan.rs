//! From a product and a method to the kernels that run.

use super::checks::Checks;
use super::packed::{self, Packing};
use super::{Product, Work, direct, negacyclic, ntt, sparse};
use crate::data::{Method, Role};
use crate::runtime::{CommandList, Global, Records};

/// What an earlier call has done with the fixed factor.
#[derive(Clone, Copy)]
pub struct Prepared {
    /// It has been checked.
    pub role: Role,
    /// Where [`plan_packing`](super::plan_packing) has packed it, if that was for the method that runs now.
    pub packed: Option<Global<u8>>,
}

/// Multiplies one chunk by a method that suits, and gives each record a verdict on its operands.
pub fn plan(
    commands: &mut CommandList,
    product: &Product,
    method: Method,
    (operands, prepared): ([Records; 3], Option<Prepared>),
    results: Records,
) {
    let mut checks = Checks::new(commands, product, operands);
    let sparse_side =
        (!method.is_constant_time()).then(|| sparse::sparse_side(product, method).expect("the method suits"));
    let dense = Role::ALL.map(|role| match operands[role as usize] {
        given if sparse_side == Some(role as usize) => given,
        given => sparse::written_out(commands, product, role, given),
    });
    let work = Work { packed: prepared.and_then(|prepared| prepared.packed), ..Work::new(product, dense, results) };
    match sparse_side {
        Some(side) => sparse::multiply(commands, product, work, side, operands[side]),
        None => multiply(commands, method, work, &mut checks),
    }
    checks.finish(commands, prepared.map(|prepared| prepared.role));
}

/// Multiplies by a constant-time method, and takes over those of the `checks` that its kernels can make on the way.
fn multiply(commands: &mut CommandList, method: Method, work: Work, checks: &mut Checks) {
    if negacyclic::try_launch(commands, method, work, checks).is_some() {
        return;
    }
    match (Packing::of(method, work.ring.n()), method) {
        (Some(packing), _) => packed::multiply(commands, packing, work, checks),
        (None, Method::Schoolbook | Method::Tmvp2Integer) => direct::schoolbook(commands, work),
        (None, Method::DotProduct) => direct::dot_product(commands, work),
        (None, Method::Ntt) => ntt::multiply(commands, work),
        (None, _) => direct::fused(commands, work, checks),
    }
}
