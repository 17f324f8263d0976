//! Runs the KEM on one chunk of a batch while the CPU's cores finish the records of the chunk before.

use std::ops::Range;

use rayon::ThreadPool;
use rayon::prelude::*;

use super::records::{Records, Unwritten};
use crate::data::{InvalidRecord, RecordDefect, Result};
use crate::runtime::{Interrupt, on_wiped_stack};

/// Enough records to fill a GPU, and few enough for a batch of some hundred thousand to overlap the two stages.
const CHUNK: usize = 1 << 15;

/// A thread takes records until it has so many, or so many bytes, and then wipes its stack once for all of them.
const MOST_IN_TASK: usize = 128;
const TASK_BYTES: usize = 1 << 18;

/// One record of a chunk, and the room for its two results.
pub struct Slot<'a> {
    /// Its place in the batch.
    pub index: usize,
    pub in_chunk: usize,
    pub output: &'a mut [u8],
    pub exported: &'a mut [u8],
}

/// Fills both `results`. `kem` runs on this thread for each chunk, and `finish` on the `cores` for each record.
pub fn run<T: Sync>(
    cores: &ThreadPool,
    mut results: [Records; 2],
    mut kem: impl FnMut(Range<usize>) -> Result<T>,
    finish: impl Fn(&T, Slot<'_>) -> Result<(), RecordDefect> + Sync,
) -> Result<[Records; 2]> {
    let (count, check_interrupt) = (results[0].len(), Interrupt::check());
    let (mut room, mut failures) = (results.each_mut().map(Records::unwritten), Vec::new());
    let mut chunks = (0..count).step_by(CHUNK).map(|first| first..count.min(first + CHUNK));
    let mut next_secrets = || chunks.next().map(|chunk| kem(chunk.clone()).map(|secrets| (chunk, secrets))).transpose();
    let mut ready = next_secrets()?;
    while let Some((chunk, secrets)) = ready {
        let tasks = share_out(chunk.clone(), &mut room, cores.current_num_threads());
        let work = |(records, mut room): Task<'_>| {
            let failures = records.filter_map(|index| {
                let [output, exported] = room.each_mut().map(|room| room.take(index..index + 1).bytes);
                let outcome = finish(&secrets, Slot { index, in_chunk: index - chunk.start, output, exported });
                let defect = outcome.err()?;
                [output, exported].into_iter().for_each(|bytes| bytes.fill(0));
                Some(InvalidRecord { index, defect })
            });
            on_wiped_stack(|| failures.collect::<Vec<_>>())
        };
        let finishing = tasks.into_par_iter().filter(|_| check_interrupt().is_ok()).flat_map_iter(work);
        ready = cores.in_place_scope(|scope| {
            scope.spawn(|_| failures.par_extend(finishing));
            next_secrets()
        })?;
        check_interrupt()?;
    }
    results.iter_mut().for_each(|records| records.failures.clone_from(&failures));
    Ok(results)
}

type Task<'a> = (Range<usize>, [Unwritten<'a>; 2]);

/// Cuts a chunk into tasks, so that each thread gets several and a long message is a task of its own.
fn share_out<'a>(chunk: Range<usize>, room: &mut [Unwritten<'a>; 2], threads: usize) -> Vec<Task<'a>> {
    let most = (chunk.len() / (4 * threads)).clamp(1, MOST_IN_TASK);
    let (mut tasks, mut start) = (Vec::new(), chunk.start);
    for end in chunk.start + 1..=chunk.end {
        if end == chunk.end || end - start == most || room[0].bytes_of(start..end) >= TASK_BYTES {
            tasks.push((start..end, room.each_mut().map(|room| room.take(start..end))));
            start = end;
        }
    }
    tasks
}
