//! Decrypt(sk, c) up to the uncorrected code word, and the check of the secret key.

use core::array::from_fn;

use super::bch::CODE_WORDS;
use super::ring::{MODULUS, blocks, is_unreduced, multiply, scatter, workspace_bytes};
use super::{Params, Q};
use crate::arch::constant_time::Mask;
use crate::arch::{
    Global, Kernel, Records, WARP, lane, or_across_warp, strided, sync_warp, warp_per_record, warp_record,
    warp_workspace,
};
use crate::codec::octets::SmallOctet;
use crate::codec::packing::Packed;
use crate::family::verdict::{NOT_REDUCED, POSITION_OUT_OF_RANGE};
use crate::hash::SEED_BYTES;

/// Reads the code word from c₂ − c₁ · s, with a warp for each record.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Decrypt<S> {
    /// sk.
    pub secret_keys: Records,
    /// c = c₁ ‖ c₂.
    pub ciphertexts: Records,
    /// Output: the code words as received, in [`CODE_WORDS`] words.
    pub codes: Records,
    /// Output: the verdict on each key.
    pub verdicts: Global<u8>,
    /// The parameter set.
    pub set: S,
}

impl<S: Params> Decrypt<S> {
    /// The verdict on a secret key, which is public. The whole warp must call it.
    fn verdict(secret_key: Global<u8>) -> u8 {
        let pairs = (0..S::WEIGHT / WARP)
            .fold(0, |bits, round| bits | secret_key.cast::<u32>().at(round * WARP + lane()).load());
        let beyond = Mask::nonzero(or_across_warp((pairs | pairs >> 16) & 0xffff & !(S::N as u32 - 1)));
        let unreduced = or_across_warp(is_unreduced::<S>(secret_key.at(S::POSITIONS_BYTES + SEED_BYTES)).into());
        beyond.select(POSITION_OUT_OF_RANGE.into(), unreduced * u32::from(NOT_REDUCED)) as u8
    }
}

impl<S: Params> Kernel for Decrypt<S> {
    warp_per_record!(warps: 4, workspace: workspace_bytes::<S>());
    const REGISTERS: usize = 168;

    fn run(self, count: usize) {
        let record = warp_record::<Self>();
        if record >= count {
            return;
        }
        let (sk, c) = (self.secret_keys.get(record), self.ciphertexts.get(record));
        let workspace = warp_workspace::<Self>();
        // A key may repeat a position more often than a signed byte can count, so s is first reduced modulo q.
        let centred = |count: u32| MODULUS.reduce_signed(count.wrapping_add(Q / 2)).wrapping_sub(Q / 2);
        let [c1_s, _] = multiply::<S>(workspace, [c; 2], scatter::<S>(sk).map(|octet| octet.map(centred)));

        // d = v′ − c₁ · s, where v′ = 16 · c₂ + 8. Only the distances |d − 125| are kept.
        let distances = workspace.cast::<SmallOctet>();
        for block in 0..blocks::<S>() {
            let octet = block * WARP + lane();
            if octet < 2 * S::CODE_BYTES {
                let c2 = Packed::load(c.at(S::N).cast(), 4, octet).values();
                let d = |i: usize| MODULUS.reduce_signed((16 * c2[i] + 8).wrapping_sub(c1_s[block][i]));
                distances
                    .at(octet)
                    .store(SmallOctet::truncating(from_fn(|i| (d(i) as i32 - Q as i32 / 2).unsigned_abs())));
            }
        }
        sync_warp();
        // A bit of the code word is 1 if the distances of its two copies add up to at most 125.
        for index in strided(lane(), CODE_WORDS * size_of::<u32>(), WARP) {
            let [first, second] =
                [0, S::CODE_BYTES].map(|copy| distances.at(copy + index.min(S::CODE_BYTES - 1)).load().values());
            let bits = Packed::new(from_fn(|i| (first[i] + second[i]).wrapping_sub(Q / 2 + 1) >> 31), 1);
            self.codes.get(record).at(index).store(bits.first_word() as u8);
        }
        let verdict = Self::verdict(sk);
        if lane() == 0 {
            self.verdicts.at(record).store(verdict);
        }
    }
}
