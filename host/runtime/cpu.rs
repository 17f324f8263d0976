//! The CPU back end: a function of one record, spread over the cores.

use std::array::from_fn;

use rayon::ThreadPool;
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::{Input, Output, ProcessBound, Source};
use crate::{Error, Result};

/// The most records that a thread takes at a time.
const MOST_IN_TASK: usize = 16;

/// Calls `operation` on every record, and zeroes the outputs of those that it refuses. Returns their indices, each
/// with its cause.
pub fn run<const I: usize, const O: usize, Cause: Send>(
    pool: &ProcessBound<ThreadPool>,
    count: usize,
    inputs: [Input<'_>; I],
    outputs: [Output<'_>; O],
    operation: impl Fn([&[u8]; I], [&mut [u8]; O]) -> Result<(), Cause> + Sync,
) -> Result<Vec<(usize, Cause)>> {
    let pool = pool.usable()?;
    if inputs.iter().filter_map(Input::source).any(|source| source.on_host().is_none()) {
        return Err(Error::ForeignBatch);
    }
    let in_task = (count / (4 * pool.current_num_threads())).clamp(1, MOST_IN_TASK);
    let record_bytes = outputs.each_ref().map(|output| output.record_bytes);
    // With no device, outputs are allocated on the host; one that is still on a device is empty.
    let mut columns =
        outputs.map(|output| output.target.on_host().unwrap_or_default().chunks_mut(in_task * output.record_bytes));
    let tasks: Vec<[&mut [u8]; O]> = (0..count.div_ceil(in_task))
        .map(|_| columns.each_mut().map(|column| column.next().unwrap_or_default()))
        .collect();

    let run_task = |(task, mut outputs): (usize, [&mut [u8]; O])| {
        let mut refused = Vec::new();
        for index in task * in_task..count.min((task + 1) * in_task) {
            let mut record: [&mut [u8]; O] =
                from_fn(|i| outputs[i].split_off_mut(..record_bytes[i]).unwrap_or_default());
            let mut coins: [Zeroizing<Vec<u8>>; I] = from_fn(|_| Zeroizing::default());
            let mut spare = coins.iter_mut();
            let inputs = inputs.each_ref().map(|input| read(input, index, spare.next().expect("one for each input")));
            if let Err(cause) = operation(inputs, record.each_mut().map(|bytes| &mut **bytes)) {
                record.iter_mut().for_each(|bytes| bytes.fill(0));
                refused.push((index, cause));
            }
        }
        refused
    };
    Ok(pool.install(|| tasks.into_par_iter().enumerate().flat_map_iter(run_task).collect()))
}

/// Record `index` of `input`. Coins are expanded into `spare`.
fn read<'a>(input: &'a Input<'_>, index: usize, spare: &'a mut Vec<u8>) -> &'a [u8] {
    let on_host = |source: &Source<'a>| source.on_host().expect("the inputs were found to be on the host");
    match input {
        Input::Records { source, record_bytes, .. } => &on_host(source)[index * record_bytes..][..*record_bytes],
        Input::Repeated(source) => on_host(source),
        Input::Replicated(copies) => on_host(&copies[0].source()),
        Input::Coins { seed, record_bytes } => {
            spare.resize(*record_bytes, 0);
            seed.expand(index, spare);
            spare
        }
    }
}
