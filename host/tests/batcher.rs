//! The batcher on a device that stalls or fails.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use futures::FutureExt;

use super::rigged::{self, Call, Rigged, fault};
use crate::batcher::{BatcherBuilder, Routing, WhenFull};
use crate::{Batcher, Engine, Error, LightSaber, Method, Result};

/// For what would otherwise never end.
const PATIENCE: Duration = Duration::from_secs(120);

/// Batches leave only when they have `size` requests, and none is a trickle.
fn by_size(engine: &Engine, size: usize) -> BatcherBuilder<LightSaber> {
    Batcher::builder(engine, LightSaber).max_batch(size).max_wait(Duration::MAX).trickle(0)
}

fn stall(device: &Rigged) -> (Receiver<()>, Sender<()>) {
    device.stall(|call| matches!(call, Call::Launch { kernel: "KeygenProduct", .. }))
}

fn fail_key_generation(device: &Rigged, how: fn() -> rigged::Result) {
    device
        .on_call(move |call| if matches!(call, Call::Launch { kernel: "KeygenProduct", .. }) { how() } else { Ok(()) });
}

#[test]
fn several_batches_are_in_flight() -> Result {
    let (device, engine) = Rigged::with_engine(1 << 24);
    let batcher = by_size(&engine, 1).in_flight(3).build()?;
    let (begun, hold) = stall(&device);
    let requests = [(); 3].map(|()| batcher.keygen());
    (0..3).for_each(|_| begun.recv_timeout(PATIENCE).unwrap());
    drop(hold);
    requests.into_iter().try_for_each(|request| request.wait().map(drop))
}

#[test]
fn a_full_queue_is_busy_or_waited_for() -> Result {
    let (device, engine) = Rigged::with_engine(1 << 24);
    let batcher = by_size(&engine, 1).in_flight(1).queue(2).build()?;
    let (begun, hold) = stall(&device);
    let running = batcher.keygen();
    begun.recv().unwrap();
    let (queued, dropped) = (batcher.keygen(), batcher.keygen());
    assert_eq!(batcher.when_full(WhenFull::Busy).keygen().wait(), Err(Error::Busy { queue: 2 }));
    let mut outside = [(); 3].map(|()| batcher.keygen());
    assert!(outside.iter_mut().all(|request| request.now_or_never().is_none()));

    let [first, left, last] = outside;
    drop((dropped, left, hold));
    // Once the last has its answer, so have all before it, though nobody has polled them.
    last.wait()?;
    assert!([running, queued, first].into_iter().all(|request| matches!(request.now_or_never(), Some(Ok(_)))));
    let counters = batcher.counters();
    assert_eq!((counters.on_gpu, counters.cancelled, counters.busy), (4, 1, 1));
    Ok(())
}

#[test]
fn shutting_down_answers_the_queue_and_fails_the_rest() -> Result {
    let (device, engine) = Rigged::with_engine(1 << 24);
    let batcher = by_size(&engine, 1).in_flight(1).queue(1).build()?;
    let (begun, hold) = stall(&device);
    let running = batcher.keygen();
    begun.recv().unwrap();
    let (queued, outside) = (batcher.keygen(), batcher.keygen());
    std::thread::scope(|scope| {
        scope.spawn(|| batcher.shutdown());
        assert_eq!(outside.wait(), Err(Error::ShutDown));
        drop(hold);
    });
    assert!([running, queued].into_iter().all(|request| matches!(request.now_or_never(), Some(Ok(_)))));
    assert_eq!(batcher.keygen().wait(), Err(Error::ShutDown));
    Ok(())
}

#[test]
fn a_waker_may_shut_down_while_another_thread_does() -> Result {
    struct Closer(Batcher<LightSaber>);
    impl Wake for Closer {
        fn wake(self: Arc<Self>) {
            self.0.shutdown();
        }
    }
    let (device, engine) = Rigged::with_engine(1 << 24);
    let batcher = by_size(&engine, 1).in_flight(1).queue(1).build()?;
    let (begun, hold) = stall(&device);
    let (mut running, waker) = (batcher.keygen(), Waker::from(Arc::new(Closer(batcher.clone()))));
    assert!(running.poll_unpin(&mut Context::from_waker(&waker)).is_pending());
    begun.recv().unwrap();
    let ((_queued, outside), (end, ended)) = ((batcher.keygen(), batcher.keygen()), channel());
    std::thread::spawn(move || {
        batcher.shutdown();
        end.send(())
    });
    assert_eq!(outside.wait(), Err(Error::ShutDown));
    drop(hold);
    ended.recv_timeout(PATIENCE).unwrap();
    running.wait().map(drop)
}

#[test]
fn a_key_prepared_for_a_method_that_its_scheme_lacks_is_still_served() -> Result {
    let engine = Rigged::with_engine(1 << 24).1;
    let key = engine.with_method(Method::Tmvp3).prepare_public(engine.keygen::<LightSaber>(1)?.0.get(0)?)?;
    by_size(&engine, 1).build()?.encapsulate_prepared(&key).wait().map(drop)
}

#[test]
fn a_failed_batch_fails_only_its_own_requests() -> Result {
    let (device, engine) = Rigged::with_engine(1 << 24);
    let (batcher, public) = (by_size(&engine, 2).in_flight(1).build()?, engine.keygen::<LightSaber>(1)?.0);
    let failures: [(fn() -> rigged::Result, _); 2] = [
        (|| Err(fault()), fault().into()),
        (|| panic!("an injected panic"), Error::device("the batch panicked".to_owned())),
    ];
    for (how, error) in failures {
        fail_key_generation(&device, how);
        let (keygen, encaps) = (batcher.keygen(), batcher.encapsulate(public.get(0)?));
        assert_eq!(keygen.wait(), Err(error));
        encaps.wait()?;
    }
    device.on_call(|_| Ok(()));
    [batcher.keygen(), batcher.keygen()].into_iter().try_for_each(|request| request.wait().map(drop))?;
    let counters = batcher.counters();
    assert_eq!((counters.on_gpu, counters.on_cpu, counters.failed, counters.gpu_failures), (4, 0, 2, 2));
    Ok(())
}

#[test]
fn the_cpu_takes_over_while_the_gpu_fails() -> Result {
    let (device, engine) = Rigged::with_engine(1 << 24);
    let batcher = by_size(&engine, 1).routing(Routing::Failover).build()?;
    let key = engine.prepare(engine.keygen::<LightSaber>(1)?.1.get(0)?)?;
    device.on_call(|_| Err(fault()));
    batcher.keygen().wait()?;
    let (ciphertext, sent) = batcher.encapsulate_prepared(key.public()).wait()?;
    assert_eq!(batcher.decapsulate_prepared(&key, &ciphertext).wait()?, sent);
    device.on_call(|_| Ok(()));
    assert_eq!(batcher.decapsulate_prepared(&key, &ciphertext).wait()?, sent);
    let counters = batcher.counters();
    assert_eq!((counters.on_gpu, counters.on_cpu, counters.failed, counters.gpu_failures), (1, 3, 0, 3));
    Ok(())
}

#[test]
fn prepared_keys_stay_on_the_device_and_one_alone_takes_the_one_key_kernel() -> Result {
    let (device, engine) = Rigged::with_engine(1 << 24);
    let (batcher, public) = (by_size(&engine, 2).build()?, engine.keygen::<LightSaber>(2)?.0);
    let keys = [engine.prepare_public(public.get(0)?)?, engine.prepare_public(public.get(1)?)?];
    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = calls.clone();
    device.on_call(move |call| {
        seen.lock().unwrap().push(call);
        Ok(())
    });
    for (pair, kernel) in [([0, 0], "EncryptFixed"), ([0, 1], "EncryptEach")] {
        let requests = pair.map(|key| batcher.encapsulate_prepared(&keys[key]));
        requests.into_iter().try_for_each(|request| request.wait().map(drop))?;
        let calls = std::mem::take(&mut *calls.lock().unwrap());
        assert!(calls.contains(&Call::Launch { kernel, count: 2 }));
        assert!(
            !calls.iter().any(|call| matches!(call, Call::Launch { kernel: "ExpandMatrix", .. })),
            "a key was sent again"
        );
    }
    Ok(())
}

#[test]
fn no_request_waits_for_an_allocation() -> Result {
    let devices = [Rigged::new(), Rigged::new()];
    let engine = super::engine_on(vec![devices[0].clone(), devices[1].clone()], 1 << 24);
    let batcher = by_size(&engine, 4).build()?;
    devices.iter().for_each(|device| {
        device.on_call(|call| if matches!(call, Call::Allocate { .. }) { Err(fault()) } else { Ok(()) })
    });
    [(); 24].map(|()| batcher.keygen()).into_iter().try_for_each(|request| request.wait().map(drop))
}
