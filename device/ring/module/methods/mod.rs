//! [`Ring::multiply`] by the papers' methods, modulo a power of two.
//!
//! A block of threads works on one product, with a warp for each block of the results. The operands come from registers
//! and go no further than shared memory, so a KEM's kernel can multiply where it samples and packs.

mod restructured;
mod schoolbook;
mod shifts;
mod split;

use super::Ring;
use crate::arch::{Shared, WARP};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Octet;

/// A way to multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Method {
    /// 32-bit multiplications.
    Schoolbook,
    /// The two-way Toeplitz split, with schoolbook parts.
    Tmvp2Integer,
    /// The same split, with restructured parts in FP16.
    Tmvp2,
    /// Every sixteenth shift of one operand times sixteen shifts of the other, in FP16.
    Restructured,
    /// The unreduced product in that form, and then the ring's reduction.
    MultiplyThenReduce,
}

/// A matrix of wide polynomials times a vector of small ones.
#[derive(Clone, Copy)]
pub struct Task {
    /// The ring.
    pub ring: Ring,
    /// The matrix's rows.
    pub rows: usize,
    /// Its columns.
    pub columns: usize,
    /// The modulus is 2 to this power.
    pub bits: usize,
    /// The greatest magnitude of a small coefficient.
    pub bound: usize,
}

impl Task {
    /// Whether `method` has a form for the ring, and is exact. FP16 holds integers up to 2048, and FP32 sums up to 2^24.
    pub const fn suits(self, method: Method) -> bool {
        let small_sum = self.columns * self.ring.degree() * self.bound;
        match (method, self.ring) {
            (Method::Schoolbook, _) | (Method::Tmvp2Integer, Ring::Negacyclic(256)) => true,
            (Method::Tmvp2, Ring::Negacyclic(256)) => small_sum <= 1 << (24 - split::LIMB_BITS),
            (Method::Restructured, Ring::Negacyclic(256)) | (Method::MultiplyThenReduce, Ring::Trinomial) => {
                self.bits <= 12 && small_sum <= 1 << (25 - self.bits)
            }
            _ => false,
        }
    }

    /// Threads in the block.
    pub const fn threads(self) -> usize {
        self.ring.blocks(self.rows) * WARP
    }

    /// The shared memory that `method` needs: a multiple of 32 bytes.
    pub const fn shared_bytes(self, method: Method) -> usize {
        match method {
            Method::Schoolbook => schoolbook::shared_bytes(self),
            Method::Tmvp2Integer => split::integer_shared_bytes(self),
            Method::Tmvp2 => split::shared_bytes(self),
            Method::Restructured | Method::MultiplyThenReduce => restructured::shared_bytes(self),
        }
    }

    /// The most that any method which suits needs.
    pub const fn most_shared_bytes(self) -> usize {
        use Method::*;
        let (mut methods, mut most): (&[Method], _) =
            (&[Schoolbook, Tmvp2Integer, Tmvp2, Restructured, MultiplyThenReduce], 0);
        while let [method, others @ ..] = methods {
            if self.suits(*method) && self.shared_bytes(*method) > most {
                most = self.shared_bytes(*method);
            }
            methods = others;
        }
        most
    }

    /// This lane's octet of its warp's block of the results, by a `method` that suits. The whole block of threads must call
    /// it, and synchronise before it uses the `space` again. That starts on a multiple of 32 bytes.
    ///
    /// `wide` and `small` are those of [`Ring::multiply`], but only the first warp calls `small`.
    pub fn multiply(
        self,
        method: Method,
        space: Shared<u8>,
        wide: impl Fn(usize, usize, usize) -> Octet,
        small: impl FnMut(usize) -> SmallOctet,
    ) -> Octet {
        // In a KEM the task is a constant, so this compiles only the methods that suit.
        let runs = |candidate: Method| method == candidate && self.suits(candidate);
        if runs(Method::Tmvp2) {
            split::on_tensor_cores(self, space, wide, small)
        } else if runs(Method::Tmvp2Integer) {
            split::on_integer_units(self, space, wide, small)
        } else if runs(Method::Restructured) {
            restructured::negacyclic(self, space, wide, small)
        } else if runs(Method::MultiplyThenReduce) {
            restructured::trinomial(self, space, wide, small)
        } else {
            schoolbook::multiply(self, space, wide, small)
        }
    }
}
