//! The product in the rings of the schemes, by their own transforms.

use core::array::from_fn;

use super::NttProduct;
use crate::arch::{Kernel, rolled, warp_per_record, warp_record, warp_workspace};
use crate::codec::packing::to_halves;
use crate::ntt::{
    CTRU, CTRU_SECOND, ML_KEM, NttPoly, ShortField, Transform, TransposeBuffer, for_each_octet, from_octets,
};

/// A warp for each result, by the transform whose prime is `Q`. The results must be aligned to 16 bytes.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct KnownNtt<const Q: u32>(pub NttProduct);

/// The running sum is reduced after each term.
const fn assert_exact<const N: usize, const PLANTARD: bool>(transform: &Transform<N, ShortField<PLANTARD>>) {
    let sum = transform.field.barrett_bound(0) + transform.whole_product_bound();
    transform.inverse_bound(transform.field.barrett_bound(sum));
}

const _: [(); 3] = [assert_exact(ML_KEM), assert_exact(CTRU), assert_exact(CTRU_SECOND)];

impl NttProduct {
    fn serve<K: Kernel, const N: usize, const PLANTARD: bool>(
        self,
        transform: &Transform<N, ShortField<PLANTARD>>,
        scale: i32,
        unit: usize,
    ) {
        let buffer = TransposeBuffer::new(warp_workspace::<K>());
        let (record, lines @ [row, column]) = self.shape.split(unit);
        let mut sums = [0; N];
        for k in rolled(self.inner as usize) {
            let [left, right] = [0, 1].map(|side| {
                let polynomial = self.factors[side].consecutive().get(record, lines[side], k as u32);
                transform
                    .forward(buffer, from_octets(|octet| polynomial.octet(8 * octet as i32).map(|value| value as i32)))
            });
            let product = transform.product(left, right).0;
            sums = from_fn(|index| transform.field.barrett(sums[index] + product[index]));
        }
        let [product, addend] =
            [self.results.products, self.results.addends].map(|all| all.consecutive().get(record, row, column));
        for_each_octet(transform.inverse(buffer, NttPoly(sums), scale), |octet, values| {
            let added = addend.octet(8 * octet as i32);
            let residues = from_fn(|i| self.results.modulus.reduce_signed(added[i].wrapping_add_signed(values[i])));
            product.address(8 * octet as u32).store(to_halves(residues));
        });
    }
}

impl<const Q: u32> KnownNtt<Q> {
    const IS_ML_KEM: bool = Q == ML_KEM.field.prime().0;
}

impl<const Q: u32> Kernel for KnownNtt<Q> {
    warp_per_record!(warps: 4, workspace: if Self::IS_ML_KEM { TransposeBuffer::<8>::BYTES } else { TransposeBuffer::<24>::BYTES });
    const REGISTERS: usize = if Self::IS_ML_KEM { 128 } else { 232 };

    fn run(self, count: usize) {
        match warp_record::<Self>() {
            unit if unit >= count => {}
            unit if Self::IS_ML_KEM => self.0.serve::<Self, 8, true>(ML_KEM, const { ML_KEM.scale(1) }, unit),
            unit if Q == CTRU.field.prime().0 => self.0.serve::<Self, 24, false>(CTRU, const { CTRU.scale(1) }, unit),
            unit => self.0.serve::<Self, 24, false>(CTRU_SECOND, const { CTRU_SECOND.scale(1) }, unit),
        }
    }
}
