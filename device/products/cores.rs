//! The ways in which a [`Convolve`](super::Convolve) can multiply what it has staged.

use core::array::from_fn;

use super::convolve::{Core, Staged};
use crate::arch::{FragmentA, Shared, rolled};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Octet;
use crate::math::modular::Modulus;
use crate::ring::dot::{Dot, STEPS_BETWEEN_REDUCTIONS};
use crate::ring::{STEP_OCTETS, StepSums, each};

/// The Hankel-by-Toeplitz product of [`each`], for `TILES` tiles.
#[derive(Clone, Copy, PartialEq)]
pub struct TensorCore<const TILES: usize>([StepSums; TILES]);

impl<const TILES: usize> Core for TensorCore<TILES> {
    const TILES: usize = TILES;
    const OCTET_BYTES: [usize; 2] = [size_of::<FragmentA<u8>>(), size_of::<SmallOctet>()];

    fn new() -> Self {
        Self([StepSums::default(); TILES])
    }

    fn stage_diagonals(space: Shared<u8>, octet: usize, values: Octet) {
        space.cast().at(octet).store(each::hankel(values));
    }

    fn stage_vector(space: Shared<u8>, octet: usize, values: Octet) {
        space.cast().at(octet).store(SmallOctet::truncating(values));
    }

    fn add(&mut self, staged: Staged, _modulus: Modulus) {
        let wide: [_; TILES] = from_fn(|tile| staged.diagonals.cast::<FragmentA<u8>>().at(staged.origin(tile)));
        let last = staged.layout.term_steps as usize;
        for step in rolled(last + 1) {
            let small = staged.vector.cast().at(STEP_OCTETS * (last - step));
            each::add_step(&mut self.0, |tile| wide[tile].at(STEP_OCTETS * step).load(), small);
        }
    }

    fn update(&mut self, change: impl Fn(u32) -> u32) {
        self.0.as_flattened_mut().iter_mut().for_each(|sums| sums.update(&change));
    }

    fn residues(self, tile: usize, modulus: Modulus) -> Octet {
        if modulus.wraps() {
            modulus.reduce_each(each::join_limbs(self.0[tile], |low, high| low.wrapping_add(high << 8)))
        } else {
            each::join_limbs(self.0[tile], |low, high| modulus.join_bytes(low, high))
        }
    }
}

/// Schoolbook, with `TERMS` products in each instruction.
#[derive(Clone, Copy, PartialEq)]
pub struct IntegerCore<const TERMS: usize>(Octet);

impl<const TERMS: usize> Core for IntegerCore<TERMS> {
    const TILES: usize = 1;
    const OCTET_BYTES: [usize; 2] = [Dot::<TERMS>::UNSIGNED.bytes(), Dot::<TERMS>::SIGNED.bytes()];

    fn new() -> Self {
        Self([0; 8])
    }

    fn stage_diagonals(space: Shared<u8>, octet: usize, values: Octet) {
        Dot::<TERMS>::UNSIGNED.store(space, octet, values);
    }

    fn stage_vector(space: Shared<u8>, octet: usize, values: Octet) {
        Dot::<TERMS>::stage_vector(space, octet, values);
    }

    fn add(&mut self, staged: Staged, modulus: Modulus) {
        let (diagonals, steps) = ((staged.diagonals, staged.origin(0)), staged.layout.term_steps as usize);
        Dot::<TERMS>::convolve(&mut self.0, diagonals, (staged.vector, 1), steps, |step, sums| {
            if step.is_multiple_of(STEPS_BETWEEN_REDUCTIONS) && !modulus.wraps() {
                *sums = sums.map(|sum| modulus.reduce_signed(sum));
            }
        });
    }

    fn update(&mut self, change: impl Fn(u32) -> u32) {
        self.0 = self.0.map(change);
    }

    fn residues(self, _tile: usize, modulus: Modulus) -> Octet {
        modulus.reduce_each(self.0)
    }
}
