//! Decapsulation straight from seeds.

use tensorkem::*;

use crate::{assert_says, causes, open, schemes_for};

on_backends! {
    [cpu, emulator, cuda]

    fn a_seed_decapsulates_as_its_key_does_and_one_of_zeros_spoils_only_its_record(backend) {
        let (engine, cpu) = (open(backend), open(Backend::Cpu));
        for scheme in schemes_for(backend) {
            let mut seeds = Seeds::random(scheme, 3).unwrap();
            let (public, secret) = cpu.keygen_from_seeds(&seeds).unwrap();
            let mut ciphertexts = cpu.encapsulate(&public).unwrap().into_parts().unwrap().0;
            ciphertexts.as_bytes_mut()[0] ^= 1;
            let (expected, seed_bytes) = (cpu.decapsulate(&secret, &ciphertexts).unwrap(), scheme.sizes().keygen_coins);
            seeds.as_bytes_mut()[seed_bytes..2 * seed_bytes].fill(0);
            for &method in if backend == Backend::Cuda { scheme.methods() } else { &[Method::Auto] } {
                let received = engine.with_method(method).decapsulate_from_seeds(&seeds, &ciphertexts).unwrap();
                assert_eq!(causes(received.invalid_keys()), [(1, KeyDefect::AllZeros)], "{scheme}");
                assert_eq!([received.get(0), received.get(2)], [expected.get(0), expected.get(2)], "{scheme} by {method}");
            }
        }
    }
}

#[test]
fn text_and_a_wrong_count_are_refused() -> Result {
    let (engine, mut seeds) = (open(Backend::Cpu), Seeds::random(MlKem768, 2)?);
    let ciphertexts = Ciphertexts::from_bytes(MlKem768, vec![1; 2 * 1088])?;
    assert_says(engine.decapsulate_from_seeds(&seeds.slice(0..1)?, &ciphertexts), &["1 keys for 2 records"]);
    seeds.as_bytes_mut().fill(b'a');
    assert_says(engine.decapsulate_from_seeds(&seeds, &ciphertexts), &["text, not raw seeds"]);
    assert_says(engine.prepare_table(&seeds), &["text, not raw seeds"]);
    Ok(())
}
