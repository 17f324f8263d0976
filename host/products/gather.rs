//! The last step of a stored product: from the sums of its parts to residues.

use tensorkem_device::arch::Exported;
use tensorkem_device::math::modular::{Divisor, Modulus, Radices};
use tensorkem_device::products::stored::{Format, Gather, SumStrides, Weights};
use tensorkem_device::products::{Band, Limbs};

use super::Work;
use super::splits::Split;
use crate::runtime::{CommandList, Global};

/// The parts' sums, before they are gathered.
#[derive(Clone, Copy)]
pub struct Sums {
    pub first: Global<u8>,
    pub format: Format,
    pub strides: SumStrides,
    /// Coefficients in each.
    pub rows: usize,
    pub limbs: [Limbs; 2],
}

/// Writes the coefficients that `fold` makes of the sums, in blocks of `block`.
pub fn gather(commands: &mut CommandList, work: Work, sums: Sums, split: &Split, fold: Band, block: usize) {
    let launch = if split.ways() == 1 { launch_gather::<1, 8> } else { launch_gather::<4, 4> };
    launch(commands, work, sums, split, fold, block);
}

fn launch_gather<const BLOCKS: usize, const ROUNDS: usize>(
    commands: &mut CommandList,
    work: Work,
    sums: Sums,
    split: &Split,
    fold: Band,
    block: usize,
) where
    Gather<BLOCKS, ROUNDS>: Exported,
{
    let (q, [lines, columns]) = (work.ring.q(), work.shape());
    let units = Radices::new([columns, lines, block.min(fold.rows as usize).div_ceil(Gather::<BLOCKS, ROUNDS>::SPAN)]);
    let kernel = Gather::<BLOCKS, ROUNDS> {
        sums: sums.first,
        format: sums.format,
        strides: sums.strides,
        summed: sums.rows as u32,
        limbs: sums.limbs,
        fold,
        parts: split.parts() as u32,
        weights: Weights::new(split.result),
        block: block as u32,
        modulus: Modulus::new(q * split.excess(q)),
        factor: split.inverse(q),
        excess: Divisor::new(split.excess(q) as usize),
        units,
        results: work.results,
    };
    commands.launch_over(commands.count() * units.units(), kernel);
}
