//! The launch plans of the papers' methods, each of which packs, multiplies and reduces within one kernel.

use std::cmp::Reverse;

use tensorkem_device::arch::{Exported, Precision, TILE};
use tensorkem_device::math::modular::Radices;
use tensorkem_device::products::packed::{
    PackLines, PackedRows, Remainder, Restructured, SplitProduct, SplitSchoolbook, TensorCrypto,
};
use tensorkem_device::products::{Band, Bound, Polynomials, Results};

use super::checks::Checks;
use super::parts::Parts;
use super::splits::{self, Split};
use super::work::bands;
use super::{Work, direct};
use crate::runtime::CommandList;

/// Beyond this, a packed matrix would not stay in the L2 cache.
const MOST_PACKED_BYTES: usize = 32 << 20;

/// Fewer records than this, side by side, would leave most of an H100 idle.
const FEWEST_SIDE_BY_SIDE: usize = 2048;

/// How a method lays its operands out.
#[derive(Clone, Copy)]
pub enum Packing {
    /// The whole matrix, padded to whole tiles.
    TensorCrypto(Precision),
    /// Its whole tiles in FP16, and the rest on the integer units.
    Hybrid,
    /// Every sixteenth row of the matrix, and sixteen shifts of the vector.
    Restructured,
    /// The same for the unreduced product, which is then reduced.
    Unreduced,
    /// Each part as a whole matrix if many records share it, and else restructured.
    Split(&'static Split),
    /// The two-way split, with schoolbook parts.
    SplitOnIntegerUnits,
}

pub fn multiply(commands: &mut CommandList, packing: Packing, work: Work, checks: &mut Checks) {
    let work = match packing {
        Packing::SplitOnIntegerUnits => direct::orient(work),
        // A matrix takes more staging than a vector, so it is made of the factor with the fewest polynomials and digits.
        _ => work.oriented(|factor| (factor.is_fixed(), Reverse(factor.lines), factor.bound.is_some())),
    };
    let n = work.ring.n();
    // The hybrid's tiles leave some coefficients out. Every other kernel reads them all.
    let reads_all = !matches!(packing, Packing::Hybrid);
    let bounds = [work.generators, work.vectors]
        .map(|factor| reads_all.then(|| checks.delegate(factor)).flatten().unwrap_or(Bound::none()));
    let parts = |split: &'static Split, band: Band| Parts::new(work, split, band, bounds);
    match packing {
        Packing::TensorCrypto(precision) if n == 1 => multiply_matrices(commands, work, bounds, precision),
        _ if n == 1 => multiply_matrices(commands, work, bounds, Precision::Half),
        Packing::TensorCrypto(precision) => {
            bands(work.ring)
                .into_iter()
                .for_each(|band| whole_matrices(commands, parts(&splits::WHOLE, band), precision));
        }
        Packing::Hybrid => bands(work.ring).into_iter().for_each(|band| hybrid(commands, parts(&splits::WHOLE, band))),
        Packing::Restructured => {
            bands(work.ring).into_iter().for_each(|band| restructured(commands, parts(&splits::WHOLE, band), &[]))
        }
        Packing::Unreduced => {
            restructured(commands, parts(&splits::WHOLE, Band::identity(2 * n - 1)), &bands(work.ring))
        }
        Packing::Split(split) => {
            for parts in square_bands(work, split).into_iter().map(|band| parts(split, band)) {
                if work.generators.is_fixed() && commands.count() >= FEWEST_SIDE_BY_SIDE {
                    whole_matrices(commands, parts, Precision::Half)
                } else {
                    restructured(commands, parts, &[])
                }
            }
        }
        Packing::SplitOnIntegerUnits => {
            for band in square_bands(work, &splits::TWO_WAY) {
                let kernel = SplitSchoolbook::new(parts(&splits::TWO_WAY, band).for_integer_units(), work.radices());
                commands.launch_over(commands.count() * work.radices().units(), kernel);
            }
        }
    }
}

/// The ring's bands, cut so that none is taller than the split's square of blocks.
fn square_bands(work: Work, split: &Split) -> Vec<Band> {
    let most = work.ring.n().next_multiple_of(split.ways());
    let pieces = |band: Band| {
        let rows = band.first_row as usize..(band.first_row + band.rows) as usize;
        rows.clone().step_by(most).map(move |first| band.with_rows(first..rows.end.min(first + most)))
    };
    bands(work.ring).into_iter().flat_map(pieces).collect()
}

fn restructured(commands: &mut CommandList, parts: Parts, folds: &[Band]) {
    fn launch<const BLOCKS: usize>(commands: &mut CommandList, product: SplitProduct, shape: Radices<2>, folds: &[Band])
    where
        Restructured<BLOCKS>: Exported,
    {
        commands.launch_over(commands.count() * shape.units(), Restructured::<BLOCKS>::new(product, shape, folds));
    }
    let launch = [launch::<1>, launch::<2>, launch::<4>, launch::<4>][parts.split.ways() - 1];
    launch(commands, parts.for_wmma(Precision::Half), parts.work.radices(), folds);
}

fn whole_matrices(commands: &mut CommandList, parts: Parts, precision: Precision) {
    launch_tensor_crypto(commands, parts, parts.for_wmma(precision), precision, PackedRows::none());
}

fn launch_tensor_crypto(
    commands: &mut CommandList,
    parts: Parts,
    product: SplitProduct,
    precision: Precision,
    packed: PackedRows,
) {
    fn launch<const HALF: bool, const BLOCKS: usize, const PLAIN: bool, const TILES: usize>(
        commands: &mut CommandList,
        parts: Parts,
        product: SplitProduct,
        packed: PackedRows,
    ) where
        TensorCrypto<HALF, BLOCKS, PLAIN, TILES>: Exported,
    {
        let (kernel, blocks) = TensorCrypto::<HALF, BLOCKS, PLAIN, TILES>::new(
            product,
            parts.work.shape(),
            commands.count(),
            parts.summed,
            packed,
        );
        commands.launch_over(blocks, kernel);
    }
    let launch = match (parts.split.ways(), precision, parts.work.ring.n()) {
        (_, Precision::Byte, 1) => launch::<false, 1, true, 4>,
        (_, Precision::Half, 1) => launch::<true, 1, true, 4>,
        (1, Precision::Byte, _) => launch::<false, 1, false, 4>,
        (1, Precision::Half, _) => launch::<true, 1, false, 4>,
        (2, ..) => launch::<true, 2, false, 2>,
        _ => launch::<true, 4, false, 1>,
    };
    launch(commands, parts, product, packed);
}

/// The integer units add what the tiles leave out to the addends, and the tiles then add their share.
fn hybrid(commands: &mut CommandList, mut parts: Parts) {
    let Parts { work, band, summed: rows, terms, .. } = parts;
    if (rows % TILE, terms % TILE) != (0, 0) {
        let (shape, length) = (work.radices(), rows.next_multiple_of(8));
        let scratch = commands.secret_scratch(shape.units() * length * size_of::<u16>());
        let products = Polynomials::new(scratch, work.vectors.lines, length, true);
        let (generators, vectors, inner) = (work.generators.polynomials, work.vectors.polynomials, work.inner as u32);
        let kernel =
            Remainder { generators, vectors, inner, band, shape, results: Results { products, ..work.results } };
        commands.launch_over(commands.count() * shape.units(), kernel);
        (parts.work.results.addends, parts.summed, parts.terms) = (products, rows / TILE * TILE, terms / TILE * TILE);
    }
    whole_matrices(commands, parts, Precision::Half);
}

/// Plain matrices have no Toeplitz structure to split or to restructure, so their lines are the tiles' rows.
fn multiply_matrices(commands: &mut CommandList, work: Work, bounds: [Bound; 2], precision: Precision) {
    let parts = Parts::of_matrices(work, bounds);
    let product = parts.for_wmma(precision);
    // Staging a plain matrix takes longer than multiplying by it, so a fixed one is converted only once.
    let (lines, units) = (product.generators, Radices::new([work.generators.lines, work.inner.div_ceil(8)]));
    let octets = lines.limbs.count as usize * units.units();
    let mut packed = PackedRows::none();
    if work.generators.is_fixed() && octets * 8 * precision.bytes() <= MOST_PACKED_BYTES {
        let kernel =
            PackLines { lines, precision, units, target: commands.secret_space(octets * 8 * precision.bytes()) };
        commands.launch_over(octets, kernel);
        packed = kernel.rows();
    }
    launch_tensor_crypto(commands, parts, product, precision, packed);
}
