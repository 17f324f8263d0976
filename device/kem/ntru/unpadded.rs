//! The kernels of NTRUEncrypt's unpadded primitive ees1171ep1, apart from the products of encryption and decryption.

use super::sampling::{fixed_weight, sort_bytes};
use crate::arch::{
    Global, Kernel, Records, Shared, export_kernels, sync_warp, thread_per_record, thread_record, warp_per_record,
    warp_record, warp_workspace,
};
use crate::codec::packing::{low_bits, sign_extend, to_halves};
use crate::codec::unaligned::copy_out;
use crate::ring::cyclic::{Length, Polynomial, conjugate_products, lift_inverse, ternary};

/// Coefficients in a polynomial.
pub const N: usize = 1171;
/// q is 2 to this power.
pub const Q_BITS: usize = 11;
/// The coefficients of each sign in F and in an ordinary r.
pub const SECRET_HALF_WEIGHT: usize = 106;
/// The coefficients of each sign in g.
pub const G_HALF_WEIGHT: usize = 390;
/// The coins of one polynomial.
pub const COIN_BYTES: usize = sort_bytes(N);

/// The ring.
#[derive(Clone, Copy)]
pub struct Ees1171;

impl Length for Ees1171 {
    const N: usize = N;
}

export_kernels!("ees1171ep1": DrawSparse, UnpaddedKeygen, FinishDecryption);

/// Draws F or r into `target`.
fn draw_sparse(coins: Global<u8>, target: Global<u8>, workspace: Shared<u8>) -> Polynomial<Ees1171> {
    let polynomial = fixed_weight(coins, N, SECRET_HALF_WEIGHT, workspace);
    polynomial.stage(workspace);
    sync_warp();
    copy_out(workspace.cast(), target, N);
    sync_warp();
    polynomial
}

/// Draws an ordinary r.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct DrawSparse {
    /// The coins.
    pub coins: Records,
    /// Output: signed bytes.
    pub polynomials: Records,
}

impl Kernel for DrawSparse {
    warp_per_record!(warps: 4, workspace: Ees1171::WORKSPACE_BYTES);
    const REGISTERS: usize = 128;

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record < count {
            draw_sparse(self.coins.get(record), self.polynomials.get(record), warp_workspace::<Self>());
        }
    }
}

/// h = 3g / f, for f = 1 + 3F.
///
/// Every f is invertible, so F never has to be drawn again: 2 generates the units modulo 1171, so Φ is irreducible
/// modulo 2, and f is too sparse to be 0 or Φ. An inverse modulo Φ is enough, because g(1) = 0.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct UnpaddedKeygen {
    /// The coins of F and of g.
    pub coins: Records,
    /// Output: h, in 16 bits.
    pub public_keys: Records,
    /// Output: F, in signed bytes.
    pub secret_keys: Records,
}

impl Kernel for UnpaddedKeygen {
    warp_per_record!(warps: 4, workspace: Ees1171::WORKSPACE_BYTES);
    const REGISTERS: usize = 255;

    fn run(self, count: usize) {
        let (record, workspace) = (warp_record::<Self>(), warp_workspace::<Self>());
        if record >= count {
            return;
        }
        let coins = self.coins.get::<u8>(record);
        let g = fixed_weight(coins.at(COIN_BYTES), N, G_HALF_WEIGHT, workspace).bytes();
        let f = draw_sparse(coins, self.secret_keys.get(record), workspace)
            .map_indexed(|index, value| value.wrapping_mul(3).wrapping_add((index == 0).into()))
            .wide();
        let [modulo_two, _] = conjugate_products([f.low().signed(); 2], workspace);
        let quotient = lift_inverse(f, modulo_two.bytes(), workspace).wide().times(g, workspace);

        let h = quotient.map(|value| value.wrapping_mul(3) & low_bits(Q_BITS));
        h.for_each_octet(|octet, values| workspace.cast().at(octet).store(to_halves(values)));
        sync_warp();
        copy_out(workspace.cast(), self.public_keys.get(record), N * size_of::<u16>());
    }
}

/// m = a modulo 3, where a = e + 3 · F · e modulo q lies in 1 − q/2..=q/2. Each thread takes one coefficient.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct FinishDecryption {
    /// e.
    pub ciphertexts: Global<u16>,
    /// F · e.
    pub products: Global<u16>,
    /// Output: m, in signed bytes.
    pub messages: Global<u8>,
}

impl Kernel for FinishDecryption {
    thread_per_record!(warps: 8);
    const REGISTERS: usize = 32;

    fn run(self, count: usize) {
        let index = thread_record::<Self>();
        if index < count {
            let [e, product] = [self.ciphertexts, self.products].map(|values| values.at(index).load());
            // Negating twice moves q/2 to the top of the range.
            let negated = sign_extend((u32::from(e) + 3 * u32::from(product)).wrapping_neg(), Q_BITS);
            self.messages.at(index).store(ternary(negated.wrapping_neg()) as u8);
        }
    }
}
