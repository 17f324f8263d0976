//! The papers' methods, which lay their matrices out in device memory. One pipeline serves them all: split the operands
//! into lines of digits, arrange the lines as matrices, multiply, and gather the sums.

use std::cmp::Reverse;

use tensorkem_device::arch::TILE;
use tensorkem_device::math::modular::Modulus;
use tensorkem_device::products::stored::{Format, Matrices, Remainder, SumStrides, Wmma};
use tensorkem_device::products::{Band, Bound, Convolution, IntegerCore, Layout, Limbs, Polynomials, Results};

use super::gather::{Sums, gather};
use super::lines::{Lines, Rows};
use super::splits::{self, Split};
use super::work::bands;
use super::{Factor, Work, digits, direct};
use crate::runtime::{CommandList, Global};

/// How a method lays its operands out.
#[derive(Clone, Copy)]
pub struct Packing {
    pub split: &'static Split,
    /// INT8 instead of FP16.
    pub bytes: bool,
    /// Leave what does not fill a tile to the integer units, instead of padding it.
    pub hybrid: bool,
    /// Keep every so many rows of the matrix, and shift the vector to make up the rest.
    pub restructured: bool,
    /// Reduce the product, instead of the matrix.
    pub reduce_last: bool,
}

impl Packing {
    pub const TENSOR_CRYPTO: Self =
        Self { split: &splits::WHOLE, bytes: false, hybrid: false, restructured: false, reduce_last: false };

    fn format(self) -> Format {
        if self.bytes { Format::Byte } else { Format::Half }
    }
}

pub fn multiply(commands: &mut CommandList, packing: Packing, work: Work) {
    // A matrix is n times the size of a vector, so it is made of the factor with the fewest polynomials and digits.
    let work = work.oriented(|factor| (factor.is_fixed(), Reverse(factor.lines), factor.bound.is_some()));
    let (n, split) = (work.ring.n(), packing.split);
    if n == 1 {
        return multiply_matrices(commands, packing, work);
    }
    if packing.reduce_last {
        let sums = multiply_parts(commands, packing, work, Band::identity(2 * n - 1), n);
        for band in bands(work.ring) {
            gather(commands, within(work, band), sums, split, band, band.rows as usize);
        }
        return;
    }
    for band in square_bands(work, split) {
        let (rows, block) = (band.rows as usize, n.div_ceil(split.ways()));
        let (mut work, mut tiled, mut terms) = (within(work, band), band, block);
        if packing.hybrid && (rows % TILE, n % TILE) != (0, 0) {
            work.results.addends = multiply_remainder(commands, work, band);
            (tiled.rows, terms) = ((rows / TILE * TILE) as u32, n / TILE * TILE);
        }
        let sums = multiply_parts(commands, packing, work, tiled, terms);
        gather(commands, work, sums, split, Band::identity(rows), if split.ways() == 1 { rows } else { block });
    }
}

/// The ring's bands, cut so that none is taller than the split's square of blocks.
fn square_bands(work: Work, split: &Split) -> Vec<Band> {
    let most = if split.ways() == 1 { usize::MAX } else { work.ring.n().next_multiple_of(split.ways()) };
    let pieces = |band: Band| {
        let rows = band.first_row as usize..(band.first_row + band.rows) as usize;
        rows.clone().step_by(most).map(move |first| band.with_rows(first..rows.end.min(first.saturating_add(most))))
    };
    bands(work.ring).into_iter().flat_map(pieces).collect()
}

/// With only the band's coefficients as its results.
fn within(work: Work, band: Band) -> Work {
    Work { results: work.results.map(|polynomials| polynomials.part(band.first_row, band.rows)), ..work }
}

/// The rows of `band` that each part has.
fn part_rows(split: &Split, band: Band, block: usize) -> usize {
    if split.ways() == 1 { band.rows as usize } else { block.min(band.rows as usize) }
}

/// The lines of a split of `band` into blocks of `block`, as one digit each.
fn lines_of(work: Work, split: &'static Split, band: Band, block: usize, format: Format) -> [Lines; 2] {
    let q = work.ring.q() * split.excess(work.ring.q());
    let lines = |factor: Factor, band: Band, weights: splits::Table| Lines {
        factor,
        inner: work.inner,
        band,
        weights,
        block,
        origin: 0,
        kept: 0..block,
        length: block.next_multiple_of(TILE),
        q,
        limbs: Limbs::new(q, 1, 16),
        format,
        stacked: false,
        shared: factor.is_fixed(),
    };
    let generators = lines(work.generators, band, split.matrix);
    [
        Lines { origin: -(((split.ways() - 1) * block) as i32), ..generators },
        lines(work.vectors, Band::identity(block), split.vector),
    ]
}

/// Cuts both factors into exact digits. Under fixed generators, all the records' vectors go into one matrix.
fn for_wmma([generators, vectors]: [Lines; 2]) -> [Lines; 2] {
    let (terms, bytes) = (vectors.inner * vectors.block, vectors.format == Format::Byte);
    let [first, second] = digits::for_wmma([generators.range(), vectors.range()], vectors.q, terms, bytes);
    let stacked = generators.factor.is_fixed();
    [Lines { limbs: first, stacked, ..generators }, Lines { limbs: second, stacked, shared: false, ..vectors }]
}

/// Each part of `band` times `block` terms of the vectors, on the tensor cores.
///
/// With skip R, coefficient R · j + i is Σ_t g\[R · j + R − 1 − t\] · s\[t − (R − 1) + i\].
fn multiply_parts(commands: &mut CommandList, packing: Packing, work: Work, band: Band, block: usize) -> Sums {
    let (format, rows) = (packing.format(), part_rows(packing.split, band, block));
    let [generators, vectors] = for_wmma(lines_of(work, packing.split, band, block, format));
    if rows == 0 || block == 0 {
        let limbs = [generators.limbs, vectors.limbs];
        return Sums { first: Global::new(0), format, strides: SumStrides::default(), rows: 0, limbs };
    }
    // Alone, a vector's shifts must fill a tile. Side by side the records do that, and more shifts only cost memory.
    let skip = match (packing.restructured, generators.stacked) {
        (false, _) => 1,
        (true, true) => 2,
        (true, false) => TILE,
    };
    let (terms, kept_rows) = ((block + skip - 1).next_multiple_of(TILE), rows.div_ceil(skip));

    let generators = generators.diagonals(terms - skip, skip * kept_rows);
    let matrices =
        generators.arrange(commands, Rows { count: kept_rows, terms, origin: terms - 1, skip, direction: -1 });
    let shifted = if skip == 1 {
        vectors.write(commands, true)
    } else {
        vectors
            .padded(skip - 1, terms + skip - 1)
            .arrange(commands, Rows { count: skip, terms, origin: 0, skip: 1, direction: 1 })
    };
    Sums { rows, ..multiply_tiles(commands, [&generators, &vectors], [matrices, shifted], [kept_rows, skip]) }
}

/// Multiplies matrices in which each line of the generators and of the vectors takes `heights` rows.
fn multiply_tiles(
    commands: &mut CommandList,
    lines: [&Lines; 2],
    [right, left]: [Matrices; 2],
    heights: [usize; 2],
) -> Sums {
    let ([generators, vectors], stride) = (lines, right.down() as usize * TILE);
    let most_rows = (vectors.rows(commands.capacity()) * heights[1]).next_multiple_of(TILE);
    let first = commands.secret_space(vectors.matrices(commands.capacity()) * most_rows * stride * size_of::<u32>());
    let count = vectors.matrices(commands.count());
    if vectors.format == Format::Byte {
        let (kernel, warps) = Wmma::<false>::new(left, right, first.cast(), count);
        commands.launch_over(warps, kernel);
    } else {
        let (kernel, warps) = Wmma::<true>::new(left, right, first.cast(), count);
        commands.launch_over(warps, kernel);
    }

    let (part, limb) = (left.down() as usize * TILE * stride, [heights[0], heights[1] * stride]);
    let strides = SumStrides {
        record: if vectors.stacked { vectors.rows(1) * limb[1] } else { vectors.weights.len() * part },
        part,
        polynomial: [0, 1].map(|side| lines[side].limbs.count as usize * limb[side]),
        limb,
        coefficient: [1, stride as u32],
        skip_bits: heights[1].ilog2(),
    };
    Sums { first, format: vectors.format, strides, rows: 0, limbs: [generators.limbs, vectors.limbs] }
}

/// Plain matrices have no Toeplitz structure to split or to restructure, so their lines are the tiles' rows.
fn multiply_matrices(commands: &mut CommandList, packing: Packing, work: Work) {
    let (terms, rows, mut work) = (work.inner, work.generators.lines, work.with_lines_as_polynomials());
    let lines = for_wmma(lines_of(work, &splits::WHOLE, Band::identity(terms), terms, packing.format()));
    let tiles = lines.each_ref().map(|lines| lines.write(commands, true));
    let mut sums = Sums { rows, ..multiply_tiles(commands, lines.each_ref(), tiles, [1, 1]) };

    // A column of the results is gathered as one polynomial.
    sums.strides.coefficient[0] = sums.strides.polynomial[0] as u32;
    work.results = work.results.map(|results| results.transposed().rows_as_polynomials(rows).transposed());
    work.generators.lines = 1;
    gather(commands, work, sums, &splits::WHOLE, Band::identity(rows), rows);
}

/// The addend plus what the hybrid's tiles leave out of `band`.
fn multiply_remainder(commands: &mut CommandList, work: Work, band: Band) -> Polynomials {
    let (shape, length) = (work.radices(), (band.rows as usize).next_multiple_of(8));
    let scratch = commands.secret_scratch(shape.units() * length * size_of::<u16>());
    let products = Polynomials::new(scratch, work.vectors.lines, length, true);
    let (generators, vectors, inner) = (work.generators.polynomials, work.vectors.polynomials, work.inner as u32);
    let kernel = Remainder { generators, vectors, inner, band, shape, results: Results { products, ..work.results } };
    commands.launch_over(commands.count() * shape.units(), kernel);
    products
}

/// A split whose parts are schoolbook products.
pub fn split_on_integer_units(commands: &mut CommandList, split: &'static Split, work: Work) {
    if work.ring.n() == 1 {
        return direct::schoolbook(commands, work);
    }
    let (work, block) = (direct::orient(work), work.ring.n().div_ceil(split.ways()));
    for band in square_bands(work, split) {
        let ([generators, vectors], rows) =
            (lines_of(work, split, band, block, Format::Residue), part_rows(split, band, block));
        let (generators, limbs) =
            (generators.diagonals(block - 1, rows), digits::for_integer_units(vectors.range(), vectors.q));
        let [generator_parts, vector_parts] = [&generators, &vectors].map(|lines| lines.write_polynomials(commands));

        let (shape, part) = (work.radices(), work.radices().units() * rows);
        let sums = commands.secret_scratch(split.parts() * part * size_of::<u16>());
        for index in 0..split.parts() {
            let products =
                Polynomials::new(sums.field(index * part * size_of::<u16>()), work.vectors.lines, rows, true);
            let convolution = Convolution {
                generators: generator_parts[index],
                vectors: vector_parts[index],
                results: Results::new(products, Modulus::new(vectors.q)),
                limbs,
                inner: work.inner as u32,
                layout: Layout::new(&[Band::new(0..rows, &[(1, block - 1)])], block, 1),
                bound: Bound::none(),
            };
            direct::convolve::<IntegerCore<1>>(commands, convolution, shape);
        }
        let polynomial = [work.vectors.lines * rows, rows];
        let strides =
            SumStrides { record: split.parts() * part, part, polynomial, coefficient: [1, 0], ..Default::default() };
        let sums = Sums { first: sums.get(0), format: Format::Residue, strides, rows, limbs: [vectors.limbs; 2] };
        gather(commands, within(work, band), sums, split, Band::identity(band.rows as usize), block);
    }
}
