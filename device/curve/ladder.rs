//! The Montgomery ladder (RFC 7748, section 5), for any u-coordinate.
//!
//! A step doubles one of its two points, and adds them. The sum does not depend on their order, so in place of the RFC's
//! swaps only the point to be doubled is selected.

use core::array::from_fn;

use super::{Element, Multiplication, THREADS, ThreadsPerPoint, comb};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, Kernel, Records, funnel_left, lane, rolled};

/// (486662 − 2) / 4.
const A24: u32 = 121_665;

/// X25519(k, u), up to the division.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Ladder {
    /// k, and where the results go.
    pub multiplication: Multiplication,
    /// u.
    pub points: Records,
    /// Null, or the table of the one u of all the records. If the [`Comb`](super::Comb) can use that, this does nothing.
    pub table: Global<u8>,
}

impl Kernel for Ladder {
    const THREADS: usize = THREADS;
    const RECORDS_PER_BLOCK: usize = THREADS;

    fn records_per_block(&self) -> usize {
        self.multiplication.records_per_block()
    }

    fn run(self, count: usize) {
        let Some(record) = self.multiplication.source(count) else { return };
        if self.table.address() != 0 && comb::is_usable(self.table) {
            return;
        }
        let (k, u) = (self.multiplication.scalar(record), Element::load(self.points.get(record)).without_top_bit());
        let fraction = match self.multiplication.threads {
            ThreadsPerPoint::One => alone(k, u),
            ThreadsPerPoint::Four => by_four(k, u),
        };
        self.multiplication.store(count, fraction);
    }
}

/// Calls `step` for each bit of `k` from 254 down, with a mask that is set if the bit differs from the one before it.
/// The last bit is zero, so the result ends up as the first point.
fn for_each_swap(mut k: [u32; 8], mut step: impl FnMut(Mask)) {
    for _ in rolled(255) {
        step(Mask::negative(k[7] ^ (k[7] << 1)));
        k = from_fn(|i| if i == 0 { k[0] << 1 } else { funnel_left(k[i - 1], k[i], 1) });
    }
}

/// (x₂, z₂, x₃, z₃) before the first step.
fn start(u: Element) -> [Element; 4] {
    [Element::small(1), Element::small(0), u, Element::small(1)]
}

fn alone(k: [u32; 8], x_1: Element) -> [Element; 2] {
    let [mut x_2, mut z_2, mut x_3, mut z_3] = start(x_1);
    for_each_swap(
        k,
        #[inline(always)]
        |swap| {
            let (a, b, c, d) = (x_2 + z_2, x_2 - z_2, x_3 + z_3, x_3 - z_3);
            let (da, cb) = (d * a, c * b);
            let (aa, bb) = (Element::select(swap, c, a).square(), Element::select(swap, d, b).square());
            let e = aa - bb;
            (x_3, z_3) = ((da + cb).square(), x_1 * (da - cb).square());
            (x_2, z_2) = (aa * bb, e * (aa + e.scaled(A24)));
        },
    );
    [x_2, z_2]
}

/// Four neighbouring lanes hold x₂, z₂, x₃ and z₃, and a step's nine products take three rounds.
fn by_four(k: [u32; 8], x_1: Element) -> [Element; 2] {
    let [is_z, is_sum] = [1, 2].map(|bit| Mask::nonzero(lane() as u32 & bit));
    let by_lane = |[x_2, z_2, x_3, z_3]: [Element; 4]| {
        Element::select(is_sum, Element::select(is_z, z_3, x_3), Element::select(is_z, z_2, x_2))
    };
    let (mut own, one) = (by_lane(start(x_1)), Element::small(1));
    let last_factor = by_lane([one, one, one, x_1]);
    for_each_swap(
        k,
        #[inline(always)]
        |swap| {
            // The lanes get A, B, C and D, and then AA, BB, CB and DA.
            let neighbour = own.shuffle(lane() ^ 1);
            let term = Element::select(is_z, neighbour - own, neighbour + own);
            let other = term.shuffle(lane() ^ (2 + lane() / 2 % 2));
            let doubled = Element::select(swap, other, term);
            let product = Element::select(is_sum, term, doubled) * Element::select(is_sum, other, doubled);

            // The second lane's neighbour has AA, so its difference is E.
            let neighbour = product.shuffle(lane() ^ 1);
            let (sum, difference) = (neighbour + product, neighbour - product);
            let left = by_lane([product, difference, sum, difference]);
            let right = by_lane([neighbour, neighbour + difference.scaled(A24), sum, difference]);
            own = left * right * last_factor;
        },
    );
    [own, own.shuffle(lane() ^ 1)]
}
