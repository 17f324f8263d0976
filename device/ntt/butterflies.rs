//! Layers of a transform on the values in one thread's registers.

use super::{Field, Layer, Prime, ShortField, Tree};

/// Whether to compute the NTT or its inverse.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// From coefficients to slots, by Cooley and Tukey's butterflies.
    Forward,
    /// Back, by Gentleman and Sande's, with the inverse roots. It leaves the tree's [gain](Tree::gain).
    Inverse,
}

/// The consecutive factors of the ring's polynomial that a thread's values belong to, before some layer.
#[derive(Clone, Copy)]
pub struct FactorRange {
    /// The first factor's index in the table of roots.
    pub entry: usize,
    /// The number of factors that the thread holds.
    pub held: usize,
    /// The number of factors in the whole polynomial.
    pub factors: usize,
}

/// A field, and the roots of unity that are the same in every butterfly, in [Montgomery form](Prime::factor).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Butterflies<F> {
    /// The field.
    pub field: F,
    cube_root: i32,
    sixth_root: i32,
    /// One over the difference of the two sixth roots, which add up to 1.
    unsplit: i32,
}

impl<F: Field> Butterflies<F> {
    /// The butterflies of `tree`, whose ζ is `root`.
    pub const fn new(field: F, prime: Prime, tree: Tree, root: u32) -> Self {
        let sixth_root = prime.power(root, tree.order() / 6);
        Self {
            field,
            cube_root: prime.factor::<F>(prime.power(root, tree.order() / 3)),
            sixth_root: prime.factor::<F>(sixth_root),
            unsplit: prime
                .factor::<F>(prime.inverse(((2 * sixth_root as u64 + prime.0 as u64 - 1) % prime.0 as u64) as u32)),
        }
    }

    /// Applies consecutive `layers`, which are listed in forward order. `roots` reads the table of this direction.
    pub fn pass<const N: usize>(
        self,
        values: &mut [i32; N],
        direction: Direction,
        layers: &[Layer],
        range: FactorRange,
        roots: impl Fn(usize) -> i32,
    ) {
        for step in 0..MAX_FUSED {
            let depth = if direction == Direction::Forward { step } else { MAX_FUSED - 1 - step };
            if depth < layers.len() {
                let made: usize =
                    (0..MAX_FUSED).map(|above| if above < depth { layers[above].radix() } else { 1 }).product();
                let below =
                    FactorRange { entry: range.entry * made, held: range.held * made, factors: range.factors * made };
                self.layer(values, direction, layers[depth], below, &roots);
            }
        }
    }

    fn layer<const N: usize>(
        self,
        values: &mut [i32; N],
        direction: Direction,
        layer: Layer,
        range: FactorRange,
        roots: impl Fn(usize) -> i32,
    ) {
        let length = N / range.held;
        let distance = length / layer.radix();
        // A loop of constant length is sure to be unrolled, which makes the test a constant too.
        for first in 0..N {
            if first % length >= distance {
                continue;
            }
            let (second, third, entry) = (first + distance, first + 2 * distance, range.entry + first / length);
            let pair = [values[first], values[second]];
            match layer {
                Layer::Split => [values[first], values[second]] = self.split(direction, pair),
                Layer::Halve => [values[first], values[second]] = self.halve(direction, pair, roots(entry)),
                Layer::Trisect => {
                    let powers = [roots(entry), roots(entry + range.factors)];
                    [values[first], values[second], values[third]] =
                        self.trisect(direction, [pair[0], pair[1], values[third]], powers);
                }
            }
        }
    }

    fn split(self, direction: Direction, [a, b]: [i32; 2]) -> [i32; 2] {
        let field = self.field;
        if direction == Direction::Forward {
            let t = field.multiply(b, self.sixth_root);
            [field.add(a, t), field.subtract(field.add(a, b), t)]
        } else {
            let high = field.multiply(field.subtract(a, b), self.unsplit);
            [field.subtract(a, field.multiply(high, self.sixth_root)), high]
        }
    }

    fn halve(self, direction: Direction, [a, b]: [i32; 2], root: i32) -> [i32; 2] {
        let field = self.field;
        if direction == Direction::Forward {
            field.sum_and_difference(a, field.multiply(b, root))
        } else {
            [field.add(a, b), field.multiply(field.subtract(a, b), root)]
        }
    }

    /// The cube root μ has μ² = −1 − μ, so one product with it serves both outputs that need it.
    fn trisect(self, direction: Direction, [a, b, c]: [i32; 3], [root, square]: [i32; 2]) -> [i32; 3] {
        let field = self.field;
        let (add, subtract) = (|a: i32, b: i32| field.add(a, b), |a: i32, b: i32| field.subtract(a, b));
        if direction == Direction::Forward {
            let (s, t) = (field.multiply(b, root), field.multiply(c, square));
            let y = field.multiply(subtract(s, t), self.cube_root);
            [add(add(a, s), t), add(subtract(a, t), y), subtract(subtract(a, s), y)]
        } else {
            let y = field.multiply(subtract(c, b), self.cube_root);
            [
                add(add(a, b), c),
                field.multiply(add(subtract(a, b), y), root),
                field.multiply(subtract(subtract(a, c), y), square),
            ]
        }
    }
}

/// The most layers in a pass.
pub const MAX_FUSED: usize = 3;

/// The bound after one of the butterflies above.
pub const fn layer_bound<const PLANTARD: bool>(
    field: ShortField<PLANTARD>,
    direction: Direction,
    layer: Layer,
    input: i64,
) -> i64 {
    const fn max(a: i64, b: i64) -> i64 {
        if a > b { a } else { b }
    }
    let scaled = field.scaled_bound(if matches!(direction, Direction::Forward) { input } else { 2 * input });
    match (direction, layer) {
        (Direction::Forward, Layer::Split) => 2 * input + scaled,
        (Direction::Forward, Layer::Halve) => input + scaled,
        (Direction::Forward, Layer::Trisect) => input + scaled + max(scaled, field.scaled_bound(2 * scaled)),
        (Direction::Inverse, Layer::Split) => max(input + field.scaled_bound(scaled), scaled),
        (Direction::Inverse, Layer::Halve) => max(2 * input, scaled),
        (Direction::Inverse, Layer::Trisect) => max(3 * input, field.scaled_bound(2 * input + scaled)),
    }
}
