//! The papers' methods, which pack their operands as matrices for WMMA, or split them, within one block.
//!
//! | step | code |
//! |---|---|
//! | split an operand, cut it into digits and convert those | [`Lines`] |
//! | lay a line out as a Toeplitz matrix | `ring::toeplitz` |
//! | multiply | [`TensorCrypto`], [`Restructured`] or [`SplitSchoolbook`] |
//! | join the digits and the parts, and reduce | [`Recombination`] |
//!
//! [`PackLines`] takes the first step in advance for a fixed operand. [`Remainder`] does on the integer units what the
//! hybrid leaves outside its tiles. [`NegacyclicByMethod`] is a shorter way for Saber's ring.

mod lines;
#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "packed-products"))]
mod negacyclic;
mod pack;
mod recombine;
mod remainder;
mod restructured;
mod schoolbook;
mod tensor_crypto;
mod weights;

pub use lines::Lines;
#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "packed-products"))]
pub use negacyclic::NegacyclicByMethod;
pub use pack::{PackLines, PackedRows};
pub use recombine::{Pass, Recombination};
pub use remainder::Remainder;
pub use restructured::Restructured;
pub use schoolbook::SplitSchoolbook;
pub use tensor_crypto::TensorCrypto;
pub use weights::Weights;

use super::{Polynomials, Results};

/// results\[row\]\[column\] = Σ_k generators\[row\]\[k\] · vectors\[column\]\[k\], within one band of a ring.
///
/// Each part of the split has the coefficients p\[x\] = Σ_j g\[x − j\] · s\[j\], where g and s are its lines.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct SplitProduct {
    /// The diagonals of the Toeplitz matrices.
    pub generators: Lines,
    /// What those multiply.
    pub vectors: Lines,
    /// The number of k.
    pub inner: u32,
    /// The number of x.
    pub rows: u32,
    /// From the parts to the blocks of the results, which start a block of the vectors apart.
    pub recombination: Recombination,
    /// Output: the band's coefficients.
    pub results: Results,
}

impl SplitProduct {
    /// Tells the compiler what holds for all but plain matrices.
    fn of_polynomials(self) -> Self {
        let [generators, vectors] = [self.generators.consecutive(), self.vectors.consecutive()];
        Self { generators, vectors, results: self.results.map(Polynomials::consecutive), ..self }
    }

    /// Tells it what holds for the vectors, and for a product with so many `blocks` of results.
    fn with_blocks(mut self, blocks: usize) -> Self {
        self.vectors = self.vectors.of_vectors();
        if blocks == 1 {
            (self.generators.weights, self.vectors.weights) = (Weights::UNSPLIT, Weights::UNSPLIT);
            (self.recombination.weights, self.recombination.parts) = (Weights::UNSPLIT, 1);
        }
        self
    }

    /// The number of j.
    fn terms(&self) -> usize {
        self.vectors.kept[1] as usize
    }

    /// The first coefficient of a block of the results.
    fn start_of(&self, block: usize) -> u32 {
        block as u32 * self.vectors.block
    }
}
