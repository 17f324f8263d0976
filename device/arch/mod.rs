//! Everything that is particular to the GPU or to the compiler.
//!
//! `ptx` holds one wrapper for each instruction, and [`hosted`] the same functions for the emulator. The rest of this
//! module puts types on them.

#[cfg(any(not(target_arch = "nvptx64"), ptx_module = "curve", ptx_module = "probes"))]
pub mod carry;
pub mod constant_time;
mod fragment;
#[cfg(not(target_arch = "nvptx64"))]
pub mod hosted;
#[cfg_attr(target_arch = "nvptx64", allow(unused_macros, unused_imports, reason = "each PTX module uses a part"))]
mod kernel;
mod memory;
#[cfg(target_arch = "nvptx64")]
mod ptx;
mod wmma;

use core::ops::Range;

pub use fragment::{Accumulator, FragmentA, FragmentB, FragmentCoordinates, Operands};
#[cfg(not(target_arch = "nvptx64"))]
use hosted as isa;
pub(crate) use isa::constant_table;
pub use isa::{add_across_warp, dot2_high, dot2_low, dot4, multiply_high, shuffle, to_half, xor_and_not, xor3};
pub use isa::{block, funnel_left, funnel_right, opaque, or_across_warp, permute_bytes, sync_block, sync_warp, thread};
pub use isa::{
    declassify, halves_at_least, halves_equal, multiply_add, multiply_add_halves, multiply_add_wide,
    multiply_high_signed, sign_extend_half,
};
pub use kernel::{Exported, Kernel, run_thread};
#[cfg_attr(target_arch = "nvptx64", allow(unused_imports, reason = "each PTX module uses a part"))]
pub(crate) use kernel::{export_kernels, thread_per_record, warp_per_record};
pub use memory::{Global, LINE, Records, Shared, Vector, Word};
#[cfg(target_arch = "nvptx64")]
use ptx as isa;
pub use wmma::{Precision, TILE, Tile, TileSums};

/// Threads in a warp.
pub const WARP: usize = 32;

/// This thread's place in its warp.
pub fn lane() -> usize {
    thread() % WARP
}

/// This warp's place in its block.
pub fn warp() -> usize {
    thread() / WARP
}

/// [`warp`], in a form that the assembler knows to be the same in every lane. After a branch on it, the assembler can
/// still use the warp's uniform registers and needs no checks for divergence. The whole warp must call it.
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn uniform_warp() -> usize {
    or_across_warp(warp() as u32) as usize
}

/// The record of this thread, in a kernel with a thread for each. It may lie past the end of the batch.
pub fn thread_record<K: Kernel>() -> usize {
    const { assert!(K::RECORDS_PER_BLOCK == K::THREADS) };
    block() * K::THREADS + thread()
}

/// The record of this warp, in a kernel with a warp for each. It may lie past the end of the batch.
/// The whole warp must call it.
pub fn warp_record<K: Kernel>() -> usize {
    const { assert!(K::RECORDS_PER_BLOCK * WARP == K::THREADS) };
    block() * K::RECORDS_PER_BLOCK + uniform_warp()
}

/// The wrapping sum of `value` over the lanes up to this one, inclusive. It is right in the first `LANES` lanes. The
/// whole warp must call it.
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn prefix_sum<const LANES: usize>(value: u32) -> u32 {
    let mut sum = value;
    for level in 0..LANES.next_power_of_two().ilog2() {
        let earlier = shuffle(sum, lane().saturating_sub(1 << level));
        sum = sum.wrapping_add(if lane() >= 1 << level { earlier } else { 0 });
    }
    sum
}

/// This warp's equal share of its block's shared memory.
pub fn warp_workspace<K: Kernel>() -> Shared<u8> {
    Shared::base().at(warp() * (K::SHARED_BYTES / (K::THREADS / WARP)))
}

/// `0..count`, as a loop that is not unrolled. Its index must not select from an array held in registers.
pub fn rolled(count: usize) -> impl Iterator<Item = usize> {
    Range { start: 0, end: opaque(count as u32) }.map(|index| index as usize)
}

/// `(start..end).step_by(step)`, without the division that finds its length.
pub fn strided(start: usize, end: usize, step: usize) -> impl Iterator<Item = usize> {
    core::iter::successors(Some(start as u32), move |index| Some(index + step as u32))
        .take_while(move |&index| index < end as u32)
        .map(|index| index as usize)
}

/// `all[index]` for a public index, or `all[0]` past the end. It works by selects, and if the compiler saw through them,
/// it would index a copy of the array in local memory.
pub fn pick<const N: usize>(all: [u32; N], index: u32) -> u32 {
    let all = all.map(opaque);
    (1..N).fold(all[0], |chosen, place| opaque(if index == place as u32 { all[place] } else { chosen }))
}
