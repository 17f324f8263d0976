//! The figures of one row of a report.

use indicatif::HumanCount;
use serde::Serialize;
use tensorkem::{Backend, Engine, Method};

use super::timing::Median;

/// What a row of either report ends with.
#[derive(Serialize)]
pub struct Measurement {
    pub backend: String,
    pub device: String,
    pub method: String,
    pub batch: usize,
    pub ops_per_second: f64,
    pub batch_microseconds: f64,
    pub runs: usize,
}

impl Measurement {
    pub fn new(engine: &Engine, method: Method, batch: usize, Median { time, runs }: Median) -> Self {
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
    pub fn figures(&self) -> [String; 3] {
        [self.batch as f64, self.ops_per_second, self.batch_microseconds]
            .map(|number| HumanCount(number.round() as u64).to_string())
    }
}
