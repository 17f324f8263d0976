//! ML-DSA.KeyGen_internal (algorithm 6), apart from its samplers.

use core::array::from_fn;

use super::arithmetic::{Buffer, NttVector, Polynomials, bit_pack, bit_unpack, fields};
use super::rounding::power2round;
use super::{D, HASH_BYTES, Hash, POLYNOMIAL_BYTES, Params, SECRETS_AT, SIGNING_SEED_AT, T1_BITS};
use crate::arch::{Kernel, Records, WARP, lane, rolled, sync_warp, warp_per_record, warp_record};
use crate::codec::packing::Packed;
use crate::codec::staging::{copy_in, copy_out};
use crate::hash::coins::ShortCoins;
use crate::hash::{Hashing, HashingWarp, SEED_BYTES, Shake256};
use crate::ntt::workspace;

/// (ρ, ρ′, K) = H(ξ ‖ k ‖ ℓ) (line 1).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct KeygenSeeds<S> {
    /// ξ.
    pub coins: ShortCoins,
    /// Output: sk, of which this writes ρ and K.
    pub secret_keys: Records,
    /// Output: ρ′.
    pub noise_seeds: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for KeygenSeeds<S> {
    fn hash(self, warp: HashingWarp) {
        let [xi] = self.coins.draw(warp);
        let [rho, first_half, second_half, k] = Shake256::of_tagged(warp, xi, [S::K as u8, S::L as u8]).seeds();
        warp.store(self.secret_keys, rho);
        warp.store(self.noise_seeds, first_half);
        warp.store(self.noise_seeds.field(HASH_BYTES / 2), second_half);
        warp.store(self.secret_keys.field(SIGNING_SEED_AT), k);
    }
}

/// t = A · s₁ + s₂, as pk and t₀ (lines 5 to 8). It also serves to check a secret key.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct KeygenProduct<S> {
    /// sk, of which ρ, s₁ and s₂ are read.
    pub secret_keys: Records,
    /// Â.
    pub matrices: Records,
    /// Output: pk.
    pub public_keys: Records,
    /// Output: t₀, as sk holds it.
    pub low_bits: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Kernel for KeygenProduct<S> {
    warp_per_record!(warps: 4, workspace: Buffer::BYTES + S::PUBLIC_KEY_BYTES + S::T0_BYTES);
    const REGISTERS: usize = S::PRODUCT_REGISTERS;

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        self.matrices.prefetch(record, S::K * S::L * POLYNOMIAL_BYTES);
        let (buffer, pk) = workspace::<Self, 8>();
        let (t0, secrets) = (pk.at(S::PUBLIC_KEY_BYTES), self.secret_keys.field(SECRETS_AT).get(record));
        let s = |index: usize| bit_unpack(fields(secrets, S::SECRET_BITS, index), S::ETA);
        copy_in(self.secret_keys.get(record), pk, SEED_BYTES);

        let s1_hat = NttVector::of::<S>(buffer, s);
        for i in rolled(S::K) {
            let a_s1 = s1_hat.times_row::<S>(Polynomials(self.matrices.get(record)), i).inverse_ntt(buffer);
            let s2 = s(S::L + i);
            let t: [_; 8] = from_fn(|n| power2round(a_s1[n] + s2[n]));
            Packed::new(t.map(|(t1, _)| t1), T1_BITS).store(pk.at(SEED_BYTES), i * WARP + lane());
            bit_pack(t.map(|(_, t0)| t0), 1 << (D - 1), D).store(t0, i * WARP + lane());
        }

        sync_warp();
        copy_out(pk, self.public_keys.get(record), S::PUBLIC_KEY_BYTES);
        copy_out(t0, self.low_bits.get(record), S::T0_BYTES);
    }
}

/// tr = H(pk, 64) (line 9).
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct HashKey<S> {
    /// pk.
    pub public_keys: Records,
    /// Output: tr.
    pub hashes: Records,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Hashing for HashKey<S> {
    fn hash(self, warp: HashingWarp) {
        let tr: Hash = Shake256::of_memory(warp, self.public_keys.get(warp.record()), S::PUBLIC_KEY_BYTES).words();
        warp.store(self.hashes, tr);
    }
}
