//! `tensorkem bench-ring`.

mod arguments;
mod operands;

use std::io::{self, Write};

use anyhow::{Result, ensure};
use serde::Serialize;
use tensorkem::ring::Product;
use tensorkem::{Backend, Engine, Method};

pub use self::arguments::Arguments;
use self::arguments::{RingName, Side};
use self::operands::{Batch, ROLES};
use super::{for_people, plot};
use crate::arguments::describe;
use crate::output::{Output, commit};
use crate::paths::is_standard;

#[derive(Serialize)]
struct Row<'a> {
    ring: RingName,
    n: usize,
    q: u32,
    left: &'a str,
    right: &'a str,
    addend: Option<&'a str>,
    fixed: Option<Side>,
    shape: [usize; 3],
    backend: String,
    device: String,
    method: String,
    batch: usize,
    ops_per_second: f64,
    batch_microseconds: f64,
    runs: usize,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let product = arguments.product()?;
    let mut methods = arguments.methods.iter().map(|&method| product.resolve(method)).collect::<Result<Vec<_>, _>>()?;
    ensure!(
        !arguments.plot.as_deref().is_some_and(is_standard),
        "the figures go to standard output, so `--plot` needs a file"
    );
    let plot = arguments.plot.as_deref().map(|path| Output::create_plain(path, arguments.force)).transpose()?;
    let engine = arguments.backend.open()?;
    let on_cpu = engine.backend() == Backend::Cpu;
    if on_cpu {
        methods = vec![Method::Auto];
    } else if methods.is_empty() {
        methods = product.methods();
    }
    let batches =
        if arguments.batches.is_empty() { &[default_batch(&engine, &product)] } else { &arguments.batches[..] };
    let mut operands = Batch::random(&engine, product, batches.iter().copied().fold(0, usize::max))?;

    let (mut rows, mut out) = (Vec::new(), io::stdout().lock());
    if !arguments.json {
        writeln!(out, "Multiplying in {} on {}\n", product.ring(), describe(&engine))?;
        print(&mut out, ["method", "batch", "products/s", "µs a batch"])?;
    }
    for &batch in batches {
        let expected = operands.expected(&engine, batch)?;
        for &method in &methods {
            let median = operands.measure(&engine.with_method(method), batch, &expected)?;
            let row = Row {
                ring: arguments.ring,
                n: product.ring().n(),
                q: product.ring().q(),
                left: &arguments.left.text,
                right: &arguments.right.text,
                addend: arguments.addend.as_ref().map(|addend| &*addend.text),
                fixed: arguments.fixed,
                shape: product.shape(),
                backend: engine.backend().to_string(),
                device: engine.device_name(),
                method: if on_cpu { "reference".to_owned() } else { method.to_string() },
                batch,
                ops_per_second: median.per_second(batch),
                batch_microseconds: median.microseconds(),
                runs: median.runs,
            };
            if !arguments.json {
                let [batch, rate, time] = [batch as f64, row.ops_per_second, row.batch_microseconds].map(for_people);
                print(&mut out, [&row.method, &batch, &rate, &time])?;
            }
            rows.push(row);
        }
    }
    if arguments.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&rows)?)?;
    } else {
        writeln!(out, "\nMedians, on distinct random operands. A sample of each result was checked on the CPU.")?;
    }
    if let Some(mut output) = plot {
        let fixed = if arguments.fixed.is_some() { "one fixed operand" } else { "distinct operands" };
        let title = format!("{}, {fixed}, {}", product.ring(), engine.device_name());
        output.write_bytes(plot::draw(&title, "products a second", &curves(&rows, methods.len()))?.as_bytes())?;
        commit([output])?;
    }
    Ok(())
}

/// On a GPU, enough to fill it, with about 2^28 values in each operand at most.
fn default_batch(engine: &Engine, product: &Product) -> usize {
    let values = ROLES.map(|role| product.operand_length(role)).into_iter().fold(product.result_length(), usize::max);
    let (budget, most) = match engine.backend() {
        Backend::Cpu => (1 << 18, 1024),
        Backend::Emulator => (1 << 10, 16),
        _ => (1 << 28, 1 << 20),
    };
    (1 << (budget / values).max(1).ilog2()).min(most)
}

/// The rows take the methods in turn.
fn curves(rows: &[Row<'_>], methods: usize) -> Vec<plot::Curve> {
    let curve = |first: usize| {
        let mut points: Vec<_> =
            rows[first..].iter().step_by(methods).map(|row| (row.batch as f64, row.ops_per_second)).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        (rows[first].method.clone(), points)
    };
    (0..methods).map(curve).collect()
}

fn print(out: &mut impl Write, [method, batch, rate, time]: [&str; 4]) -> io::Result<()> {
    writeln!(out, "{method:<27} {batch:>11} {rate:>15} {time:>12}")
}
