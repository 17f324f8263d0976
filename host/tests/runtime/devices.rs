//! How one engine shares its work between devices.

use std::sync::{Arc, Mutex};

use crate::memory::Device;
use crate::tests::engine_on;
use crate::tests::rigged::{Call, Rigged, fault};
use crate::{Batch, Encapsulated, Engine, LightSaber, Result};

/// Three devices, and a function that takes how many records each has run through `kernel` since it was last called.
fn three_devices(working_memory: usize, kernel: &'static str) -> ([Arc<Rigged>; 3], Engine, impl Fn() -> [u32; 3]) {
    let (devices, records) = ([(); 3].map(|()| Rigged::new()), Arc::new(Mutex::new([0; 3])));
    for (index, device) in devices.iter().enumerate() {
        let records = records.clone();
        device.on_call(move |call| {
            if let Call::Launch { kernel: name, count } = call {
                records.lock().unwrap()[index] += if name == kernel { count } else { 0 };
            }
            Ok(())
        });
    }
    let engine = engine_on(devices.iter().map(|device| device.clone() as _).collect(), working_memory);
    (devices, engine, move || std::mem::take(&mut *records.lock().unwrap()))
}

#[test]
fn a_batch_on_the_host_is_split_and_one_on_a_device_is_not() -> Result {
    let (_, engine, records) = three_devices(1 << 24, "KeygenProduct");
    for (count, shares) in [(1, [1, 0, 0]), (2, [1, 1, 0]), (9, [3, 3, 3]), (11, [4, 4, 3])] {
        engine.keygen::<LightSaber>(count)?;
        assert_eq!(records(), shares);
    }
    engine.keygen_into(9, &mut Batch::<_, _, Device>::empty(LightSaber), &mut Batch::<_, _>::empty(LightSaber))?;
    assert_eq!(records(), [9, 0, 0]);
    Ok(())
}

#[test]
fn a_prepared_key_serves_many_chunks_on_every_device() -> Result {
    let (_, engine, records) = three_devices(60_000, "EncryptFixed");
    let key = engine.prepare(engine.keygen::<LightSaber>(1)?.1.get(0)?)?;
    let (ciphertexts, secrets) = key.public().encapsulate(200)?.into_parts()?;
    let shares = records();
    assert!(shares.iter().sum::<u32>() == 200 && shares.iter().all(|&share| share > 55), "{shares:?}");
    assert_eq!(key.decapsulate(&ciphertexts)?.shared_secrets()?, &secrets);
    Ok(())
}

#[test]
fn a_fault_on_one_device_fails_the_whole_call() -> Result {
    let (devices, engine, _) = three_devices(1 << 24, "");
    let (public, mut sent) = (engine.keygen::<LightSaber>(6)?.0, Encapsulated::<_>::empty(LightSaber));
    devices[2].on_call(|call| if call == Call::Synchronize { Err(fault()) } else { Ok(()) });
    assert_eq!((engine.encapsulate_into(&public, &mut sent), sent.len()), (Err(fault().into()), 0));
    devices[2].on_call(|_| Ok(()));
    engine.encapsulate_into(&public, &mut sent)
}
