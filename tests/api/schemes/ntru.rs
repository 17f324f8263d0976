//! The NTRU KEMs against their specification.

use tensorkem::*;

use crate::open;
use crate::schemes::shared::{degenerate, degenerate_keys, outputs};
use crate::support::random;

fn sets() -> [AnyScheme; 4] {
    [NtruHps2048509.any(), NtruHps2048677.any(), NtruHps4096821.any(), NtruHrss701.any()]
}

#[test]
fn sizes_are_the_specifications() {
    let sizes = sets()
        .map(AnyScheme::sizes)
        .map(|sizes| [sizes.public_key, sizes.secret_key, sizes.ciphertext, sizes.encaps_coins]);
    assert_eq!(
        sizes,
        [[699, 935, 699, 2413], [930, 1234, 930, 3211], [1230, 1590, 1230, 3895], [1138, 1450, 1138, 1400]]
    );
}

on_backends! {
    [cpu, emulator, cuda]

    fn all_ten_digests_match(backend) {
        for scheme in sets() {
            open(backend).selftest(scheme).unwrap();
        }
    }

    /// A secret key does not hold its public key, so preparing it has to work that out.
    fn a_prepared_secret_key_has_its_own_public_key(backend) {
        let engine = open(backend);
        for scheme in sets() {
            let (public, secret) = engine.keygen_for(scheme, 1).unwrap();
            let (key, coins) = (engine.prepare(secret.get(0).unwrap()).unwrap(), random("own", scheme.sizes().encaps_coins));
            let sent = [derandomized::encapsulate(&engine, &public, &coins), derandomized::encapsulate_prepared(key.public(), &coins)];
            let [direct, prepared] = sent.map(|sent| sent.unwrap().into_parts().unwrap());
            assert_eq!(direct, prepared);
        }
    }
}

on_backends! {
    [emulator, cuda]

    fn degenerate_coins_keys_and_ciphertexts_equal_the_cpu(backend) {
        for scheme in sets() {
            let Sizes { public_key, secret_key, ciphertext, keygen_coins, encaps_coins, .. } = scheme.sizes();
            let inputs = [degenerate_keys(public_key), degenerate_keys(secret_key), degenerate(encaps_coins), degenerate(ciphertext)];
            let [actual, expected] = [backend, Backend::Cpu].map(open).map(|engine| {
                let keys = derandomized::keygen(&engine, scheme, &degenerate(keygen_coins)).unwrap();
                (keys, outputs(&engine, scheme, inputs.each_ref().map(Vec::as_slice)).unwrap())
            });
            assert!(actual == expected, "{scheme}");
        }
    }

    /// Under the last key, the first ciphertext is rejected and the second is accepted.
    fn the_papers_methods_give_the_same_bytes(backend) {
        let cpu = open(Backend::Cpu);
        assert_eq!(sets().map(|scheme| scheme.methods().len()), [3, 3, 1, 1]);
        for &scheme in &sets()[..2] {
            let (public, secret) = derandomized::keygen(&cpu, scheme, &random("keys", 2 * scheme.sizes().keygen_coins)).unwrap();
            let coins = random("methods", 2 * scheme.sizes().encaps_coins);
            let sent = derandomized::encapsulate(&cpu, &public, &coins).unwrap();
            let inputs = [public.as_bytes(), secret.as_bytes(), &coins, sent.ciphertexts().unwrap().as_bytes()];
            for method in [Method::Schoolbook, Method::TensorCrypto] {
                let engine = open(backend).with_method(method);
                assert!(outputs(&engine, scheme, inputs).unwrap() == outputs(&cpu, scheme, inputs).unwrap(), "{scheme} by {method}");
                // The emulator would take minutes.
                if backend == Backend::Cuda {
                    engine.selftest(scheme).unwrap();
                }
            }
        }
    }

    /// A block takes several records only in a batch of more than 128, and the last block then has fewer.
    fn records_that_share_a_block_give_the_same_bytes(backend) {
        let (cpu, is_gpu) = (open(Backend::Cpu), backend == Backend::Cuda);
        for (&scheme, count) in sets().iter().zip(if is_gpu { &[1029, 301][..] } else { &[129] }) {
            let (public, secret) = cpu.keygen_for(scheme, *count).unwrap();
            let coins = random("blocks", count * scheme.sizes().encaps_coins);
            let outputs = |engine: &Engine| {
                let prepared = engine.prepare(secret.get(0).unwrap()).unwrap();
                let to_each = derandomized::encapsulate(engine, &public, &coins).unwrap().into_parts().unwrap();
                let to_one = derandomized::encapsulate_prepared(prepared.public(), &coins).unwrap().into_parts().unwrap();
                let under_one = prepared.decapsulate(&to_one.0).unwrap().into_shared_secrets().unwrap();
                let under_each = is_gpu.then(|| engine.decapsulate(&secret, &to_each.0).unwrap().into_shared_secrets().unwrap());
                (to_each, to_one, under_one, under_each)
            };
            let expected = outputs(&cpu);
            for method in [Method::Schoolbook, Method::TensorCrypto] {
                assert!(outputs(&open(backend).with_method(method)) == expected, "{scheme} by {method}");
            }
        }
    }
}
