//! Wide polynomials that the whole batch shares, times small ones that differ in every record.
//!
//! The shared polynomial is a Toeplitz matrix, and sixteen records at a time supply the vectors. The matrix is prepared
//! once, as [`Diagonals`] with each distinct fragment register stored once: 16 bytes a diagonal, for the caches to hold.

use core::array::from_fn;

use super::{STEP_OCTETS, StepSums, TILES, reversed_limbs};
use crate::arch::{FragmentA, FragmentB, Global, Shared, Vector, WARP, lane, warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Octet;

/// Records that are multiplied together.
pub const RECORDS: usize = 16;

/// The most steps of the result that one warp works out: a part.
pub const PART_STEPS: usize = 4;

/// A Toeplitz matrix, prepared. Entry `[limb][pair][octet][parity]` holds the fragments of tiles 2 · `pair` and the
/// next. That of tile n runs backwards from diagonal 8 · `octet` + 2n + `parity`.
#[derive(Clone, Copy)]
pub struct Diagonals {
    entries: Global<Vector>,
    octets: usize,
}

impl Diagonals {
    /// The bytes that eight diagonals take.
    pub const OCTET_BYTES: usize = 2 * TILES * size_of::<Vector>();

    /// Matrix number `index` of a list in which each has `octets` octets of diagonals.
    pub fn new(list: Global<u8>, octets: usize, index: usize) -> Self {
        Self { entries: list.at(index * octets * Self::OCTET_BYTES).cast(), octets }
    }

    fn entry(self, limb: usize, pair: usize, octet: usize, parity: usize) -> Global<Vector> {
        self.entries.at(((limb * (TILES / 2) + pair) * self.octets + octet) * 2 + parity)
    }

    /// Writes the entries of one octet, given the diagonals of the octet before it and its own.
    pub fn prepare(self, octet: usize, span: [Octet; 2]) {
        let ending_at = |last: usize| reversed_limbs(from_fn(|i| span.as_flattened()[last + 1 + i]));
        for pair in 0..TILES / 2 {
            for parity in 0..2 {
                let (even, odd) = (ending_at(4 * pair + parity), ending_at(4 * pair + 2 + parity));
                for limb in 0..2 {
                    let fragments = [even[limb][0], even[limb][1], odd[limb][0], odd[limb][1]];
                    self.entry(limb, pair, octet, parity).store(fragments);
                }
            }
        }
    }

    /// This lane's entries of the 32 × 32 block whose main diagonal is number 32 · `step`.
    fn block(self, limb: usize, step: usize) -> Block {
        let (column, member) = (lane() / 4, lane() % 4);
        let first = self.entry(limb, 0, STEP_OCTETS * step + column / 2 - member, column % 2).opaque();
        Block([first, first.at(2 * self.octets)])
    }
}

/// Where a lane finds its two pairs of fragments of one block.
#[derive(Clone, Copy)]
struct Block([Global<Vector>; 2]);

impl Block {
    /// The block whose main diagonal lies `steps` steps further on.
    fn moved(self, steps: isize) -> Self {
        Self(self.0.map(|pair| pair.offset(steps * 2 * STEP_OCTETS as isize)))
    }

    fn load(self) -> [FragmentB<u8>; TILES] {
        let pairs = self.0.map(Global::load);
        from_fn(|tile| FragmentB::new([0, 1].map(|i| pairs[tile / 2][2 * (tile % 2) + i])))
    }
}

/// The small vectors of [`RECORDS`] records, in shared memory as fragments.
#[derive(Clone, Copy)]
pub struct Vectors {
    fragments: Shared<FragmentA<i8>>,
    steps: usize,
}

impl Vectors {
    /// The shared memory that vectors of `steps` steps take.
    pub const fn bytes(steps: usize) -> usize {
        steps * WARP * size_of::<FragmentA<i8>>()
    }

    /// Vectors of `steps` steps, in `space`.
    pub fn new(space: Shared<u8>, steps: usize) -> Self {
        Self { fragments: space.cast::<FragmentA<i8>>().at(lane()), steps }
    }

    /// Has a block of `warps` warps stage `small(half, octet)`, which is of record [`record(half)`](record).
    /// The block must synchronise before it multiplies.
    pub fn stage(self, warps: usize, small: impl Fn(usize, usize) -> SmallOctet) {
        let mut first = 0;
        while first < self.steps {
            let step = first + warp();
            if first + warps <= self.steps || step < self.steps {
                let [upper, lower] = [0, 1].map(|half| small(half, STEP_OCTETS * step + lane() % 4));
                self.put(step, [upper, lower]);
            }
            first += warps;
        }
    }

    /// Stages this lane's octet of one step, for each of its two records.
    pub fn put(self, step: usize, [upper, lower]: [SmallOctet; 2]) {
        self.fragments.at(step * WARP).store(FragmentA::new(upper.0, lower.0));
    }

    /// Their `steps` steps from `first` on.
    pub fn part(self, first: usize, steps: usize) -> Self {
        Self { fragments: self.fragments.at(first * WARP), steps }
    }
}

/// A lane's share of one part of the results.
#[derive(Default)]
pub struct Products([StepSums; PART_STEPS]);

impl Products {
    /// Adds one limb of `matrix` times `vectors` to a part of `outputs` steps. Its first row meets the vectors' first
    /// terms on diagonal 32 · `start`. The whole warp must call it.
    pub fn add(&mut self, matrix: Diagonals, limb: usize, start: usize, vectors: Vectors, outputs: usize) {
        // A block depends only on how far its output lies from its input, so each is loaded once and serves every step.
        let origin = matrix.block(limb, start);
        let mut blocks: [_; PART_STEPS] = from_fn(|output| origin.moved(output.clamp(1, outputs - 1) as isize).load());
        let mut first = 0;
        while first < vectors.steps as u32 {
            for turn in 0..outputs {
                let (step, slot) = (first as usize + turn, |output: usize| (outputs + output - turn) % outputs);
                if first + (turn as u32) < vectors.steps as u32 {
                    let input = vectors.fragments.at(step * WARP).load();
                    blocks[slot(0)] = origin.moved(-(step as isize)).load();
                    for output in (0..outputs).rev() {
                        for tile in 0..TILES {
                            self.0[output][tile].add_product(input, blocks[slot(output)][tile]);
                        }
                    }
                }
            }
            first += outputs as u32;
        }
    }

    /// Replaces every sum by what `change` makes of it.
    pub fn update(&mut self, change: impl Fn(u32) -> u32) {
        self.0.as_flattened_mut().iter_mut().for_each(|sums| sums.update(&change));
    }

    /// Calls `take(record, octet, sums)` for each octet that this lane holds, given that these are part `part`, of
    /// `outputs` steps.
    pub fn for_each(self, part: usize, outputs: usize, mut take: impl FnMut(usize, usize, Octet)) {
        for half in 0..2 {
            for step in 0..outputs {
                let octet = STEP_OCTETS * (part * PART_STEPS + step) + lane() % 4;
                take(record(half), octet, from_fn(|i| self.0[step][i / 2].get(half, i % 2)));
            }
        }
    }
}

/// The record in this lane's upper or lower row.
pub fn record(half: usize) -> usize {
    lane() / 4 + half * RECORDS / 2
}
