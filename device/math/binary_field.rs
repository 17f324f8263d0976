//! Fields of characteristic two, with no table: a table's address would give its index away.

/// The polynomials over GF(2) modulo this one, with a bit for each coefficient.
#[derive(Clone, Copy)]
pub struct BinaryField(pub u32);

impl BinaryField {
    /// Bits in an element.
    pub const fn bits(self) -> u32 {
        self.0.ilog2()
    }

    /// The number of elements other than zero.
    pub const fn order(self) -> u32 {
        (1 << self.bits()) - 1
    }

    /// `a · b`, in the same steps for any operands.
    pub const fn product(self, a: u32, b: u32) -> u32 {
        let (mut product, mut bit) = (0, self.bits());
        while bit > 0 {
            bit -= 1;
            product = (product << 1) ^ ((product >> (self.bits() - 1)) * self.0) ^ ((b >> bit & 1) * a);
        }
        product
    }

    /// `base` to the power `exponent`. It is for constants.
    pub const fn power(self, base: u32, exponent: u32) -> u32 {
        if exponent == 0 {
            return 1;
        }
        self.product(self.power(self.product(base, base), exponent / 2), if exponent % 2 == 1 { base } else { 1 })
    }
}
