//! Pack and Unpack. Unlike the other schemes, FrodoKEM packs each entry with its highest bit first.

use core::array::from_fn;

use super::Params;
use super::noise::{self, Noise};
use crate::arch::{
    Global, Kernel, Records, Vector, WARP, funnel_left, lane, sync_warp, thread_per_record, thread_record,
    warp_per_record, warp_record, warp_workspace,
};
use crate::codec::packing::{Octet, Packed, low_bits};
use crate::codec::unaligned::{Unaligned, compare, copy_out};
use crate::math::modular::Radices;

/// Entry number `index` of a packed matrix. An entry past its end is arbitrary.
pub fn entry<S: Params>(matrix: Unaligned, index: usize) -> u32 {
    let [word] = matrix.words(index * S::Q_BITS / 8);
    word.swap_bytes() << (index * S::Q_BITS % 8) >> (32 - S::Q_BITS)
}

/// Numbers congruent to eight entries from `first` on. They fit four words, since entries of 16 bits start on a byte.
pub fn octet<S: Params>(matrix: Unaligned, first: usize) -> Octet {
    let words: Vector = matrix.words(first * S::Q_BITS / 8).map(u32::swap_bytes);
    let moved = |words: Vector, word: usize, by: usize| funnel_left(words[(word + 1).min(3)], words[word], by as u32);
    let aligned = from_fn(|word| moved(words, word, first * S::Q_BITS % 8));
    from_fn(|i| moved(aligned, i * S::Q_BITS / 32, i * S::Q_BITS % 32) >> (32 - S::Q_BITS))
}

/// Pack of eight entries.
fn packed<S: Params>(values: Octet) -> Packed {
    let bits =
        (0..8).fold(0u128, |bits, i| bits | u128::from(values[i] & low_bits(S::Q_BITS)) << (128 - (i + 1) * S::Q_BITS));
    Packed::from_words::<4>(from_fn(|word| ((bits >> (96 - 32 * word)) as u32).swap_bytes()), S::Q_BITS)
}

/// Adds E to A · S, or E′ ‖ E″ to the products for C₁ ‖ C₂, and writes or compares Pack of the result. Each record of
/// the launch is a [piece](Self::PIECE) of one operation's matrix, and has a warp.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Pack<S> {
    /// The products, at 32 bits an entry.
    pub sums: Records,
    /// E, or E′ ‖ E″.
    pub errors: Records,
    /// The packed matrix: an output, or an input when comparing.
    pub packed: Records,
    /// Output when comparing: a word for each piece, which is zero only if all its bytes agree.
    pub differences: Records,
    /// The number of pieces in a matrix.
    pub pieces: Radices<1>,
    /// The number of entries in a matrix.
    pub entries: u32,
    /// Whether to compare instead of write.
    pub comparing: bool,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Pack<S> {
    /// Entries in a piece.
    pub const PIECE: usize = 8 * WARP;
    const PIECE_BYTES: usize = WARP * S::Q_BITS;
}

impl<S: Params> Kernel for Pack<S> {
    warp_per_record!(warps: 4, workspace: Self::PIECE_BYTES);
    const REGISTERS: usize = 48;

    fn run(self, count: usize) {
        let unit = warp_record::<Self>();
        if unit >= count {
            return;
        }
        let (record, [piece]) = self.pieces.split(unit);
        let (record, piece, entries) = (record as usize, piece as usize, self.entries as usize);
        let first = piece * Self::PIECE + 8 * lane();
        let errors =
            if first < entries { Noise::<S>::of(self.errors, record).at(first).entries::<2>() } else { [0; 2] };
        let pairs: [[u32; 2]; 4] = from_fn(|pair| {
            if first + 2 * pair >= entries {
                return [0; 2];
            }
            let sums: [u32; 2] = self.sums.get::<u32>(record).at(first + 2 * pair).cast().load();
            from_fn(|i| sums[i].wrapping_add(noise::entry(errors, 2 * pair + i)) >> S::SCALE_BITS)
        });
        let staged = warp_workspace::<Self>();
        packed::<S>(from_fn(|i| pairs[i / 2][i % 2])).store(staged, lane());
        sync_warp();

        let target = self.packed.get::<u8>(record).at(piece * Self::PIECE_BYTES);
        let bytes = ((entries - piece * Self::PIECE).min(Self::PIECE) * S::Q_BITS).div_ceil(8);
        if self.comparing {
            let difference = compare(staged.cast(), target, bytes);
            if lane() == 0 {
                self.differences.get(record).at(piece).store(difference);
            }
        } else {
            copy_out(staged.cast(), target, bytes);
        }
    }
}

/// Writes Sᵀ to each secret key. Its records are the entries of all of them.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct StoreSecret<S> {
    /// The noise, which starts with Sᵀ.
    pub noise: Records,
    /// Output: sk, of which this writes Sᵀ.
    pub secret_keys: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for StoreSecret<S> {
    thread_per_record!(warps: 8);

    fn run(self, count: usize) {
        let unit = thread_record::<Self>();
        if unit < count {
            let [record, index] =
                [unit as u32 / S::KEY_ENTRIES as u32, unit as u32 % S::KEY_ENTRIES as u32].map(|n| n as usize);
            let secret: Global<u16> = self.secret_keys.field(S::SECRET_AT).get(record);
            let four = Noise::<S>::of(self.noise, record).at(index / 4 * 4).entries::<1>();
            secret.at(index).store((noise::entry([four[0] >> (8 * (index % 4))], 0) as i32 >> S::SCALE_BITS) as u16);
        }
    }
}
