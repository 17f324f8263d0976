//! The benchmarks, and how both take their figures.

pub mod kems;
pub mod plot;
pub mod ring;

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::HumanCount;
use serde::Serialize;
use tensorkem::{Backend, Engine, Method};

/// A call is run at least this often, and then until its time is up or it reaches [`MOST_RUNS`].
const FEWEST_RUNS: usize = 5;
const MOST_RUNS: usize = 101;
const TIME: Duration = Duration::from_millis(30);

/// The wall time of a whole call.
#[derive(Clone, Copy)]
pub struct Median {
    time: Duration,
    runs: usize,
}

impl Median {
    /// Times `call`, after one run that loads the kernels and allocates.
    fn of(mut call: impl FnMut() -> tensorkem::Result) -> Result<Self> {
        Self::of_times(|| stopwatch(&mut call))
    }

    /// The same for a `call` that times only a part of itself.
    fn of_times(mut call: impl FnMut() -> tensorkem::Result<Duration>) -> Result<Self> {
        call()?;
        let (mut times, begun) = (Vec::new(), Instant::now());
        while times.len() < FEWEST_RUNS || (times.len() < MOST_RUNS && begun.elapsed() < TIME) {
            times.push(call()?);
        }
        times.sort();
        Ok(Self { time: times[times.len() / 2], runs: times.len() })
    }
}

/// What a row of either report ends with.
#[derive(Serialize)]
struct Measurement {
    backend: String,
    device: String,
    method: String,
    batch: usize,
    ops_per_second: f64,
    batch_microseconds: f64,
    runs: usize,
}

impl Measurement {
    fn new(engine: &Engine, method: Method, batch: usize, Median { time, runs }: Median) -> Self {
        Self {
            backend: engine.backend().to_string(),
            device: engine.device_name(),
            method: if engine.backend() == Backend::Cpu { "reference".to_owned() } else { method.to_string() },
            batch,
            ops_per_second: batch as f64 / time.as_secs_f64(),
            batch_microseconds: time.as_nanos() as f64 / 1e3,
            runs,
        }
    }

    /// The batch, the rate and the time, for a table.
    fn figures(&self) -> [String; 3] {
        [self.batch as f64, self.ops_per_second, self.batch_microseconds]
            .map(|number| HumanCount(number.round() as u64).to_string())
    }
}

fn stopwatch(call: impl FnOnce() -> tensorkem::Result) -> tensorkem::Result<Duration> {
    let start = Instant::now();
    call().map(|()| start.elapsed())
}

/// Up to `most` indices into a batch, spread evenly from the first to the last.
fn sample_indices(batch: usize, most: usize) -> impl ExactSizeIterator<Item = usize> {
    let taken = batch.min(most);
    (0..taken).map(move |place| place * (batch - 1) / (taken - 1).max(1))
}
