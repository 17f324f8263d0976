//! The methods that store no matrix: fused, schoolbook and dot-product.

use tensorkem_device::arch::Exported;
use tensorkem_device::math::modular::Radices;
use tensorkem_device::products::*;
use tensorkem_device::ring::fixed::PART_STEPS;

use super::checks::Checks;
use super::work::{MOST_PACKED_BYTES, bands};
use super::{Factor, Work, digits};
use crate::runtime::{CommandList, Global};

/// Packing a fixed factor takes a launch and the wiping of its space. On an H100, that pays from so many products of
/// polynomials on.
const PACKING_PAYS_FROM: usize = 4096;

/// The generators may have 16 bits, so they are the wide factor.
pub fn orient(work: Work) -> Work {
    work.oriented(|factor| (factor.bound.is_none(), factor.is_fixed(), factor.lines))
}

fn limbs(vectors: Factor, if_wide: Limbs) -> Limbs {
    if vectors.bound.is_some() { Limbs::small() } else { if_wide }
}

fn convolution(work: Work, limbs: Limbs, granule: usize) -> Convolution {
    Convolution {
        generators: work.generators.polynomials,
        vectors: work.vectors.polynomials,
        results: work.results,
        limbs,
        inner: work.inner as u32,
        layout: Layout::new(&bands(work.ring), work.ring.n(), granule),
        bound: Bound::none(),
    }
}

pub fn convolve<C: Core>(commands: &mut CommandList, convolution: Convolution, shape: Radices<2>)
where
    Convolve<C>: Exported,
{
    commands.launch_over(commands.count() * shape.units(), Convolve::<C>::new(convolution, shape));
}

fn multiply_matrices<C: TileCore>(commands: &mut CommandList, work: Work, limbs: Limbs)
where
    Multiply<C>: Exported,
{
    let Work { generators, vectors, results, .. } = work.with_lines_as_polynomials();
    let product = MatrixProduct { unsigned: generators.polynomials, signed: vectors.polynomials, results, limbs };
    let (kernel, blocks) = Multiply::<C>::new(product, work.shape(), commands.count());
    commands.launch_over(blocks, kernel);
}

fn on_integer_units<const TERMS: usize>(commands: &mut CommandList, work: Work, if_wide: Limbs)
where
    Convolve<IntegerCore<TERMS>>: Exported,
    Multiply<IntegerTile<TERMS>>: Exported,
{
    let work = orient(work);
    let limbs = limbs(work.vectors, if_wide);
    if work.ring.n() == 1 {
        multiply_matrices::<IntegerTile<TERMS>>(commands, work, limbs);
    } else {
        convolve::<IntegerCore<TERMS>>(commands, convolution(work, limbs, 1), work.radices());
    }
}

pub fn schoolbook(commands: &mut CommandList, work: Work) {
    let q = work.ring.q();
    on_integer_units::<1>(commands, work, digits::for_integer_units(Limbs::centred(q), q));
}

pub fn dot_product(commands: &mut CommandList, work: Work) {
    match work.ring.q() {
        q @ ..=256 => on_integer_units::<4>(commands, work, digits::bytes(q)),
        q => on_integer_units::<2>(commands, work, digits::bytes(q)),
    }
}

/// The launch that packs a fixed factor for the fused method, if there is one to pack. It has no output yet.
pub fn fused_packer(work: Work) -> Option<PrepareDiagonals> {
    let work = orient(work);
    let in_parts = convolution(work, limbs(work.vectors, digits::bytes(work.ring.q())), PART_STEPS);
    let units = Radices::new([work.generators.lines, work.inner, in_parts.layout.octets()]);
    let packer = PrepareDiagonals { work: in_parts, units, diagonals: Global::default() };
    let suits = work.ring.n() > 1 && work.generators.is_fixed() && FusedFixed::suits(in_parts);
    (suits && packer.bytes() <= MOST_PACKED_BYTES).then_some(packer)
}

pub fn fused(commands: &mut CommandList, work: Work, checks: &mut Checks) {
    let work = orient(work);
    let limbs = limbs(work.vectors, digits::bytes(work.ring.q()));
    if work.ring.n() == 1 {
        return multiply_matrices::<TensorTile>(commands, work, limbs);
    }

    let bound = checks.delegate(work.vectors).unwrap_or(Bound::none());
    let pays = commands.capacity() * work.radices().units() * work.inner >= PACKING_PAYS_FROM;
    if let Some(mut packer) = fused_packer(work).filter(|_| pays || work.packed.is_some()) {
        packer.work.bound = bound;
        packer.diagonals = work.packed.unwrap_or_else(|| commands.secret_space(packer.bytes()));
        if work.packed.is_none() {
            commands.launch_over(packer.units.units(), packer);
        }
        let (kernel, blocks) = FusedFixed::new(packer, work.shape(), commands.count());
        return commands.launch_over(blocks, kernel);
    }

    let convolution = Convolution { bound, ..convolution(work, limbs, 1) };
    // The fewest warps, each with an equal share.
    let tiles = convolution.layout.tiles();
    let launch = match tiles.div_ceil(tiles.div_ceil(4)) {
        1 => convolve::<TensorCore<1>>,
        2 => convolve::<TensorCore<2>>,
        3 => convolve::<TensorCore<3>>,
        _ => convolve::<TensorCore<4>>,
    };
    launch(commands, convolution, work.radices());
}
