//! How both benchmarks take their figures.

use std::time::{Duration, Instant};

use anyhow::Result;

/// A call is run at least this often, and then until its time is up or it reaches [`MOST_RUNS`].
const FEWEST_RUNS: usize = 5;
const MOST_RUNS: usize = 101;
const TIME: Duration = Duration::from_millis(30);

/// The wall time of a whole call.
#[derive(Clone, Copy)]
pub struct Median {
    pub time: Duration,
    pub runs: usize,
}

impl Median {
    /// Times `call`, after one run that loads the kernels and allocates.
    pub fn of(mut call: impl FnMut() -> tensorkem::Result) -> Result<Self> {
        Self::of_times(|| stopwatch(&mut call))
    }

    /// The same for a `call` that times only a part of itself.
    pub fn of_times(mut call: impl FnMut() -> tensorkem::Result<Duration>) -> Result<Self> {
        call()?;
        let (mut times, begun) = (Vec::new(), Instant::now());
        while times.len() < FEWEST_RUNS || (times.len() < MOST_RUNS && begun.elapsed() < TIME) {
            times.push(call()?);
        }
        times.sort();
        Ok(Self { time: times[times.len() / 2], runs: times.len() })
    }
}

pub fn stopwatch(call: impl FnOnce() -> tensorkem::Result) -> tensorkem::Result<Duration> {
    let start = Instant::now();
    call().map(|()| start.elapsed())
}

/// Up to `most` indices into a batch, spread evenly from the first to the last.
pub fn sample_indices(batch: usize, most: usize) -> impl ExactSizeIterator<Item = usize> {
    let taken = batch.min(most);
    (0..taken).map(move |place| place * (batch - 1) / (taken - 1).max(1))
}
