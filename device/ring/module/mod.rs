//! A matrix of wide polynomials times a vector of small ones, in the rings of the module schemes.
//!
//! A warp holds a list of polynomials, end to end, in blocks: each lane has the octet of a block that bears its own
//! number. So a block is four polynomials of one ring, and a third of a polynomial of another.

#[cfg(any(not(target_arch = "nvptx64"), ptx_family = "lwr", ptx_module = "packed-products"))]
pub mod methods;
mod negacyclic;
pub mod tables;
mod trinomial;

use super::STEP_OCTETS;
use crate::arch::{Shared, WARP, lane};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Octet;

/// The most blocks that a product can have. Each takes 16 registers.
const MAX_BLOCKS: usize = 6;

/// A lane's octet of each block of a list.
pub type Blocks = [Octet; MAX_BLOCKS];

/// The polynomial that reduces products.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ring {
    /// x^n + 1, where n is 64 or 256.
    Negacyclic(usize),
    /// x^768 − x^384 + 1.
    Trinomial,
}

impl Ring {
    /// Coefficients in a polynomial.
    pub const fn degree(self) -> usize {
        match self {
            Self::Negacyclic(n) => n,
            Self::Trinomial => 8 * trinomial::OCTETS,
        }
    }

    /// Octets in a polynomial.
    pub const fn octets(self) -> usize {
        self.degree() / 8
    }

    /// Tensor instructions along a polynomial.
    pub const fn steps(self) -> usize {
        self.octets() / STEP_OCTETS
    }

    /// Blocks in a list of `polynomials`.
    pub const fn blocks(self, polynomials: usize) -> usize {
        (polynomials * self.octets()).div_ceil(WARP)
    }

    /// Whether a sum of `products` products is exact, with small coefficients of magnitude up to `bound`: they must
    /// negate within a byte, and n · `products` terms below 2^16 · `bound` must fit 31 bits.
    pub const fn is_exact(self, products: usize, bound: usize) -> bool {
        bound <= i8::MAX as usize && ((self.degree() * products * bound) as u64) << 16 <= i32::MAX as u64
    }

    /// Whether [`multiply`](Self::multiply) takes a matrix of this shape.
    pub const fn multiplies(self, rows: usize, columns: usize) -> bool {
        let takes_columns = match self {
            Self::Negacyclic(n) => matches!(n, 64 | 256) && (columns * self.octets()).is_multiple_of(WARP),
            Self::Trinomial => columns == 1,
        };
        takes_columns && self.blocks(rows) <= MAX_BLOCKS
    }

    /// The shared memory that a warp needs for a matrix of `rows` rows.
    pub const fn workspace_bytes(self, rows: usize) -> usize {
        match self {
            Self::Negacyclic(_) => negacyclic::workspace_bytes(self.blocks(rows)),
            Self::Trinomial => trinomial::workspace_bytes(rows),
        }
    }

    /// Octets of diagonals in the Toeplitz matrices of a polynomial, from diagonal −n on.
    const fn diagonal_octets(self) -> usize {
        match self {
            Self::Negacyclic(_) => 2 * self.octets(),
            Self::Trinomial => trinomial::DIAGONALS,
        }
    }

    /// One of those, for the polynomial whose octets `wide` gives. `modulus` is 2^16 or, modulo x^n + 1, any other that
    /// the coefficients lie below.
    fn diagonals(self, index: usize, modulus: u32, wide: impl Fn(usize) -> Octet) -> Octet {
        let octets = self.octets();
        match self {
            Self::Negacyclic(_) => {
                wide(index % octets).map(|value| if index < octets { modulus.wrapping_sub(value) } else { value })
            }
            Self::Trinomial => trinomial::diagonals(index, wide),
        }
    }

    /// The octet of diagonals on which an octet of the result meets the end of the small operand.
    fn position(self, octet: usize) -> usize {
        if self == Self::Trinomial { trinomial::position(octet) } else { octet }
    }

    /// The polynomial, and its octet, that this lane holds of `block`, unless that lies beyond a list of `polynomials`.
    pub fn place(self, polynomials: usize, block: usize) -> Option<(usize, usize)> {
        let (octets, span) = (self.octets(), self.blocks(1));
        let (polynomial, octet) = if octets < WARP {
            (block * (WARP / octets) + lane() / octets, lane() % octets)
        } else {
            (block / span, block % span * WARP + lane())
        };
        (polynomial < polynomials).then_some((polynomial, octet))
    }

    /// Calls `take(polynomial, octet, values)` for each octet that this lane holds of a list of `polynomials`.
    pub fn for_each(self, polynomials: usize, list: Blocks, mut take: impl FnMut(usize, usize, Octet)) {
        for block in 0..self.blocks(polynomials) {
            if let Some((polynomial, octet)) = self.place(polynomials, block) {
                take(polynomial, octet, list[block]);
            }
        }
    }

    /// The product of a matrix of this `shape`, in rows and columns, and a vector, modulo 2^16.
    /// The whole warp must call it, and the workspace is free again on return.
    ///
    /// `wide(row, column, octet)` gives any octet of the matrix. `small(block)` is called once for each block of the
    /// vector, and gives this lane's octet.
    pub fn multiply(
        self,
        workspace: Shared<u8>,
        shape: (usize, usize),
        wide: impl Fn(usize, usize, usize) -> Octet,
        small: impl FnMut(usize) -> SmallOctet,
    ) -> Blocks {
        match self {
            Self::Negacyclic(_) => negacyclic::multiply(self, workspace, shape, wide, small),
            Self::Trinomial => trinomial::multiply(workspace, shape.0, wide, small),
        }
    }
}
