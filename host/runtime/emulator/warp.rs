//! The instructions that a warp executes together.

use std::array::from_fn;

use half::f16;
use tensorkem_device::arch::hosted::Collective;
use tensorkem_device::arch::{Operands, Precision, Vector, WARP};

/// Each lane's result, given every lane's part of one instruction.
pub fn execute(lanes: &[Collective]) -> [Vector; WARP] {
    match lanes[0] {
        Collective::Mma { .. } => mma(lanes),
        Collective::Wmma { .. } => wmma(lanes),
        Collective::Shuffle(..) => shuffle(lanes),
        _ => {
            let combine = |all: u32, lane: &Collective| match *lane {
                Collective::Or(value) => all | value,
                Collective::Add(value) => all.wrapping_add(value),
                _ => all,
            };
            [[lanes.iter().fold(0, combine), 0, 0, 0]; WARP]
        }
    }
}

fn shuffle(lanes: &[Collective]) -> [Vector; WARP] {
    let part =
        |lane: usize| if let Collective::Shuffle(value, source) = lanes[lane] { (value, source) } else { (0, 0) };
    from_fn(|lane| [part(part(lane).1 % WARP).0, 0, 0, 0])
}

/// The layouts are those of the PTX manual, "Matrix Fragments for mma.m16n8k32".
fn mma(lanes: &[Collective]) -> [Vector; WARP] {
    let (mut left, mut right, mut results) = ([[0i16; 32]; 16], [[0i16; 32]; 8], [[0; 4]; WARP]);
    for (lane, instruction) in lanes.iter().enumerate() {
        let Collective::Mma { operands, a, b, sums } = *instruction else { continue };
        let (group, member, left_signed) = (lane / 4, lane % 4, operands == Operands::SignedByUnsigned);
        for (register, word) in a.into_iter().enumerate() {
            widen(word, left_signed, &mut left[group + 8 * (register % 2)][16 * (register / 2) + 4 * member..]);
        }
        for (register, word) in b.into_iter().enumerate() {
            widen(word, !left_signed, &mut right[group][16 * register + 4 * member..]);
        }
        results[lane] = sums;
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

/// FP32 sums are rounded after every term, so a product that relies on more than 24 bits comes out wrong here too.
fn wmma(lanes: &[Collective]) -> [Vector; WARP] {
    let mut operands = [[[0f32; 16]; 16]; 2];
    for (lane, instruction) in lanes.iter().enumerate() {
        let Collective::Wmma { precision, a, b, .. } = *instruction else { continue };
        for (rows, words) in operands.iter_mut().zip([a, b]) {
            rows[lane / 2].as_chunks_mut::<8>().0[lane % 2] = from_fn(|i| match precision {
                Precision::Half => f16::from_bits((words[i / 2] >> (16 * (i % 2))) as u16).to_f32_const(),
                Precision::Byte => ((words[i / 4] >> (8 * (i % 4))) as i8).into(),
            });
        }
    }
    let [left, right] = &operands;
    from_fn(|lane| {
        let Collective::Wmma { precision, half, sums, .. } = lanes[lane] else { return [0; 4] };
        from_fn(|i| {
            let products = left[lane / 2].iter().zip(&right[lane % 2 * 8 + 4 * half + i]).map(|(a, b)| a * b);
            match precision {
                Precision::Half => products.fold(f32::from_bits(sums[i]), |sum, product| sum + product).to_bits(),
                Precision::Byte => sums[i].wrapping_add_signed(products.sum::<f32>() as i32),
            }
        })
    })
}
