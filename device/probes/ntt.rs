//! The transform's reductions, and CTRU's product with and without the two things that Li, Shen and Zhao measure: the
//! padding of shared memory, and the fusion of its steps into one kernel.

use crate::arch::{
    Kernel, Records, export_kernels, thread_per_record, thread_record, warp_per_record, warp_record, warp_workspace,
};
use crate::codec::packing::{from_halves, sign_extend, to_halves};
use crate::ntt::{
    BARRETT_INPUT, CTRU, CTRU_SECOND, ML_KEM, NttPoly, ShortField, TransposeBuffer, for_each_octet, from_octets,
};

/// Each of the KEMs' fields.
pub const FIELDS: (ShortField<true>, ShortField, ShortField) = (ML_KEM.field, CTRU.field, CTRU_SECOND.field);

/// The widths to which the schemes compress.
pub const WIDTHS: [usize; 5] = [1, 4, 5, 10, 11];

/// The [`reductions_in`] each of the [`FIELDS`].
pub fn reductions(words: [i32; 2]) -> [[u32; 3 + WIDTHS.len()]; 3] {
    [reductions_in(FIELDS.0, words), reductions_in(FIELDS.1, words), reductions_in(FIELDS.2, words)]
}

/// What `field` makes of `long` by the reduction that divides by R, and of `short` by the others. Barrett's gets
/// the nearest value in its range.
pub fn reductions_in<const PLANTARD: bool>(
    field: ShortField<PLANTARD>,
    [long, short]: [i32; 2],
) -> [u32; 3 + WIDTHS.len()] {
    let shorter = short.clamp(-BARRETT_INPUT as i32, BARRETT_INPUT as i32);
    core::array::from_fn(|index| match index {
        0 => field.reduce(long) as u32,
        1 => field.barrett(shorter) as u32,
        2 => field.residue(shorter),
        _ => field.compress(short, WIDTHS[index - 3]),
    })
}

/// Each thread reads two words, and writes their [`reductions`].
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Reductions(pub Records, pub Records);

impl Kernel for Reductions {
    thread_per_record!(warps: 4);

    fn run(self, count: usize) {
        let record = thread_record::<Self>();
        if record < count {
            let words = self.0.get::<u32>(record).load_array().map(|word| word as i32);
            let reduced = reductions(words);
            (0..reduced.len())
                .for_each(|field| self.1.get(record).at(field * (3 + WIDTHS.len())).store_array(reduced[field]));
        }
    }
}

/// A product in CTRU's ring, or a step of one. It reads one polynomial or two, and writes one, all in signed 16 bits.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct NttStep<const FORWARD: bool, const MULTIPLY: bool, const INVERSE: bool, const PADDED: bool> {
    /// The factors, of which the second is read only to multiply.
    pub inputs: [Records; 2],
    /// Output.
    pub results: Records,
}

/// The whole product.
pub type NttFused = NttStep<true, true, true, true>;
/// The same with bank conflicts.
pub type NttFusedUnpadded = NttStep<true, true, true, false>;
/// Its first step.
pub type NttForward = NttStep<true, false, false, true>;
/// The same with bank conflicts.
pub type NttForwardUnpadded = NttStep<true, false, false, false>;
/// Its second step.
pub type NttMultiply = NttStep<false, true, false, true>;
/// Its third step.
pub type NttInverse = NttStep<false, false, true, true>;

impl<const FORWARD: bool, const MULTIPLY: bool, const INVERSE: bool, const PADDED: bool> Kernel
    for NttStep<FORWARD, MULTIPLY, INVERSE, PADDED>
{
    warp_per_record!(warps: 4, workspace: if FORWARD || INVERSE { TransposeBuffer::<24>::BYTES } else { 0 });

    fn run(self, count: usize) {
        const { assert!(CTRU.forward_bound(CTRU.field.prime().0 as i64) <= i16::MAX as i64) };
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        let space = warp_workspace::<Self>();
        let buffer = if PADDED { TransposeBuffer::new(space) } else { TransposeBuffer::unpadded(space) };
        let factor = |side: usize| {
            let octet = |octet: usize| from_halves(self.inputs[side].get(record).at(octet).load());
            let values = from_octets(|index| octet(index).map(|half| sign_extend(half, 16) as i32));
            if FORWARD { CTRU.forward(buffer, values) } else { NttPoly(values) }
        };
        let slots = if MULTIPLY { CTRU.product(factor(0), factor(1)) } else { factor(0) };
        let values = match INVERSE {
            true => CTRU.inverse(buffer, slots, const { CTRU.scale(1) }).map(|value| CTRU.field.residue(value)),
            false => slots.0.map(|value| value as u32),
        };
        for_each_octet(values, |octet, values| self.results.get(record).at(octet).store(to_halves(values)));
    }
}

export_kernels!("probes": Reductions, NttFused, NttFusedUnpadded, NttForward, NttForwardUnpadded, NttMultiply, NttInverse);
