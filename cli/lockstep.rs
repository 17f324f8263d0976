//! Steps through several inputs together, and holds them and `--count` to one number of records.

use std::ops::Range;
use std::thread::{self, Builder};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tensorkem::AnyScheme;

use crate::input::{Input, InputBatch, MessageBatch, Messages, batch_len};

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
    let progress = progress_bar(shows_progress)?;
    let mut done = 0;
    loop {
        let totals = || inputs.iter().flatten().filter_map(|input| input.batch.total).chain(count);
        let counted = count.map(|count| (count - done).min(batch_len(scheme)));
        let lengths = || inputs.iter().flatten().map(|input| input.batch.len()).chain(counted);
        if totals().min() != totals().max() || lengths().min() != lengths().max() {
            bail!("the counts disagree: {}", describe_counts(count, &inputs));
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

/// The same for `messages` and the file of their keys or key indices, if there is one. Long messages make short
/// batches, so `work` is also told where in that file's batch it is.
pub fn for_each_message_batch(
    scheme: AnyScheme,
    mut in_step: Option<Input>,
    messages: &mut Messages,
    shows_progress: bool,
    mut work: impl FnMut(&MessageBatch, Option<&InputBatch>, Range<usize>) -> Result<()>,
) -> Result<usize> {
    let (progress, mut used) = (progress_bar(shows_progress)?, 0);
    loop {
        if let Some(input) = in_step.as_mut().filter(|input| used == input.batch.len()) {
            input.read_on()?;
            used = 0;
        }
        let keys = in_step.as_ref().map(|input| &input.batch);
        let keys_left = keys.map(|keys| keys.len() - used);
        // One more message is read when the keys have run out, to see that the messages have too.
        let batch = messages.read(keys_left.map_or(batch_len(scheme), |left| left.max(1)))?;
        let totals = keys.and_then(|keys| keys.total).zip(messages.total());
        let disagree =
            (keys_left == Some(0)) != (batch.len() == 0) || totals.is_some_and(|(keys, records)| keys != records);
        if let Some(keys) = keys.filter(|_| disagree) {
            bail!("the counts disagree: {}, and {}", keys.describe_count(), messages.describe_count());
        }
        if batch.len() == 0 {
            return Ok(batch.earlier);
        }
        if let Some(total) = keys.and_then(|keys| keys.total) {
            progress.set_length(total as u64);
        }
        work(&batch, keys, used..used + batch.len())?;
        used += batch.len();
        progress.inc(batch.len() as u64);
    }
}

fn progress_bar(is_shown: bool) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos} records, {eta} left")?;
    let bar = if is_shown { ProgressBar::no_length() } else { ProgressBar::hidden() };
    Ok(bar.with_style(style).with_finish(ProgressFinish::AndClear))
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

fn describe_counts(count: Option<usize>, inputs: &[Option<&mut Input>]) -> String {
    let files = inputs.iter().flatten().map(|input| input.batch.describe_count());
    files.chain(count.map(|count| format!("--count is {count}"))).collect::<Vec<_>>().join(", and ")
}
