//! The methods that store no matrix: fused, schoolbook and dot-product.

use tensorkem_device::arch::Exported;
use tensorkem_device::math::modular::Radices;
use tensorkem_device::products::*;
use tensorkem_device::ring::fixed::{Diagonals, PART_STEPS};

use super::Reduction;
use super::checks::{Checks, verdict};
use super::work::bands;
use super::{Factor, Work, digits};
use crate::runtime::CommandList;

/// Beyond this, prepared generators would not stay in the L2 cache.
const MOST_PREPARED_BYTES: usize = 32 << 20;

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

pub fn fused(commands: &mut CommandList, work: Work, checks: &mut Checks) {
    let work = orient(work);
    let limbs = limbs(work.vectors, digits::bytes(work.ring.q()));
    if work.ring.n() == 1 {
        return multiply_matrices::<TensorTile>(commands, work, limbs);
    }

    if try_negacyclic(commands, work, checks) {
        return;
    }

    let bound = checks.delegate(work.vectors).unwrap_or(Bound::none());
    let in_parts = Convolution { bound, ..convolution(work, limbs, PART_STEPS) };
    let units = Radices::new([work.inner, in_parts.layout.octets()]);
    let octets = work.generators.lines * units.units();
    if work.generators.is_fixed()
        && octets * Diagonals::OCTET_BYTES <= MOST_PREPARED_BYTES
        && FusedFixed::suits(in_parts)
    {
        let prepare = PrepareDiagonals {
            work: in_parts,
            units,
            diagonals: commands.secret_space(octets * Diagonals::OCTET_BYTES),
        };
        let (kernel, blocks) = FusedFixed::new(prepare, work.shape(), commands.count());
        commands.launch_over(octets, prepare);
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

/// Launches the KEMs' own product if it suits.
fn try_negacyclic(commands: &mut CommandList, work: Work, checks: &mut Checks) -> bool {
    let Work { ring, generators, vectors, inner, results } = work;
    let is_aligned = |polynomials: Polynomials| polynomials.records.get::<u8>(0).address().is_multiple_of(16);
    let suits = (ring.reduction(), ring.n(), ring.q().is_power_of_two()) == (Reduction::Negacyclic, 256, true)
        && (generators.bound, generators.is_fixed(), vectors.lines) == (None, false, 1)
        && [generators.polynomials, vectors.polynomials, results.products, results.addends].into_iter().all(is_aligned);
    let (true, Some(_), Some(role), rows @ 1..=4) = (suits, vectors.bound, generators.given_as, generators.lines)
    else {
        return false;
    };
    let Some(bound) = checks.delegate(vectors) else { return false };
    checks.delegate(generators);

    let (wide, small, inner) = (generators.polynomials, vectors.polynomials, inner as u32);
    let product = NegacyclicProduct { wide, small, inner, results, bound, wide_verdict: verdict(role) };
    match rows {
        1 => commands.launch(Negacyclic::<1>(product)),
        2 => commands.launch(Negacyclic::<2>(product)),
        3 => commands.launch(Negacyclic::<3>(product)),
        _ => commands.launch(Negacyclic::<4>(product)),
    }
    true
}
