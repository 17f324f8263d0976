//! How a ring's polynomial factors, and where each root stands in a table.
//!
//! Every factor is x^d − ζ^e, for one root of unity ζ. A layer of radix r splits it into the r factors
//! x^(d/r) − ζ^(e/r + t · order/r). The last layer leaves the slots, in which products are computed directly.

use super::Prime;

/// The form of the ring's polynomial, which is the root of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum RingKind {
    /// x^n − 1.
    Cyclic,
    /// x^n + 1.
    Negacyclic,
    /// x^n − x^(n/2) + 1, which first splits by the two sixth roots of unity.
    Trinomial,
}

/// One step down a tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    /// The trinomial's first layer, which splits it in two.
    Split,
    /// Of radix 2.
    Halve,
    /// Of radix 3.
    Trisect,
}

impl Layer {
    /// The number of factors into which it splits each factor.
    pub const fn radix(self) -> usize {
        if matches!(self, Self::Trisect) { 3 } else { 2 }
    }
}

/// The layers that factor a ring's polynomial: the split if it is a trinomial, then those of radix 2,
/// then those of radix 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Tree {
    /// The form of the polynomial.
    pub kind: RingKind,
    /// Its degree.
    pub n: u32,
    /// The layers of radix 2, without the split.
    pub halvings: u32,
    /// The layers of radix 3.
    pub trisections: u32,
    /// The factors that they leave.
    pub slots: u32,
    /// The degree of each.
    pub slot_degree: u32,
}

impl Tree {
    /// The layers must divide `n`.
    pub const fn new(kind: RingKind, n: u32, halvings: u32, trisections: u32) -> Self {
        let slots = 3u32.pow(trisections) << (halvings + matches!(kind, RingKind::Trinomial) as u32);
        assert!(n.is_multiple_of(slots));
        Self { kind, n, halvings, trisections, slots, slot_degree: n / slots }
    }

    /// 1 if it starts with a split, else 0.
    pub const fn splits(self) -> u32 {
        matches!(self.kind, RingKind::Trinomial) as u32
    }

    /// The number of layers.
    pub const fn depth(self) -> u32 {
        self.splits() + self.halvings + self.trisections
    }

    /// The layer at `depth`, from zero.
    pub const fn layer(self, depth: u32) -> Layer {
        match depth {
            _ if depth < self.splits() => Layer::Split,
            _ if depth < self.splits() + self.halvings => Layer::Halve,
            _ => Layer::Trisect,
        }
    }

    /// The order of ζ, which must divide q − 1.
    pub const fn order(self) -> u32 {
        self.ring_order() * (self.slots >> self.splits())
    }

    const fn ring_order(self) -> u32 {
        match self.kind {
            RingKind::Cyclic => 1,
            RingKind::Negacyclic => 2,
            RingKind::Trinomial => 6,
        }
    }

    /// Whether `root` has exactly that order, whose only prime factors are 2 and 3.
    pub const fn has_root(self, prime: Prime, root: u32) -> bool {
        let order = self.order();
        prime.power(root, order) == 1
            && (!order.is_multiple_of(2) || prime.power(root, order / 2) != 1)
            && (!order.is_multiple_of(3) || prime.power(root, order / 3) != 1)
    }

    /// The factor by which the inverse layers leave a polynomial too large. The split's has none.
    pub const fn gain(self) -> u32 {
        self.slots >> self.splits()
    }

    /// Entries in a table of roots.
    pub const fn table_length(self) -> u32 {
        2 * self.slots
    }

    /// The power of ζ at `index` of that table. Entry 0 is not used.
    ///
    /// A layer that splits B factors has the root of factor b at B + b and, if its radix is 3, the square at 2B + b.
    /// After the layers, with B the number of slots, comes the constant term of each.
    pub const fn exponent(self, index: u32) -> u32 {
        let (mut depth, mut factors) = (0, 1);
        while depth < self.depth() {
            let radix = self.layer(depth).radix() as u32;
            if index < radix * factors {
                let power = if index < 2 * factors { 1 } else { 2 };
                return power * self.factor_exponent(depth + 1, radix * index.saturating_sub(power * factors));
            }
            (depth, factors) = (depth + 1, radix * factors);
        }
        self.factor_exponent(depth, index.saturating_sub(factors))
    }

    /// The e of factor number `factor` after `depth` layers. Each layer adds its digit of that number at the top of e.
    const fn factor_exponent(self, depth: u32, mut factor: u32) -> u32 {
        let (mut layer, mut reversed, mut undivided) = (self.depth(), 0, 1);
        while layer > self.splits() {
            layer -= 1;
            let (radix, rest) =
                if matches!(self.layer(layer), Layer::Halve) { (2, factor / 2) } else { (3, factor / 3) };
            if layer < depth {
                (reversed, factor) = (reversed * radix + factor - rest * radix, rest);
            } else {
                undivided *= radix;
            }
        }
        let first = if matches!(self.kind, RingKind::Cyclic) { 0 } else { 1 + 4 * factor };
        (first + self.ring_order() * reversed) * undivided
    }
}
