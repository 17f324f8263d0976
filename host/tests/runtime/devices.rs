//! How one engine shares its work between devices.

use std::sync::{Arc, Mutex};

use crate::memory::{Device, ExternalMemory};
use crate::ring::{Operand, Product, Reduction, Ring};
use crate::runtime::emulator::Emulator;
use crate::tests::engine_on;
use crate::tests::rigged::{Call, Rigged, fault};
use crate::{Batch, Encapsulated, Engine, LightSaber, Method, MlKem768, PublicKeys, Result, Seeds};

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

#[test]
fn a_table_is_filled_from_any_memory_and_changed_on_every_device() -> Result {
    let (_, engine, records) = three_devices(1 << 24, "Decrypt");
    let (public, secret) = engine.keygen::<LightSaber>(6)?;
    let (table, sent) =
        (engine.prepare_table(&engine.copy::<_, _, Device>(&secret.slice(0..3)?)?)?, engine.encapsulate(&public)?);
    // The second round of keys goes to the rows that the first has freed.
    for _ in 0..2 {
        table.replace(&[2, 1, 0], &secret.slice(3..6)?)?;
    }
    records();
    let received = table.decapsulate(&[2, 1, 0], &sent.ciphertexts()?.slice(3..6)?)?;
    assert!(records() == [1, 1, 1] && received.into_shared_secrets()? == sent.shared_secrets()?.slice(3..6)?);
    Ok(())
}

#[test]
#[allow(unsafe_code, reason = "it borrows memory")]
fn borrowed_memory_is_not_touched_before_its_owners_stream_is_done() -> Result {
    let ((device, engine), calls) = (Rigged::with_engine(1 << 24), Arc::new(Mutex::new(Vec::new())));
    let owners = [(); 2].map(|()| engine.copy::<_, _, Device>(&engine.keygen::<LightSaber>(1).unwrap().0).unwrap());
    // SAFETY: the owners outlive the batches, and the emulator never uses a stream's handle.
    let [input, output] =
        [0, 1].map(|owner| unsafe { ExternalMemory::new(owners[owner].device_address().unwrap(), 672, 70 + owner) });
    let (input, mut output) =
        (PublicKeys::borrow_input(&engine, LightSaber, input)?, Batch::borrow_output(&engine, LightSaber, output)?);
    let seen = calls.clone();
    device.on_call(move |call| {
        seen.lock().unwrap().push(call);
        Ok(())
    });
    engine.copy_into(&input, &mut output)?;
    assert_eq!(
        calls.lock().unwrap()[..3],
        [Call::WaitForOwner { stream: 71 }, Call::WaitForOwner { stream: 70 }, Call::Copy]
    );
    Ok(())
}

#[test]
fn an_ml_kem_768_key_takes_7040_bytes_on_a_device_and_its_row_is_reused() -> Result {
    let emulator = Arc::<Emulator>::default();
    let (engine, seeds) = (engine_on(vec![emulator.clone()], 1 << 24), Seeds::random(MlKem768, 3)?);
    let table = engine.prepare_table(&seeds)?;
    let allocations = emulator.allocation_sizes();
    table.remove(&[2, 0, 1])?;
    table.add(&seeds)?.indices()?;
    assert!(allocations.contains(&(3 * 7040)) && emulator.allocation_sizes() == allocations, "{allocations:?}");
    Ok(())
}

#[test]
fn a_prepared_operand_is_packed_once_on_each_device() {
    let (devices, engine, packed) = three_devices(1 << 20, "PackLines");
    let (ring, engine) = (Ring::new(Reduction::Cyclic, 3, 2048).unwrap(), engine.with_method(Method::TensorCrypto));
    let product = Product::new(ring, Operand::small(1), Operand::wide().fixed()).unwrap();
    let prepared = engine.prepare_operand(&product, &[10u16, 20, 30]).unwrap();
    assert!(packed().iter().all(|&octets| octets > 0));

    let launches = Arc::new(Mutex::new(Vec::new()));
    for device in &devices {
        let launches = launches.clone();
        device.on_call(move |call| {
            launches.lock().unwrap().extend(if let Call::Launch { kernel, .. } = call { Some(kernel) } else { None });
            Ok(())
        });
    }
    assert_eq!(prepared.multiply(&[0i8, 1, 0].repeat(3)).unwrap().as_slice(), [30, 10, 20].repeat(3));
    assert_eq!(*launches.lock().unwrap(), ["TensorCryptoFewVectors"; 3]);
}
