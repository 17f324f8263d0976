//! Convolutions of a wide polynomial and a small one on the INT8 tensor cores.
//!
//! A wide coefficient has up to 16 bits and goes in as two byte limbs. A small one is a signed byte. [`each`] serves
//! operands that differ in every record, and [`fixed`] a wide operand that the whole batch shares.
//!
//! Each is a convolution of any length. [`module`] builds on both for the whole products of the module schemes, and
//! [`cyclic`] on the first for those modulo x^n − 1. [`matrix`] has the tiles for plain matrices of such entries.
//!
//! [`module::methods`] and [`cyclic::methods`] work out the same products by the papers' methods.

pub mod cyclic;
#[cfg_attr(target_arch = "nvptx64", allow(dead_code, reason = "each PTX module uses a part"))]
pub(crate) mod dot;
pub mod each;
pub mod fixed;
pub mod matrix;
pub mod module;
#[cfg_attr(target_arch = "nvptx64", allow(dead_code, reason = "each PTX module uses a part"))]
pub(crate) mod toeplitz;

use core::array::from_fn;

use crate::arch::Accumulator;
use crate::codec::octets::limbs;
use crate::codec::packing::Octet;

/// Coefficients that one tensor instruction sums over.
pub const STEP: usize = 32;

/// Octets in a step.
pub const STEP_OCTETS: usize = STEP / 8;

/// Tiles of sums across one step's coefficients.
pub const TILES: usize = 4;

/// The coefficient of a step that `column` of `tile` stands for. In this order, the four tiles leave each lane with a
/// whole octet.
#[inline(always)]
pub fn step_coefficient(tile: usize, column: usize) -> usize {
    column / 2 * 8 + 2 * tile + column % 2
}

/// The sums across one step's coefficients.
pub type StepSums = [Accumulator; TILES];

/// [`limbs`] of the last value first: a convolution runs through one operand backwards.
fn reversed_limbs(values: Octet) -> [[u32; 2]; 2] {
    limbs(from_fn(|i| values[7 - i]))
}
