//! Single requests.

use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use futures::executor::block_on;
use tensorkem::batcher::Routing;
use tensorkem::*;

use crate::{assert_says, causes, open};

/// Requests of several records, of sizes that share a batch, that wait for the next, and that exceed one.
fn check_several_at_once(engine: &Engine, batcher: &Batcher<MlKem512>) -> Result {
    let requests = [0, 1, 3, 2, 4, 7].map(|count| (count, batcher.keygen_many(count)));
    for (count, request) in requests {
        let (mut public, secret) = request.wait()?;
        let (indices, tables) =
            (Vec::from_iter(0..count as u64), (engine.prepare_table(&public)?, engine.prepare_table(&secret)?));
        let [each, indexed] =
            [batcher.encapsulate_many(&public), batcher.encapsulate_many_indexed(&tables.0, &indices)];
        let ((first, first_sent), (second, second_sent)) = (each.wait()?.into_parts()?, indexed.wait()?.into_parts()?);
        let [each, indexed] =
            [batcher.decapsulate_many(&secret, &second), batcher.decapsulate_many_indexed(&tables.1, &indices, &first)];
        assert!(
            first.len() == count
                && each.wait()?.into_shared_secrets()? == second_sent
                && indexed.wait()?.into_shared_secrets()? == first_sent
        );

        if count > 1 {
            public.as_bytes_mut()[800..1600].fill(0);
            let [_, sent] = [batcher.encapsulate_many(&public.slice(0..1)?), batcher.encapsulate_many(&public)]
                .map(|request| request.wait());
            assert_eq!(causes(sent?.invalid_keys()), [(1, KeyDefect::AllZeros)]);
        }
    }
    Ok(())
}

/// One batch names two tables, a prepared key, and a key that has been removed.
fn check_mixed_keys(engine: &Engine) -> Result {
    let batcher = Batcher::builder(engine, Saber).max_batch(4).max_wait(Duration::MAX).trickle(0).build()?;
    let (public, secret) = engine.keygen::<Saber>(4)?;
    let (sent, prepared) = (engine.encapsulate(&public)?, engine.prepare(secret.get(3)?)?);
    let (tables, ciphertext) =
        ([engine.prepare_table(&secret.slice(0..2)?)?, engine.prepare_table(&secret.slice(2..3)?)?], |index| {
            sent.get(index).unwrap().0
        });
    tables[0].remove(&[0])?;
    let requests = [
        batcher.decapsulate_indexed(&tables[0], 0, ciphertext(0)),
        batcher.decapsulate_indexed(&tables[0], 1, ciphertext(1)),
        batcher.decapsulate_indexed(&tables[1], 0, ciphertext(2)),
        batcher.decapsulate_prepared(&prepared, ciphertext(3)),
    ];
    let [removed, others @ ..] = requests.map(|request| request.wait());
    assert_says(removed, &["no such key"]);
    for (index, received) in (1..).zip(others) {
        assert_eq!(received?.as_record(), sent.get(index)?.1);
    }
    assert_eq!(batcher.counters().batch_sizes.count(), 1);
    Ok(())
}

on_backends! {
    [cpu, emulator, cuda]

    fn every_operation_works_blocking_and_on_any_executor(backend) {
        let (engine, other_engine) = (open(backend), open(Backend::Cpu));
        let batcher = Batcher::builder(&engine, MlKem512).trickle(0).build().unwrap();
        let (public, secret) = batcher.keygen().wait().unwrap();
        let (ciphertext, sent) = block_on(batcher.encapsulate(&public)).unwrap();
        let tokio = tokio::runtime::Runtime::new().unwrap();
        assert_eq!(tokio.block_on(tokio.spawn(batcher.decapsulate(&secret, &ciphertext))).unwrap().unwrap(), sent);
        for key in [&engine, &other_engine].map(|engine| engine.prepare(secret.as_record()).unwrap()) {
            assert_eq!(batcher.decapsulate_prepared(&key, &ciphertext).wait().unwrap(), sent);
            let (ciphertext, sent) = batcher.encapsulate_prepared(key.public()).wait().unwrap();
            assert_eq!(batcher.decapsulate(&secret, &ciphertext).wait().unwrap(), sent);
        }
        assert_eq!(batcher.counters().gpu_share(), if backend == Backend::Cpu { 0.0 } else { 1.0 });
        assert_eq!(format!("{secret:?}"), "Record(ml-kem-512 secret key, redacted)");
    }

    fn a_request_may_have_several_records(backend) {
        let engine = open(backend);
        for trickle in [0, 100] {
            check_several_at_once(&engine, &Batcher::builder(&engine, MlKem512).max_batch(5).trickle(trickle).build().unwrap()).unwrap();
        }
    }

    fn one_batch_serves_any_mix_of_tables_and_prepared_keys(backend) {
        check_mixed_keys(&open(backend)).unwrap();
    }

    fn a_batch_leaves_when_it_is_full_or_due(backend) {
        let (engine, max_wait) = (open(backend), Duration::from_millis(50));
        let builder = Batcher::builder(&engine, LightSaber).max_batch(5).trickle(0);
        let batcher = builder.clone().max_wait(Duration::MAX).build().unwrap();
        assert!([(); 10].map(|()| batcher.keygen()).into_iter().all(|request| request.wait().is_ok()));
        let sizes = batcher.counters().batch_sizes;
        assert_eq!((Vec::from_iter(sizes.buckets()), sizes.mean(), sizes.quantile(0.99)), (vec![(4..=7, 2)], 5.0, 7));

        let (batcher, start) = (builder.max_wait(max_wait).build().unwrap(), Instant::now());
        batcher.keygen().wait().unwrap();
        assert!(start.elapsed() >= max_wait / 2 && batcher.counters().wait_microseconds.sum() >= 25_000);
    }

    /// As when an executor frees a task that owns the batcher.
    fn a_wake_up_may_drop_the_last_batcher(backend) {
        struct Owner(Mutex<Option<Batcher<LightSaber>>>, std::sync::mpsc::Sender<()>);
        impl Wake for Owner {
            fn wake(self: Arc<Self>) {
                drop(self.0.lock().unwrap().take());
                let _ = self.1.send(());
            }
        }
        let builder = Batcher::builder(&open(backend), LightSaber).max_batch(2).max_wait(Duration::MAX).trickle(0);
        let (batcher, (dropped, has_dropped)) = (builder.in_flight(1).build().unwrap(), std::sync::mpsc::channel());
        let mut first = batcher.keygen();
        let owner = Arc::new(Owner(Mutex::new(Some(batcher)), dropped));
        let waker = owner.clone().into();
        assert!(Pin::new(&mut first).poll(&mut Context::from_waker(&waker)).is_pending());
        let others = owner.0.lock().unwrap().as_ref().map(|batcher| [batcher.keygen(), batcher.keygen()]).unwrap();
        has_dropped.recv().unwrap();
        assert!(others.into_iter().chain([first]).all(|request| request.wait().is_ok()));
    }

    fn dropping_the_batcher_answers_what_it_holds(backend) {
        let batcher = Batcher::builder(&open(backend), LightSaber).max_wait(Duration::MAX).trickle(0).build().unwrap();
        let request = batcher.keygen();
        drop(batcher);
        request.wait().unwrap();
    }
}

on_backends! {
    [emulator, cuda]

    /// Even just after a load, when a future would not.
    fn a_thread_that_blocks_serves_itself(backend) {
        let builder = Batcher::builder(&open(backend), MlKem512).max_batch(3).max_wait(Duration::MAX);
        let batcher = builder.trickle(2).build().unwrap();
        assert!([(); 3].map(|()| batcher.keygen()).into_iter().all(|request| request.wait().is_ok()));
        (0..5).for_each(|_| drop(batcher.keygen().wait().unwrap()));
        assert_eq!((batcher.counters().on_gpu, batcher.counters().on_cpu), (3, 5));
    }

    fn a_trickle_goes_to_the_cpu_and_a_crowd_to_the_gpu(backend) {
        let builder = Batcher::builder(&open(backend), MlKem512).max_batch(8).max_wait(Duration::MAX).trickle(2);
        let batcher = builder.clone().build().unwrap();
        let (public, _) = batcher.keygen().wait().unwrap();
        assert!([(); 8].map(|()| batcher.encapsulate(&public)).into_iter().all(|request| request.wait().is_ok()));
        let counters = batcher.counters();
        assert_eq!((counters.on_cpu, counters.on_gpu), (1, 8));

        let batcher = builder.max_wait(Duration::ZERO).routing(Routing::GpuOnly).build().unwrap();
        batcher.keygen().wait().unwrap();
        assert_eq!((batcher.trickle(), batcher.counters().on_gpu), (0, 1));
    }
}

#[test]
fn a_trickle_that_nobody_awaits_holds_nobody_up() {
    let batcher = Batcher::builder(&open(Backend::Cpu), MlKem512).queue(1).trickle(5).build().unwrap();
    let ignored = batcher.keygen();
    batcher.keygen().wait().unwrap();
    ignored.wait().unwrap();

    drop(batcher.keygen());
    let start = Instant::now();
    while batcher.counters().cancelled + batcher.counters().on_cpu < 3 {
        assert!(start.elapsed().as_secs() < 120, "the dropped request is still in the queue");
        thread::yield_now();
    }
}

#[test]
fn futures_that_keep_coming_alone_seldom_yield() {
    /// A yield is a wake-up from the thread that polls.
    struct Yields(ThreadId, AtomicUsize);
    impl Wake for Yields {
        fn wake(self: Arc<Self>) {
            self.1.fetch_add((thread::current().id() == self.0).into(), Relaxed);
        }
    }
    let batcher = Batcher::new(&open(Backend::Cpu), MlKem512).unwrap();
    let yields_of = |requests| {
        let yields = Arc::new(Yields(thread::current().id(), AtomicUsize::new(0)));
        for _ in 0..requests {
            let mut request = batcher.keygen();
            match Pin::new(&mut request).poll(&mut Context::from_waker(&yields.clone().into())) {
                Poll::Ready(answer) => drop(answer.unwrap()),
                Poll::Pending => drop(block_on(request).unwrap()),
            }
        }
        yields.1.load(Relaxed)
    };
    assert_eq!([16, 64].map(yields_of), [16, 4]);
}

#[test]
fn the_trickle_is_measured() {
    let trickle = |backend| Batcher::new(&open(backend), MlKem512).unwrap().trickle();
    assert!(trickle(Backend::Cpu) == 1 && trickle(Backend::Emulator) > 1);
}

#[test]
fn every_scheme_is_served() {
    let engine = open(Backend::Cpu);
    for scheme in AnyScheme::all() {
        let batcher = Batcher::builder(&engine, scheme).trickle(1).build().unwrap();
        let (public, secret) = batcher.keygen().wait().unwrap();
        let (ciphertext, sent) = batcher.encapsulate(&public).wait().unwrap();
        assert_eq!(batcher.decapsulate(&secret, &ciphertext).wait().unwrap(), sent, "{scheme}");
    }
}

#[test]
fn bad_settings_and_mixed_schemes_are_named() {
    let engine = open(Backend::Cpu);
    let builder = Batcher::builder(&engine, Saber.any());
    let refusal = |builder: batcher::BatcherBuilder<_>| builder.build().unwrap_err().to_string();
    assert!(refusal(builder.clone().max_batch(0)).starts_with("max_batch is 0"));
    assert!(refusal(builder.clone().in_flight(0)).starts_with("in_flight is 0"));
    assert!(refusal(builder.clone().queue(usize::MAX)).starts_with("queue is"));
    assert!(refusal(builder.clone().routing(Routing::GpuOnly)).contains("built for the CPU"));

    let (batcher, (public, _)) = (builder.build().unwrap(), engine.keygen_for(Sable.any(), 1).unwrap());
    let prepared = engine.prepare_public(public.get(0).unwrap()).unwrap();
    for request in [batcher.encapsulate(public.get(0).unwrap()), batcher.encapsulate_prepared(&prepared)] {
        assert_eq!(request.wait(), Err(Error::SchemeMismatch(Saber.any(), Sable.any())));
    }
    let (public, secret) = engine.keygen_for(Saber.any(), 2).unwrap();
    let (ciphertexts, foreign) =
        (Ciphertexts::<_>::empty(Saber.any()), open(Backend::Cpu).prepare_table(&public).unwrap());
    assert_eq!(batcher.encapsulate_indexed(&foreign, 0).wait(), Err(Error::ForeignTable));
    assert_says(batcher.decapsulate_many(&secret, &ciphertexts).wait(), &["2 keys for 0 records"]);
    assert_says(
        batcher.decapsulate_many_indexed(&engine.prepare_table(&secret).unwrap(), &[0], &ciphertexts).wait(),
        &["1 indices for 0"],
    );
    assert_says(batcher.keygen_many(usize::MAX).wait(), &["up to 20360 records"]);
}

/// The subscriber is global, since workers have threads of their own. No other test sets one.
#[test]
fn each_batch_has_a_span() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(log.reopen().unwrap());
    let subscriber = subscriber.with_span_events(tracing_subscriber::fmt::format::FmtSpan::NEW).finish();
    tracing::subscriber::set_global_default(subscriber).unwrap();

    let builder = Batcher::builder(&open(Backend::Emulator), LightSable).max_batch(3).max_wait(Duration::MAX);
    let batcher = builder.trickle(0).build().unwrap();
    assert!([(); 3].map(|()| batcher.keygen()).into_iter().all(|request| request.wait().is_ok()));
    let log = String::from_utf8_lossy(&std::fs::read(&log).unwrap()).into_owned();
    assert!(log.contains(r#"batch{scheme="lightsable" operation="keygen" requests=3 on="gpu"}"#), "{log}");
}

#[test]
fn a_request_outlives_a_wait_that_times_out() -> Result {
    let builder = Batcher::builder(&open(Backend::Cpu), MlKem512).trickle(0).max_batch(2).max_wait(Duration::MAX);
    let batcher = builder.build()?;
    let first = batcher.keygen().wait_timeout(Duration::from_millis(1)).expect_err("its batch is not full");
    let second = batcher.keygen().wait()?;
    assert_ne!(first.wait_timeout(Duration::MAX).expect("its batch has run")?, second);
    Ok(())
}
