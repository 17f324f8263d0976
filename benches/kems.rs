//! Each scheme's operations by each of its methods, with records in device memory. `cargo bench --features cuda`.

use criterion::{BenchmarkId, Criterion, Throughput};
use tensorkem::memory::{Device, Host};
use tensorkem::{AnyScheme, Backend, Decapsulated, Encapsulated, Engine, PublicKeys, Result, SecretKeys};

fn main() -> Result {
    let (engine, mut criterion) =
        (Engine::new(Backend::Auto)?, Criterion::default().sample_size(20).configure_from_args());
    for scheme in AnyScheme::all() {
        let (batch, methods) = match engine.backend() {
            Backend::Cpu => (64, &scheme.methods()[..1]),
            _ => {
                (((1 << 30) / scheme.sizes().ciphertext.max(scheme.sizes().secret_key)).min(1 << 18), scheme.methods())
            }
        };
        for &method in methods {
            operations(&mut criterion, &engine.with_method(method), scheme, batch)?;
        }
    }
    criterion.final_summary();
    Ok(())
}

/// Each operation's outputs are the next one's inputs, so each runs once even if a filter leaves it out.
fn operations(criterion: &mut Criterion, engine: &Engine, scheme: AnyScheme, batch: usize) -> Result {
    let mut group = criterion.benchmark_group(format!("{} {scheme} {}", engine.backend(), engine.method()));
    group.throughput(Throughput::Elements(batch as u64));
    let mut time = |name: &str, call: &mut dyn FnMut() -> Result| {
        call()?;
        group.bench_function(BenchmarkId::new(name, batch), |bencher| bencher.iter(|| call().expect("it ran once")));
        Result::<()>::Ok(())
    };
    let check = |sent: &Encapsulated<_, Device>, received: &Decapsulated<_, Device>| {
        let [sent, received] =
            [sent.shared_secrets()?, received.shared_secrets()?].map(|secrets| engine.copy::<_, _, Host>(secrets));
        assert_eq!(sent?, received?);
        Result::<()>::Ok(())
    };

    let (mut public, mut secret) = (PublicKeys::<_, Device>::empty(scheme), SecretKeys::<_, Device>::empty(scheme));
    let (mut sent, mut received) = (Encapsulated::empty(scheme), Decapsulated::empty(scheme));
    time("keygen", &mut || engine.keygen_into(batch, &mut public, &mut secret))?;
    time("encaps", &mut || engine.encapsulate_into(&public, &mut sent))?;
    time("decaps", &mut || engine.decapsulate_into(&secret, sent.ciphertexts()?, &mut received))?;
    check(&sent, &received)?;

    let key = engine.prepare(engine.copy::<_, _, Host>(&secret.slice(0..1)?)?.get(0)?)?;
    time("encaps, one key", &mut || key.public().encapsulate_into(batch, &mut sent))?;
    time("decaps, one key", &mut || key.decapsulate_into(sent.ciphertexts()?, &mut received))?;
    check(&sent, &received)
}
