//! A Saber-like set that the library does not list, as in `docs/contributing.md`.

use tensorkem_device::family::parameter_set::ParameterSet;
use tensorkem_device::kem::lwr::{Params, assert_supported};
use tensorkem_device::ring::module::Ring;

use crate::schemes::lwr::Set;
use crate::{AnyScheme, Backend, Engine, Error, Method, Standing};

/// The example's parameters. `T_BITS` decides how much of the ciphertext's second part is kept.
#[derive(Clone, Copy, Default, PartialEq)]
struct Rapier<const T_BITS: usize>;

impl<const T_BITS: usize> ParameterSet for Rapier<T_BITS> {
    const NAME: &'static str = "unlisted";
}

impl<const T_BITS: usize> Params for Rapier<T_BITS> {
    const RING: Ring = Ring::Negacyclic(256);
    const RANK: usize = 3;
    const ETA: usize = 2;
    const Q_BITS: usize = 12;
    const P_BITS: usize = 10;
    const T_BITS: usize = T_BITS;
    const SECRET_BITS: usize = 4;
}

const _: () = assert_supported::<Rapier<5>>();

const RAPIER: AnyScheme = AnyScheme(&Set(Rapier::<5>));

on_backends! {
    [cpu, emulator]

    fn an_unlisted_set_runs(backend) {
        assert!(AnyScheme::all().all(|scheme| scheme != RAPIER));
        let sizes = RAPIER.sizes();
        assert_eq!((sizes.public_key, sizes.ciphertext, RAPIER.standing()), (992, 1120, Standing::Experimental));
        let engine = Engine::new(backend).unwrap();
        engine.selftest(RAPIER).unwrap();

        let (public, secret) = engine.with_method(Method::Schoolbook).keygen_for(RAPIER, 2).unwrap();
        let (ciphertexts, secrets) = engine.encapsulate(&public).unwrap().into_parts().unwrap();
        assert_eq!(engine.decapsulate(&secret, &ciphertexts).unwrap().shared_secrets().unwrap(), &secrets);
    }
}

#[test]
fn a_set_too_noisy_to_decrypt_fails_its_selftest() {
    let scheme = AnyScheme(&Set(Rapier::<1>));
    let outcome = Engine::new(Backend::Cpu).unwrap().selftest(scheme);
    assert_eq!(outcome, Err(Error::Selftest { scheme, digests: vec!["decapsulated", "one_key_decapsulated"] }));
}
