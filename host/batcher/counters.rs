//! What a batcher has done.

use std::fmt::{self, Debug, Display};
use std::ops::RangeInclusive;

/// A batcher's totals since it was built. A request of several records counts once for each, except among the
/// waits and the busy ones. One whose key is refused counts as served.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Requests served on the GPU, or on the emulator.
    pub on_gpu: u64,
    /// Requests served on the CPU.
    pub on_cpu: u64,
    /// Requests whose batch failed.
    pub failed: u64,
    /// Requests that were dropped in the queue, and so never ran.
    pub cancelled: u64,
    /// Requests that got [`Error::Busy`](crate::Error::Busy).
    pub busy: u64,
    /// Batches that failed on the GPU, whether or not the CPU took them over.
    pub gpu_failures: u64,
    /// The requests in each batch. A batch has one operation.
    pub batch_sizes: Histogram,
    /// Each request's time from being submitted to leaving the queue.
    pub wait_microseconds: Histogram,
}

impl Counters {
    /// The share of the served requests that the GPU served, from 0 to 1.
    pub fn gpu_share(&self) -> f64 {
        self.on_gpu as f64 / (self.on_gpu + self.on_cpu).max(1) as f64
    }

    pub(super) fn plus(mut self, other: &Self) -> Self {
        let Self { on_gpu, on_cpu, failed, cancelled, busy, gpu_failures, batch_sizes, wait_microseconds } = other;
        self.on_gpu += on_gpu;
        self.on_cpu += on_cpu;
        self.failed += failed;
        self.cancelled += cancelled;
        self.busy += busy;
        self.gpu_failures += gpu_failures;
        self.batch_sizes.merge(batch_sizes);
        self.wait_microseconds.merge(wait_microseconds);
        self
    }

    pub(super) fn count(&mut self, requests: usize, total: fn(&mut Self) -> &mut u64) {
        self.batch_sizes.record(requests as u64);
        *total(self) += requests as u64;
    }
}

impl Display for Counters {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { on_gpu, on_cpu, failed, cancelled, busy, batch_sizes, wait_microseconds, .. } = self;
        write!(formatter, "{} served, {:.1}% on the GPU; ", on_gpu + on_cpu, 100.0 * self.gpu_share())?;
        write!(formatter, "mean batch {:.1}, mean wait {:.0} µs; ", batch_sizes.mean(), wait_microseconds.mean())?;
        write!(formatter, "{failed} failed, {cancelled} cancelled, {busy} busy")
    }
}

/// Counts of values, in buckets whose ends differ by less than a factor of two. Their bounds may change.
#[derive(Clone, PartialEq, Eq)]
pub struct Histogram {
    /// One for each length in bits.
    buckets: [u64; u64::BITS as usize + 1],
    sum: u64,
}

impl Default for Histogram {
    fn default() -> Self {
        Self { buckets: std::array::from_fn(|_| 0), sum: 0 }
    }
}

impl Histogram {
    pub(super) fn record(&mut self, value: u64) {
        self.buckets[(u64::BITS - value.leading_zeros()) as usize] += 1;
        self.sum = self.sum.saturating_add(value);
    }

    fn merge(&mut self, other: &Self) {
        self.buckets.iter_mut().zip(other.buckets).for_each(|(ours, theirs)| *ours += theirs);
        self.sum = self.sum.saturating_add(other.sum);
    }

    /// The number of values.
    pub fn count(&self) -> u64 {
        self.buckets.iter().sum()
    }

    /// Their sum.
    pub fn sum(&self) -> u64 {
        self.sum
    }

    /// Their mean, or zero if there are none.
    pub fn mean(&self) -> f64 {
        self.sum as f64 / self.count().max(1) as f64
    }

    /// The range and the count of each bucket that is not empty, lowest first.
    pub fn buckets(&self) -> impl Iterator<Item = (RangeInclusive<u64>, u64)> {
        let range = |bits: u32| ((1u128 << bits) / 2) as u64..=((1u128 << bits) - 1) as u64;
        (0..=u64::BITS).map(range).zip(self.buckets).filter(|&(_, count)| count > 0)
    }

    /// The top of the lowest bucket with at least this `share` of the values at or below it: 0.99 for the 99th
    /// percentile. It is zero if there are no values.
    pub fn quantile(&self, share: f64) -> u64 {
        let (wanted, mut below) = (share.min(1.0) * self.count() as f64, 0);
        let reached = self.buckets().find(|(_, count)| {
            below += count;
            below as f64 >= wanted
        });
        reached.map_or(0, |(range, _)| *range.end())
    }
}

impl Debug for Histogram {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.buckets()).finish()
    }
}
