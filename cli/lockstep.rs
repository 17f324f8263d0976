//! Steps through several inputs together, and holds them and `--count` to one number of records.

use std::ops::Range;
use std::thread::{self, Builder};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tensorkem::AnyScheme;

use crate::input::{Input, InputBatch, batch_len};

/// Calls `work` with the records of each batch and the inputs at that batch, while each file's next batch is read on a
/// thread of its own. Returns the number of records, which is one if nothing says otherwise.
pub fn for_each_batch<const N: usize>(
    scheme: AnyScheme,
    count: Option<usize>,
    mut inputs: [Option<&mut Input>; N],
    shows_progress: bool,
    mut work: impl FnMut(Range<usize>, [Option<&InputBatch>; N]) -> Result<()>,
) -> Result<usize> {
    let count = count.or(inputs.iter().all(Option::is_none).then_some(1));
    let progress = if shows_progress { ProgressBar::no_length() } else { ProgressBar::hidden() }
        .with_style(ProgressStyle::with_template("{wide_bar} {human_pos} records, {eta} left")?)
        .with_finish(ProgressFinish::AndClear);
    let mut done = 0;
    loop {
        let totals = || inputs.iter().flatten().filter_map(|input| input.batch.total).chain(count);
        let counted = count.map(|count| (count - done).min(batch_len(scheme)));
        let lengths = || inputs.iter().flatten().map(|input| input.batch.len()).chain(counted);
        if totals().min() != totals().max() || lengths().min() != lengths().max() {
            bail!("the counts disagree: {}", describe_counts(count, &inputs, done));
        }
        let Some(length @ 1..) = lengths().next() else { return Ok(done) };
        if let Some(total) = totals().next() {
            progress.set_length(total as u64);
        }
        while_reading_ahead(&mut inputs, |batches| work(done..done + length, batches))?;
        done += length;
        progress.set_position(done as u64);
        inputs.iter_mut().flatten().for_each(|input| input.advance());
    }
}

/// A pipe is read only afterwards. It could stall for good, and then a failure of `work` would never be reported.
fn while_reading_ahead<const N: usize>(
    inputs: &mut [Option<&mut Input>; N],
    work: impl FnOnce([Option<&InputBatch>; N]) -> Result<()>,
) -> Result<()> {
    thread::scope(|scope| {
        let (mut batches, mut readers, mut pipes) = ([None; N], Vec::new(), Vec::new());
        for (place, input) in inputs.iter_mut().enumerate() {
            let Some(Input { batch, ahead }) = input else { continue };
            let batch = &*batch;
            batches[place] = Some(batch);
            if ahead.is_plain_file && !batch.is_last() {
                readers
                    .push(Builder::new().spawn_scoped(scope, || ahead.read(batch)).context("a thread cannot start")?);
            } else {
                pipes.push((ahead, batch));
            }
        }
        work(batches)?;
        readers.into_iter().try_for_each(|reader| reader.join().expect("reading does not panic"))?;
        pipes.into_iter().try_for_each(|(ahead, batch)| ahead.read(batch))
    })
}

fn describe_counts(count: Option<usize>, inputs: &[Option<&mut Input>], done: usize) -> String {
    let files = inputs.iter().flatten().map(|Input { batch: input, .. }| {
        let total = input.total.map_or_else(|| format!("at least {}", done + input.len()), |total| total.to_string());
        format!("{} holds {total} {}", input.name, input.contents().plural())
    });
    files.chain(count.map(|count| format!("--count is {count}"))).collect::<Vec<_>>().join(", and ")
}
