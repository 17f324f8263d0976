//! Hafeez et al.'s products for Sable and for Florete. A wide coefficient is centred, and is then exact in FP16.

use core::array::from_fn;

use super::shifts::{HALF, Shifts, store_sums};
use super::{Ring, Task};
use crate::arch::{Shared, TILE, Tile, TileSums, Vector, WARP, lane, rolled, strided, sync_block, sync_warp, warp};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::{Octet, sign_extend};
use crate::ring::dot::to_fp16;

/// The sign bits of two numbers in FP16.
const SIGNS: u32 = 0x8000_8000;

/// Octets in a row's line: −a and a, or a between two blocks of zeros.
const fn line_octets(ring: Ring) -> usize {
    if let Ring::Trinomial = ring { ring.octets() + 2 * WARP } else { 2 * ring.octets() }
}

/// The sums take the place of the operands.
pub const fn shared_bytes(Task { ring, rows, .. }: Task) -> usize {
    Shifts::bytes(1, ring.degree()) + rows * line_octets(ring) * size_of::<Vector>()
}

fn line(Task { ring, .. }: Task, space: Shared<u8>, row: usize) -> Shared<Vector> {
    space.at(Shifts::bytes(1, ring.degree())).cast().at(row * line_octets(ring))
}

fn centred(task: Task, values: Octet) -> Vector {
    to_fp16(values.map(|value| sign_extend(value, task.bits)))
}

/// Sixteen rows of a line, from its row `first` on.
fn rows(line: Shared<Vector>, first: usize) -> Tile<true> {
    Tile::load(HALF, line.at(first * TILE / 8).cast(), TILE * HALF.bytes())
}

/// Modulo x^256 + 1, where a tile of sums is one polynomial.
pub fn negacyclic(
    task: Task,
    space: Shared<u8>,
    wide: impl Fn(usize, usize, usize) -> Octet,
    mut small: impl FnMut(usize) -> SmallOctet,
) -> Octet {
    let (shifts, line) = (Shifts::new(space, 1, task.ring.degree()), line(task, space, warp()));
    let mut sums = TileSums::default();
    for column in rolled(task.columns) {
        let a = wide(warp(), column, lane());
        if warp() == 0 {
            shifts.stage(0, lane(), small(column).values());
        }
        let a = centred(task, a);
        line.at(lane()).store(a.map(|word| word ^ SIGNS));
        line.at(WARP + lane()).store(a);
        shifts.lay_out(task.threads());
        for step in 0..shifts.steps() {
            shifts.add_step(&mut sums, rows(line, step), 0, step);
        }
        sync_warp();
    }
    store_sums(line.cast(), sums.integers(HALF));
    sync_warp();
    line.cast::<Octet>().at(lane()).load_octet()
}

/// Modulo x^768 − x^384 + 1, for a matrix of one column. Each warp works out two of the unreduced product's six tiles.
pub fn trinomial(
    task @ Task { ring, .. }: Task,
    space: Shared<u8>,
    wide: impl Fn(usize, usize, usize) -> Octet,
    mut small: impl FnMut(usize) -> SmallOctet,
) -> Octet {
    let (blocks, octets) = (ring.blocks(1), ring.octets());
    let (row, block) = ((warp() as u32 / blocks as u32) as usize, (warp() as u32 % blocks as u32) as usize);
    let (shifts, line, octet) = (Shifts::new(space, 1, ring.degree()), line(task, space, row), block * WARP + lane());
    line.at(WARP + octet).store(centred(task, wide(row, 0, octet)));
    if block < 2 {
        line.at(block * (WARP + octets) + lane()).store([0; 4]);
    }
    if warp() == 0 {
        (0..blocks).for_each(|block| shifts.stage(0, block * WARP + lane(), small(block).values()));
    }
    shifts.lay_out(task.threads());

    let tiles = [block, blocks + block];
    let sums = tiles.map(|tile| {
        // At step σ the tile's rows start at row 16 · tile + σ − 32 of the line. The other steps meet only zeros.
        let (start, end) = ((2 * TILE + 1).saturating_sub(TILE * tile), shifts.steps().min(TILE * (2 * blocks - tile)));
        let mut sums = TileSums::default();
        for step in strided(start, end, 1) {
            shifts.add_step(&mut sums, rows(line, TILE * tile + step - 2 * TILE), 0, step);
        }
        sums.integers(HALF)
    });
    sync_block();
    let unreduced = space.cast::<Octet>().at(row * 2 * octets);
    (0..2).for_each(|i| store_sums(unreduced.at(tiles[i] * WARP), sums[i]));
    sync_block();

    // x^(768 + k) is x^(384 + k) − x^k below k = 384, and −x^(k − 384) from there on.
    let p = |shift: usize| unreduced.at(octet + shift).load_octet();
    let folded = if octet < octets / 2 {
        let (high, highest) = (p(octets), p(octets + octets / 2));
        from_fn(|i| high[i].wrapping_add(highest[i]).wrapping_neg())
    } else {
        p(octets / 2)
    };
    let low = p(0);
    from_fn(|i| low[i].wrapping_add(folded[i]))
}
