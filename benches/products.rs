//! Every method that suits, on the schemes' rings, with operands in device memory. `cargo bench --features cuda`.

use criterion::{BenchmarkId, Criterion, Throughput};
use rand::random_range;
use tensorkem::memory::{Device, Host};
use tensorkem::ring::{Coefficients, Operand, Product, Reduction, Ring};
use tensorkem::{Backend, Engine, Method, Result};

const RINGS: [(Reduction, usize, u32); 4] = [
    (Reduction::Negacyclic, 256, 8192),
    (Reduction::Cyclic, 509, 2048),
    (Reduction::Trinomial, 768, 1024),
    (Reduction::Cyclic, 1171, 2048),
];

fn main() -> Result {
    let (engine, mut criterion) =
        (Engine::new(Backend::Auto)?, Criterion::default().sample_size(20).configure_from_args());
    for (reduction, n, q) in RINGS {
        for left in [Operand::wide(), Operand::wide().fixed()] {
            compare(
                &mut criterion,
                &engine,
                Product::new(Ring::new(reduction, n, q)?, left, Operand::small(1))?,
                left.is_fixed(),
            )?;
        }
    }
    criterion.final_summary();
    Ok(())
}

fn compare(criterion: &mut Criterion, engine: &Engine, product: Product, fixed: bool) -> Result {
    let (n, q, on_cpu) = (product.ring().n(), product.ring().q(), engine.backend() == Backend::Cpu);
    let (batch, methods) = if on_cpu { (64, vec![Method::Auto]) } else { (1 << 16, product.methods()) };
    let wide: Vec<u16> = (0..n * if fixed { 1 } else { batch }).map(|_| random_range(0..q) as u16).collect();
    let small: Vec<i8> = (0..n * batch).map(|_| random_range(-1..=1)).collect();
    let last = Engine::new(Backend::Cpu)?.multiply(&product, (&wide[wide.len() - n..], &small[small.len() - n..]))?;
    let wide = Coefficients::from_slice(&wide).copy_with::<Device>(engine)?;
    let small = Coefficients::from_slice(&small).copy_with::<Device>(engine)?;

    let mut group =
        criterion.benchmark_group(format!("{} n={n} {}", engine.backend(), if fixed { "fixed" } else { "distinct" }));
    group.throughput(Throughput::Elements(batch as u64));
    for method in methods {
        let (engine, mut results) = (engine.with_method(method), Coefficients::<u16, Device>::empty());
        engine.multiply_into(&product, (&wide, &small), &mut results)?;
        assert_eq!(results.slice(n * (batch - 1)..n * batch)?.copy_with::<Host>(&engine)?.as_slice(), last.as_slice());
        group.bench_function(BenchmarkId::new(method.to_string(), batch), |bencher| {
            bencher.iter(|| engine.multiply_into(&product, (&wide, &small), &mut results).expect("it ran once"));
        });
    }
    Ok(())
}
