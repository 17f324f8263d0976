//! Choosing back ends and schemes, and sharing an engine.

use tensorkem::*;

use crate::open;

#[test]
fn auto_says_what_it_took_and_cuda_never_falls_back() {
    let auto = open(Backend::Auto);
    match Engine::new(Backend::Cuda) {
        Ok(cuda) => {
            assert_eq!((cuda.backend(), auto.backend(), auto.fallback_reason()), (Backend::Cuda, Backend::Cuda, None))
        }
        Err(Error::Unavailable { reason, .. }) => {
            assert_eq!((auto.backend(), auto.fallback_reason()), (Backend::Cpu, Some(&*reason)))
        }
        Err(error) => panic!("{error}"),
    }
    assert!(matches!(Engine::builder(Backend::Cuda).device(usize::MAX).build(), Err(Error::Unavailable { .. })));
    assert!(matches!(Engine::builder(Backend::Emulator).devices([]).build(), Err(Error::Unavailable { .. })));
}

#[test]
fn names_parse_loosely_and_near_misses_get_suggestions() {
    for name in ["firesaber", "FireSaber", "fire-saber", "FIRE_SABER"] {
        assert_eq!(name.parse(), Ok(FireSaber.any()));
    }
    let Err(Error::UnknownScheme { suggestions, .. }) = "litesaber".parse::<AnyScheme>() else { panic!("accepted") };
    assert!(suggestions[..2].contains(&LightSaber.any()));
    assert_eq!("CPU".parse(), Ok(Backend::Cpu));
    assert!("gpu".parse::<Backend>().is_err());
}

on_backends! {
    [cpu, emulator, cuda]

    /// On a GPU, the one card is named three times.
    fn several_devices_give_the_same_bytes(backend) {
        let (engine, cpu) = (Engine::builder(backend).devices([0; 3]).build().unwrap(), open(Backend::Cpu));
        for count in [1, 2, 7, if backend == Backend::Cuda { 100_003 } else { 10 }] {
            let coins = crate::support::random("devices", count * 64);
            let (mut public, secret) = derandomized::keygen(&engine, MlKem512, &coins).unwrap();
            assert_eq!(derandomized::keygen(&cpu, MlKem512, &coins).unwrap().1, secret);

            let (key, coins) = (engine.prepare(secret.get(0).unwrap()).unwrap(), &coins[..count * 32]);
            let sent = derandomized::encapsulate_prepared(key.public(), coins).unwrap().into_parts().unwrap();
            let on_cpu = derandomized::encapsulate_prepared(&cpu.prepare_public(public.get(0).unwrap()).unwrap(), coins);
            assert_eq!(sent, on_cpu.unwrap().into_parts().unwrap());
            assert_eq!(key.decapsulate(&sent.0).unwrap().shared_secrets().unwrap(), &sent.1);
            let resident: Ciphertexts<_, memory::Device> = engine.copy(&sent.0).unwrap();
            assert_eq!(key.decapsulate(&resident).unwrap().shared_secrets().unwrap(), &sent.1);

            public.as_bytes_mut()[(count - 1) * 800..][..2].fill(0xff);
            let refused = engine.encapsulate(&public).unwrap();
            assert_eq!(refused.invalid_keys().iter().map(|key| key.index).collect::<Vec<_>>(), [count - 1]);
        }
    }

    /// More threads than the engine has streams, all sharing one prepared key.
    fn many_threads_share_an_engine(backend) {
        let engine = Engine::builder(backend).working_memory(200_000).build().unwrap();
        let key = engine.prepare(engine.keygen::<LightSaber>(1).unwrap().1.get(0).unwrap()).unwrap();
        std::thread::scope(|scope| {
            for count in (1..=9).map(|thread| 7 * thread) {
                let key = &key;
                scope.spawn(move || {
                    let (ciphertexts, secrets) = key.public().encapsulate(count).unwrap().into_parts().unwrap();
                    assert_eq!(key.decapsulate(&ciphertexts).unwrap().shared_secrets().unwrap(), &secrets);
                });
            }
        });
    }
}
