//! Handing a batch to whichever back end an engine has.

use rayon::ThreadPool;
use tensorkem_device::kem::key_checks::ALL_ZEROS;

use super::{Columns, Extent, Pass, ProcessBound, Records, Runtime, ZeroCheck, cpu, is_all_zeros};
use crate::Result;

pub enum Executor {
    /// A pool of its own, since rayon's global one panics if it cannot start.
    Cpu(ProcessBound<ThreadPool>),
    Device(Runtime),
}

impl Executor {
    /// Runs `plan` on each chunk of the batch or, on the CPU, `reference` on each record. Returns the index of each
    /// record that is refused, with the cause that `zeros` or `reference` gave, or that `explain` finds in the kernel's
    /// verdict.
    pub fn run<const I: usize, const O: usize, Cause: Copy + Send + Sync>(
        &self,
        extent: Extent,
        (inputs, outputs): Columns<'_, '_, I, O>,
        zeros: Option<ZeroCheck<Cause>>,
        plan: impl Fn(&mut Pass, [Records; I], [Records; O]),
        reference: impl Fn([&[u8]; I], [&mut [u8]; O]) -> Result<(), Cause> + Sync,
        explain: impl Fn(usize, u8) -> Result<Cause>,
    ) -> Result<Vec<(usize, Cause)>> {
        match self {
            Self::Cpu(pool) => cpu::run(pool, extent.count, inputs, outputs, |from, to| match zeros {
                Some(check) if is_all_zeros(from[check.input]) => Err(check.cause),
                _ => reference(from, to),
            }),
            Self::Device(runtime) => {
                let output_bytes = outputs.each_ref().map(|output| output.record_bytes);
                let verdicts = runtime.run(extent, inputs, outputs, |pass, from, to| {
                    plan(pass, from, to);
                    if let Some(check) = zeros {
                        check.plan(pass, &from, to.into_iter().zip(output_bytes));
                    }
                })?;
                let cause = |index: usize, verdict: u8| match zeros {
                    Some(check) if verdict == ALL_ZEROS => Ok(check.cause),
                    _ => explain(index, verdict),
                };
                verdicts.into_iter().map(|(index, verdict)| Ok((index, cause(index, verdict)?))).collect()
            }
        }
    }

    /// [`run`](Self::run), for work that refuses no record but those of `zeros`. Returns their indices.
    pub fn run_all<const I: usize, const O: usize>(
        &self,
        extent: Extent,
        columns: Columns<'_, '_, I, O>,
        zeros: Option<ZeroCheck<()>>,
        plan: impl Fn(&mut Pass, [Records; I], [Records; O]),
        reference: impl Fn([&[u8]; I], [&mut [u8]; O]) + Sync,
    ) -> Result<Vec<usize>> {
        let accept = |inputs: [&[u8]; I], outputs: [&mut [u8]; O]| {
            reference(inputs, outputs);
            Ok(())
        };
        let refused = self.run(extent, columns, zeros, plan, accept, |_, _| Ok(()))?;
        Ok(refused.into_iter().map(|(index, ())| index).collect())
    }
}
