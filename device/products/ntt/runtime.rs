//! A transform by any tree, in a block's shared memory, and the tables of roots that it reads.
//!
//! A prime below 2^16 gets a lazy field, in which nothing overflows: a product is below 2^16, so the forward layers stay
//! below 2^20, and the inverse ones, from residues, below 2^16 times the length. A larger prime gets a [`WordField`].

use core::array::from_fn;

use crate::arch::{
    Global, Kernel, Shared, WARP, rolled, strided, sync_block, thread, thread_per_record, thread_record,
};
use crate::math::modular::Divisor;
use crate::ntt::{Butterflies, Direction, FactorRange, Field, Layer, Prime, Tree, WordField};
use crate::products::MAX_DEGREE;

/// Works out the tables of roots. Its records are the entries of one.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct PrepareRoots {
    tree: Tree,
    field: WordField,
    /// ζ and its inverse, in Montgomery form like `one`.
    roots: [i32; 2],
    one: i32,
    /// Output: the table of each [`Direction`].
    tables: [Global<u32>; 2],
}

impl PrepareRoots {
    /// The tables of `tree`, whose ζ is `root`.
    pub fn new(tree: Tree, prime: Prime, root: u32, tables: [Global<u32>; 2]) -> Self {
        let roots = [root, prime.inverse(root)].map(|root| prime.factor::<WordField>(root));
        Self { tree, field: WordField::new(prime), roots, one: prime.factor::<WordField>(1), tables }
    }
}

impl Kernel for PrepareRoots {
    thread_per_record!(warps: 4);

    fn run(self, count: usize) {
        let index = thread_record::<Self>();
        if index >= count {
            return;
        }
        let exponent = self.tree.exponent(index as u32);
        for direction in 0..2 {
            let (mut power, mut square) = (self.one, self.roots[direction]);
            for bit in rolled(u16::BITS as usize) {
                power = self.field.multiply(power, if exponent >> bit & 1 == 1 { square } else { self.one });
                square = self.field.multiply(square, square);
            }
            self.tables[direction].at(index).store(power as u32);
        }
    }
}

/// A transform that is chosen at run time.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct RuntimeTransform<F> {
    pub(super) tree: Tree,
    length: Divisor,
    slot_degree: Divisor,
    butterflies: Butterflies<F>,
    /// Undoes the tree's gain, and the R of the slots' products.
    scale: i32,
    tables: [Global<u32>; 2],
}

/// The length of the longest transform, which holds the unreduced product of any two polynomials.
pub const MOST_LENGTH: usize = 2 * MAX_DEGREE;

/// The most threads that share a transform.
pub(super) const MOST_THREADS: usize = 256;

impl<F: Field> RuntimeTransform<F> {
    /// The transform by `root` whose tables `prepared` makes. The field's R must be 2^32, as that of the tables is.
    pub fn new(field: F, root: u32, prepared: PrepareRoots) -> Self {
        const { assert!(F::RADIX_BITS == WordField::RADIX_BITS) };
        let (PrepareRoots { tree, tables, .. }, prime) = (prepared, prepared.field.prime());
        Self {
            tree,
            length: Divisor::new(tree.n as usize),
            slot_degree: Divisor::new(tree.slot_degree as usize),
            butterflies: Butterflies::new(field, prime, tree, root),
            scale: prime.factor::<F>(prime.product(prime.radix::<F>(), prime.inverse(tree.gain()))),
            tables,
        }
    }

    pub(super) fn field(self) -> F {
        self.butterflies.field
    }

    pub(super) fn threads(self) -> usize {
        (self.tree.n as usize).div_ceil(8).next_multiple_of(WARP).min(MOST_THREADS)
    }

    /// Words in a [`Buffer`].
    pub(super) fn words(self) -> usize {
        (self.tree.n as usize).next_multiple_of(Buffer::SPAN)
    }

    /// Transforms `count` buffers in place, from `first` on. The block must synchronise before it, and has after it.
    pub(super) fn run(self, direction: Direction, first: Buffer, count: usize) {
        let (forward, tree) = (direction == Direction::Forward, self.tree);
        let (mut depth, mut level) = if forward {
            (0, Level { factors: 1, degree: tree.n })
        } else {
            (tree.depth(), Level { factors: tree.slots, degree: tree.slot_degree })
        };
        while depth != if forward { tree.depth() } else { 0 } {
            let next = if forward { depth } else { depth - 1 };
            // Passes of three layers come last, where the strides are small.
            let fused = match tree.layer(next) {
                Layer::Halve if forward => (tree.splits() + tree.halvings - depth - 1) % 3 + 1,
                Layer::Halve => (depth - tree.splits()).min(3),
                _ => 1,
            };
            let pass = FusedLayers { transform: self, direction, first, count, level };
            level = match (tree.layer(next), fused) {
                (Layer::Split, _) => pass.run::<2>(&[Layer::Split]),
                (Layer::Trisect, _) => pass.run::<3>(&[Layer::Trisect]),
                (Layer::Halve, 1) => pass.run::<2>(&[Layer::Halve]),
                (Layer::Halve, 2) => pass.run::<4>(&[Layer::Halve; 2]),
                (Layer::Halve, _) => pass.run::<8>(&[Layer::Halve; 3]),
            };
            depth = if forward { depth + fused } else { depth - fused };
            sync_block();
        }
    }

    /// The coefficient of a product, from a `value` that the inverse transform left.
    pub(super) fn scaled(self, value: i32) -> i32 {
        self.butterflies.field.multiply(value, self.scale)
    }

    /// Value `index` of `left` ∘ `right` / R.
    pub(super) fn slot_product(self, left: Buffer, right: Buffer, index: usize) -> i32 {
        let ((slot, power), field) = (self.slot_degree.divide(index as u32), self.butterflies.field);
        let (degree, power, first) = (self.tree.slot_degree as usize, power as usize, index - power as usize);
        let terms = |from: usize, to: usize, total: usize| {
            strided(from, to, 1)
                .map(|i| field.multiply(left.load(first + i), right.load(first + total - i)))
                .fold(0, |sum, term| field.add(sum, term))
        };
        let root = self.tables[0].at((self.tree.slots + slot) as usize).load();
        field.add(terms(0, power + 1, power), field.multiply(terms(power + 1, degree, power + degree), root as i32))
    }
}

/// The polynomial's factors between two passes.
#[derive(Clone, Copy)]
struct Level {
    factors: u32,
    degree: u32,
}

/// A few layers of a transform, from `level` on.
struct FusedLayers<F> {
    transform: RuntimeTransform<F>,
    direction: Direction,
    first: Buffer,
    count: usize,
    level: Level,
}

impl<F: Field> FusedLayers<F> {
    /// Each thread takes `N` values of one factor at a time, and `layers` make `N` factors of it. Returns the
    /// level that it reaches.
    fn run<const N: usize>(self, layers: &[Layer]) -> Level {
        let Self { transform, direction, level: level @ Level { factors, degree }, .. } = self;
        let (forward, radix) = (direction == Direction::Forward, N as u32);
        let [above, below] = match forward {
            true => [level, Level { factors: factors * radix, degree: degree / radix }],
            false => [Level { factors: factors / radix, degree: degree * radix }, level],
        };
        let (stride, table) = (below.degree as usize, transform.tables[direction as usize]);
        for unit in strided(thread(), (transform.tree.n / radix) as usize, transform.threads()) {
            // This is unit / stride, by the one divisor that serves every pass.
            let factor = transform.length.divide(unit as u32 * below.factors).0 as usize;
            let start = unit + factor * stride * (N - 1);
            let place =
                FactorRange { entry: above.factors as usize + factor, held: 1, factors: above.factors as usize };
            for buffer in strided(0, self.count, 1).map(|index| self.first.later(index * transform.words())) {
                let mut values: [i32; N] = from_fn(|i| buffer.load(start + i * stride));
                transform
                    .butterflies
                    .pass(&mut values, direction, layers, place, |entry| table.at(entry).load() as i32);
                (0..N).for_each(|i| buffer.store(start + i * stride, values[i]));
            }
        }
        if forward { below } else { above }
    }
}

/// A polynomial in shared memory, 32 bits a value.
///
/// Bits 3 to 7 of an index are added onto the bits of its bank. Whichever three bits a pass keeps within a thread,
/// the others then still reach every bank, so a length that is a power of two from 256 on has no conflicts.
#[derive(Clone, Copy)]
pub(super) struct Buffer(pub Shared<u32>);

impl Buffer {
    /// Words are exchanged only within runs of this many.
    const SPAN: usize = 256;

    pub(super) fn later(self, words: usize) -> Self {
        Self(self.0.at(words))
    }

    fn word(self, index: usize) -> Shared<u32> {
        self.0.at(index ^ (index / 8 % WARP))
    }

    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub(super) fn load(self, index: usize) -> i32 {
        self.word(index).load() as i32
    }

    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub(super) fn store(self, index: usize, value: i32) {
        self.word(index).store(value as u32);
    }
}
