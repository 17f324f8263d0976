//! From an operand's coefficients to lines of digits.

use core::array::from_fn;

use super::{Format, Matrices, Weights};
use crate::arch::{Kernel, rolled, thread_per_record, thread_record, to_half};
use crate::codec::octets::limbs;
use crate::codec::packing::to_halves;
use crate::math::modular::{Modulus, Radices};
use crate::products::{Band, Limbs, Polynomials};

/// Writes a line for each part, polynomial and limb. Element x of part p is Σ_b weights\[p\]\[b\] · g\[origin + b · block + x\],
/// where g is the polynomial's diagonals in `band`.
///
/// A matrix holds one part. Its rows are numbered by polynomial row and then limb, and each has the lines of that row's
/// polynomials side by side.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Split {
    /// The operand.
    pub source: Polynomials,
    /// The reduction that makes its diagonals.
    pub band: Band,
    /// The diagonal that starts the first block.
    pub origin: i32,
    /// Diagonals in a block.
    pub block: u32,
    /// Each part's multiple of each block.
    pub weights: Weights,
    /// The first element that is kept, and the one after the last. The others are zeros.
    pub kept: [u32; 2],
    /// Elements in a line: a multiple of 16.
    pub length: u32,
    /// What the elements are reduced by.
    pub modulus: Modulus,
    /// How they are cut into digits.
    pub limbs: Limbs,
    /// Whether all the records go into one matrix, one below the other, or else each into its own.
    pub stacked: bool,
    /// A record's parts, rows, polynomials in a row, and octets in a line. Each has a thread.
    pub units: Radices<4>,
    /// Output.
    pub target: Matrices,
}

impl Kernel for Split {
    thread_per_record!(warps: 8);
    const REGISTERS: usize = 64;

    fn run(self, count: usize) {
        let unit = thread_record::<Self>();
        if unit >= count {
            return;
        }
        let (record, [part, row, k, octet]) = self.units.split(unit);
        let first = 8 * octet;
        let (polynomial, mut sums) = (self.source.get(record, row, k), [0u32; 8]);
        self.weights.for_each(part, |block, weight| {
            let values = self.band.diagonals(polynomial, self.origin + (block * self.block + first) as i32);
            sums = from_fn(|i| sums[i].wrapping_add(values[i].wrapping_mul(weight as u32)));
        });
        let is_kept = |index: u32| index.wrapping_sub(self.kept[0]) < self.kept[1] - self.kept[0];
        let residues = self.modulus.reduce_each(from_fn(|i| if is_kept(first + i as u32) { sums[i] } else { 0 }));

        let (group, row) = if self.stacked { (0, record * self.units.count(1) + row) } else { (record, row) };
        for limb in rolled(self.limbs.count as usize).map(|limb| limb as u32) {
            let matrix = group * self.units.count(0) + part;
            let at = self.target.at(matrix, row * self.limbs.count + limb, k * self.length + first);
            let digits = self.limbs.digits(residues, limb);
            match self.target.format {
                Format::Half => at.cast().store(to_halves(digits.map(|digit| to_half(digit as i32).into()))),
                Format::Byte => at.cast().store(limbs(digits)[0]),
                Format::Residue => at.cast().store(to_halves(residues)),
            }
        }
    }
}
