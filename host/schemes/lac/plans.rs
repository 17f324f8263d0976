//! LAC's launch plans.

use tensorkem_device::hash::SEED_BYTES;
use tensorkem_device::hash::aes::RUN_BYTES;
use tensorkem_device::kem::delivery::Delivery;
use tensorkem_device::kem::lac::*;
use tensorkem_device::math::modular::Radices;

use super::Set;
use crate::runtime::{Global, Pass, Records};
use crate::schemes::{ChunkKeys, Plans};
use crate::{KeyDefect, Method};

pub const CODE_BYTES: usize = bch::CODE_WORDS * size_of::<u32>();

impl<S: Params> Set<S> {
    /// `bytes` of the key stream of each of the first `count` keys in each record.
    pub fn streams(&self, pass: &mut Pass, keys: Records, count: usize, bytes: usize) -> Records {
        let (runs, streams) = (Radices::new([count, bytes / RUN_BYTES]), pass.secret_scratch(count * bytes));
        pass.launch_over(pass.count() * runs.units(), KeyStream { keys, runs, streams: streams.get(0), set: self.0 });
        streams
    }

    /// The positions of a small polynomial for each of the first `count` seeds in each record.
    pub fn plan_positions(&self, pass: &mut Pass, seeds: Records, count: usize, draws: usize) -> Records {
        let all = [self.streams(pass, seeds, count, S::STREAM_BYTES), pass.secret_scratch(count * S::POSITIONS_BYTES)];
        let [streams, positions] = [(all[0], S::STREAM_BYTES), (all[1], S::POSITIONS_BYTES)]
            .map(|(all, bytes)| Records::new(all.get(0), bytes));
        pass.launch_over(pass.count() * count, Shuffle { streams, positions, draws: draws as u32, set: self.0 });
        all[1]
    }

    fn plan_uniform(&self, pass: &mut Pass, seeds: Records, polynomials: Records) {
        let streams = self.streams(pass, seeds, 1, S::N);
        pass.launch(Uniform { seeds, streams, polynomials, set: self.0 });
    }

    fn new_uniform(&self, pass: &mut Pass, seeds: Records) -> Records {
        let polynomials = pass.public_scratch(S::N);
        self.plan_uniform(pass, seeds, polynomials);
        polynomials
    }

    /// Scratch space for what the message determines.
    pub fn seeds(&self, pass: &mut Pass, messages: Records, public_keys: Records) -> EncapsSeeds<S> {
        let [codes, seeds, secrets] = [CODE_BYTES, SEED_BYTES, SEED_BYTES].map(|bytes| pass.secret_scratch(bytes));
        EncapsSeeds { messages, public_keys, codes, seeds, secrets, set: self.0 }
    }

    fn plan_encrypt(&self, pass: &mut Pass, expansion: Option<Global<u8>>, seeds: EncapsSeeds<S>, delivery: Delivery) {
        let EncapsSeeds { public_keys, codes, set, .. } = seeds;
        let three_seeds = self.streams(pass, seeds.seeds, 1, RUN_BYTES);
        let positions = self.plan_positions(pass, three_seeds, 3, S::DRAWS);
        let (polynomials, verdicts) =
            (expansion.map_or_else(|| self.new_uniform(pass, public_keys), Records::repeat), pass.verdicts());
        pass.launch(Encrypt { public_keys, polynomials, positions, codes, verdicts, delivery, set });
    }
}

impl<S: Params> Plans for Set<S> {
    fn methods(&self) -> &'static [Method] {
        &[Method::Fused]
    }

    fn plan_keygen(&self, pass: &mut Pass, _: Method, coins: Records, public_keys: Records, secret_keys: Records) {
        let seeds = self.streams(pass, coins, 1, RUN_BYTES);
        let (polynomials, positions) =
            (self.new_uniform(pass, seeds), self.plan_positions(pass, seeds.field(SEED_BYTES), 2, S::DRAWS));
        pass.launch(Keygen { seeds, polynomials, positions, public_keys, secret_keys, set: self.0 });
    }

    fn plan_encapsulate(
        &self,
        pass: &mut Pass,
        _: Method,
        public_keys: ChunkKeys,
        coins: Records,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let seeds = self.seeds(pass, coins, public_keys.records);
        pass.launch(seeds);
        let delivery = Delivery { ciphertexts, candidates: seeds.secrets, shared_secrets, comparing: false };
        self.plan_encrypt(pass, public_keys.expansion, seeds, delivery);
    }

    fn plan_decapsulate(
        &self,
        pass: &mut Pass,
        _: Method,
        ChunkKeys { records: secret_keys, expansion }: ChunkKeys,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let (set, verdicts) = (self.0, pass.verdicts());
        let [codes, messages, candidates] =
            [CODE_BYTES, SEED_BYTES, 2 * SEED_BYTES].map(|bytes| pass.secret_scratch(bytes));
        let seeds = self.seeds(pass, messages, secret_keys.field(S::POSITIONS_BYTES));
        pass.launch(Decrypt { secret_keys, ciphertexts, codes, verdicts, set });
        pass.launch(Correct { codes, messages, set });
        pass.launch(seeds);
        pass.launch(RejectionSecret { secret_keys, ciphertexts, verdicts, secrets: seeds.secrets, candidates, set });
        let delivery = Delivery { ciphertexts, candidates, shared_secrets, comparing: true };
        self.plan_encrypt(pass, expansion, seeds, delivery);
    }

    /// The polynomial a.
    fn expansion_bytes(&self) -> usize {
        S::N
    }

    fn plan_expansion(&self, pass: &mut Pass, public_key: Global<u8>, expansion: Global<u8>) {
        self.plan_uniform(pass, Records::repeat(public_key), Records::repeat(expansion));
    }

    fn defect(&self, verdict: u8) -> Option<KeyDefect> {
        match verdict {
            NOT_REDUCED => Some(KeyDefect::CoefficientNotReduced),
            POSITION_OUT_OF_RANGE => Some(KeyDefect::PositionOutOfRange),
            _ => None,
        }
    }
}
