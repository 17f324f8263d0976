//! NTRU's launch plans. One key takes the same kernels as a key each: unpacking it is a small part of their work.

use tensorkem_device::arch::Exported;
use tensorkem_device::kem::ntru::stages::{Factors, Stage, StageBuffers, Staged};
use tensorkem_device::kem::ntru::*;
use tensorkem_device::math::modular::Modulus;
use tensorkem_device::products::{Polynomials, Results};

use super::Set;
use crate::data::{Expansion, KeySource, Method, Plans};
use crate::products::{self, Factor, Reduction, Ring, Work};
use crate::runtime::{CommandList, Records};

impl<S: Params> Set<S> {
    fn finish(&self, commands: &mut CommandList, shared_secrets: Records) -> FinishEncaps<S> {
        FinishEncaps { pairs: commands.secret_scratch(S::PAIR_BYTES.next_multiple_of(8)), shared_secrets, set: self.0 }
    }

    /// Launches `kernel` as it is for the fused method, and else before and after each of the method's own products.
    fn launch<K: Staged + Exported>(commands: &mut CommandList, method: Method, one_key: bool, kernel: K)
    where
        Stage<K>: Exported,
    {
        if method == Method::Fused {
            return commands.launch(kernel);
        }
        let bytes = StageBuffers::polynomial_bytes::<S>();
        let factors = [one_key, false].map(|repeated| commands.secret_records(bytes, repeated));
        let mut handover =
            StageBuffers { factors, products: commands.secret_scratch(K::PRODUCTS.len() * bytes), done: 0 };
        commands.launch(Stage(kernel, handover));
        for (index, &sizes) in K::PRODUCTS.iter().enumerate() {
            let q = if sizes == Factors::BothTernary { 3 } else { S::Q };
            let [generators, vectors] =
                [0, 1].map(|side| Factor::made(factors[side], [1, 1, S::N], (!sizes.are_wide()[side]).then_some(1)));
            let ring = Ring::new(Reduction::Cyclic, S::N, q).expect("a scheme's ring is supported");
            let products = Polynomials::new(handover.products.field(index * bytes), 1, S::N, true);
            let results = Results::new(products, Modulus::new(q));
            products::multiply(commands, method, Work { ring, generators, vectors, inner: 1, results });
            handover.done += 1;
            commands.launch(Stage(kernel, handover));
        }
    }
}

impl<S: Params> Plans for Set<S> {
    /// The other methods are for the sets that Lee et al. measured.
    fn methods(&self) -> &'static [Method] {
        if S::Q == 2048 { &[Method::Fused, Method::Schoolbook, Method::TensorCrypto] } else { &[Method::Fused] }
    }

    /// The paper has no key generation.
    fn keygen_methods(&self) -> &'static [Method] {
        &[Method::Fused]
    }

    fn plan_keygen(
        &self,
        commands: &mut CommandList,
        _: Method,
        coins: Records,
        public_keys: Records,
        secret_keys: Records,
    ) -> Expansion {
        commands.launch(Keygen { coins, public_keys, secret_keys, set: self.0 });
        Expansion::default()
    }

    fn plan_encapsulate(
        &self,
        commands: &mut CommandList,
        method: Method,
        keys: KeySource,
        coins: Records,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let (public_keys, finish) = (keys.gather(commands).records, self.finish(commands, shared_secrets));
        let encrypt = Encrypt { public_keys, coins, pairs: finish.pairs, ciphertexts, set: self.0 };
        Self::launch(commands, method, public_keys.is_repeated(), encrypt);
        commands.hash(finish);
    }

    fn plan_decapsulate(
        &self,
        commands: &mut CommandList,
        method: Method,
        keys: KeySource,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let secret_keys = keys.gather(commands).records;
        let (finish, faults) = (self.finish(commands, shared_secrets), commands.secret_scratch(1).get(0));
        let decrypt = Decrypt { secret_keys, ciphertexts, pairs: finish.pairs, faults, set: self.0 };
        Self::launch(commands, method, secret_keys.is_repeated(), decrypt);
        commands.hash(FinishDecaps {
            faults,
            rejection_keys: secret_keys.field(S::REJECTION_KEY_AT),
            ciphertexts,
            finish,
        });
    }
}
