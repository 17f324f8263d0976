//! The same curve as −x² + y² = 1 + d · x² · y² (RFC 7748, section 4.1), where any two points can be added.
//!
//! The formulas are those of RFC 8032, section 5.1.4. They hold for all points, so they also double.

use super::Element;
use crate::arch::constant_time::Mask;

/// −121665 / 121666.
const D: Element =
    Element([0x135978a3, 0x75eb4dca, 0x4141d8ab, 0x00700a4d, 0x7779e898, 0x8cc74079, 0x2b6ffe73, 0x52036cee]);

const ZERO: Element = Element::small(0);
const ONE: Element = Element::small(1);

/// The point (x / z, y / z), with t = x · y / z.
#[derive(Clone, Copy)]
pub struct Point {
    x: Element,
    y: Element,
    z: Element,
    t: Element,
}

/// What an addition needs of a point whose z is 1: y + x, y − x and 2d · x · y.
pub type Addend = [Element; 3];

impl Point {
    pub(super) const IDENTITY: Self = Self { x: ZERO, y: ONE, z: ONE, t: ZERO };
    pub(super) const IDENTITY_ADDEND: Addend = [ONE, ONE, ZERO];

    /// One of the two points with this u-coordinate, and a mask that is set if there is none: u then lies on the twist.
    ///
    /// u = −1 has no y, and gets a point of order four. That is right, since X25519 gives zero for both.
    pub fn from_u(u: Element) -> (Self, Mask) {
        let y = (u - ONE) * (u + ONE).inverse();
        let (x, is_on_twist) = ((y.square() - ONE) * (D * y.square() + ONE).inverse()).square_root();
        (Self { x, y, z: ONE, t: x * y }, is_on_twist)
    }

    /// The numerator and the denominator of its u-coordinate.
    pub(super) fn u(self) -> [Element; 2] {
        [self.z + self.y, self.z - self.y]
    }

    /// With z divided out.
    pub(super) fn to_addend(self) -> Addend {
        let inverse = self.z.inverse();
        self.unscaled_addend().map(|part| part * inverse)
    }

    fn unscaled_addend(self) -> Addend {
        [self.y + self.x, self.y - self.x, self.t * (D + D)]
    }

    /// The sum.
    pub(super) fn plus(self, other: Self) -> Self {
        Self { z: self.z * other.z, ..self }.plus_addend(other.unscaled_addend(), Mask::nonzero(0))
    }

    /// The sum with `addend` or, if `negate` is set, the difference.
    pub(super) fn plus_addend(self, [plus, minus, t]: Addend, negate: Mask) -> Self {
        let exchanged = |[a, b]: [Element; 2]| [Element::select(negate, b, a), Element::select(negate, a, b)];
        let [plus, minus] = exchanged([plus, minus]);
        let (a, b, c, d) = ((self.y - self.x) * minus, (self.y + self.x) * plus, self.t * t, self.z + self.z);
        let (e, [f, g], h) = (b - a, exchanged([d - c, d + c]), b + a);
        Self { x: e * f, y: g * h, z: f * g, t: e * h }
    }

    /// That of lane `source`. The whole warp must call it.
    pub(super) fn shuffle(self, source: usize) -> Self {
        let [x, y, z, t] = [self.x, self.y, self.z, self.t].map(|coordinate| coordinate.shuffle(source));
        Self { x, y, z, t }
    }
}
