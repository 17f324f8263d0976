//! A thread for each output, so that writing overlaps reading and computing.
//!
//! A batch passes from one thread to the next. So no output gets a batch that an earlier one has failed to take, and the
//! last thread hands it back. There are two batches at a time: one is written while the next is computed.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, Builder};

use anyhow::{Context, Result};
use tensorkem::kind::Kind;
use tensorkem::{AnyScheme, Batch, hpke};

use super::Output;

/// One batch's part for one output.
pub type Payload = Box<dyn Fn(&mut Output) -> Result<()> + Send>;

pub fn records<K: Kind>(batch: Batch<AnyScheme, K>) -> Payload {
    Box::new(move |output| output.write(&batch))
}

/// The records that did not fail.
pub fn messages(records: hpke::Records) -> Payload {
    Box::new(move |output| output.write_messages(&records.iter().flatten().collect::<Vec<_>>()))
}

pub fn bytes(bytes: impl AsRef<[u8]> + Send + 'static) -> Payload {
    Box::new(move |output| output.write_bytes(bytes.as_ref()))
}

/// Gives `produce` a function that takes a payload for each of the `outputs`. Returns when all have been written.
pub fn with_writers<T>(
    outputs: &mut [Output],
    produce: impl FnOnce(&dyn Fn(Vec<Payload>) -> Result<()>) -> Result<T>,
) -> Result<T> {
    thread::scope(|scope| {
        let ((mut first, written), mut writers) = (sync_channel(2), Vec::new());
        for (place, output) in outputs.iter_mut().enumerate().rev() {
            let (sender, batches) = sync_channel(0);
            let next = std::mem::replace(&mut first, sender);
            let writer = Builder::new().spawn_scoped(scope, move || write_each(output, place, batches, next));
            writers.push(writer.context("a thread cannot start")?);
        }
        let has_earlier_batch = Cell::new(false);
        let produced = produce(&|batch| {
            let is_well = first.send(batch).is_ok() && (!has_earlier_batch.replace(true) || written.recv().is_ok());
            is_well.then_some(()).context("an output has failed")
        });
        drop(first);
        // The last output's failure is on the earliest batch, and is the cause of any failure to pass a batch on.
        writers.into_iter().try_for_each(|writer| writer.join().expect("writing does not panic")).and(produced)
    })
}

fn write_each(
    output: &mut Output,
    place: usize,
    batches: Receiver<Vec<Payload>>,
    next: SyncSender<Vec<Payload>>,
) -> Result<()> {
    for batch in batches {
        batch[place](output)?;
        if next.send(batch).is_err() {
            break;
        }
    }
    Ok(())
}
