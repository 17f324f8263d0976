//! The papers' baseline.

use super::Task;
use crate::arch::{Shared, Vector, WARP, lane, rolled, strided, sync_block, thread, warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Octet;
use crate::ring::dot::Dot;

/// The diagonals of one column of the matrix, and then the whole vector.
pub const fn shared_bytes(task: Task) -> usize {
    (task.rows * task.ring.diagonal_octets() + task.columns * task.ring.octets()) * size_of::<Vector>()
}

pub fn multiply(
    task @ Task { ring, rows, columns, .. }: Task,
    space: Shared<u8>,
    wide: impl Fn(usize, usize, usize) -> Octet,
    mut small: impl FnMut(usize) -> SmallOctet,
) -> Octet {
    let (length, all) = (ring.diagonal_octets(), rows * ring.diagonal_octets());
    let vector = space.at(all * size_of::<Vector>());
    if warp() == 0 {
        for block in rolled(ring.blocks(columns)) {
            Dot::<1>::stage_vector(vector, block * WARP + lane(), small(block).values());
        }
    }
    // A lane that lies beyond the last row repeats that row's work.
    let (row, octet) = (thread() as u32 / ring.octets() as u32, thread() as u32 % ring.octets() as u32);
    let (origin, mut sums) = ((row as usize).min(rows - 1) * length + ring.position(octet as usize), [0; 8]);
    for column in rolled(columns) {
        for unit in strided(thread(), all, task.threads()) {
            let (row, index) = (unit as u32 / length as u32, unit as u32 % length as u32);
            let diagonals = ring.diagonals(index as usize, 1 << 16, |octet| wide(row as usize, column, octet));
            Dot::<1>::UNSIGNED.store(space, unit, diagonals);
        }
        sync_block();
        Dot::<1>::convolve(&mut sums, (space, origin), (vector, column * ring.steps()), ring.steps(), |_, _| {});
        sync_block();
    }
    sums
}
