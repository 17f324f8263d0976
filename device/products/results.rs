//! Writing a product, with its addend.

use core::array::from_fn;

use super::Polynomials;
use crate::math::modular::Modulus;

/// Where a product goes, and what is added to it on the way.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Results {
    /// Output: residues, which are wide.
    pub products: Polynomials,
    /// Of length zero if there is nothing to add.
    pub addends: Polynomials,
    /// q.
    pub modulus: Modulus,
}

impl Results {
    /// With nothing added.
    pub fn new(products: Polynomials, modulus: Modulus) -> Self {
        Self { products, addends: Polynomials { length: 0, ..products }, modulus }
    }

    /// The same change to the products and the addends.
    pub fn map(self, change: impl Fn(Polynomials) -> Polynomials) -> Self {
        Self { products: change(self.products), addends: change(self.addends), ..self }
    }

    /// Runs a copy of `work` in which the compiler knows whether there are addends, and their width.
    pub(super) fn by_addend(self, work: impl FnOnce(Self)) {
        if self.addends.length == 0 {
            work(Self::new(self.products, self.modulus));
        } else {
            self.addends.by_width(|addends| work(Self { addends, ..self }));
        }
    }

    /// Writes `residues` to one polynomial, `stride` apart from `first` on, and leaves out those at `end` and beyond.
    pub(super) fn put<const N: usize>(
        self,
        [record, row, column]: [u32; 3],
        [first, stride, end]: [u32; 3],
        residues: [u32; N],
    ) {
        let from_first = |polynomials: Polynomials| polynomials.get(record, row, column).between(first, end);
        let (product, addend) = (from_first(Polynomials { wide: true, ..self.products }), from_first(self.addends));
        let add = |i: usize| residues[i].wrapping_add(addend.coefficient((i as u32 * stride) as i32));
        let sums = if self.addends.length == 0 { residues } else { from_fn(|i| self.modulus.reduce_signed(add(i))) };
        for i in 0..N {
            if product.has(i as u32 * stride) {
                product.address(i as u32 * stride).store(sums[i] as u16);
            }
        }
    }
}
