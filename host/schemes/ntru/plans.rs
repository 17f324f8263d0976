//! NTRU's launch plans. One key takes the same kernels as a key each: unpacking it is a small part of their work.

use tensorkem_device::arch::Exported;
use tensorkem_device::kem::ntru::stages::{Factors, Handover, Stage, Staged};
use tensorkem_device::kem::ntru::*;
use tensorkem_device::math::modular::Modulus;
use tensorkem_device::products::{Polynomials, Results};

use super::Set;
use crate::Method;
use crate::ring::plans::{self, Factor, Work};
use crate::ring::{Reduction, Ring};
use crate::runtime::{Pass, Records};
use crate::schemes::{ChunkKeys, Plans};

impl<S: Params> Set<S> {
    fn finish(&self, pass: &mut Pass, shared_secrets: Records) -> FinishEncaps<S> {
        FinishEncaps { pairs: pass.secret_scratch(S::PAIR_BYTES.next_multiple_of(8)), shared_secrets, set: self.0 }
    }

    /// Launches `kernel` as it is for the fused method, and else before and after each of the method's own products.
    fn launch<K: Staged + Exported>(pass: &mut Pass, method: Method, one_key: bool, kernel: K)
    where
        Stage<K>: Exported,
    {
        if method == Method::Fused {
            return pass.launch(kernel);
        }
        let bytes = Handover::polynomial_bytes::<S>();
        let factors = [one_key, false].map(|repeated| pass.secret_records(bytes, repeated));
        let mut handover = Handover { factors, products: pass.secret_scratch(K::PRODUCTS.len() * bytes), done: 0 };
        pass.launch(Stage(kernel, handover));
        for (index, &sizes) in K::PRODUCTS.iter().enumerate() {
            let q = if sizes == Factors::BothTernary { 3 } else { S::Q };
            let [generators, vectors] =
                [0, 1].map(|side| Factor::made(factors[side], [1, 1, S::N], (!sizes.are_wide()[side]).then_some(1)));
            let ring = Ring::new(Reduction::Cyclic, S::N, q).expect("a scheme's ring is supported");
            let products = Polynomials::new(handover.products.field(index * bytes), 1, S::N, true);
            let results = Results::new(products, Modulus::new(q));
            plans::multiply(pass, method, Work { ring, generators, vectors, inner: 1, results });
            handover.done += 1;
            pass.launch(Stage(kernel, handover));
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

    fn plan_keygen(&self, pass: &mut Pass, _: Method, coins: Records, public_keys: Records, secret_keys: Records) {
        pass.launch(Keygen { coins, public_keys, secret_keys, set: self.0 });
    }

    fn plan_encapsulate(
        &self,
        pass: &mut Pass,
        method: Method,
        ChunkKeys { records: public_keys, expansion }: ChunkKeys,
        coins: Records,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let finish = self.finish(pass, shared_secrets);
        let encrypt = Encrypt { public_keys, coins, pairs: finish.pairs, ciphertexts, set: self.0 };
        Self::launch(pass, method, expansion.is_some(), encrypt);
        pass.hash(finish);
    }

    fn plan_decapsulate(
        &self,
        pass: &mut Pass,
        method: Method,
        ChunkKeys { records: secret_keys, expansion }: ChunkKeys,
        ciphertexts: Records,
        shared_secrets: Records,
    ) {
        let (finish, faults) = (self.finish(pass, shared_secrets), pass.secret_scratch(1).get(0));
        let decrypt = Decrypt { secret_keys, ciphertexts, pairs: finish.pairs, faults, set: self.0 };
        Self::launch(pass, method, expansion.is_some(), decrypt);
        pass.hash(FinishDecaps { faults, rejection_keys: secret_keys.field(S::REJECTION_KEY_AT), ciphertexts, finish });
    }
}
