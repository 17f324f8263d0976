//! The instructions that a warp executes together.

use std::array::from_fn;

use tensorkem_device::arch::hosted::Collective;
use tensorkem_device::arch::{Operands, Vector, WARP};

/// Each lane's result, given every lane's part of one instruction.
pub fn execute(lanes: &[Collective]) -> [Vector; WARP] {
    let mut any = 0;
    let (mut left, mut right, mut results) = ([[0i16; 32]; 16], [[0i16; 32]; 8], [[0; 4]; WARP]);
    for (lane, instruction) in lanes.iter().enumerate() {
        match *instruction {
            Collective::SyncWarp | Collective::SyncBlock => return results,
            Collective::Or(value) => any |= value,
            // The layouts are those of the PTX manual, "Matrix Fragments for mma.m16n8k32".
            Collective::Mma { operands, a, b, sums } => {
                let (group, member, left_signed) = (lane / 4, lane % 4, operands == Operands::SignedByUnsigned);
                for (register, word) in a.into_iter().enumerate() {
                    widen(word, left_signed, &mut left[group + 8 * (register % 2)][16 * (register / 2) + 4 * member..]);
                }
                for (register, word) in b.into_iter().enumerate() {
                    widen(word, !left_signed, &mut right[group][16 * register + 4 * member..]);
                }
                results[lane] = sums;
            }
        }
    }
    if let Collective::Or(_) = lanes[0] {
        return [[any, 0, 0, 0]; WARP];
    }
    from_fn(|lane| {
        from_fn(|register| {
            let (row, column) = (&left[lane / 4 + 8 * (register / 2)], &right[2 * (lane % 4) + register % 2]);
            let products = row.iter().zip(column).map(|(&a, &b)| i32::from(a).wrapping_mul(b.into()));
            products.fold(results[lane][register], u32::wrapping_add_signed)
        })
    })
}

fn widen(word: u32, signed: bool, elements: &mut [i16]) {
    for (element, byte) in elements.iter_mut().zip(word.to_le_bytes()) {
        *element = if signed { (byte as i8).into() } else { byte.into() };
    }
}
