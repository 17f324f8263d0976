//! AES-256 in counter mode (FIPS 197), bit-sliced: a thread encrypts eight blocks at once, with no table.

mod sbox;

use core::array::from_fn;

use self::sbox::{Planes, substitute};
use crate::arch::{Vector, permute_bytes, rolled};
use crate::codec::packing::{EACH_BYTE, transposed_bytes};

/// Blocks that are encrypted together.
pub const BLOCKS: usize = 8;
/// Their length.
pub const RUN_BYTES: usize = BLOCKS * size_of::<Vector>();
/// The runs that a key can give: only the counter's last byte is ever set.
pub const MOST_RUNS: usize = 256 / BLOCKS;

const ROUNDS: usize = 14;

/// The planes of each row. Byte c of a plane is column c, and bit k of that byte is of block k.
type State = [Planes; 4];

/// A round's key as a word for each row, with a byte for each column.
type RoundKey = Vector;

/// Run number `run` of the key stream, whose block i is the encryption of i as a big-endian number.
pub fn key_stream(key: [Vector; 2], run: u32) -> [Vector; BLOCKS] {
    let mut state: State = [[0; 8]; 4];
    state[3] = from_fn(|bit| if bit < 3 { [0xaa, 0xcc, 0xf0][bit] } else { (run >> (bit - 3) & 1) * 0xff } << 24);
    let [mut older, mut newer] = key.map(transposed_bytes);
    state = with_key(state, older);
    for round in rolled(ROUNDS) {
        let substituted = state.map(substitute);
        state = from_fn(|row| substituted[row].map(|plane| plane.rotate_right(8 * row as u32)));
        if round + 1 < ROUNDS {
            state = mix_columns(state);
        }
        state = with_key(state, newer);
        [older, newer] = [newer, next_key(older, newer, round as u32)];
    }
    let rows = state.map(transposed_bits);
    from_fn(|block| transposed_bytes(rows.map(|row| row[block])))
}

/// Each bit of the key goes to all eight blocks, as a byte that is filled with its sign.
fn with_key(state: State, key: RoundKey) -> State {
    from_fn(|row| from_fn(|bit| state[row][bit] ^ permute_bytes(key[row] << (7 - bit), 0, 0xba98)))
}

/// A row becomes 2 · (itself + the next) + the other three.
fn mix_columns(state: State) -> State {
    let pairs: State = from_fn(|row| from_fn(|bit| state[row][bit] ^ state[(row + 1) % 4][bit]));
    from_fn(|row| {
        from_fn(|bit| {
            let doubled = if bit > 0 { pairs[row][bit - 1] } else { 0 } ^ (pairs[row][7] * (sbox::FIELD.0 >> bit & 1));
            doubled ^ state[(row + 1) % 4][bit] ^ pairs[(row + 2) % 4][bit]
        })
    })
}

/// The key that follows these two, which are numbers `index` and the next (section 5.2).
fn next_key(older: RoundKey, newer: RoundKey, index: u32) -> RoundKey {
    let last_column = transposed_bytes(newer)[3];
    let planes = substitute(from_fn(|bit| last_column >> bit));
    let substituted = (0..8).fold(0, |word, bit| word | (planes[bit] & EACH_BYTE) << bit);
    let added = if index.is_multiple_of(2) { substituted.rotate_right(8) ^ (1 << (index / 2)) } else { substituted };
    from_fn(|row| {
        // Each column is the sum of all up to it.
        let first = older[row] ^ (added >> (8 * row) & 0xff);
        let pairs = first ^ (first << 8);
        pairs ^ (pairs << 16)
    })
}

/// Within each byte, bit k of word b becomes bit b of word k.
fn transposed_bits(mut words: Planes) -> Planes {
    for step in 0..3 {
        let (distance, kept) = (1 << step, [0x55, 0x33, 0x0f][step] * EACH_BYTE);
        words = from_fn(|index| match (words[index], words[index ^ distance]) {
            (own, other) if index & distance == 0 => own & kept | (other << distance) & !kept,
            (own, other) => own & !kept | (other >> distance) & kept,
        });
    }
    words
}
