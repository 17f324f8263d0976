//! The integers modulo p = 2^255 − 19, in constant time.
//!
//! An element is eight whole words. That takes 72 multiplications for a product and 44 for a square, where ten limbs of
//! 25.5 bits take 100 and 55, and multiplications are what binds the kernels.

use core::array::from_fn;
use core::ops::{Add, Mul, Sub};

use crate::arch::carry::{add_long, add_products, subtract_long};
use crate::arch::constant_time::Mask;
use crate::arch::{Global, funnel_left, rolled, shuffle};

/// Any number below 2^256 that is congruent to the element, lowest word first.
#[derive(Clone, Copy, Debug)]
pub struct Element(pub [u32; 8]);

/// The bits of the last word that lie below 2^255.
const BELOW_TOP_BIT: u32 = u32::MAX >> 1;

/// The words of a product, and one more for a carry that is always zero.
type Wide = [u32; 17];

impl Element {
    /// A number of one word.
    pub const fn small(value: u32) -> Self {
        Self([value, 0, 0, 0, 0, 0, 0, 0])
    }

    /// Reads 32 bytes that start on a multiple of eight.
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load(from: Global<u8>) -> Self {
        let pairs: [[u32; 2]; 4] = from.cast().load_array();
        Self(from_fn(|i| pairs[i / 2][i % 2]))
    }

    /// Writes them.
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store(self, to: Global<u8>) {
        to.cast().store_array::<4>(from_fn(|i| [self.0[2 * i], self.0[2 * i + 1]]));
    }

    /// Without bit 255, which RFC 7748 ignores.
    pub fn without_top_bit(mut self) -> Self {
        self.0[7] &= BELOW_TOP_BIT;
        self
    }

    /// `if_set` or `if_clear`.
    pub fn select(mask: Mask, if_set: Self, if_clear: Self) -> Self {
        Self(from_fn(|i| mask.select(if_set.0[i], if_clear.0[i])))
    }

    /// That of lane `source`. The whole warp must call it.
    pub fn shuffle(self, source: usize) -> Self {
        Self(self.0.map(|word| shuffle(word, source)))
    }

    /// `low` + 2^256 · `high`, where `high` is below 2^26. The result is below 2^255 + 38 · (`high` + 1).
    fn fold(low: [u32; 8], high: u32) -> Self {
        let mut folded = Self(low).without_top_bit();
        add_long(&mut folded.0, [19 * funnel_left(low[7], high, 1)]);
        folded
    }

    /// `low` + `factor` · `self`, for a factor below 2^26.
    fn scaled_onto(self, factor: u32, low: [u32; 8]) -> Self {
        let (mut even, mut odd): ([u32; 9], _) = (from_fn(|i| low.get(i).copied().unwrap_or(0)), [0; 10]);
        add_products::<4>(&mut even, 0, 4, |i| [self.0[2 * i], factor]);
        add_products::<4>(&mut odd, 1, 4, |i| [self.0[2 * i + 1], factor]);
        add_long(&mut even, odd);
        Self::fold(from_fn(|i| even[i]), even[8])
    }

    /// Times a `factor` below 2^26.
    pub fn scaled(self, factor: u32) -> Self {
        self.scaled_onto(factor, [0; 8])
    }

    /// 2^256 is 38.
    fn reduce(wide: Wide) -> Self {
        Self(from_fn(|i| wide[8 + i])).scaled_onto(38, from_fn(|i| wide[i]))
    }

    /// Σ self\[i\] · other\[j\] · 2^(32(i + j)), over every j from `first(i)` on.
    ///
    /// The products that start at even words have one sum and the others another, so that those of a chain never overlap.
    /// No chain ends lower than an earlier one of its sum, so the word that takes its carry holds only other carries.
    fn products(self, other: Self, first: impl Fn(usize) -> usize) -> Wide {
        let mut sums = [[0; 17]; 2];
        for i in 0..8 {
            for parity in 0..2 {
                let j = first(i) + (first(i) + i + parity) % 2;
                add_products::<4>(&mut sums[parity], i + j, (9 - j) / 2, |k| [self.0[i], other.0[j + 2 * k]]);
            }
        }
        let [mut even, odd] = sums;
        add_long(&mut even, odd);
        even
    }

    /// The square.
    pub fn square(self) -> Self {
        let mixed = self.products(self, |i| i + 1);
        let mut sums: Wide = from_fn(|i| if i == 0 { 0 } else { funnel_left(mixed[i - 1], mixed[i], 1) });
        add_products::<8>(&mut sums, 0, 8, |i| [self.0[i]; 2]);
        Self::reduce(sums)
    }

    fn square_times(self, times: usize) -> Self {
        rolled(times).fold(self, |power, _| power.square())
    }

    /// The powers 2^250 − 1 and 11, with which both exponentiations start.
    fn long_power(self) -> [Self; 2] {
        let second = self.square_times(1);
        let ninth = second.square_times(2) * self;
        let eleventh = ninth * second;
        // `ones_n` has the exponent 2^n − 1.
        let ones_5 = eleventh.square_times(1) * ninth;
        let ones_10 = ones_5.square_times(5) * ones_5;
        let ones_20 = ones_10.square_times(10) * ones_10;
        let ones_50 = (ones_20.square_times(20) * ones_20).square_times(10) * ones_10;
        let ones_100 = ones_50.square_times(50) * ones_50;
        [(ones_100.square_times(100) * ones_100).square_times(50) * ones_50, eleventh]
    }

    /// The power p − 2, which is the inverse of any element but zero.
    pub fn inverse(self) -> Self {
        let [ones_250, eleventh] = self.long_power();
        ones_250.square_times(5) * eleventh
    }

    /// A square root, and a mask that is set if there is none.
    pub fn square_root(self) -> (Self, Mask) {
        /// 2^((p − 1) / 4).
        const ROOT_OF_MINUS_ONE: Element =
            Element([0x4a0ea0b0, 0xc4ee1b27, 0xad2fe478, 0x2f431806, 0x3dfbd7a7, 0x2b4d0099, 0x4fc1df0b, 0x2b832480]);
        // The power (p + 3) / 8 = 2^252 − 2 is a root of a square, or of its negative.
        let power = self.long_power()[0].square_times(2) * self.square();
        let is_wrong = |root: Self| (root.square() - self).is_nonzero();
        let root = Self::select(is_wrong(power), power * ROOT_OF_MINUS_ONE, power);
        (root, is_wrong(root))
    }

    /// The number below p.
    pub fn canonical(self) -> Self {
        let folded = Self::fold(self.0, 0);
        let mut beyond = folded;
        add_long(&mut beyond.0, [19]);
        Self::select(Mask::negative(beyond.0[7]), beyond.without_top_bit(), folded)
    }

    /// Set unless it is congruent to zero.
    pub fn is_nonzero(self) -> Mask {
        Mask::nonzero(self.canonical().0.into_iter().fold(0, |bits, word| bits | word))
    }
}

impl Add for Element {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        let carry = add_long(&mut self.0, other.0);
        Self::fold(self.0, carry)
    }
}

impl Sub for Element {
    type Output = Self;

    /// Each borrow has added 2^256, which is 38. After a second, the lowest word is above that.
    fn sub(mut self, other: Self) -> Self {
        let first = subtract_long(&mut self.0, other.0);
        let second = subtract_long(&mut self.0, [first & 38]);
        self.0[0] -= second & 38;
        self
    }
}

impl Mul for Element {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::reduce(self.products(other, |_| 0))
    }
}
