//! Checking and packing a fixed factor once, for many calls.

use tensorkem_device::products::PrepareDiagonals;
use tensorkem_device::products::packed::PackLines;

use super::checks::Checks;
use super::packed::{self, Packing};
use super::{Product, Work, direct};
use crate::data::{Method, Role};
use crate::runtime::{CommandList, Global, Records};

/// The space that [`plan_packing`] fills.
pub fn packed_bytes(product: &Product, method: Method, role: Role) -> usize {
    let (fused, lines) = packers(product, method, role, [Global::default(); 2]);
    fused.iter().map(|packer| packer.bytes()).chain(lines.iter().map(|packer| packer.bytes())).sum()
}

/// Gives the fixed factor at the first of the `places` its verdict, and packs it at the second for `method`.
pub fn plan_packing(
    commands: &mut CommandList,
    product: &Product,
    method: Method,
    role: Role,
    places @ [values, _]: [Global<u8>; 2],
) {
    Checks::new(commands, product, [Records::repeat(values); 3]).only(role).finish(commands, None);
    let (fused, lines) = packers(product, method, role, places);
    fused.into_iter().for_each(|packer| commands.launch_over(packer.units.units(), packer));
    lines.into_iter().for_each(|packer| commands.launch_over(packer.octets(), packer));
}

/// Only the fused method and those with whole matrices have a packed form, and only for coefficients.
fn packers(
    product: &Product,
    method: Method,
    role: Role,
    [values, target]: [Global<u8>; 2],
) -> (Option<PrepareDiagonals>, Vec<PackLines>) {
    // Nothing reads the other operands, but they must not seem fixed.
    let varying = Records::new(Global::default(), 1);
    let work =
        Work::new(product, Role::ALL.map(|own| if own == role { Records::repeat(values) } else { varying }), varying);
    match (Packing::of(method, work.ring.n()), method) {
        _ if product.factors[role as usize].weights().is_some() => (None, Vec::new()),
        (Some(packing), _) => (None, packed::packers(packing, work, target)),
        (None, Method::Fused) => {
            (direct::fused_packer(work).map(|packer| PrepareDiagonals { diagonals: target, ..packer }), Vec::new())
        }
        (None, _) => (None, Vec::new()),
    }
}
