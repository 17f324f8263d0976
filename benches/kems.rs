//! Each scheme's operations by each of its methods, with records in device memory. `cargo bench --features cuda`.

mod operations;

use anyhow::Result;
use criterion::{BenchmarkId, Criterion, Throughput};
use tensorkem::memory::Device;
use tensorkem::{AnyScheme, Backend, Engine};

fn main() -> Result<()> {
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
            measure(&mut criterion, &engine.with_method(method), scheme, batch)?;
        }
    }
    criterion.final_summary();
    Ok(())
}

fn measure(criterion: &mut Criterion, engine: &Engine, scheme: AnyScheme, batch: usize) -> Result<()> {
    let mut group = criterion.benchmark_group(format!("{} {scheme} {}", engine.backend(), engine.method()));
    group.throughput(Throughput::Elements(batch as u64));
    operations::time_each::<Device, _>(engine, scheme, batch, |name, call| {
        // A filter may leave it out below.
        call()?;
        group.bench_function(BenchmarkId::new(name, batch), |bencher| bencher.iter(|| call().expect("it ran once")));
        Ok(())
    })
    .map(drop)
}
