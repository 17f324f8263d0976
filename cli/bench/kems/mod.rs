//! `tensorkem bench`.

mod arguments;
mod exchange;
mod measure;
mod stored_keys;
mod subject;
mod unpadded;

use std::io::{self, Write};
use std::iter::successors;

use anyhow::Result;
use serde::Serialize;
use tensorkem::memory::{Device, Pinned};
use tensorkem::{Backend, Engine};

pub use self::arguments::Arguments;
use self::measure::{Timing, measure_plain};
use self::subject::Subject;
use crate::bench::measurement::Measurement;
use crate::bench::plot::{Panel, Plot};

#[derive(Serialize)]
struct Row {
    scheme: &'static str,
    operation: &'static str,
    keys: &'static str,
    memory: &'static str,
    #[serde(flatten)]
    measured: Measurement,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (plot, (engine, schemes)) = (arguments.plot.open()?, arguments.open()?);
    let (mut rows, mut out) = (Vec::new(), io::stdout().lock());
    if !arguments.json {
        writeln!(out, "Measuring {engine}\n")?;
        print(&mut out, ["scheme", "operation", "keys", "memory", "batch", "operations/s", "µs a batch"])?;
    }
    for scheme in schemes {
        for batch in batches(arguments, &engine, scheme, plot.is_some())? {
            let mut report = |memory: &'static str, timing: Timing| {
                let row = Row::new(&engine, scheme, memory, batch, timing)?;
                if !arguments.json {
                    row.print(&mut out)?;
                }
                rows.push(row);
                Ok(())
            };
            if let Subject::Kem(scheme) = scheme {
                measure_plain(&engine, scheme, batch, |timing| report("plain", timing))?;
            }
            if engine.backend() != Backend::Cpu {
                scheme.measure::<Device>(&engine, batch, |timing| report("device", timing))?;
            }
            scheme.measure::<Pinned>(&engine, batch, |timing| report("host", timing))?;
        }
    }
    if arguments.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&rows)?)?;
    } else {
        writeln!(out, "\nMedians, on distinct random inputs. A sample of each output was checked on the CPU.")?;
    }
    plot.map_or(Ok(()), |plot| draw(plot, &engine, &rows))
}

/// A plot needs many sizes, so unless they are named it gets the powers of four below the usual one too.
fn batches(arguments: &Arguments, engine: &Engine, scheme: Subject, is_plotted: bool) -> Result<Vec<usize>> {
    if !arguments.batches.is_empty() {
        return Ok(arguments.batches.clone());
    }
    let usual = scheme.default_batch(engine)?;
    Ok(successors(Some(1), |batch| Some(4 * batch))
        .take_while(|&batch| is_plotted && batch < usual)
        .chain([usual])
        .collect())
}

/// Throughput and latency with a key each and under one key, in the GPU's memory if there is one.
fn draw(plot: Plot, engine: &Engine, rows: &[Row]) -> Result<()> {
    let memory = if engine.backend() == Backend::Cpu { "host" } else { "device" };
    let panel = |unit: &'static str, value: fn(&Measurement) -> f64| {
        let name =
            |row: &Row| format!("{} {}{}", row.scheme, row.operation, if row.keys == "one" { ", one key" } else { "" });
        Panel::new(
            unit,
            rows.iter()
                .filter(|row| row.memory == memory && ["each", "one"].contains(&row.keys))
                .map(|row| (name(row), row.measured.batch, value(&row.measured))),
        )
    };
    let panels =
        [panel("operations a second", |row| row.ops_per_second), panel("µs a batch", |row| row.batch_microseconds)];
    plot.save(&format!("In {memory} memory, {}", engine.device_name()), &panels)
}

impl Row {
    fn new(engine: &Engine, scheme: Subject, memory: &'static str, batch: usize, timing: Timing) -> Result<Self> {
        let Timing { operation, keys, median } = timing;
        let measured = Measurement::new(engine, scheme.method_of(operation, engine.method())?, batch, median);
        Ok(Self { scheme: scheme.name(), operation, keys, memory, measured })
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let [batch, rate, time] = self.measured.figures();
        print(out, [self.scheme, self.operation, self.keys, self.memory, &batch, &rate, &time])
    }
}

fn print(out: &mut impl Write, [scheme, operation, keys, memory, batch, rate, time]: [&str; 7]) -> io::Result<()> {
    writeln!(out, "{scheme:<20} {operation:<10} {keys:<5} {memory:<7} {batch:>10} {rate:>14} {time:>12}")
}
