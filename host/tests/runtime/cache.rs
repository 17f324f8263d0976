//! The host memory that an engine keeps from dropped results.

use crate::memory::Host;
use crate::runtime::{self, Place, Source};
use crate::tests::rigged::{Call, Rigged};
use crate::tests::support::random;
use crate::tests::{CACHED_MEMORY, engine_on};
use crate::{Backend, Batch, Engine, MlKem512, Result, SecretKeys};

const KEY_BYTES: usize = 1632;

/// A result with about so many bytes of secrets.
fn result(engine: &Engine, bytes: usize) -> SecretKeys<MlKem512> {
    engine.copy(&Batch::from_slice(MlKem512, &random("cached", bytes / KEY_BYTES * KEY_BYTES)).unwrap()).unwrap()
}

fn is_pinned(batch: &SecretKeys<MlKem512>) -> bool {
    matches!(batch.source(), Source::Pinned(_))
}

on_backends! {
    [emulator, cuda]

    fn memory_is_pinned_when_it_is_reused_and_holds_no_secret_meanwhile(backend) {
        let device = Rigged::audited(backend);
        let (engine, is_clean) = (device.engine(1 << 20), || device.remains().concat().iter().all(|&byte| byte == 0));
        let first = result(&engine, 100_000);
        let (address, was_pinned) = (first.as_bytes().as_ptr(), is_pinned(&first));
        drop(first);
        let second = result(&engine, 99_000);
        assert_eq!((second.as_bytes().as_ptr(), was_pinned, is_pinned(&second), is_clean()), (address, false, true, false));
        drop(second);
        assert!(is_clean() && device.live_allocations() == 1);

        let outliving = result(&engine, 100_000);
        drop(engine);
        assert_eq!(outliving.as_bytes(), random("cached", outliving.as_bytes().len()));
        drop(outliving);
        assert!(is_clean() && device.live_allocations() == 0);
    }

    fn releasing_frees_all_that_no_result_holds(backend) {
        let device = Rigged::audited(backend);
        let engine = device.engine(1 << 20);
        drop([(); 2].map(|()| result(&engine, 100_000)));
        let [kept, dropped] = [(); 2].map(|()| result(&engine, 100_000));
        drop((dropped, engine.keygen::<MlKem512>(1).unwrap()));
        assert_eq!(device.live_allocations(), 4);

        engine.release_memory().unwrap();
        assert!(device.live_allocations() == 1 && is_pinned(&kept));
        assert_eq!(kept.as_bytes(), random("cached", kept.as_bytes().len()));
        drop(kept);
        engine.release_memory().unwrap();
        assert_eq!((device.live_allocations(), engine.cache().held_bytes()), (0, 0));
        engine.keygen::<MlKem512>(1).unwrap();
    }
}

#[test]
fn idle_and_pinned_memory_together_stay_within_the_limit() {
    let device = Rigged::audited(Backend::Emulator);
    let (engine, mut held) = (device.engine(1 << 20), Vec::new());
    for (turn, &choice) in random("turns", 300).iter().enumerate() {
        if choice % 2 == 0 || held.is_empty() {
            held.push(result(&engine, [70_000, 150_000, 400_000, 2 * CACHED_MEMORY][usize::from(choice) / 2 % 4]));
        } else {
            held.swap_remove(turn % held.len());
        }
        // The first reading also has what was freed in this turn.
        device.remains();
        let pinned: usize = device.remains().iter().map(Vec::len).sum();
        assert!(pinned <= engine.cache().held_bytes() && engine.cache().held_bytes() <= CACHED_MEMORY);
    }
    assert!(engine.cache().held_bytes() > CACHED_MEMORY / 2 && device.live_allocations() > 0);
}

#[test]
fn a_limit_of_zero_keeps_nothing_and_zeroed_batches_never_come_from_the_cache() -> Result {
    let engine = Engine::builder(Backend::Cpu).cached_memory(0).build()?;
    drop(result(&engine, 100_000));
    assert_eq!(engine.cache().held_bytes(), 0);

    let engine = Engine::new(Backend::Cpu)?;
    drop(engine.keygen::<MlKem512>(100)?);
    assert!(engine.cache().held_bytes() > 0);
    assert!(engine.zeroed::<_, crate::kind::PublicKey, Host>(MlKem512, 100)?.as_bytes().iter().all(|&byte| byte == 0));
    Ok(())
}

#[test]
fn memory_that_cannot_be_pinned_serves_as_it_is() {
    let device = Rigged::new();
    let engine = engine_on(vec![device.clone()], 1 << 20);
    device.on_call(|call| match call {
        Call::Allocate { bytes } => Err(runtime::Error::OutOfMemory { memory: Place::Pinned, bytes }),
        _ => Ok(()),
    });
    drop(result(&engine, 100_000));
    let reused = result(&engine, 100_000);
    assert_eq!((is_pinned(&reused), engine.cache().held_bytes()), (false, 0));
}
