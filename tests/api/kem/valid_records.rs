//! The good results of a batch that has bad keys.

use tensorkem::memory::{Device, Host, OwnedMemory, Pinned};
use tensorkem::*;

use crate::open;

fn check<M: OwnedMemory, N: OwnedMemory>(engine: &Engine, scheme: AnyScheme, invalid: &[usize]) -> Result {
    let (mut public, secret) = open(Backend::Cpu).keygen_for(scheme, 6)?;
    let bytes = scheme.sizes().public_key;
    invalid.iter().for_each(|&index| public.as_bytes_mut()[index * bytes..][..bytes].fill(0));
    let mut sent = Encapsulated::<_, M>::empty(scheme);
    engine.encapsulate_into(&public, &mut sent)?;

    let indices = Vec::from_iter(sent.valid_indices().map(|index| index as u64));
    assert!(indices.iter().map(|&index| index as usize).eq((0..6).filter(|index| !invalid.contains(index))));
    let valid = sent.copy_valid::<N>(engine)?.copy_with::<Host>(engine)?;
    let expected = open(Backend::Cpu).decapsulate(&super::tables::pick(&secret, &indices), valid.ciphertexts()?)?;
    assert_eq!(expected.shared_secrets()?, valid.shared_secrets()?);
    Ok(())
}

on_backends! {
    [cpu, emulator, cuda]

    /// NTRU's records are of odd lengths.
    fn valid_records_are_copied_between_any_two_memories(backend) {
        let engine = Engine::builder(backend).devices([0, 0]).build().unwrap();
        for check in [check::<Host, Host>, check::<Pinned, Device>, check::<Device, Host>, check::<Device, Device>] {
            check(&engine, NtruHps2048509.any(), &[0, 2, 3]).unwrap();
            [&[][..], &[1, 5], &[0, 1, 2, 3, 4, 5]].into_iter().for_each(|invalid| check(&engine, MlKem512.any(), invalid).unwrap());
        }
    }
}

#[test]
fn a_batch_on_another_engines_device_is_refused() -> Result {
    let (engine, mut sent) = (open(Backend::Emulator), Encapsulated::<_, Device>::empty(MlKem512));
    engine.encapsulate_into(&engine.keygen(1)?.0, &mut sent)?;
    for other in [Backend::Cpu, Backend::Emulator] {
        assert_eq!(sent.copy_valid::<Host>(&open(other)).unwrap_err(), Error::ForeignBatch);
    }
    Ok(())
}
