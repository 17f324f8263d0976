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
use super::work::{MOST_PACKED_BYTES, bands};
use super::{Work, direct};
use crate::data::Method;
use crate::runtime::{CommandList, Global};

/// Fewer records than this, side by side, would leave most of an H100 idle.
const FEWEST_SIDE_BY_SIDE: usize = 2048;

/// So many vectors make 32 blocks, for an H100's 132 multiprocessors. Each block then takes a quarter of the usual rows.
const FEW_VECTORS: usize = 512;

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

impl Packing {
    /// That of one of the papers' methods, for a ring of length `n`.
    pub fn of(method: Method, n: usize) -> Option<Self> {
        let packing = match method {
            Method::TensorCryptoInt8 => return Some(Self::TensorCrypto(Precision::Byte)),
            Method::Tmvp2Integer => return (n > 1).then_some(Self::SplitOnIntegerUnits),
            Method::TensorCrypto => Self::TensorCrypto(Precision::Half),
            Method::TensorCryptoHybrid => Self::Hybrid,
            Method::Restructured => Self::Restructured,
            Method::MultiplyThenReduce => Self::Unreduced,
            Method::Tmvp2 => Self::Split(&splits::TWO_WAY),
            Method::Tmvp3 => Self::Split(&splits::THREE_WAY),
            Method::Tmvp4 => Self::Split(&splits::FOUR_WAY),
            _ => return None,
        };
        // Plain matrices have no Toeplitz structure to split or to restructure, so their lines are the tiles' rows.
        Some(if n == 1 { Self::TensorCrypto(Precision::Half) } else { packing })
    }

    fn precision(self) -> Precision {
        if let Self::TensorCrypto(precision) = self { precision } else { Precision::Half }
    }

    fn orient(self, work: Work) -> Work {
        match self {
            Self::SplitOnIntegerUnits => direct::orient(work),
            // A matrix takes more staging than a vector, so it is made of the factor with the fewest polynomials and digits.
            _ => work.oriented(|factor| (factor.is_fixed(), Reverse(factor.lines), factor.bound.is_some())),
        }
    }

    /// What each launch multiplies.
    fn parts(self, work: Work, bounds: [Bound; 2]) -> Vec<Parts> {
        let (split, bands) = match self {
            _ if work.ring.n() == 1 => return vec![Parts::of_matrices(work, bounds)],
            Self::TensorCrypto(_) | Self::Hybrid | Self::Restructured => (&splits::WHOLE, bands(work.ring)),
            Self::Unreduced => (&splits::WHOLE, vec![Band::identity(2 * work.ring.n() - 1)]),
            Self::Split(split) => (split, square_bands(work, split)),
            Self::SplitOnIntegerUnits => (&splits::TWO_WAY, square_bands(work, &splits::TWO_WAY)),
        };
        bands.into_iter().map(|band| Parts::new(work, split, band, bounds)).collect()
    }

    /// For each of the `parts`, the launch that packs its fixed matrices, with their outputs end to end from `target` on.
    /// There are none if the method has no whole matrices, or if they are too large.
    fn packers(self, parts: &[Parts], mut target: Global<u8>) -> Vec<PackLines> {
        let packer = |parts: &Parts| {
            let packer = parts.packer(self.precision(), target);
            target = target.at(packer.bytes());
            packer
        };
        let packers: Vec<PackLines> = parts.iter().map(packer).collect();
        let suits = matches!(self, Self::TensorCrypto(_) | Self::Hybrid | Self::Split(_))
            && parts[0].work.generators.is_fixed()
            && packers.iter().map(|packer| packer.bytes()).sum::<usize>() <= MOST_PACKED_BYTES;
        if suits { packers } else { Vec::new() }
    }
}

/// The launches that pack a fixed factor at `target`, for later calls of [`multiply`].
pub fn packers(packing: Packing, work: Work, target: Global<u8>) -> Vec<PackLines> {
    packing.packers(&packing.parts(packing.orient(work), [Bound::none(); 2]), target)
}

pub fn multiply(commands: &mut CommandList, packing: Packing, work: Work, checks: &mut Checks) {
    let work = packing.orient(work);
    // The hybrid's tiles leave some coefficients out. Every other kernel reads them all.
    let reads_all = !matches!(packing, Packing::Hybrid);
    let bounds = [work.generators, work.vectors]
        .map(|factor| reads_all.then(|| checks.delegate(factor)).flatten().unwrap_or(Bound::none()));
    let all_parts = packing.parts(work, bounds);
    // Staging a plain matrix takes longer than multiplying by it, so a fixed one is packed even for one call.
    let target = work.packed.or((work.ring.n() == 1).then(Global::default));
    let mut packers = target.map_or(Vec::new(), |target| packing.packers(&all_parts, target));
    if let (None, [packer]) = (work.packed, &mut packers[..]) {
        packer.target = commands.secret_space(packer.bytes());
        commands.launch_over(packer.octets(), *packer);
    }
    let side_by_side = work.generators.is_fixed() && commands.count() >= FEWEST_SIDE_BY_SIDE;
    for (index, parts) in all_parts.into_iter().enumerate() {
        let packed = packers.get(index).map_or(PackedRows::none(), |packer| packer.rows());
        match packing {
            Packing::TensorCrypto(precision) => whole_matrices(commands, parts, precision, packed),
            Packing::Hybrid => hybrid(commands, parts, packed),
            Packing::Split(_) if side_by_side => whole_matrices(commands, parts, Precision::Half, packed),
            Packing::Split(_) | Packing::Restructured => restructured(commands, parts, &[]),
            Packing::Unreduced => restructured(commands, parts, &bands(work.ring)),
            Packing::SplitOnIntegerUnits => {
                let kernel = SplitSchoolbook::new(parts.for_integer_units(), work.radices());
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

fn whole_matrices(commands: &mut CommandList, parts: Parts, precision: Precision, packed: PackedRows) {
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
    let has_few_vectors =
        parts.work.generators.is_fixed() && commands.count() * parts.work.radices().units() <= FEW_VECTORS;
    let launch = match (parts.split.ways(), precision, parts.work.ring.n()) {
        (_, Precision::Byte, 1) => launch::<false, 1, true, 4>,
        (_, Precision::Half, 1) => launch::<true, 1, true, 4>,
        (1, Precision::Byte, _) => launch::<false, 1, false, 4>,
        (1, Precision::Half, _) if has_few_vectors => launch::<true, 1, false, 1>,
        (1, Precision::Half, _) => launch::<true, 1, false, 4>,
        (2, ..) => launch::<true, 2, false, 2>,
        _ => launch::<true, 4, false, 1>,
    };
    launch(commands, parts, parts.for_wmma(precision), packed);
}

/// The integer units add what the tiles leave out to the addends, and the tiles then add their share.
fn hybrid(commands: &mut CommandList, mut parts: Parts, packed: PackedRows) {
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
    whole_matrices(commands, parts, Precision::Half, packed);
}
