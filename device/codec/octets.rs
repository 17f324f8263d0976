//! Eight coefficients as bytes, which is how the tensor cores take them.

use core::array::from_fn;

use super::packing::{EACH_BYTE, Octet};
use crate::arch::{Vector, Word, permute_bytes};

/// Eight consecutive coefficients, a signed byte each.
#[derive(Clone, Copy)]
pub struct SmallOctet(pub(crate) [u32; 2]);

const SIGNS: u32 = 0x80 * EACH_BYTE;

impl SmallOctet {
    /// The low byte of each value.
    pub fn truncating(values: Octet) -> Self {
        Self(limbs(values)[0])
    }

    /// Each value minus `bias`. The values and the bias must be below 128.
    pub fn from_biased(values: Octet, bias: u32) -> Self {
        let word =
            |first: usize| (0..4).fold(SIGNS - bias * EACH_BYTE, |word, i| word + (values[first + i] << (8 * i)));
        Self([word(0) ^ SIGNS, word(4) ^ SIGNS])
    }

    /// The coefficients in two's complement.
    pub fn values(self) -> Octet {
        from_fn(|i| (self.0[i / 4] >> (8 * (i % 4))) as i8 as u32)
    }

    /// A word that is zero only if every coefficient lies in −`bound`..=`bound`, which is at most 127.
    pub fn excess(self, bound: u32) -> u32 {
        let excess = |word: u32| {
            let negative = word >> 7 & EACH_BYTE;
            // No magnitude is above 128, so no byte carries into the next.
            (word ^ (negative * 0xff)) + negative + (127 - bound) * EACH_BYTE
        };
        (excess(self.0[0]) | excess(self.0[1])) & SIGNS
    }

    /// No coefficient may be −128. With the signs set aside, no byte borrows from the next.
    pub(crate) fn negated(self) -> Self {
        Self(self.0.map(|word| (SIGNS - (word & !SIGNS)) ^ (!word & SIGNS)))
    }
}

impl Word for SmallOctet {
    fn from_registers(registers: Vector) -> Self {
        Self(Word::from_registers(registers))
    }

    fn to_registers(self) -> Vector {
        self.0.to_registers()
    }
}

/// The low bytes of eight values, and their second bytes.
pub fn limbs(values: Octet) -> [[u32; 2]; 2] {
    let pairs: [u32; 4] = from_fn(|i| permute_bytes(values[2 * i], values[2 * i + 1], 0x5140));
    [0x5410, 0x7632].map(|limb| [permute_bytes(pairs[0], pairs[1], limb), permute_bytes(pairs[2], pairs[3], limb)])
}
